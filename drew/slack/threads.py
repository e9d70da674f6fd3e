"""The chats that live in Slack threads."""

from collections.abc import Iterator

from msgspec.structs import replace

from drew.model.chat import Chat
from drew.model.front_ends.origin import SlackThread, ThreadId
from drew.model.prs.watch import Watch
from drew.model.state import State
from drew.slack.wire import ts_order


def thread_of(chat: Chat) -> SlackThread:
    assert isinstance(chat.origin, SlackThread)
    return chat.origin


def slack_chats(state: State) -> Iterator[tuple[Chat, SlackThread]]:
    return ((chat, chat.origin) for chat in state.chats.values() if isinstance(chat.origin, SlackThread))


def chat_in(state: State, thread_id: ThreadId) -> Chat | None:
    chats = state.chats.values()
    return next((chat for chat in chats if isinstance(chat.origin, SlackThread) and chat.origin.id == thread_id), None)


def with_thread(chat: Chat, **changes: object) -> Chat:
    return replace(chat, origin=replace(thread_of(chat), **changes))


def has_seen(chat: Chat, ts: str) -> bool:
    thread = thread_of(chat)
    return ts in thread.accepted or ts_order(ts) < ts_order(thread.since_ts)


def chats_in_use(state: State) -> set[str]:
    """The chats for which a message is on its way in, or whose progress message or buttons are still to be removed."""
    awaited = {message.thread_id for message in state.inbox}
    return {
        chat.id
        for chat, thread in slack_chats(state)
        if thread.id in awaited or ((thread.progress or chat.questions) and not chat.outbox.parked)
    }


def offer_at(state: State, channel: str, ts: str) -> tuple[Chat, Watch] | None:
    """The watch whose `ready` post this message is."""
    for chat, thread in slack_chats(state):
        for watch in chat.watches:
            if watch.offer and watch.offer.post_ref == ts and thread.id.channel == channel:
                return chat, watch
    return None
