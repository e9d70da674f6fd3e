"""What concerns a request from GitHub appears where it was asked, whatever caused it and wherever its chat lives."""

from msgspec.structs import replace

from drew.model.chat import Chat, with_outbox
from drew.model.front_ends.github import GitHubPost
from drew.model.front_ends.origin import GitHubPlace, GitHubThread
from drew.model.posts.access import Restricted
from drew.model.posts.chats import AskedOnGitHub, MustWait
from drew.model.posts.commands import Cancelled, TurnStopped
from drew.model.posts.post import Post
from drew.model.posts.turns import WillRetry
from drew.model.state import State


def with_replies_copied(before: State, after: State) -> State:
    """Each post for GitHub in a chat of another front end gets a loose copy, in the commit that queues it."""
    if after.chats is before.chats:
        return after
    for chat in after.chats.values():
        old = before.chats.get(chat.id)
        if chat is old or not chat.outbox.posts:
            continue
        if old and (was_open := _open_requests(old)):
            chat = _with_askers_told(old, chat, was_open)
            after = after.with_chat(chat)
        posts = chat.outbox.posts
        copies = tuple(GitHubPost(place, _for_place(post, place), chat.id) for post in posts for place in post.reply_to)
        if copies and not isinstance(chat.origin, GitHubThread):
            chat = with_outbox(chat, posts=tuple(replace(post, reply_to=(), settles=()) for post in posts))
            after = after.with_chat(chat).with_github(loose_posts=after.github.loose_posts + copies)
    return after


def with_requests_dropped(state: State, chat: Chat) -> State:
    """For a chat that is closed without a word in its own thread. Those who asked on GitHub are told there."""
    lines = tuple(
        GitHubPost(place, Post(id=key, content=TurnStopped(False, 1), reply_to=(place,), settles=(key,)), chat.id)
        for key, place in _open_requests(chat).items()
    )
    return state.with_github(loose_posts=state.github.loose_posts + lines) if lines else state


def _for_place(post: Post, place: GitHubPlace) -> Post:
    """A copy quotes only what was written in its own conversation."""
    if not isinstance(post.content, TurnStopped | Cancelled):
        return post
    shown = tuple(one for one in post.content.shown if one.place and one.place.conversation == place.conversation)
    return replace(post, content=replace(post.content, shown=shown))


def _open_requests(chat: Chat) -> dict[str, GitHubPlace]:
    running = chat.run.messages if chat.run and not chat.run.is_stopping else ()
    messages = (*running, *chat.pending, *(chat.restriction.messages if chat.restriction else ()))
    return {message.id: message.reply_to for message in messages if message.reply_to}


def _with_askers_told(before: Chat, after: Chat, was_open: dict[str, GitHubPlace]) -> Chat:
    """A line that says why requests wait goes to each of them. So does the one that ends them, as after a `stop`."""
    known = {post.id for post in before.outbox.posts}
    posts = list(after.outbox.posts)
    new = [
        index
        for index, post in enumerate(posts)
        if post.id not in known and not post.former_ids and not isinstance(post.content, AskedOnGitHub)
    ]
    still_open = _open_requests(after)
    for index in new:
        if isinstance(posts[index].content, MustWait | WillRetry | Restricted) and not posts[index].reply_to:
            posts[index] = _also_to(posts[index], still_open)
    settled = {request_id for post in posts for request_id in post.settles}
    ended = {key: place for key, place in was_open.items() if key not in still_open and key not in settled}
    if new and ended:
        last = posts[new[-1]]
        posts[new[-1]] = replace(_also_to(last, ended), settles=(*last.settles, *ended))
    return with_outbox(after, posts=tuple(posts))


def _also_to(post: Post, requests: dict[str, GitHubPlace]) -> Post:
    return replace(post, reply_to=tuple(dict.fromkeys((*post.reply_to, *requests.values()))))
