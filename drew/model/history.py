"""What a chat has cost and achieved, with dates. It outlives the turns' folders, and goes into the archive."""

from typing import Literal

from drew.model.prs.pr_key import PrKey
from drew.model.stored import Stored


class Charge(Stored, frozen=True, kw_only=True):
    """What one turn added to one day's spend."""

    turn: int
    # When it last grew.
    at: float
    # Its key in `spend_by_day`. Whoever reads the ledger may be in another time zone than the engine.
    day: str
    usd: float = 0
    # A message's author, or a routine's key.
    person: str
    # They share it evenly.
    prs: tuple[PrKey, ...] = ()
    could_write: bool = False


class WatchRecord(Stored, frozen=True, kw_only=True):
    """One watch, from when it was armed until it ended."""

    key: PrKey
    title: str = ""
    person: str
    began_at: float
    # When DREW first said that it was ready, and how often it needed a fix after being ready.
    ready_at: float = 0
    relapses: int = 0
    is_ready: bool = False
    ended_at: float = 0
    outcome: Literal["open", "merged", "closed", "dropped"] = "open"
    # The watch is older than this record, so what it had cost and whether it had been ready are not known.
    is_partial: bool = False


class History(Stored, frozen=True, kw_only=True):
    charges: tuple[Charge, ...] = ()
    watches: tuple[WatchRecord, ...] = ()
    # Of those above who are not the chat's requester.
    names: dict[str, str] = {}
