"""A question that is deleted before its answer is not answered."""

from collections.abc import Collection, Iterable

from msgspec import Struct
from msgspec.structs import replace

from drew.chats.commands import closed
from drew.chats.github_copies import with_requests_dropped
from drew.model.chat import Chat, with_outbox, with_pending, with_session
from drew.model.front_ends.origin import ThreadId
from drew.model.posts.post import Post
from drew.model.posts.turns import Answer
from drew.model.state import State
from drew.prs.arming import drop_watches
from drew.slack.incoming.message import is_tombstone
from drew.slack.outgoing.card_messages import without_messages
from drew.slack.threads import chat_in, thread_of, with_thread
from drew.slack.values import Json
from drew.slack.wire import ts_order
from drew.turns.questions import retired
from drew.turns.stages import stopping

_JUST_SPOKEN_S = 10


class Deletion(Struct, frozen=True):
    """Messages that are gone from a thread. With `whole_thread`, there is no thread left to post in."""

    thread_id: ThreadId
    ts: frozenset[str] = frozenset()
    whole_thread: bool = False


def deletion_in(event: Json) -> Deletion | None:
    before = event.get("previous_message") or {}
    match event:
        case {"subtype": "message_deleted", "channel": channel, "deleted_ts": ts}:
            thread_ts = before.get("thread_ts") or ts
            has_no_replies = is_tombstone(before) or not before.get("reply_count")
            return Deletion(ThreadId(channel, thread_ts), frozenset([ts]), thread_ts == ts and has_no_replies)
        case {"subtype": "message_changed", "channel": channel, "message": {"subtype": "tombstone", "ts": ts}}:
            return Deletion(ThreadId(channel, event["message"].get("thread_ts") or ts), frozenset([ts]))
    return None


def absent_from(thread: Iterable[Json], expected: Iterable[str]) -> frozenset[str]:
    return frozenset(expected) - {message["ts"] for message in thread if not is_tombstone(message)}


def unanswered(state: State, thread_id: ThreadId) -> set[str]:
    """The ts of each message in the thread that waits, runs, or has an answer that is not posted yet."""
    found = {message.ts for message in state.inbox if message.thread_id == thread_id}
    posts = [loose.post for loose in state.loose_posts if loose.thread_id == thread_id]
    if chat := chat_in(state, thread_id):
        running = chat.run.messages if chat.run and not chat.run.is_withdrawn else ()
        found.update(message.ref for message in (*running, *chat.pending) if message.ref)
        posts += chat.outbox.posts
    return found.union(*(post.answers for post in posts))


def needs_deletion_check(state: State, thread_id: ThreadId, post: Post, now: float) -> bool:
    """A check costs a call to Slack. It is skipped for a post that answers nothing, if someone has just written."""
    chat = chat_in(state, thread_id)
    return bool(post.answers) or chat is None or now - ts_order(thread_of(chat).last_reply_ts)[0] > _JUST_SPOKEN_S


def is_withdrawn_question(state: State, thread_id: ThreadId, post: Post, ts: str) -> bool:
    """Whether the post, which Slack has under `ts`, has buttons that nobody has clicked, and has left the ledger."""
    chat = chat_in(state, thread_id)
    if not (chat and isinstance(post.content, Answer) and post.content.ask and post.content.ask.choices):
        return False
    if ts in thread_of(chat).accepted:
        # The click goes by this ts, and would be taken for deleted along with the post.
        return False
    kept = chat.outbox.posts + (chat.restriction.posts if chat.restriction else ())
    return all(one.content != post.content for one in kept)


def withdraw(state: State, deletion: Deletion) -> State:
    """Forgets the deleted messages at whatever stage they are. Nothing is posted about it."""
    thread_id = deletion.thread_id
    deleted = unanswered(state, thread_id) if deletion.whole_thread else deletion.ts
    state = replace(
        state,
        inbox=tuple(message for message in state.inbox if message.thread_id != thread_id or message.ts not in deleted),
        loose_posts=tuple(
            loose
            for loose in state.loose_posts
            if loose.thread_id != thread_id or not (deletion.whole_thread or _answers_only(loose.post, deleted))
        ),
    )
    chat = chat_in(state, thread_id)
    if chat is None:
        return state
    if deletion.whole_thread:
        return with_requests_dropped(state, chat).with_chat(_closed(with_thread(chat, cards=())))
    return state.with_chat(_without(without_messages(chat, deleted), deleted))


def _answers_only(post: Post, deleted: Collection[str]) -> bool:
    return bool(post.answers) and all(ts in deleted for ts in post.answers)


def _closed(chat: Chat) -> Chat:
    """With no thread, nobody could read what the chat does, or stop it."""
    return with_outbox(with_session(closed(stopping(chat, withdrawn=True)), unheard=()), posts=(), parked="")


def _without(chat: Chat, deleted: Collection[str]) -> Chat:
    run, waiting = chat.run, chat.pending
    if run and not run.is_withdrawn and any(message.ref in deleted for message in run.heard):
        # The turn's other messages get a turn of their own, unless a person has already stopped them.
        waiting = waiting if run.is_stopping else run.messages + waiting
        chat = stopping(chat, withdrawn=True)
    asked_at = {message.at for message in waiting if message.ref in deleted}
    chat = with_pending(chat, tuple(message for message in waiting if message.ref not in deleted))
    if unwanted := [watch for watch in chat.watches if watch.armed_at in asked_at]:
        chat = drop_watches(chat, unwanted)
    posts = tuple(
        replace(post, answers=tuple(ts for ts in post.answers if ts not in deleted))
        for post in chat.outbox.posts
        if not _answers_only(post, deleted)
    )
    chat = with_session(chat, unheard=tuple(one for one in chat.session.unheard if one.ref not in deleted))
    after = with_outbox(chat, posts=posts, parked=chat.outbox.parked if posts else "")
    # Nobody can answer a question whose post is dropped. It is retired first, because Slack may have the post already.
    is_dropped = chat.question and chat.is_unsent(chat.question) and not after.is_unsent(chat.question)
    return replace(retired(chat), outbox=after.outbox) if is_dropped else after
