"""The comments of one issue or pull request. A call may raise `Unavailable` for an outage, or `DrewError`."""

from typing import Protocol

from drew.comments.conversation import Conversation
from drew.errors import DrewError
from drew.model.front_ends.origin import GitHubPlace


class TextRefused(DrewError):
    """GitHub will not take this comment. Any other `DrewError` is about the place."""


class Comments(Protocol):
    async def conversation(self, place: GitHubPlace) -> Conversation:
        """Raises `DrewError` if the issue is deleted, or is now in another repository."""

    async def is_public(self, repo: str) -> bool: ...

    async def may_write(self, repo: str, login: str) -> bool: ...

    async def post(self, place: GitHubPlace, body: str) -> None: ...
