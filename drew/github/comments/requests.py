"""What GitHub shows of the comments and labels that may be requests."""

from msgspec import Struct

from drew.model.front_ends.github import GitHubRequest


class Candidate(Struct, frozen=True):
    """It looks like a request. Its author's access and its history are not known yet."""

    request: GitHubRequest
    node_id: str = ""


class Revision(Struct, frozen=True):
    editor: str
    at: float
    # Empty if someone has deleted this revision.
    body: str


class History(Struct, frozen=True, kw_only=True):
    body: str
    # When others could first see it, or 0 for a draft in a pending review.
    published_at: float
    # Oldest first. There are none if it was never edited, and None stands for edits that GitHub does not show whole.
    revisions: tuple[Revision, ...] | None = ()


class Changed(Struct, frozen=True, kw_only=True):
    """An issue or a pull request on which something has happened."""

    number: int
    updated_at: float
    is_pr: bool
    has_label: bool = False


class Subject(Struct, frozen=True, kw_only=True):
    """The issue or the pull request where a request was made."""

    is_pr: bool
    link: str
    title: str
    body: str = ""
    # When an issue's title or text was last changed, and when it was moved here from another repository.
    edited_at: float = 0
    transferred_at: float = 0
