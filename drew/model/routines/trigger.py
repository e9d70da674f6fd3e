"""What the ledger keeps for each trigger: what it has seen, and what waits for a run."""

from typing import Literal

from drew.model.stored import Stored, Tagged

TriggerKind = Literal["pr_opened", "default_branch_red", "slack_message"]


class NewPr(Stored, frozen=True, kw_only=True):
    """A pull request that is ready for its run."""

    number: int
    title: str
    # Empty if the account has been deleted.
    author: str
    branch: str
    by_bot: bool = False
    is_fork: bool = False
    created_at: float
    # No run for it can have begun before this.
    due_at: float
    # How many runs it has been given, and when the last. It gets another only if that one could not start.
    attempts: int = 0
    tried_at: float = 0


class PrCursor(Tagged, frozen=True, kw_only=True):
    """Times are by GitHub's clock."""

    read_up_to: float
    # A pull request is new if it was opened at or after this time and is not in `known`, or if it is `awaited`.
    new_from: float
    # When each was opened.
    known: dict[int, float] = {}
    # Drafts, and others that were not fit for a run when they were last seen.
    awaited: tuple[int, ...] = ()
    waiting: tuple[NewPr, ...] = ()


class CheckResult(Stored, frozen=True, kw_only=True):
    """How a check ended on the default branch. One that was cancelled has no result."""

    # Its workflow and event, or else the App or status that reported it.
    group: str
    # Empty where a whole group has passed.
    name: str = ""
    passed: bool
    # Greater for a later result of the group: a workflow run's id and attempt, or a time.
    order: tuple[int, int]
    commit: str = ""
    # The workflow, as people know it.
    workflow: str = ""
    is_scheduled: bool = False
    url: str = ""
    summary: str = ""
    job_id: int = 0
    began_at: float = 0
    ended_at: float = 0


class KnownCheck(Stored, frozen=True, kw_only=True):
    group: str
    name: str = ""
    is_red: bool = False
    order: tuple[int, int]


class Failure(Stored, frozen=True):
    """A check that has turned red, with the result that showed it first."""

    # The same however often it fails before it next passes.
    id: str
    result: CheckResult


class BranchCursor(Tagged, frozen=True, kw_only=True):
    branch: str
    # By GitHub's clock. What failed before this starts nothing.
    began_at: float
    checks: tuple[KnownCheck, ...] = ()
    waiting: tuple[Failure, ...] = ()


class AlertCursor(Tagged, frozen=True, kw_only=True):
    # Messages up to this one start nothing: they are older than the trigger, or were passed over.
    after_ts: str
    # The id of the trigger's channel, once that is known. In another channel, the trigger begins again.
    channel: str = ""
    # The ts of each alert that has been dealt with, by its thread.
    taken: dict[str, str] = {}
    # The app that first posted under the name in `from`. Any other app can be given that name too.
    sender_id: str = ""


class TriggerMark(Stored, frozen=True, kw_only=True):
    # A digest of what the trigger looks at. If that changes, it begins again.
    source: str
    cursor: PrCursor | BranchCursor | AlertCursor
    # Its runs of the last hour.
    fired_at: tuple[float, ...] = ()
    # When `max_per_hour` last held something back, or 0 once that is over. The channel has had its line.
    limited_at: float = 0
