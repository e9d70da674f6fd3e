"""When a chat is done, loses its workspace, and leaves the ledger."""

from collections.abc import Collection

from msgspec.structs import replace

from drew.chat import Chat
from drew.config import Config
from drew.state import State

DONE_CHATS_KEPT = 1000
_SAVE_AGAIN_AFTER_S = 3600


def with_idle_chats_done(state: State, config: Config, now: float) -> State:
    idle = {
        chat.id: replace(chat, state="done", needs_person=False, updated_at=now)
        for chat in state.chats.values()
        if chat.state == "active"
        and now - chat.updated_at >= config.chat_idle_s
        and not (chat.watches or _is_busy(chat))
    }
    return replace(state, chats=state.chats | idle) if idle else state


def with_cleanups_claimed(state: State, leaving: Collection[str], config: Config, now: float) -> State:
    """Past its TTL, or with its runner, a workspace goes. Over the cap: done chats' first, then the least recent."""
    held = [chat for chat in state.chats.values() if chat.has_workspace and not chat.cleaning]
    free = [chat for chat in held if not _is_busy(chat) and abs(now - chat.save_failed_at) >= _SAVE_AGAIN_AFTER_S]
    free.sort(key=lambda chat: (chat.state != "done", chat.updated_at))
    wanted = max(len(held) - config.chat_max_workspaces, sum(_has_expired(chat, config, now) for chat in free))
    for chat in (*free[:wanted], *(chat for chat in free[wanted:] if chat.id in leaving)):
        state = state.with_chat(replace(chat, cleaning=True))
    return state


def cleaned(chat: Chat, saved: str) -> Chat:
    return replace(chat, cleaning=False, has_workspace=False, has_session=False, saved_work=saved or chat.saved_work)


def not_cleaned(chat: Chat, now: float) -> Chat:
    return replace(chat, cleaning=False, save_failed_at=now)


def to_archive(state: State, config: Config, now: float) -> list[Chat]:
    """Done chats with no workspace: those past their TTL, and the oldest beyond what a commit can carry lightly."""
    awaited = {message.binding for message in state.inbox}

    def is_at_rest(chat: Chat) -> bool:
        owes_slack = (chat.posts or chat.progress) and not chat.parked
        return chat.state == "done" and not (
            chat.has_workspace or _is_busy(chat) or owes_slack or chat.binding in awaited
        )

    resting = sorted(filter(is_at_rest, state.chats.values()), key=lambda chat: chat.updated_at)
    return resting[: max(len(resting) - DONE_CHATS_KEPT, sum(_has_expired(chat, config, now) for chat in resting))]


def _has_expired(chat: Chat, config: Config, now: float) -> bool:
    return chat.state == "done" and now - chat.updated_at >= config.chat_ttl_s


def _is_busy(chat: Chat) -> bool:
    return bool(chat.run or chat.pending)
