"""Slack. Any call may raise `Unavailable` for an outage, or `SlackRefused` for a refusal."""

from collections.abc import Awaitable, Callable, Collection
from dataclasses import dataclass
from pathlib import Path
from typing import Protocol

from drew.errors import DrewError
from drew.model.attachment import Attachment
from drew.model.front_ends.origin import ThreadId
from drew.model.front_ends.slack import SlackMessage
from drew.slack.incoming.bots import Bot
from drew.slack.incoming.deletion import Deletion
from drew.slack.incoming.people import Person
from drew.slack.outgoing.posts import Part
from drew.slack.values import Json


class SlackRefused(DrewError):
    """Slack said no, and will say it again until someone changes something."""

    def __init__(self, code: str, needed_scope: str = "") -> None:
        fix = f" Add the scope {needed_scope} to the Slack app, and reinstall it." if needed_scope else ""
        super().__init__(f"Slack answered {code}.{fix}")
        self.code = code
        self.needed_scope = needed_scope


class ThreadGone(SlackRefused):
    def __init__(self) -> None:
        super().__init__("thread_not_found")


@dataclass(frozen=True)
class SlackIdentity:
    """Who DREW is in its Slack workspace."""

    user: str
    bot_id: str
    team_id: str
    enterprise_id: str
    url: str
    is_org_wide: bool

    @property
    def ids(self) -> tuple[str, str]:
        return self.user, self.bot_id


class SlackWorkspace(Protocol):
    """`on_call` is called for each request that a listing takes, so that its caller can keep within a rate limit."""

    async def identity(self) -> SlackIdentity: ...

    async def person(self, user: str) -> Person: ...

    async def author(self, message: SlackMessage) -> Person: ...

    async def bot(self, bot_id: str) -> Bot: ...

    async def channel(self, channel: str) -> Json: ...

    async def joined_channels(self) -> list[Json]: ...

    async def members(self, channel: str) -> list[str]: ...

    async def publish_home(self, user: str, view: Json) -> None: ...

    async def link(self, thread_id: ThreadId) -> str: ...

    async def readable(self, wire: str) -> str:
        """The text as it was typed, with names where Slack has ids."""

    async def history(self, channel: str, after_ts: str, on_call: Callable[[], None] = ...) -> list[Json]: ...

    async def replies(
        self, thread_id: ThreadId, after_ts: str = "", on_call: Callable[[], None] = ...
    ) -> list[Json]: ...

    async def deleted(self, thread_id: ThreadId, expected: Collection[str]) -> Deletion | None:
        """What is gone of the thread and of these messages in it."""

    async def post(self, thread_id: ThreadId, part: Part) -> str:
        """Returns the message's ts. Raises `ThreadGone` if there is no such thread."""

    async def post_in_channel(self, channel: str, part: Part) -> str:
        """Outside any thread. Returns the message's ts."""

    async def find_post(self, thread_id: ThreadId, post_id: str) -> str:
        """The ts of a part that Slack already has, or an empty string."""

    async def edit(self, channel: str, ts: str, part: Part) -> None:
        """Like `post`, it sends the text alone if Slack refuses the blocks."""

    async def whisper(self, thread_id: ThreadId, user: str, mrkdwn: str) -> None:
        """Only that person sees it, and Slack does not keep it."""

    async def delete(self, channel: str, ts: str) -> None: ...

    async def react(self, channel: str, ts: str, emoji: str) -> None: ...


class SlackFiles(Protocol):
    async def download(self, file: Attachment, target: Path) -> None:
        """Raises `DrewError` with what to tell the thread."""

    async def upload(self, path: Path) -> str:
        """The file's id. Nobody sees it until it is shared, so an upload that is repeated does no harm."""

    async def share(self, thread_id: ThreadId, file_id: str, name: str, comment: str) -> None: ...


class SlackSocket(Protocol):
    async def check(self) -> None:
        """Raises `DrewError` if it could never connect."""

    async def run(self) -> None: ...


@dataclass(frozen=True)
class SocketHandlers:
    # An event is acknowledged only once this has returned.
    on_payload: Callable[[Json], Awaitable[None]]
    on_connected: Callable[[], None]
    # Whether the socket is up, and a line for the engine's health.
    on_status: Callable[[bool, str], None]


@dataclass(frozen=True)
class Slack:
    workspace: SlackWorkspace
    files: SlackFiles
    socket: Callable[[SocketHandlers], SlackSocket]
