"""The only part that starts turns. It commits a claim first, and then carries out whatever claims the ledger holds.

When the engine stops, the turns keep running, and the next engine adopts them.
"""

import asyncio
import contextlib
from collections.abc import AsyncIterator, Callable, Iterator

import structlog

from drew.errors import DrewError, Unavailable, cause_of
from drew.events.turns import SchedulerWoke, StartDelayed, TurnAbandoned, TurnLaunched, TurnPutBack
from drew.model.activity import Claimed, Cleaning, Running
from drew.model.chat import Chat
from drew.model.turns.turn import Outcome, TurnId
from drew.turns.claiming import waits_for_room
from drew.turns.settle import LONGEST_OUTAGE_S
from drew.turns.spec import TurnSpec
from engine.ports.runner_pool import JobNotTaken, RunnerPool
from engine.runtime.lanes import Lanes
from engine.runtime.tasks import cancel_all, retry_forever
from engine.store.ledger import Ledger
from engine.store.ledger_file import read_record
from engine.turns.briefing import Briefing
from engine.turns.collector import Collector
from engine.turns.steering import Steerer
from worker.turn.runner import Runner

log = structlog.get_logger()

_LOOK_AGAIN_S = 1


class Scheduler:
    def __init__(
        self,
        ledger: Ledger,
        runner: Runner,
        pool: RunnerPool | None,
        briefing: Briefing,
        collector: Collector,
        only: set[str] | None,
    ) -> None:
        """`only` has the chats that a one-shot command was asked about. The service has None, and runs every chat."""
        self._ledger = ledger
        self._runner = runner
        self._pool = pool
        self._timer: asyncio.TimerHandle | None = None
        self._briefing = briefing
        self._collector = collector
        self.steerer = Steerer(ledger, runner)
        self.only = only
        self.reserved: set[str] = set()
        # Each is given the spec of a turn that this engine started, once nothing is left of that turn.
        self.on_released: list[Callable[[TurnSpec], None]] = []
        self._started: dict[str, TurnSpec] = {}
        self.lanes = Lanes("scheduler", ledger, self._claim_turns, self._run_turn, self._end_turn, LONGEST_OUTAGE_S)
        if pool:
            pool.watch(self.lanes.wake)

    def _claim_turns(self) -> list[str]:
        occupied, capacity = {*self.lanes.busy, *self.reserved}, self._pool.capacity() if self._pool else None
        self._ledger.apply(SchedulerWoke(occupied, self.only, self._ledger.disk.free_bytes(), capacity))
        if self._timer:
            self._timer.cancel()
        if self.waits_for_runner():
            self._timer = asyncio.get_running_loop().call_later(_LOOK_AGAIN_S, self.lanes.wake)
        return [chat.id for chat in self._own_chats() if chat.run and chat.run.holds_slot]

    def _own_chats(self) -> Iterator[Chat]:
        return (chat for chat in self._ledger.state.chats.values() if self.only is None or chat.id in self.only)

    def waits_for_runner(self) -> bool:
        return self._pool is not None and any(map(waits_for_room, self._own_chats()))

    def include(self, chat_id: str) -> None:
        if self.only is not None:
            self.only.add(chat_id)
            self.lanes.wake()

    @contextlib.asynccontextmanager
    async def reserving(self, chat_id: str) -> AsyncIterator[None]:
        """Keeps turns away from a chat's workspace, once the last one's container is gone."""
        self.reserved.add(chat_id)
        try:
            if lane := self.lanes.busy.get(chat_id):
                await asyncio.wait([lane])
            yield
        finally:
            self.reserved.discard(chat_id)
            self.lanes.wake()

    async def sweep(self) -> None:
        def is_wanted(chat_id: str) -> bool:
            chat = self._ledger.state.chats.get(chat_id)
            is_at_work = chat is not None and isinstance(chat.activity, Running | Cleaning)
            return is_at_work or chat_id in self.lanes.busy or chat_id in self.reserved

        await self._runner.sweep(is_wanted)

    async def _run_turn(self, chat_id: str) -> None:
        """Takes the chat's run to its end from wherever it is, so adopting a turn needs no code of its own."""
        chat = self._ledger.state.chats[chat_id]
        if chat.run and isinstance(chat.run.stage, Claimed):
            await self._briefing.confirm(chat)
            chat = self._ledger.state.chats[chat_id]
        if chat.run is None:
            return
        turn = TurnId(chat_id, chat.run.number)
        folder = self._ledger.paths.turn(chat_id, turn.number)
        # If a full disk failed the last attempt, this makes room for the turn's record.
        self._ledger.disk.keep_reserve()
        folder.path.mkdir(parents=True, exist_ok=True)
        folder.transcript.touch()
        # A turn that has a record has ended, and only the commit that settled it is missing.
        record = read_record(folder)
        try:
            outcome = record.outcome if record else await self._start_and_follow(chat, chat.run)
        except JobNotTaken as refusal:
            self._started.pop(chat_id, None)
            self._ledger.apply(TurnPutBack(chat_id, str(refusal)))
            return
        await self._collector.collect(turn, outcome)
        spec = self._started.pop(chat_id, None)
        # What is left now, the next start or sweep removes.
        with contextlib.suppress(Unavailable):
            await self._runner.release(turn)
            if spec and outcome.ending == "exited":
                for tell in self.on_released:
                    tell(spec)

    async def _end_turn(self, chat_id: str, error: Exception) -> None:
        """Ends a run that could not be taken to its end. If the agent had answered by then, the answer is posted."""
        self._started.pop(chat_id, None)
        run = self._ledger.state.chats[chat_id].run
        if run is None:
            return
        turn = TurnId(chat_id, run.number)
        # Released only after the commit: if that fails, `find` must still know that the turn began.
        with contextlib.suppress(Exception):
            await self._runner.stop(turn)
        try:
            await self._collector.collect(turn, Outcome("given_up", detail=cause_of(error)))
        except Exception:
            self._ledger.apply(TurnAbandoned(turn, cause_of(error)))
        # A container that stays has no grant any more, and the next start or sweep removes it.
        with contextlib.suppress(Exception):
            await self._runner.release(turn)

    async def _start_and_follow(self, chat: Chat, run: Running) -> Outcome:
        turn = TurnId(chat.id, run.number)
        try:
            begun = run.was_launched or await self._runner.find(turn)
            outcome = None if begun else await self._start(chat, run)
        except JobNotTaken:
            raise
        except Unavailable as outage:
            self._ledger.apply(StartDelayed(chat.id, str(outage)))
            raise
        return outcome or await self._follow(turn)

    async def _start(self, chat: Chat, run: Running) -> Outcome | None:
        try:
            spec = await self._briefing.prepare(chat, run)
        except DrewError as error:
            return Outcome("not_started", detail=str(error))
        if _is_stopping(self._ledger.state.chats[chat.id]):
            return Outcome("stopped")
        if self._pool and not self._pool.assign(chat.id, run.runner):
            raise JobNotTaken("")
        log.info("turn starting", chat=chat.id, turn=run.number, resume=run.resume, capability=run.capability)
        self._started[chat.id] = spec
        return await self._runner.start(spec)

    async def _follow(self, turn: TurnId) -> Outcome:
        async def stop_when_asked() -> None:
            await self._ledger.until(lambda state: _is_stopping(state.chats[turn.chat]))
            await retry_forever("stop", lambda: self._runner.stop(turn))

        self._ledger.apply(TurnLaunched(turn.chat))
        stopper = asyncio.create_task(stop_when_asked())
        steerer = asyncio.create_task(retry_forever("steer", lambda: self.steerer.keep_sending(turn)))
        try:
            return await self._runner.follow(turn, self._ledger.paths.turn(turn.chat, turn.number))
        finally:
            await cancel_all(stopper, steerer)


def _is_stopping(chat: Chat) -> bool:
    return bool(chat.run and chat.run.is_stopping)
