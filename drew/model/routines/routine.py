"""A routine is a schedule or a trigger: it starts chats that nobody asked for. This is what the two kinds share."""

from typing import Literal

from drew.model.access import Capability
from drew.model.message import OPERATOR
from drew.model.posts.post import Line
from drew.model.posts.routines import PauseReason, RoutineKind
from drew.model.prs.pr_key import PrKey
from drew.model.routines.trigger import NewPr
from drew.model.stored import Stored

# A run is "dropped" if it ended with no turn's result to tell, as when its message was deleted.
RunResult = Literal["answered", "failed", "stopped", "dropped"]


class RoutineId(Stored, frozen=True):
    kind: RoutineKind
    name: str

    @property
    def key(self) -> str:
        return f"{self.kind}:{self.name.lower()}"


class RoutineRun(Stored, frozen=True, kw_only=True):
    """A run in flight: from the commit that decides on it, until the turn for its prompt has ended."""

    # Derived from what fired it, so that a ledger from a backup comes to the same one. Slack stores it with `heading`.
    id: str
    routine: RoutineId
    # When its cause happened, and not when DREW noticed. Its heading is looked for from then on.
    due_at: float
    # As the config spells it, or an id. With none, its chat lives in the terminal.
    channel: str
    # The thread that it goes into. With none, its heading opens a new one.
    thread_ts: str = ""
    heading: Line
    repo: str
    prompt: str
    # What fired it. The agent gets this as quoted data.
    quoted: str = ""
    # The pull requests that it is about.
    prs: tuple[PrKey, ...] = ()
    # The one that fired it, if one did.
    new_pr: NewPr | None = None
    capability: Capability = "read"
    # Its chat is to be isolated.
    is_isolated: bool = False
    # 0 stands for `chat_spend_cap_usd`.
    cap_usd: float = 0
    # On whose word it runs. The config is the operator's word.
    author: str = OPERATOR
    author_name: str = ""
    # Empty until it has been admitted.
    chat_id: str = ""


class LastRun(Stored, frozen=True, kw_only=True):
    at: float
    chat_id: str = ""
    link: str = ""
    # None while it is in flight.
    result: RunResult | None = None
    # Why it got no turn.
    cause: str = ""
    cost_usd: float = 0


class Routine(Stored, frozen=True, kw_only=True):
    """How a routine has fared. What it does is in the config, or among the schedules that were made in Slack."""

    paused: PauseReason | None = None
    # In a row.
    failures: int = 0
    runs: int = 0
    # By all of its chats, replies included.
    spent_usd: float = 0
    last: LastRun | None = None
    # The pull requests whose runs could not start. Nothing else would fire for them again.
    unstarted: tuple[NewPr, ...] = ()
    # The ts of the last command in Slack that paused or resumed it.
    commanded_ts: str = ""


class ChannelNotice(Stored, frozen=True, kw_only=True):
    """A line about a routine that waits to be posted in its channel, outside any thread."""

    # Derived, as a run's is.
    id: str
    at: float
    channel: str
    line: Line
    # When the channel first refused it.
    refused_at: float | None = None


class Routines(Stored, frozen=True, kw_only=True):
    # By `RoutineId.key`.
    known: dict[str, Routine] = {}
    runs: tuple[RoutineRun, ...] = ()
    notices: tuple[ChannelNotice, ...] = ()

    def of(self, routine: RoutineId) -> Routine:
        return self.known.get(routine.key, Routine())

    def runs_of(self, routine: RoutineId) -> list[RoutineRun]:
        return [run for run in self.runs if run.routine.key == routine.key]

    def run(self, run_id: str) -> RoutineRun | None:
        return next((run for run in self.runs if run.id == run_id), None)

    def notice(self, notice_id: str) -> ChannelNotice | None:
        return next((notice for notice in self.notices if notice.id == notice_id), None)
