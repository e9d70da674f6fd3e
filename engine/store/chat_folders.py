"""Reads the chats' folders for turns that the ledger does not know of."""

import contextlib
from collections.abc import Iterable
from pathlib import Path

from drew.chats.upkeep.restore import ChatFolder, local_repo_in, lost_local_chat
from drew.config.schema import Config
from drew.host.paths import Paths, TurnFolder
from drew.model.chat import Chat
from drew.model.front_ends.origin import Terminal
from drew.model.state import State
from drew.model.turns.turn import TurnRecord
from engine.ports.store import Store
from engine.store.ledger_file import read_record


def folders_ahead(paths: Paths, chats: Iterable[Chat]) -> list[tuple[Chat, ChatFolder]]:
    """A folder that cannot be read is left to the turn that needs it."""
    found = []
    for chat in chats:
        with contextlib.suppress(OSError):
            if (folder := read_chat_folder(paths, chat)) != ChatFolder():
                found.append((chat, folder))
    return found


def lost_local_chats(store: Store, state: State, config: Config) -> list[tuple[Chat, ChatFolder]]:
    """Those that have a folder, and are in neither the ledger nor the archive."""
    found = []
    unknown = set(_names_in(store.paths.root / "chats")) - set(state.chats)
    for chat_id in sorted(unknown and unknown - set(store.archive.ids())):
        with contextlib.suppress(OSError, ValueError):
            found += _local_chat_in(store.paths, chat_id, config)
    return found


def read_chat_folder(paths: Paths, chat: Chat) -> ChatFolder:
    first = chat.run.number if chat.run else chat.turns + 1
    newest_post = _newest_post(paths, chat.id) if isinstance(chat.origin, Terminal) else 0
    numbers = [number for number in turn_numbers(paths, chat.id) if number >= first]
    has_expired = first <= paths.last_expired_turn(chat.id)
    return ChatFolder(
        newest_turn=max(numbers, default=0),
        records=_records(paths, chat.id, numbers),
        run_has_begun=chat.run is not None and (has_expired or _has_begun(paths.turn(chat.id, first))),
        newest_post=newest_post if newest_post > chat.outbox.posts_made else 0,
    )


def turn_numbers(paths: Paths, chat_id: str) -> list[int]:
    """Those that have a folder, and the last one whose folder was deleted for its age."""
    return sorted({paths.last_expired_turn(chat_id), *paths.turns_on_disk(chat_id)} - {0})


def _local_chat_in(paths: Paths, chat_id: str, config: Config) -> list[tuple[Chat, ChatFolder]]:
    """A chat that lives in a thread is made again from that thread."""
    numbers = turn_numbers(paths, chat_id)
    frames = (paths.turn(chat_id, number).frame for number in numbers)
    frame = next(filter(Path.exists, frames), None)
    repo = local_repo_in(frame.read_text(encoding="utf-8")) if frame else ""
    chat = repo and lost_local_chat(chat_id, repo, _records(paths, chat_id, numbers), config)
    return [(chat, read_chat_folder(paths, chat))] if chat else []


def _records(paths: Paths, chat_id: str, numbers: list[int]) -> tuple[TurnRecord, ...]:
    return tuple(filter(None, (read_record(paths.turn(chat_id, number)) for number in numbers)))


def _has_begun(folder: TurnFolder) -> bool:
    return folder.outcome.exists() or (folder.transcript.exists() and folder.transcript.stat().st_size > 0)


def _newest_post(paths: Paths, chat_id: str) -> int:
    numbers = (Path(name).stem.rpartition("-")[2] for name in _names_in(paths.local_posts(chat_id)))
    return max((int(number) for number in numbers if number.isdecimal()), default=0)


def _names_in(folder: Path) -> list[str]:
    try:
        return [path.name for path in folder.iterdir()]
    except OSError:
        return []
