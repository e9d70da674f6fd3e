"""A pull request at one moment, in DREW's terms."""

from typing import Literal

from msgspec import Struct


class Author(Struct, frozen=True):
    """A bot and a person can have the same login."""

    login: str
    is_bot: bool = False
    can_write: bool = False


class Check(Struct, frozen=True, kw_only=True):
    name: str
    state: Literal["passed", "failed", "cancelled", "running", "expected", "needs_approval"]
    required: bool = False
    url: str = ""
    job_id: int = 0


class Comment(Struct, frozen=True, kw_only=True):
    id: str
    author: Author
    body: str
    at: float
    url: str = ""
    edited_at: float = 0
    # Written with DREW's credentials: by DREW or, under a personal token, by that person.
    by_viewer: bool = False
    place: str = ""

    @property
    def changed_at(self) -> float:
        return max(self.at, self.edited_at)


class Review(Struct, frozen=True, kw_only=True):
    comment: Comment
    state: str
    commit: str


class Ejection(Struct, frozen=True, kw_only=True):
    id: str
    reason: str
    enqueued_at: float
    checks: tuple[Check, ...] = ()


class Snapshot(Struct, frozen=True, kw_only=True):
    number: int
    node_id: str
    state: Literal["open", "merged", "closed"]
    author: Author
    branch: str
    head: str
    committed_at: float
    updated_at: float
    base: str
    base_pr: int = 0
    is_draft: bool = False
    is_fork: bool = False
    mergeable: str = "MERGEABLE"
    merge_state: str = "CLEAN"
    review_decision: str = ""
    has_queue: bool = False
    in_queue: bool = False
    ejection: Ejection | None = None
    checks: tuple[Check, ...] = ()
    # Each reviewer's standing approval or request for changes.
    opinions: tuple[Review, ...] = ()
    reviews: tuple[Review, ...] = ()
    requested: tuple[str, ...] = ()
    # The newest comments of each unresolved thread.
    threads: tuple[tuple[Comment, ...], ...] = ()
    comments: tuple[Comment, ...] = ()
    # For the watch of a fix, the merged PR that it fixes.
    source: "Snapshot | None" = None

    @property
    def is_undecided(self) -> bool:
        """GitHub is still working out whether it can merge."""
        return self.state == "open" and not self.in_queue and "UNKNOWN" in (self.mergeable, self.merge_state)
