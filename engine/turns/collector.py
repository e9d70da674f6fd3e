"""Turns a finished turn into its outcome file and its ledger commit."""

import asyncio
import contextlib
from pathlib import Path

import msgspec
import structlog
from msgspec.structs import replace

from drew.claude.summary import Summary, summarise
from drew.config.schema import Config
from drew.events.turns import TurnEnded
from drew.host.files import write_whole
from drew.model.turns.turn import Outcome, TurnId, TurnRecord
from drew.turns.settle import record_of
from drew.turns.steering import taken_as_recorded
from engine.ports.clock import Clock
from engine.prs.new_prs import NewPrs
from engine.store.ledger import Ledger
from engine.store.ledger_file import read_record

log = structlog.get_logger()

_ARMING_PATIENCE_S = 5


class Collector:
    def __init__(self, ledger: Ledger, config: Config, new_prs: NewPrs, clock: Clock) -> None:
        self._ledger = ledger
        self._config = config
        self._new_prs = new_prs
        self._clock = clock

    async def collect(self, turn: TurnId, outcome: Outcome) -> None:
        # A PR that the turn opened is a watch before its answer is posted. If that fails, the tick sees to it.
        with contextlib.suppress(Exception):
            await asyncio.wait_for(self._new_prs.arm(turn.chat), _ARMING_PATIENCE_S)
        folder = self._ledger.paths.turn(turn.chat, turn.number)
        summary = await asyncio.to_thread(_summary_of, folder.transcript)
        record = record_of(self._ledger.state.chats[turn.chat], outcome, summary, self._config, self._clock())
        # The file first: if the commit is lost, the turn is settled again from its folder.
        if earlier := read_record(folder):
            summary = replace(summary, taken=taken_as_recorded(turn, summary.taken, earlier))
        else:
            _append_refusals(folder.transcript, record)
            write_whole(folder.outcome, msgspec.json.format(msgspec.json.encode(record)))
        self._ledger.apply(TurnEnded(turn.chat, outcome, summary))
        log.info("turn ended", chat=turn.chat, turn=turn.number, verdict=record.result, cost_usd=record.cost_usd)


def _append_refusals(transcript: Path, record: TurnRecord) -> None:
    """Some programs hide what the gateway told them, and an agent can throw their output away."""
    events = (
        {"type": "system", "subtype": "drew_refusal", "rule": one.rule, "reason": one.reason} for one in record.refusals
    )
    with transcript.open("ab") as file:
        file.write(msgspec.json.Encoder().encode_lines(events))


def _summary_of(transcript: Path) -> Summary:
    with transcript.open("rb") as lines:
        return summarise(lines)
