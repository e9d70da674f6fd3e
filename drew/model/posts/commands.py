"""The commands' names, and the replies to them."""

from typing import Literal

from drew.model.access import Capability, RestrictionReason
from drew.model.budget import Budget
from drew.model.front_ends.origin import GitHubPlace
from drew.model.posts.prs import PrLink
from drew.model.prs.watch import PhaseDetail
from drew.model.stored import Stored, Tagged

ScheduleVerb = Literal["schedules", "unschedule", "pause schedule", "resume schedule"]
# In the order in which `help` lists them.
CommandName = Literal["stop", "stop watching", "cancel", "status", "help", ScheduleVerb]


class Help(Tagged, frozen=True):
    pass


class WatchStatus(Stored, frozen=True):
    pr: PrLink
    detail: PhaseDetail | None
    hands_off: bool = False


class RepoStatus(Stored, frozen=True):
    name: str
    capability: Capability


class Status(Tagged, frozen=True, kw_only=True):
    chat_id: str
    # Empty in a suspended chat.
    repo: str
    capability: Capability
    turns: int
    is_closed: bool
    # None if no turn is running.
    working_s: float | None
    pending: int
    watches: tuple[WatchStatus, ...]
    budget: Budget
    restriction: RestrictionReason | None = None
    # Its other repositories.
    further: tuple[RepoStatus, ...] = ()


class Dropped(Stored, frozen=True):
    """The start of a message that a command dropped."""

    author_name: str
    text: str
    # Where on GitHub it was written, if it was.
    place: GitHubPlace | None = None


class TurnStopped(Tagged, frozen=True):
    was_running: bool
    dropped: int
    # The name of whoever pressed the Stop button. A typed `stop` shows its author itself.
    by: str = ""
    shown: tuple[Dropped, ...] = ()
    closed_question: bool = False


class StopTooLate(Tagged, frozen=True):
    pass


class Cancelled(Tagged, frozen=True):
    dropped: int
    unwatched: tuple[PrLink, ...]
    shown: tuple[Dropped, ...] = ()
    is_suspended: bool = False


class Unwatched(Tagged, frozen=True):
    prs: tuple[PrLink, ...]
    # The number that the command named, if any.
    asked_for: int = 0
    # A suspended chat says how many it dropped, in place of `prs`.
    unnamed: int = 0
    # The repository that the command named with the number, if any.
    asked_in: str = ""


class WhichWatch(Tagged, frozen=True):
    """The chat watches that number in several repositories. A suspended chat does not say which.

    With the number 0, the command said "it", and the chat has several watches.
    """

    number: int
    repos: tuple[str, ...]


class NowWatching(Tagged, frozen=True):
    pr: PrLink


class CapRaised(Tagged, frozen=True):
    cap_usd: float


class SchedulesAreElsewhere(Tagged, frozen=True):
    """A command about schedules was typed outside Slack."""


CommandReply = (
    SchedulesAreElsewhere
    | Help
    | Status
    | TurnStopped
    | StopTooLate
    | Cancelled
    | Unwatched
    | WhichWatch
    | NowWatching
    | CapRaised
)
