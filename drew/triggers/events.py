"""What triggers learn from GitHub."""

from collections.abc import Sequence

from msgspec import Struct

from drew.config.schema import Config, Trigger
from drew.github.checks.branch_results import BranchResults
from drew.github.listed_pr import ListedPr
from drew.model.routines.trigger import Failure, NewPr
from drew.model.state import State
from drew.triggers import new_prs, red_branch


class PrTriggerBegan(Struct, frozen=True):
    trigger: Trigger
    open_prs: Sequence[ListedPr]
    began_at: float


class PrsListed(Struct, frozen=True):
    trigger: Trigger
    changed: Sequence[ListedPr]


class NewPrScreened(Struct, frozen=True):
    trigger: Trigger
    pr: NewPr
    drew_login: str
    author_may_write: bool


class BranchTriggerBegan(Struct, frozen=True):
    trigger: Trigger
    before: BranchResults
    began_at: float


class BranchRead(Struct, frozen=True):
    trigger: Trigger
    read: BranchResults


class FailureLogsRead(Struct, frozen=True):
    trigger: Trigger
    failures: Sequence[Failure]
    logs: str


TriggerEvent = PrTriggerBegan | PrsListed | NewPrScreened | BranchTriggerBegan | BranchRead | FailureLogsRead


def apply_trigger_event(state: State, event: TriggerEvent, config: Config, now: float) -> State:
    match event:
        case PrTriggerBegan():
            return new_prs.with_prs_begun(state, event.trigger, event.open_prs, event.began_at)
        case PrsListed():
            return new_prs.with_prs_listed(state, event.trigger, event.changed, now)
        case NewPrScreened():
            return new_prs.with_pr_screened(
                state, event.trigger, event.pr, event.drew_login, event.author_may_write, config, now
            )
        case BranchTriggerBegan():
            return red_branch.with_branch_begun(state, event.trigger, event.before, event.began_at)
        case BranchRead():
            return red_branch.with_branch_read(state, event.trigger, event.read, now)
        case FailureLogsRead():
            return red_branch.with_failures_explained(state, event.trigger, event.failures, event.logs, now)
