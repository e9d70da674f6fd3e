"""A chat's posts: queueing one, and noting how far its delivery has come."""

from collections.abc import Sequence

import msgspec
from msgspec.structs import replace

from drew.model.chat import Chat, is_post_of, with_outbox, with_question, with_watch
from drew.model.front_ends.origin import GitHubPlace
from drew.model.message import Message
from drew.model.posts.post import Content, Post
from drew.model.posts.turns import Answer

# A post whose place refuses it is tried again for at least this long.
REFUSED_POSTS_WAIT_S = 86400
# A front end can be down for writes alone, so this is long.
_FAILING_POSTS_WAIT_S = 3600
_FEWEST_FAILURES = 4


def queue_post(chat: Chat, content: Content, by_operator: bool = False) -> Chat:
    number = chat.outbox.posts_made + 1
    post = Post(id=f"{chat.id}-{number}", content=content, watched=watched_numbers(chat), by_operator=by_operator)
    return with_outbox(chat, posts=(*chat.outbox.posts, post), posts_made=number)


def queue_again(chat: Chat, post: Post) -> Chat:
    """Under the next number, because a front end relies on posts going out in the order of their numbers."""
    number = chat.outbox.posts_made + 1
    again = replace(post, id=f"{chat.id}-{number}", former_ids=(*post.former_ids, post.id))
    for watch in chat.watches:
        if watch.offer and watch.offer.post_id == post.id:
            chat = with_watch(chat, replace(watch, offer=replace(watch.offer, post_id=again.id)))
    return with_outbox(chat, posts=(*chat.outbox.posts, again), posts_made=number)


def what_it_says(post: Post) -> str:
    """The same for every engine that queues this content, so that a later one can know the post where it is shown."""
    # As the next engine will read it from the ledger, where an amount of 25 comes back as 25.0.
    content = msgspec.json.decode(msgspec.json.encode(post), type=Post).content
    # A ledger from a backup knows of fewer people who have spoken.
    return msgspec.json.encode(replace(content, may_ping=()) if isinstance(content, Answer) else content).decode()


def watched_numbers(chat: Chat) -> tuple[int | str, ...] | None:
    if chat.capability != "write":
        return None
    return tuple(watch.label if watch.in_further_repo else watch.pr for watch in chat.watches)


def posts_added(before: Chat, after: Chat) -> tuple[Post, ...]:
    return after.outbox.posts[len(before.outbox.posts) :]


def addressed(before: Chat, after: Chat, messages: Sequence[Message], is_final: bool) -> Chat:
    """Sends the posts that `after` adds to where these messages were asked on GitHub.

    `is_final` says that the messages need nothing more, which the last of the posts then records.
    """
    asked = {message.id: message.reply_to for message in messages if message.reply_to}
    places, settled = tuple(dict.fromkeys(asked.values())), tuple(asked) if is_final else ()
    return sent_to(after, len(before.outbox.posts), places, settled)


def sent_to(chat: Chat, first: int, places: tuple[GitHubPlace, ...], settles: tuple[str, ...] = ()) -> Chat:
    """Sends its posts from the index `first` on to these places."""
    posts = [replace(post, reply_to=places) for post in chat.outbox.posts[first:]]
    if not places or not posts:
        return chat
    posts[-1] = replace(posts[-1], settles=settles)
    return with_outbox(chat, posts=(*chat.outbox.posts[:first], *posts))


def with_post_changed(chat: Chat, post_id: str, **changes: object) -> Chat:
    posts = tuple(replace(post, **changes) if post.id == post_id else post for post in chat.outbox.posts)
    return with_outbox(chat, posts=posts)


def with_post_delivered(chat: Chat, post_id: str, ref: str = "") -> Chat:
    """`ref` is the id that the front end gave the message."""
    for question in chat.questions:
        if not question.ref and any(post.id == post_id and is_post_of(question, post) for post in chat.outbox.posts):
            chat = with_question(chat, question, ref=ref)
    for watch in chat.watches:
        if watch.offer and watch.offer.post_id == post_id:
            chat = with_watch(chat, replace(watch, offer=replace(watch.offer, post_ref=ref)))
    return with_outbox(chat, posts=tuple(post for post in chat.outbox.posts if post.id != post_id), parked="")


def has_failed_too_long(failures: int, failing_s: float) -> bool:
    """Whether to give up on a post that keeps failing while its front end answers other calls."""
    return failures >= _FEWEST_FAILURES and failing_s > _FAILING_POSTS_WAIT_S
