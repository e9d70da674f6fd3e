"""What happens to chats between their turns."""

from collections.abc import Collection, Mapping, Sequence

from msgspec import Struct
from msgspec.structs import replace

from drew.chats.steering import with_correction
from drew.chats.upkeep import cleanup
from drew.chats.upkeep.renames import with_names_changed, with_repo_renamed
from drew.chats.upkeep.restore import ChatFolder, with_folder_read
from drew.config.schema import Config
from drew.github_in import marks
from drew.model.chat import Chat
from drew.model.message import Message
from drew.model.outbox import with_post_delivered
from drew.model.prs.pr_key import PrKey
from drew.model.state import State
from drew.prs.subject import subject_of, with_title_of
from drew.schedules.in_force import with_repo_followed


class PostDelivered(Struct, frozen=True):
    chat_id: str
    post_id: str


class CorrectionHeard(Struct, frozen=True):
    """Its author is known, and it has yet to be routed."""

    chat_id: str
    message: Message


class JanitorTicked(Struct, frozen=True):
    pass


class JanitorWoke(Struct, frozen=True):
    """`leaving` has the chats whose runner is shutting down."""

    leaving: Collection[str]
    free_disk_bytes: int


class WorkspaceDeleted(Struct, frozen=True):
    chat_id: str
    saved_work: str


class WorkspaceKept(Struct, frozen=True):
    """Its work could not be saved."""

    chat_id: str
    cause: str


class ChatsArchived(Struct, frozen=True):
    """`in_use` is as for `to_archive`."""

    chats: Sequence[Chat]
    in_use: Collection[str]


class ChatsImported(Struct, frozen=True):
    chats: Sequence[Chat]


class FoldersRead(Struct, frozen=True):
    """Each chat whose folder has something that the ledger lacks. It may lack the chat itself."""

    found: Sequence[tuple[Chat, ChatFolder]]


class RepoRenamed(Struct, frozen=True):
    old: str
    new: str


class TitlesRead(Struct, frozen=True):
    titles: Mapping[PrKey, str]


ChatEvent = (
    PostDelivered
    | CorrectionHeard
    | JanitorTicked
    | JanitorWoke
    | WorkspaceDeleted
    | WorkspaceKept
    | ChatsArchived
    | ChatsImported
    | FoldersRead
    | RepoRenamed
    | TitlesRead
)


def apply_chat_event(state: State, event: ChatEvent, config: Config, now: float) -> State:
    match event:
        case PostDelivered():
            return state.with_chat(with_post_delivered(state.chats[event.chat_id], event.post_id))
        case CorrectionHeard():
            return state.with_chat(with_correction(state, state.chats[event.chat_id], event.message, config))
        case JanitorTicked():
            return cleanup.with_idle_chats_done(state, config, now)
        case JanitorWoke():
            return cleanup.with_cleanups_claimed(state, event.leaving, event.free_disk_bytes, config, now)
        case WorkspaceDeleted():
            return state.with_chat(cleanup.cleaned(state.chats[event.chat_id], event.saved_work))
        case WorkspaceKept():
            return state.with_chat(cleanup.not_cleaned(state.chats[event.chat_id], event.cause, now))
        case ChatsArchived():
            return cleanup.without_archived(state, event.chats, event.in_use)
        case ChatsImported():
            return state.with_chats(event.chats)
        case FoldersRead():
            for chat, folder in event.found:
                state = with_folder_read(state, chat, folder)
            return state
        case TitlesRead():
            subjects = ((chat, subject_of(chat)) for chat in state.chats.values())
            return state.with_chats(
                with_title_of(chat, key, event.titles.get(key, "")) for chat, key in subjects if key
            )
        case RepoRenamed():
            state = replace(state, github=marks.renamed(state.github, event.old, event.new))
            state = with_repo_followed(state, event.old, event.new)
            state = state.with_routines(runs=with_names_changed(state.routines.runs, event.old, event.new))
            return state.with_chats(with_repo_renamed(chat, event.old, event.new) for chat in state.chats.values())
