"""Turns a finished turn into its outcome file and its ledger commit."""

import asyncio
from pathlib import Path

import msgspec
import structlog

from drew.config import Config
from drew.files import write_whole
from drew.settle import settle
from drew.stream import Summary, summarise
from drew.turn import Outcome, TurnId
from engine.ledger import Ledger
from engine.tasks import Clock

log = structlog.get_logger()


async def collect(ledger: Ledger, turn: TurnId, outcome: Outcome, config: Config, clock: Clock) -> None:
    folder = ledger.paths.turn(turn.chat, turn.number)
    summary = await asyncio.to_thread(_summary_of, folder.transcript)
    state, record = settle(ledger.state, turn.chat, outcome, summary, config, clock())
    # The file first: if the commit is lost, the turn is collected again and the file replaced.
    write_whole(folder.outcome, msgspec.json.format(msgspec.json.encode(record)))
    ledger.commit(state)
    log.info("turn ended", chat=turn.chat, turn=turn.number, verdict=record.verdict, cost_usd=record.cost_usd)


def _summary_of(transcript: Path) -> Summary:
    with transcript.open("rb") as lines:
        return summarise(lines)
