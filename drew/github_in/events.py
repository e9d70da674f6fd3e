"""What happens to requests from GitHub, and the rule for each."""

from collections.abc import Collection, Mapping, Sequence

from msgspec import Struct

from drew.chats.admission import Arrival
from drew.config.schema import Config
from drew.github.comments.chat_note import ChatNote
from drew.github_in import inbox, marks
from drew.github_in.access import with_access_read
from drew.github_in.deletion import withdraw
from drew.github_in.restore import with_note
from drew.model.chat import Chat
from drew.model.front_ends.github import GitHubRequest, WriteAccess
from drew.model.front_ends.origin import GitHubPlace
from drew.model.posts.chats import NotTaken
from drew.model.state import State


class ListeningBegan(Struct, frozen=True):
    repo: str
    began_at: float
    history: Mapping[str, float]


class RequestsRead(Struct, frozen=True):
    """`read_whole_at` is GitHub's time of the reading, or 0 if some of it is left for the next tick."""

    repo: str
    heard: Sequence[GitHubRequest]
    ignored: Collection[str]
    read_up_to: Mapping[str, float]
    read_whole_at: float


class RequestScreened(Struct, frozen=True):
    """`archived` is the chat of its issue or pull request, if that is in the archive."""

    request: GitHubRequest
    archived: Chat | None


class RequestRouted(Struct, frozen=True):
    request: GitHubRequest
    arrival: Arrival


class RequestWasAnswered(Struct, frozen=True):
    """By an earlier engine, whose ledger was lost."""

    request: GitHubRequest
    # Its chat has been brought up to a note, which is newer than whatever the request ended.
    is_noted: bool = False


class ChatNoteFound(Struct, frozen=True):
    """`chat` stands in if the ledger has none at that place. It is from the archive, or is made anew."""

    note: ChatNote
    chat: Chat


class RequestWasTransferred(Struct, frozen=True):
    """It came along with its issue from another repository, where it had no answer."""

    request: GitHubRequest


class RequestFailed(Struct, frozen=True):
    request: GitHubRequest
    cause: str


class RequestsWithdrawn(Struct, frozen=True):
    """They were deleted, or were not made in this repository."""

    ids: Collection[str]


class WriteAccessRead(Struct, frozen=True):
    has_access: Mapping[WriteAccess, bool]


class VisibilityRead(Struct, frozen=True):
    chat_id: str
    is_public: bool


RequestEvent = (
    ListeningBegan
    | RequestsRead
    | RequestScreened
    | RequestRouted
    | RequestWasAnswered
    | ChatNoteFound
    | RequestWasTransferred
    | RequestFailed
    | RequestsWithdrawn
    | WriteAccessRead
    | VisibilityRead
)


def apply_request_event(state: State, event: RequestEvent, config: Config, now: float) -> State:
    match event:
        case ListeningBegan():
            return marks.with_begun(state, event.repo, event.began_at, event.history)
        case RequestsRead():
            state = with_access_read(state, {WriteAccess(event.repo, one.login.lower()): True for one in event.heard})
            state = marks.with_read(state, event.repo, event.heard, event.ignored, event.read_up_to)
            return marks.with_old_requests_forgotten(state, event.repo, event.read_whole_at)
        case RequestsWithdrawn():
            return withdraw(state, event.ids)
        case WriteAccessRead():
            return with_access_read(state, event.has_access)
        case VisibilityRead():
            return state.with_chat(inbox.with_visibility(state.chats[event.chat_id], event.is_public))
        case ChatNoteFound():
            home = GitHubPlace(event.chat.work.key, event.note.home)
            return with_note(state, inbox.chat_on(state, home) or event.chat, event.note, now)
        case _ if not inbox.is_waiting(state, event.request):
            # It was deleted while GitHub or the router was asked about it.
            return state
        case RequestScreened():
            return inbox.screened(state, event.request, event.archived, config, now)
        case RequestRouted():
            return inbox.with_routed(state, event.request, event.arrival, config)
        case RequestWasAnswered(is_noted=True):
            return inbox.without(state, event.request)
        case RequestWasAnswered():
            return inbox.with_answer_found(state, event.request, now)
        case RequestWasTransferred():
            return inbox.reply_only(state, event.request, NotTaken("transferred"))
        case RequestFailed():
            return inbox.with_failed(state, event.request, event.cause)
