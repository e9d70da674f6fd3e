"""Posts about pull requests."""

from typing import Literal

from drew.model.posts.turns import ErrorText
from drew.model.prs.pr_key import PrKey
from drew.model.prs.watch import PhaseDetail, Watch
from drew.model.stored import Stored, Tagged


class PrLink(Stored, frozen=True):
    number: int
    url: str
    # Empty in the chat's first repository.
    repo: str = ""


def link_to(watch: Watch) -> PrLink:
    return PrLink(watch.pr, watch.url, watch.repo if watch.in_further_repo else "")


class PrUnusable(Tagged, frozen=True):
    pr: PrKey
    reason: Literal[
        "closed", "unknown", "unconfigured", "unreachable", "no_access", "fork", "fork_review", "reserved_branch"
    ]


class PrInOtherRepo(Tagged, frozen=True):
    pr: PrKey


class PrHandledElsewhere(Tagged, frozen=True):
    pr: PrKey
    chat_id: str
    link: str


class PrAlreadyMerged(Tagged, frozen=True):
    pr: PrKey


class HeadIsDefault(Tagged, frozen=True):
    pr: PrKey


class NoLongerPushing(Tagged, frozen=True):
    """A watch was dropped because someone asked for comments only."""

    pr: PrKey


class HandsOffChanged(Tagged, frozen=True):
    pr: PrLink
    is_on: bool


class PhaseChanged(Tagged, frozen=True):
    pr: PrLink
    detail: PhaseDetail
    # Set if the next step is theirs.
    requester: str = ""
    offers_merge: bool = False
    # It is ready, though the agent's question has had no answer.
    has_open_question: bool = False


class Stalled(Tagged, frozen=True):
    pr: PrLink
    detail: PhaseDetail | None
    requester: str
    had_turn: bool


class OutOfWakes(Tagged, frozen=True):
    pr: PrLink
    detail: PhaseDetail | None
    requester: str
    wakes: int


class OutOfAttempts(Tagged, frozen=True):
    pr: PrLink
    requester: str
    check: str
    attempts: int


class DriveEnded(Tagged, frozen=True):
    pr: PrLink
    lifetime_s: float
    waits_for_review: bool = False


class ReviewReminder(Tagged, frozen=True):
    pr: PrLink
    # Member ids from `[people]`, and the logins and teams that it does not have.
    people: tuple[str, ...]
    others: tuple[str, ...]
    # The most that any of them has had, this one included.
    number: int


class Undecided(Tagged, frozen=True):
    """GitHub has not worked out whether the pull request can merge."""


class NoCredentials(Tagged, frozen=True):
    pass


UnreadableCause = Undecided | NoCredentials | ErrorText


class PrUnreadable(Tagged, frozen=True):
    pr: PrLink
    requester: str
    for_s: float
    cause: UnreadableCause


class Merged(Tagged, frozen=True):
    pr: PrLink
    approver: str
    by_queue: bool


class NoLongerReady(Tagged, frozen=True):
    detail: PhaseDetail | None


MergeObjection = Literal["expired", "head_moved", "base_changed", "turned_off"] | NoLongerReady | ErrorText


class NotMerged(Tagged, frozen=True):
    pr: PrLink
    approver: str
    objection: MergeObjection


class AutoMergeOff(Tagged, frozen=True):
    pr: PrLink
    # False if GitHub was asked to turn it off, and its answer never came.
    is_certain: bool


# Why a chat cannot work on a pull request.
PrBlocker = PrUnusable | PrInOtherRepo | PrHandledElsewhere
PrLine = PrBlocker | PrAlreadyMerged | HeadIsDefault | NoLongerPushing
WatchLine = (
    PhaseChanged
    | Stalled
    | OutOfWakes
    | OutOfAttempts
    | DriveEnded
    | ReviewReminder
    | PrUnreadable
    | Merged
    | NotMerged
    | AutoMergeOff
    | HandsOffChanged
)
