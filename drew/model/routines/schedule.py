"""Schedules in the ledger: those made in Slack, those that wait for a click, and the times that have fired."""

from drew.model.access import Capability
from drew.model.message import OPERATOR
from drew.model.stored import Stored

MOST_SCHEDULES = 100


class Schedule(Stored, frozen=True, kw_only=True):
    name: str
    cron: str
    timezone: str
    # As the config spells it, or an id. With none, its runs are in the terminal.
    channel: str = ""
    repo: str
    prompt: str
    capability: Capability = "read"
    # 0 stands for `chat_spend_cap_usd`.
    cap_usd: float = 0
    # The writer who confirmed it. The config is the operator's.
    maker: str = OPERATOR
    maker_name: str = ""
    # The id of the proposal that it was made from.
    proposal: str = ""


class Proposal(Stored, frozen=True, kw_only=True):
    """A schedule that has been shown with a Confirm button. Nothing comes of it without a writer's click."""

    id: str
    chat_id: str
    turn: int
    schedule: Schedule
    at: float
    # The agent has since proposed another of that name.
    is_replaced: bool = False


class Span(Stored, frozen=True):
    """Every time of the rule from `first` to `last` has fired."""

    first: float
    last: float


class Timetable(Stored, frozen=True, kw_only=True):
    """Which of a schedule's times are still to fire."""

    cron: str
    timezone: str
    # No time up to here is due.
    since: float
    # These matter only once the clock has gone back. The latest to be added is the last.
    fired: tuple[Span, ...] = ()


class Schedules(Stored, frozen=True, kw_only=True):
    # Both by name.
    made: dict[str, Schedule] = {}
    timetables: dict[str, Timetable] = {}
    proposals: tuple[Proposal, ...] = ()
