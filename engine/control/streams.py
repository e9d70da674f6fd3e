"""What a client can follow as it happens."""

import asyncio
import contextlib
from collections import deque
from collections.abc import Callable
from pathlib import Path
from typing import NoReturn

from msgspec import Raw
from msgspec.structs import replace

from drew.config import Config
from drew.errors import DrewError
from drew.protocol import Check, HealthReport, LedgerSnapshot, Transcript, TurnBegins, TurnEvent
from drew.state import State
from drew.stream import parse_event
from drew.sync import diff
from drew.turn import TurnRecord
from engine.control.server import Peer
from engine.ledger import Ledger
from engine.ledger_file import read_record
from engine.tasks import Clock, cancel_all
from engine.transcript import follow_lines

_HEALTH_EVERY_S = 1
MOST_DIFFS_BEHIND = 1000


async def stream_ledger(
    ledger: Ledger, config: Config, health: Callable[[], dict[str, Check]], clock: Clock, request_id: int, peer: Peer
) -> NoReturn:
    """A commit only notes its states here. The diffs are made and sent by the client's own task."""
    changes: deque[tuple[int, State, State]] = deque()
    news = asyncio.Event()

    def note(before: State, after: State) -> None:
        if len(changes) >= MOST_DIFFS_BEHIND:
            peer.drop()
        else:
            changes.append((ledger.seq, before, after))
            news.set()

    with ledger.subscribed(note):
        # A profile's environment is the operator's to keep.
        await peer.send(LedgerSnapshot(request_id, ledger.seq, ledger.state, replace(config, profiles={}), clock()))
        while True:
            await peer.send(HealthReport(request_id, health(), clock()))
            until = asyncio.get_running_loop().time() + _HEALTH_EVERY_S
            while asyncio.get_running_loop().time() < until:
                news.clear()
                while changes:
                    await peer.send(diff(request_id, *changes.popleft()))
                with contextlib.suppress(TimeoutError):
                    async with asyncio.timeout_at(until):
                        await news.wait()


async def stream_transcript(ledger: Ledger, chat_id: str, request: Transcript, peer: Peer) -> TurnRecord | None:
    folder, chat = ledger.paths.turn(chat_id, request.turn), ledger.state.chats.get(chat_id)
    turn = chat.run if chat and chat.run and chat.run.number == request.turn else read_record(folder)
    if turn is None:
        raise DrewError(f"That chat has no turn {request.turn}.")
    first, offset = await asyncio.to_thread(_start_of_page, folder.transcript, request.last, request.before)
    await peer.send(TurnBegins(request.id, turn.messages, first))
    await stream_turn(ledger, chat_id, request.turn, request.id, peer, range(first, request.before or 2**62), offset)
    return read_record(folder)


def _start_of_page(transcript: Path, last: int, before: int) -> tuple[int, int]:
    """The index and the offset of the first line wanted."""
    starts: deque[tuple[int, int]] = deque(maxlen=last)
    offset = 0
    with contextlib.suppress(FileNotFoundError), transcript.open("rb") as lines:
        for index, line in enumerate(lines if last else ()):
            if before and index >= before:
                break
            starts.append((index, offset))
            offset += len(line)
    return starts[0] if starts else (0, 0)


async def stream_turn(
    ledger: Ledger,
    chat_id: str,
    number: int,
    request_id: int,
    peer: Peer,
    wanted: range = range(2**62),
    offset: int = 0,
) -> None:
    """Sends a turn's events, past and live, and returns when the turn is settled or the wanted lines are sent."""

    def is_over(state: State) -> bool:
        chat = state.chats.get(chat_id)
        return not (chat and chat.run and chat.run.number == number)

    ended, index = asyncio.create_task(ledger.until(is_over)), wanted.start
    try:
        async for lines in follow_lines(ledger.paths.turn(chat_id, number).transcript, ended, offset):
            numbered = zip(range(index, wanted.stop), lines, strict=False)
            await peer.send(*(TurnEvent(request_id, i, Raw(line.strip())) for i, line in numbered if parse_event(line)))
            if (index := index + len(lines)) >= wanted.stop:
                return
            # A long transcript must not keep the loop from the turns.
            await asyncio.sleep(0)
    finally:
        await cancel_all(ended)
