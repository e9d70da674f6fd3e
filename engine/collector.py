"""Turns a finished turn into its outcome file and its ledger commit."""

import asyncio
import contextlib
from pathlib import Path

import msgspec
import structlog

from drew.config import Config
from drew.errors import DrewError, Unavailable
from drew.files import write_whole
from drew.settle import settle
from drew.stream import Summary, summarise
from drew.turn import Outcome, TurnId, TurnRecord
from engine.github.new_prs import NewPrs
from engine.ledger import Ledger
from engine.tasks import Clock

log = structlog.get_logger()

_ARMING_PATIENCE_S = 5


class Collector:
    def __init__(self, ledger: Ledger, config: Config, new_prs: NewPrs, clock: Clock) -> None:
        self._ledger = ledger
        self._config = config
        self._new_prs = new_prs
        self._clock = clock

    async def collect(self, turn: TurnId, outcome: Outcome) -> None:
        # A PR that the turn opened is a watch before its answer is posted. If GitHub is away, the tick sees to it.
        with contextlib.suppress(DrewError, Unavailable, TimeoutError):
            await asyncio.wait_for(self._new_prs.arm(turn.chat), _ARMING_PATIENCE_S)
        folder = self._ledger.paths.turn(turn.chat, turn.number)
        summary = await asyncio.to_thread(_summary_of, folder.transcript)
        state, record = settle(self._ledger.state, turn.chat, outcome, summary, self._config, self._clock())
        if not folder.outcome.exists():
            _append_refusals(folder.transcript, record)
        if any(
            self._ledger.paths.chat(turn.chat) / post.file == folder.long_answer
            for post in state.chats[turn.chat].posts
        ):
            write_whole(folder.long_answer, record.reply.encode())
        # The file first: if the commit is lost, the turn is collected again and the file replaced.
        write_whole(folder.outcome, msgspec.json.format(msgspec.json.encode(record)))
        self._ledger.commit(state)
        log.info("turn ended", chat=turn.chat, turn=turn.number, verdict=record.verdict, cost_usd=record.cost_usd)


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
