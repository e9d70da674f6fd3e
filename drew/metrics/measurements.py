"""What one event adds to the counters and histograms.

Each amount is the difference that the event made to the ledger. So a record that comes twice counts once, and an engine
that adopts a turn counts only what the last one had not.
"""

from collections.abc import Iterator
from typing import Literal, NamedTuple

from drew.config.schema import Config
from drew.events.apply import Event
from drew.events.history import RouterCharge, chat_charged_by
from drew.events.spend import CallReserved
from drew.events.turns import GatewayRecorded, SchedulerWoke, TurnAbandoned, TurnEnded, TurnLaunched
from drew.model.activity import Running
from drew.model.state import State
from drew.model.turns.turn import ResultName, TurnId
from drew.model.turns.usage import Usage
from drew.permissions.budgets.model_calls import CallReleased, UsageMetered
from drew.permissions.records import Record, Refused
from drew.report.charges import charged_usd
from drew.turns.settle import record_of

Measure = Literal["spend", "tokens", "model_calls", "refusals", "turns", "queue_wait", "turn_duration", "turn_stage"]
Stage = Literal["prepare", "start", "agent"]
TOKEN_KINDS = ("input", "output", "cache_read", "cache_write")


class Measurement(NamedTuple):
    measure: Measure
    amount: float
    # The value of its one label, if it has one.
    label: str = ""


class Measurer:
    def __init__(self, config: Config) -> None:
        self._config = config
        # The stage that each turn is in, and since when. An adopted turn has none: when it began is not known.
        self._stages: dict[TurnId, tuple[Stage, float]] = {}

    def measure(self, event: Event, before: State, after: State, now: float) -> Iterator[Measurement]:
        if isinstance(event, RouterCharge):
            yield Measurement("spend", sum(after.router_spend.values()) - sum(before.router_spend.values()), "router")
        elif chat_id := chat_charged_by(event):
            yield Measurement("spend", charged_usd(after.chats[chat_id]) - charged_usd(before.chats[chat_id]), "turn")
        match event:
            case SchedulerWoke() if after.chats is not before.chats:
                yield from self._claims(before, after)
            case TurnLaunched(chat_id) if run := after.chats[chat_id].run:
                yield from self._next_stage(TurnId(chat_id, run.number), "prepare", "start", now)
            case CallReserved(chat_id) if run := after.chats[chat_id].run:
                yield from self._next_stage(TurnId(chat_id, run.number), "start", "agent", now)
            case GatewayRecorded(turn, record) if run := _run_of(before, turn):
                yield from _recorded(run, record)
            case TurnEnded(chat_id, outcome, summary) if run := before.chats[chat_id].run:
                result = record_of(before.chats[chat_id], outcome, summary, self._config, now).result
                yield from self._ended(TurnId(chat_id, run.number), run, result, now)
                if again := after.chats[chat_id].run:
                    self._stages[TurnId(chat_id, again.number)] = "prepare", now
            case TurnAbandoned(turn) if run := _run_of(before, turn):
                yield from self._ended(turn, run, "failed", now)

    def _claims(self, before: State, after: State) -> Iterator[Measurement]:
        # A restore can take a turn away with no ending.
        self._stages = {turn: stage for turn, stage in self._stages.items() if _run_of(after, turn)}
        for chat in after.chats.values():
            if (run := chat.run) and not before.chats[chat.id].run:
                self._stages[TurnId(chat.id, run.number)] = "prepare", run.claimed_at
                # A retried message has been counted, and the watcher's is written only now.
                first_tries = () if run.retry else run.messages
                yield from (Measurement("queue_wait", run.claimed_at - one.at) for one in first_tries if not one.cause)

    def _next_stage(self, turn: TurnId, ending: Stage, beginning: Stage, now: float) -> Iterator[Measurement]:
        stage, since = self._stages.get(turn, (None, now))
        if stage == ending:
            self._stages[turn] = beginning, now
            yield Measurement("turn_stage", now - since, ending)

    def _ended(self, turn: TurnId, run: Running, result: ResultName, now: float) -> Iterator[Measurement]:
        yield Measurement("turns", 1, result)
        yield Measurement("turn_duration", now - run.claimed_at, run.capability)
        if last := self._stages.pop(turn, None):
            yield Measurement("turn_stage", now - last[1], last[0])


def _run_of(state: State, turn: TurnId) -> Running | None:
    run = state.chats[turn.chat].run if turn.chat in state.chats else None
    return run if run and run.number == turn.number else None


def _recorded(run: Running, record: Record) -> Iterator[Measurement]:
    match record:
        case Refused(key, refusal) if key not in run.refusals:
            yield Measurement("refusals", 1, refusal.rule)
        case CallReleased(key) if key in run.reservations:
            yield Measurement("model_calls", 1, "failed")
        case UsageMetered(key, usage):
            yield from _metered(run, key, usage)


def _metered(run: Running, key: str, usage: Usage) -> Iterator[Measurement]:
    if usage.estimated:
        # An estimate says nothing of what the cache served, so its tokens are left out.
        if key in run.reservations:
            yield Measurement("model_calls", 1, "broken")
        return
    counted = run.usage.get(key)
    if counted is None or counted.estimated or key in run.reservations:
        counted = Usage(usage.model)
        yield Measurement("model_calls", 1, "answered")
    for kind in TOKEN_KINDS:
        yield Measurement("tokens", getattr(usage, kind) - getattr(counted, kind), kind)
