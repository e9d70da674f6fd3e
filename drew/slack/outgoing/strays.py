"""Slack puts a reply to a deleted thread in the channel. A crash or a lost reply can keep DREW from taking it back."""

import re
from collections.abc import Iterable

from msgspec.structs import replace

from drew.model.front_ends.origin import ThreadId
from drew.model.front_ends.slack import DeletedThread
from drew.model.state import State
from drew.slack.outgoing.posts import CARD_ID, PROGRESS_ID, delivery_id
from drew.slack.threads import chat_in
from drew.slack.values import Json

# By then, a post that was on its way when the thread went has arrived.
_LOOK_AFTER_S = 60
# The id of a post for a thread begins with its chat's id, or with its channel's if it has no chat.
_FOR_A_THREAD = re.compile(rf"[0-9A-Z]+[-:]|{PROGRESS_ID}|{CARD_ID}")


def with_deleted_thread(state: State, thread_id: ThreadId, now: float) -> State:
    """Before the thread's posts are withdrawn. A thread in which DREW had nothing to say needs no look."""
    chat = chat_in(state, thread_id)
    if not chat and not any(loose.thread_id == thread_id for loose in state.loose_posts):
        return state
    if any(one.id == thread_id for one in state.deleted_threads):
        return state
    return replace(state, deleted_threads=(*state.deleted_threads, DeletedThread(thread_id, now)))


def to_look_after(state: State, now: float) -> list[DeletedThread]:
    return [one for one in state.deleted_threads if abs(now - one.seen_at) >= _LOOK_AFTER_S]


def strays_in(history: Iterable[Json], bot_id: str) -> list[str]:
    """The headings and notices of routines belong in the channel. Posts for a thread that stand there have strayed."""
    own = (one for one in history if one.get("bot_id") == bot_id and _FOR_A_THREAD.match(delivery_id(one)))
    return [message["ts"] for message in own if message.get("thread_ts", message["ts"]) == message["ts"]]


def without_deleted_thread(state: State, thread_id: ThreadId) -> State:
    return replace(state, deleted_threads=tuple(one for one in state.deleted_threads if one.id != thread_id))
