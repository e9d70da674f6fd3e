"""Where requests are made on GitHub. A call may raise `Unavailable` for an outage, or `DrewError` for a refusal."""

from collections.abc import Collection
from dataclasses import dataclass
from typing import Generic, Literal, Protocol, TypeVar

from drew.github.comments.requests import Candidate, Changed, History, Subject
from drew.model.front_ends.github import GitHubRequest, RequestSource
from drew.model.front_ends.origin import GitHubPlace

Item = TypeVar("Item")


@dataclass(frozen=True)
class Listed(Generic[Item]):
    items: list[Item]
    # The time of the newest change that was read, or 0 if there was none.
    read_up_to: float = 0
    is_whole: bool = True
    # DREW may not read issues, so the list has only pull requests.
    lacks_issues: bool = False


Reaction = Literal["eyes", "+1"]


class GitHubRequests(Protocol):
    """Times are by GitHub's clock. What bots wrote is left out."""

    async def now(self, repo: str) -> float: ...

    async def comments(self, repo: str, source: RequestSource, since: float) -> Listed[Candidate]:
        """People's comments, in conversations or in review threads, that were written or changed since then."""

    async def changed(self, repo: str, since: float) -> Listed[Changed]:
        """Oldest first. Reviews and labels have no list for a whole repository, so they are looked for on these."""

    async def reviews(self, place: GitHubPlace, since: float) -> list[Candidate]:
        """The commands in the reviews that were submitted since then: in their bodies, and in their comments."""

    async def labellings(self, place: GitHubPlace) -> list[Candidate]:
        """The latest time that the issue got the label `drew`, if it ever did."""

    async def history(self, candidate: Candidate) -> History | None:
        """None if it has been deleted."""

    async def writers_among(self, repo: str, logins: Collection[str]) -> set[str]:
        """In lower case. Any number of logins costs only a few requests."""

    async def subject(self, place: GitHubPlace) -> Subject | None:
        """None if it has been deleted, or moved to another repository."""

    async def is_public(self, repo: str) -> bool: ...

    async def is_deleted(self, repo: str, request_id: str) -> bool: ...

    async def react(self, request: GitHubRequest, content: Reaction) -> None: ...
