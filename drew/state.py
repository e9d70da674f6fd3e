"""Everything in the ledger, as one immutable value."""

from collections.abc import Iterable

from msgspec.structs import replace

from drew.chat import Binding, Chat, Post
from drew.errors import DrewError
from drew.slack_message import SlackMessage
from drew.stored import Stored

VERSION = 1


class LoosePost(Stored, frozen=True):
    """A post for a thread that has no chat."""

    binding: Binding
    post: Post


class Accepted(Stored, frozen=True):
    binding: Binding
    ts: str


class ChannelMark(Stored, frozen=True):
    """Nothing before `since_ts` is ever answered. The backstop has read the channel up to `read_ts`."""

    since_ts: str
    read_ts: str


class State(Stored, frozen=True, kw_only=True):
    version: int
    chats: dict[str, Chat]
    inbox: tuple[SlackMessage, ...] = ()
    accepted_without_chat: tuple[Accepted, ...] = ()
    refused_people: tuple[str, ...] = ()
    loose_posts: tuple[LoosePost, ...] = ()
    channels: dict[str, ChannelMark] = {}
    spend_by_day: dict[str, float] = {}
    added_to_day: dict[str, float] = {}
    paused: bool = False

    def with_chat(self, chat: Chat) -> "State":
        return self if self.chats.get(chat.id) == chat else replace(self, chats=self.chats | {chat.id: chat})

    def chat_in(self, binding: Binding) -> Chat | None:
        return next((chat for chat in self.chats.values() if chat.binding == binding), None)


def empty_state() -> State:
    return State(version=VERSION, chats={})


def resolve_id(typed: str, ids: Iterable[str]) -> str:
    prefix = typed.strip().upper()
    found = sorted({chat_id for chat_id in ids if prefix and chat_id.startswith(prefix)})
    if not found:
        raise DrewError(f'No chat has an id that starts with "{typed}". `drew status` lists them.')
    if len(found) > 1:
        raise DrewError(f'"{typed}" fits {len(found)} chats, such as {found[0]} and {found[1]}. Type more of the id.')
    return found[0]
