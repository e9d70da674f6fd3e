"""Reads the ledger and the turn folders. This needs no lock, because each file is replaced whole."""

import msgspec

from drew.errors import DrewError
from drew.paths import Paths, TurnFolder
from drew.state import VERSION, State, empty_state
from drew.turn import TurnRecord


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
        return msgspec.json.decode(data, type=State)
    except FileNotFoundError:
        return empty_state()
    except (OSError, ValueError) as error:
        raise DrewError(
            f"The ledger {paths.ledger} cannot be read ({error}). It was left as it is. "
            "Restore it from a backup, or move it aside to start without its chats."
        ) from None


def read_record(folder: TurnFolder) -> TurnRecord | None:
    """None for a turn that is still running."""
    try:
        return msgspec.json.decode(folder.outcome.read_bytes(), type=TurnRecord)
    except (FileNotFoundError, ValueError):
        return None
