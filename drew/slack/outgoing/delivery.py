"""Which post goes next in each thread, and what changes when Slack takes or refuses it."""

from collections.abc import Collection

from msgspec.structs import replace

from drew.model.chat import with_outbox
from drew.model.front_ends.origin import SlackThread, ThreadId
from drew.model.outbox import REFUSED_POSTS_WAIT_S, with_post_changed, with_post_delivered
from drew.model.posts.post import Post
from drew.model.state import State
from drew.slack.outgoing.posts import Part, parts_of
from drew.slack.recovery.receipts import packed, receipt_for
from drew.slack.threads import chat_in
from drew.slack.wire import ts_order


def next_posts(state: State) -> dict[ThreadId, Post]:
    """What was said in a thread before it had a chat goes first."""
    in_chats = {
        chat.origin.id: chat.outbox.posts[0]
        for chat in state.chats.values()
        if chat.outbox.posts and isinstance(chat.origin, SlackThread)
    }
    return in_chats | {loose.thread_id: loose.post for loose in reversed(state.loose_posts)}


def next_part(state: State, thread_id: ThreadId, post: Post) -> Part:
    chat = chat_in(state, thread_id)
    parts = parts_of(post, chat.id if chat else "")
    # A later release may need fewer messages for the same answer.
    part = parts[min(post.parts_sent, len(parts) - 1)]
    is_the_chats = chat is not None and any(queued.id == post.id for queued in chat.outbox.posts)
    return replace(part, receipt=packed(receipt_for(chat, post))) if chat and is_the_chats else part


def is_queued(state: State, thread_id: ThreadId, post: Post) -> bool:
    """False once its question has been deleted, which can happen during any call to Slack."""
    head = next_posts(state).get(thread_id)
    return head is not None and head.id == post.id


def with_part_sent(state: State, post: Post, ts: str) -> State:
    chat = next(
        (chat for chat in state.chats.values() if chat.outbox.posts and chat.outbox.posts[0].id == post.id), None
    )
    if post.parts_sent + 1 >= len(parts_of(post, chat.id if chat else "")):
        return state.with_chat(with_post_delivered(chat, post.id, ts)) if chat else _without_loose_post(state, post)
    changes = {"parts_sent": post.parts_sent + 1, "fallback": "", "refusal": ""}
    if chat is None:
        return _with_loose_post_changed(state, post, **changes)
    return state.with_chat(with_outbox(with_post_changed(chat, post.id, **changes), parked=""))


def with_loose_parts_found(state: State, part_ids: Collection[str]) -> State:
    """Slack has these parts. A post with no chat goes on from the first that it lacks."""
    for post in (loose.post for loose in state.loose_posts if loose.post.id in part_ids):
        sent = next((index for index, part in enumerate(parts_of(post, "")) if part.id not in part_ids), None)
        if sent is None:
            state = _without_loose_post(state, post)
        elif sent > post.parts_sent:
            state = _with_loose_post_changed(state, post, parts_sent=sent, fallback="", refusal="")
    return state


def with_post_refused(state: State, thread_id: ThreadId, post: Post, error: str) -> State:
    """The part is tried as plain text next. If it was that already, a line takes the place of the rest of the post."""
    changes = {"fallback": "line" if post.fallback else "plain", "refusal": error}
    if chat := chat_in(state, thread_id):
        state = state.with_chat(with_post_changed(chat, post.id, **changes))
    return _with_loose_post_changed(state, post, **changes)


def parked_by(state: State, thread_id: ThreadId) -> str:
    if post := next((loose.post for loose in state.loose_posts if loose.thread_id == thread_id), None):
        return "" if post.fallback else post.refusal
    chat = chat_in(state, thread_id)
    return chat.outbox.parked if chat else ""


def with_place_refused(state: State, thread_id: ThreadId, post: Post, error: str, now: float) -> State:
    """A chat keeps its posts, and runs no turn whose answer nobody could read. A post with no chat waits for a day."""
    chat = chat_in(state, thread_id)
    if chat and any(queued.id == post.id for queued in chat.outbox.posts):
        # It was not the post's fault, so it is sent as it was meant once the place is back.
        return state.with_chat(with_outbox(with_post_changed(chat, post.id, fallback="", refusal=""), parked=error))
    if any(now - ts_order(ts)[0] < REFUSED_POSTS_WAIT_S for ts in post.answers):
        return _with_loose_post_changed(state, post, fallback="", refusal=error)
    return _without_loose_post(state, post)


def _with_loose_post_changed(state: State, post: Post, **changes: object) -> State:
    loose_posts = (
        replace(loose, post=replace(loose.post, **changes)) if loose.post.id == post.id else loose
        for loose in state.loose_posts
    )
    return replace(state, loose_posts=tuple(loose_posts))


def _without_loose_post(state: State, post: Post) -> State:
    return replace(state, loose_posts=tuple(loose for loose in state.loose_posts if loose.post.id != post.id))
