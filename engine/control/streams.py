"""What a client can follow as it happens."""

import asyncio
import contextlib
from collections import deque
from collections.abc import Callable
from pathlib import Path
from typing import NoReturn

from msgspec import Raw
from msgspec.structs import replace

from drew.claude.stream import parse_event
from drew.config.schema import Config
from drew.control.protocol import HealthReport, LedgerSnapshot, Transcript, TurnBegins, TurnEvent
from drew.control.sync import diff
from drew.errors import DrewError
from drew.model.health import HealthCheck
from drew.model.state import State
from drew.model.turns.turn import TurnRecord
from drew.text import well_formed_json
from engine.control.server import Peer
from engine.ports.clock import Clock
from engine.runtime.tasks import cancel_all
from engine.store.ledger import Ledger
from engine.store.ledger_file import read_record
from engine.store.transcript import follow_lines

_HEALTH_EVERY_S = 1
_NO_END = 2**62
MOST_DIFFS_BEHIND = 1000


async def stream_ledger(
    ledger: Ledger,
    config: Config,
    health: Callable[[], dict[str, HealthCheck]],
    clock: Clock,
    request_id: int,
    peer: Peer,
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
        # Profiles and connectors are left out, since an `env` or a `url` may hold a secret.
        shown = replace(config, profiles={}, connectors={})
        await peer.send(LedgerSnapshot(request_id, ledger.seq, ledger.state, shown, clock()))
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
    if turn is None and 0 < request.turn <= ledger.paths.last_expired_turn(chat_id):
        raise DrewError(f"The record of turn {request.turn} was deleted for its age (`audit_ttl_s`).")
    if turn is None:
        raise DrewError(f"That chat has no turn {request.turn}.")
    first, offset = await asyncio.to_thread(_start_of_page, folder.transcript, request.last, request.before)
    await peer.send(TurnBegins(request.id, turn.messages, first))
    await stream_turn(ledger, chat_id, request.turn, request.id, peer, range(first, request.before or _NO_END), offset)
    return read_record(folder)


def _start_of_page(transcript: Path, last: int, before: int) -> tuple[int, int]:
    """The index and the offset of the first line wanted."""
    if not last:
        return 0, 0
    starts: deque[tuple[int, int]] = deque(maxlen=last)
    offset = 0
    with contextlib.suppress(FileNotFoundError), transcript.open("rb") as lines:
        for index, line in enumerate(lines):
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
    wanted: range = range(_NO_END),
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
            events = ((i, Raw(well_formed_json(line).strip())) for i, line in numbered if parse_event(line))
            await peer.send(*(TurnEvent(request_id, i, event) for i, event in events))
            index += len(lines)
            if index >= wanted.stop:
                return
            # A long transcript must not starve the engine's other tasks.
            await asyncio.sleep(0)
    finally:
        await cancel_all(ended)
