"""A message that a turn must handle, from a person or from the watcher."""

from msgspec import field

from drew.model.access import Capability
from drew.model.attachment import Attachment
from drew.model.front_ends.origin import GitHubPlace
from drew.model.prs.pr_key import PrKey
from drew.model.prs.watch import Cause
from drew.model.question import Question
from drew.model.stored import Stored

# The two authors who are not people in a front end.
OPERATOR = "operator"
WATCHER = "watcher"
_ON_GITHUB = "github:"


def github_author(login: str) -> str:
    """How someone on GitHub is named wherever a Slack member's id could stand."""
    return _ON_GITHUB + login.lower()


def github_login(author: str) -> str:
    """Empty for an author who did not write on GitHub."""
    return author.removeprefix(_ON_GITHUB) if author.startswith(_ON_GITHUB) else ""


class Message(Stored, frozen=True, kw_only=True):
    id: str
    author: str
    text: str
    at: float
    author_name: str = ""
    # Its author's, as Slack names it.
    timezone: str = ""
    # Its id at the chat's origin, and its place among the messages there. One from elsewhere has neither.
    ref: str = field(default="", name="ts")
    position: int = 0
    # Where on GitHub it was asked.
    reply_to: GitHubPlace | None = None
    link: str = ""
    # Anyone can read the place where it was asked.
    is_public: bool = False
    quoted: str = ""
    may_write: bool = False
    # The key of the schedule or trigger that sent it in its author's name, and the most that this allows its turn.
    routine: str = ""
    ceiling: Capability = "write"
    # The pull requests that it asks to have reviewed without a push. Its turn can then only comment.
    to_review: tuple[PrKey, ...] = ()
    # It asks for comments and no push, even if it names no pull request that the chat can review.
    wants_no_push: bool = False
    # The issues that it names, and the pull requests that it names without asking for work on them.
    references: tuple[PrKey, ...] = ()
    cause: Cause | None = None
    # The question that it answers, and the number of the choice that it picks, if any.
    question: Question | None = None
    choice: int = 0
    files: tuple[Attachment, ...] = ()
    # Why the router did not judge it, if the chat is to be told only when its turn starts.
    router_failure: str = ""

    @property
    def is_from_terminal(self) -> bool:
        """No thread and no conversation on GitHub has it, so it cannot be read again from there."""
        return not (self.ref or self.reply_to or self.cause)

    def was_written_after(self, position: int) -> bool:
        return 0 < position < self.position
