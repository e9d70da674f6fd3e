"""What the ledger holds for GitHub as a front end, apart from chats."""

from typing import Literal

from drew.model.front_ends.origin import GitHubPlace
from drew.model.posts.post import Post
from drew.model.stored import Stored

RequestSource = Literal["comment", "review_comment", "review", "label"]


class GitHubRequest(Stored, frozen=True, kw_only=True):
    """A `/drew` comment or a labelling, by someone who may write, that has not reached a chat yet."""

    source: RequestSource
    # GitHub's id of the comment, the review or the labelling.
    source_id: int
    place: GitHubPlace
    login: str
    # What follows `/drew`.
    text: str
    # By GitHub's clock.
    written_at: float
    link: str
    # The lines that a review thread is about.
    quoted: str = ""
    # It waits for an outage to end, and its author has been told.
    held: bool = False
    # It has no `/drew`, and counts only as the answer to a question.
    is_plain: bool = False
    # What a watch would know such a comment by, so that it gets no second turn as feedback.
    feedback_key: str = ""

    @property
    def id(self) -> str:
        return request_id(self.source, self.source_id)


def request_id(source: RequestSource, source_id: int) -> str:
    """Also the id of its message. It names no repository, so it outlasts a rename."""
    return f"github:{source}:{source_id}"


def source_of(request_id: str) -> tuple[str, int]:
    _, source, source_id = request_id.split(":")
    return source, int(source_id)


class GitHubPost(Stored, frozen=True):
    """For a place that has no chat, or whose chat lives elsewhere. Then it is a copy of that chat's post."""

    place: GitHubPlace
    post: Post
    chat_id: str = ""


class RepoMark(Stored, frozen=True, kw_only=True):
    """How far a repository has been read. Times are by GitHub's clock."""

    # What was written before this starts nothing.
    began_at: float
    # For each list that is polled, the time from which it is read next.
    read_up_to: dict[str, float] = {}
    # The id of each request that has been dealt with, and when it was written.
    taken: dict[str, float] = {}
    # The latest of those that only looked like requests, such as an outsider's. They stay so if access is given.
    ignored: tuple[str, ...] = ()


class WriteAccess(Stored, frozen=True):
    """Both are in lower case."""

    repo: str
    login: str


class GitHubState(Stored, frozen=True, kw_only=True):
    inbox: tuple[GitHubRequest, ...] = ()
    loose_posts: tuple[GitHubPost, ...] = ()
    # By the repository's name in lower case.
    marks: dict[str, RepoMark] = {}
    # Access that people had when they asked for something, and no longer have.
    lost_access: tuple[WriteAccess, ...] = ()
