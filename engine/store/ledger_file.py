"""Reads the ledger and the turn folders. This needs no lock, because each file is replaced whole."""

from collections.abc import Iterator
from pathlib import Path

import msgspec

from drew.errors import DrewError
from drew.host.files import write_whole
from drew.host.paths import Paths, TurnFolder
from drew.model.chat import Chat
from drew.model.state import VERSION, State, empty_state
from drew.model.turns.turn import TurnRecord
from engine.store import format_1


class _Versioned(msgspec.Struct):
    version: int


def read_state(paths: Paths) -> State:
    try:
        data = paths.ledger.read_bytes()
        version = msgspec.json.decode(data, type=_Versioned).version
        if version > VERSION:
            raise DrewError(
                f"{paths.ledger} has format version {version}, and this DREW reads up to {VERSION}. "
                "Upgrade DREW. The file was left as it is."
            )
        return format_1.state_from(data, paths) if version == 1 else msgspec.json.decode(data, type=State)
    except FileNotFoundError:
        return empty_state()
    except NotADirectoryError as error:
        raise DrewError(f"Cannot use {paths.root} as `audit_dir`: {error.strerror}.") from None
    except PermissionError:
        raise DrewError(
            f"This user may not read {paths.ledger}. Run the command as the engine's user, "
            "and after a restore give that user the whole folder."
        ) from None
    except (OSError, ValueError) as error:
        raise DrewError(
            f"The ledger {paths.ledger} cannot be read ({error}). It was left as it is. "
            "Restore it from a backup, or move it aside to start without its chats."
        ) from None


def keep_copy_if_older(paths: Paths) -> bool:
    """Before a ledger is first written in today's format. With the copy, the operator can go back."""
    if not paths.ledger.exists():
        return False
    data = paths.ledger.read_bytes()
    version = msgspec.json.decode(data, type=_Versioned).version
    if version == VERSION:
        return False
    copy = paths.root / f"chats.format-{version}.json"
    try:
        if copy.exists() and copy.read_bytes() != data:
            # From an upgrade that was undone. It may hold chats that this ledger lacks.
            copy.rename(copy.with_suffix(f".{copy.stat().st_mtime_ns}.json"))
        write_whole(copy, data)
    except OSError as error:
        raise DrewError(
            f"The ledger cannot be copied to {copy} before its upgrade ({error.strerror}). It was left as it is."
        ) from None
    return True


def decode_chat(data: bytes, paths: Paths) -> Chat:
    """An archived chat stays in the format that it was written in."""
    return format_1.chat_from(data, paths) if format_1.is_chat(data) else msgspec.json.decode(data, type=Chat)


def local_posts(paths: Paths, chat_id: str) -> Iterator[tuple[Path, str]]:
    """Each file with a line that DREW said in a local chat, and the line."""
    yield from format_1.local_posts(paths.local_posts(chat_id))
    yield from ((path, path.read_text(encoding="utf-8")) for path in paths.local_posts(chat_id).glob("*.txt"))


def read_record(folder: TurnFolder) -> TurnRecord | None:
    """None for a turn that is still running."""
    try:
        return msgspec.json.decode(folder.outcome.read_bytes(), type=TurnRecord)
    except (FileNotFoundError, ValueError):
        return None
