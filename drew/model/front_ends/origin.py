"""Where a chat is spoken to. Each origin holds the ids and cursors of its own front end."""

from drew.model.front_ends.card import Card
from drew.model.stored import Stored, Tagged


class ThreadId(Stored, frozen=True):
    channel: str
    thread_ts: str


class Progress(Stored, frozen=True):
    """A turn's progress message. With no `ts`, it may or may not have been posted."""

    turn: int
    ts: str = ""


class SlackThread(Tagged, frozen=True):
    id: ThreadId
    link: str = ""
    # Older messages in the thread are history, and start nothing.
    since_ts: str = ""
    # The ts of each message that DREW has dealt with, so that none is taken twice.
    accepted: tuple[str, ...] = ()
    last_reply_ts: str = ""
    progress: Progress | None = None
    cards: tuple[Card, ...] = ()
    # How often a card has been posted or edited here.
    card_writes: int = 0


class Terminal(Tagged, frozen=True):
    """`drew chat` or the console. The answers are read from the turns' folders."""

    @property
    def link(self) -> str:
        return ""


class GitHubPlace(Stored, frozen=True):
    """Where a comment goes: the conversation of an issue or a pull request, or one review thread there."""

    # As the config names it, in lower case.
    repo: str
    number: int
    # The id of the review thread's first comment, or 0 for the conversation.
    review_thread: int = 0

    @property
    def conversation(self) -> "GitHubPlace":
        return GitHubPlace(self.repo, self.number)


class GitHubThread(Tagged, frozen=True, kw_only=True):
    """An issue or a pull request, with its review threads."""

    # Its conversation.
    place: GitHubPlace
    is_pr: bool
    link: str
    # As GitHub last said. It is asked again for each request.
    is_public: bool = True


Origin = SlackThread | GitHubThread | Terminal
