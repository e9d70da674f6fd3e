"""Which posts go next to each issue or pull request, and how they are known once they are there."""

from collections.abc import Sequence

from msgspec import Struct

from drew.comments.conversation import Conversation
from drew.github.comments.marker import without_marker
from drew.model.chat import with_outbox
from drew.model.front_ends.origin import GitHubPlace, GitHubThread
from drew.model.outbox import REFUSED_POSTS_WAIT_S, what_it_says, with_post_delivered
from drew.model.posts.commands import NowWatching
from drew.model.posts.post import Post
from drew.model.posts.prs import HandsOffChanged, PhaseChanged, ReviewReminder
from drew.model.posts.turns import Answer, File, FilesNotSent, StepsVetoed, TurnFailed
from drew.model.prs.watch import FINAL
from drew.model.state import State
from drew.text import text_digest


class Delivery(Struct, frozen=True, kw_only=True):
    """One post, or an answer with the posts that belong to it. They share a comment, as each comment sends mail."""

    posts: tuple[Post, ...]
    places: tuple[GitHubPlace, ...]
    # Empty for a place that has no chat.
    chat_id: str
    # The issue or pull request of the chat whose outbox holds the posts. None for loose posts.
    home: GitHubPlace | None = None

    @property
    def settles(self) -> tuple[str, ...]:
        return tuple(request for post in self.posts for request in post.settles)

    @property
    def is_from_elsewhere(self) -> bool:
        return self.home is None and bool(self.chat_id)


def next_deliveries(state: State) -> dict[GitHubPlace, Delivery]:
    """By conversation. Loose posts go first, as what was said before there was a chat is among them."""
    deliveries = {}
    for loose in state.github.loose_posts:
        if loose.place.conversation not in deliveries:
            alike = (
                one for one in state.github.loose_posts if (one.place, one.chat_id) == (loose.place, loose.chat_id)
            )
            posts = _together([one.post for one in alike])
            deliveries[loose.place.conversation] = Delivery(posts=posts, places=(loose.place,), chat_id=loose.chat_id)
    for chat in state.chats.values():
        if chat.outbox.posts and isinstance(chat.origin, GitHubThread) and chat.origin.place not in deliveries:
            posts, home = _together(chat.outbox.posts), chat.origin.place
            # Review threads go first, because a copy in the conversation would be taken for theirs.
            places = tuple(sorted(posts[0].reply_to, key=lambda place: not place.review_thread)) or (home,)
            deliveries[home] = Delivery(posts=posts, places=places, chat_id=chat.id, home=home)
    return deliveries


def _together(queue: Sequence[Post]) -> tuple[Post, ...]:
    """One commit queues all of them, so the same ones belong together after any crash."""
    posts = [queue[0]]
    if isinstance(queue[0].content, Answer | TurnFailed | File):
        for post in queue[1:]:
            is_annex = isinstance(post.content, File | FilesNotSent | StepsVetoed)
            if not is_annex or posts[-1].settles or post.reply_to != queue[0].reply_to:
                break
            posts.append(post)
    return tuple(posts)


def is_worth_a_comment(delivery: Delivery) -> bool:
    """The pull request's own page shows its phases. A comment is for when a person is needed, or the watch ends."""
    match delivery.posts[0].content:
        case _ if delivery.settles:
            return True
        case PhaseChanged() as line:
            return bool(line.requester) or line.detail.phase in FINAL
        case NowWatching() | HandsOffChanged():
            return False
    return True


def keys_of(delivery: Delivery) -> list[str]:
    """What its markers say, and what they would have said under the first post's former ids.

    A restored ledger can give an id to another post, so the content counts. It can also give an answer another id,
    so there the turn's number counts in place of the id.
    """
    post = delivery.posts[0]
    content = what_it_says(post)
    ids = [delivery.chat_id] if isinstance(post.content, Answer) else [post.id, *post.former_ids]
    return [text_digest(f"{one} {delivery.settles} {content}") for one in ids]


def parts_shown(delivery: Delivery, place: GitHubPlace, conversation: Conversation) -> tuple[int, bool]:
    """How many of its parts are at this place, and whether the last is among them."""
    # What a review thread refuses goes to the conversation.
    threads, keys = (place.review_thread, 0), keys_of(delivery)
    markers = [
        marker
        for comment in conversation.comments
        if comment.review_thread in threads and (marker := comment.marker) and marker.key in keys
    ]
    return max((marker.part + 1 for marker in markers), default=0), any(marker.is_last for marker in markers)


def repeats_last_comment(delivery: Delivery, body: str, conversation: Conversation) -> bool:
    """A restored ledger announces a phase again, or makes a reminder again, under a new id."""
    if isinstance(delivery.posts[0].content, ReviewReminder):
        # Its number tells it from the reminders before it, so it is a repeat wherever it stands.
        return any(one.marker and without_marker(one.body) == body for one in conversation.comments)
    last = conversation.comments[-1] if conversation.comments else None
    is_phase = isinstance(delivery.posts[0].content, PhaseChanged)
    return is_phase and last is not None and last.marker is not None and without_marker(last.body) == body


def with_delivered(state: State, delivery: Delivery) -> State:
    ids = {post.id for post in delivery.posts}
    if delivery.home is None:
        rest = (one for one in state.github.loose_posts if one.post.id not in ids or one.place not in delivery.places)
        return state.with_github(loose_posts=tuple(rest))
    chat = state.chats[delivery.chat_id]
    for post_id in ids:
        chat = with_post_delivered(chat, post_id)
    return state.with_chat(chat)


def has_waited_too_long(delivery: Delivery, refused_s: float) -> bool:
    """While its place refuses them, a chat keeps its posts for as long as it takes. A loose post waits for a day."""
    return delivery.home is None and refused_s > REFUSED_POSTS_WAIT_S


def with_parked(state: State, chat_id: str, cause: str) -> State:
    """The chat keeps its posts, and runs no turn whose answer nobody could read."""
    chat = state.chats[chat_id]
    # Only a post that goes out ends the parking, and the refused one may have been withdrawn meanwhile.
    return state.with_chat(with_outbox(chat, parked=cause)) if chat.outbox.posts else state


def is_queued(state: State, delivery: Delivery) -> bool:
    if delivery.home is None:
        return any(loose.post.id == delivery.posts[-1].id for loose in state.github.loose_posts)
    return any(post.id == delivery.posts[-1].id for post in state.chats[delivery.chat_id].outbox.posts)
