"""Posts about a message: why it is not taken, how it was understood, and why it waits."""

from typing import Literal

from drew.model.access import Capability, ChannelRefusal
from drew.model.activity import WaitReason
from drew.model.budget import Budget
from drew.model.posts.issues import IssueNote
from drew.model.posts.prs import HeadIsDefault, NoLongerPushing, PrBlocker
from drew.model.prs.pr_key import PrKey
from drew.model.stored import Tagged

NotTakenReason = Literal[
    "no_chat",
    "no_chat_on_github",
    "overtaken",
    "transferred",
    "from_bot",
    ChannelRefusal,
    "no_repo",
    "no_group_dm_scopes",
]


class NotTaken(Tagged, frozen=True):
    reason: NotTakenReason


class InboxFull(Tagged, frozen=True):
    limit: int


class NotAMember(Tagged, frozen=True):
    user: str
    # False if the front end would not say who they are.
    is_identified: bool = True


class NotAWriter(Tagged, frozen=True):
    user: str


class OverLimit(Tagged, frozen=True):
    """A writer asked for a change, which the profile's `max_capability` does not allow."""

    limit: Capability
    # The limit is that of an isolated chat instead.
    is_isolated: bool = False


class DefaultRepoTaken(Tagged, frozen=True):
    """A request named no repository that its channel reaches, and the config has several."""

    repo: str


class RouterFailed(Tagged, frozen=True):
    cause: str


class LinksLeftOut(Tagged, frozen=True):
    prs: tuple[PrKey, ...]
    limit: int


class NamespaceBlocked(Tagged, frozen=True):
    """The repository has a branch named drew, so it can have none under drew/."""

    repo: str


class RepoUnclear(Tagged, frozen=True):
    """`choices` has only repositories that the chat's place reaches."""

    typed: str
    choices: tuple[str, ...]
    is_ambiguous: bool = False
    # `typed` is known, but may be named only as context. `choices` are then the two places where the work may be.
    may_be_context: bool = False


class TooManyRepos(Tagged, frozen=True):
    left_out: tuple[str, ...]
    limit: int


RoutingNote = (
    PrBlocker
    | IssueNote
    | RepoUnclear
    | TooManyRepos
    | HeadIsDefault
    | NoLongerPushing
    | NotAWriter
    | OverLimit
    | DefaultRepoTaken
    | RouterFailed
    | LinksLeftOut
    | NamespaceBlocked
)


class RoutingNotes(Tagged, frozen=True):
    """Where DREW does not do what a message asked."""

    notes: tuple[RoutingNote, ...]


class OperatorWrote(Tagged, frozen=True):
    text: str


class AskedOnGitHub(Tagged, frozen=True):
    login: str
    text: str
    link: str


class MustWait(Tagged, frozen=True):
    reason: WaitReason
    requester: str
    # The key of the routine that began the chat, if one did.
    routine: str = ""


class CapReached(Tagged, frozen=True):
    requester: str
    budget: Budget
    step_usd: float
    # The key of the routine that began the chat, if one did.
    routine: str = ""


class QuestionLapsed(Tagged, frozen=True):
    user: str


ChatLine = (
    QuestionLapsed
    | NotTaken
    | InboxFull
    | NotAMember
    | RoutingNotes
    | OperatorWrote
    | AskedOnGitHub
    | MustWait
    | CapReached
)
