"""The outbox's rules: which post goes next in a thread, and what its fate changes."""

from collections.abc import Sequence

from msgspec.structs import replace

from drew.approval import with_offer_posted
from drew.chat import Binding, Chat, Post, say
from drew.state import State

# A thread, or the id of a local chat.
Address = Binding | str


def next_posts(state: State) -> dict[Address, Post]:
    heads: dict[Address, Post] = {chat.binding or chat.id: chat.posts[0] for chat in state.chats.values() if chat.posts}
    return heads | {loose.binding: loose.post for loose in reversed(state.loose_posts)}


def outbox_depth(state: State) -> int:
    return len(state.loose_posts) + sum(len(chat.posts) for chat in state.chats.values())


def delivered(state: State, post: Post, ts: str = "") -> State:
    for chat in state.chats.values():
        if chat.posts and chat.posts[0].id == post.id:
            return state.with_chat(replace(with_offer_posted(chat, post.id, ts), posts=chat.posts[1:], parked=""))
    return replace(state, loose_posts=tuple(loose for loose in state.loose_posts if loose.post.id != post.id))


def undeliverable(state: State, binding: Binding, post: Post, error: str) -> State:
    """A chat keeps its posts, and runs no turn whose answer nobody could read. A post with no chat is dropped."""
    chat = state.chat_in(binding)
    return state.with_chat(replace(chat, parked=error)) if chat and post in chat.posts else delivered(state, post)


def with_upload_id(chat: Chat, upload_id: str) -> Chat:
    return replace(chat, posts=(replace(chat.posts[0], upload_id=upload_id), *chat.posts[1:]))


def in_words(chat: Chat, texts: Sequence[str]) -> Chat:
    """Puts text in the place of the first post, whose file Slack would not take."""
    said = say(replace(chat, posts=()), *texts)
    return replace(said, posts=said.posts + chat.posts[1:])
