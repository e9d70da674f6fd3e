"""What happens to the ledger when DREW posts on GitHub, and when it reads what it posted."""

from msgspec import Struct

from drew.comments.delivery import Delivery, with_delivered, with_parked
from drew.comments.restore import without_settled
from drew.github.comments.chat_note import ChatNote
from drew.github_in.inbox import chat_on
from drew.github_in.restore import with_note
from drew.model.front_ends.origin import GitHubPlace
from drew.model.state import State


class CommentsDelivered(Struct, frozen=True):
    delivery: Delivery


class CommentsRefused(Struct, frozen=True):
    """GitHub takes no comment where the chat's next post belongs."""

    chat_id: str
    cause: str


class AnswersFound(Struct, frozen=True):
    """The markers of an earlier engine say that these requests need nothing more."""

    settled: frozenset[str]
    repo: str = ""
    # Set if a chat still has one of them, which shows that the ledger is behind.
    note: ChatNote | None = None


CommentEvent = CommentsDelivered | CommentsRefused | AnswersFound


def apply_comment_event(state: State, event: CommentEvent, now: float) -> State:
    match event:
        case CommentsDelivered():
            return with_delivered(state, event.delivery)
        case CommentsRefused():
            return with_parked(state, event.chat_id, event.cause)
        case AnswersFound():
            state = without_settled(state, event.settled)
            if event.note and (chat := chat_on(state, GitHubPlace(event.repo, event.note.home))):
                return with_note(state, chat, event.note, now)
            return state
