"""The only part that starts turns. It commits a claim first, and then carries out whatever claims the ledger holds."""

import asyncio
import contextlib
from collections.abc import AsyncIterator

import structlog
from msgspec.structs import replace

from drew.chat import Chat, Run, with_run
from drew.config import Config
from drew.errors import DrewError, Unavailable
from drew.schedule import schedule, told_of_outage
from drew.turn import Outcome, TurnId
from engine.briefing import Briefing
from engine.collector import Collector
from engine.ledger import Ledger
from engine.tasks import Clock, Lanes, cancel_all, on_every_change, persist
from worker.runner import Runner

log = structlog.get_logger()


class Scheduler:
    def __init__(
        self,
        ledger: Ledger,
        config: Config,
        runner: Runner,
        briefing: Briefing,
        collector: Collector,
        clock: Clock,
        only: set[str] | None,
    ) -> None:
        """A command that runs with no engine has `only`: the chats that it was asked about."""
        self._ledger = ledger
        self._config = config
        self._runner = runner
        self._briefing = briefing
        self._collector = collector
        self._clock = clock
        self.only = only
        self.reserved: set[str] = set()
        self.nudge = asyncio.Event()
        self.lanes = Lanes("scheduler", self._conduct, self.nudge.set)

    async def run(self) -> None:
        await persist("scheduler", self._adopt)
        try:
            await on_every_change("scheduler", self._ledger, self.nudge, self._step)
        finally:
            # The turns themselves keep running, and the next engine adopts them.
            await self.lanes.close()

    async def _adopt(self) -> None:
        state = self._ledger.state
        for chat in state.chats.values():
            if chat.run and chat.run.token_hash:
                state = state.with_chat(with_run(chat, adopted=True))
        self._ledger.commit(state)

    def _step(self) -> None:
        self._ledger.commit(
            schedule(
                self._ledger.state,
                self._config,
                self._clock(),
                {*self.lanes.busy, *self.reserved},
                self.only,
                self._ledger.disk.is_low,
            )
        )
        for chat in self._ledger.state.chats.values():
            if chat.run and (self.only is None or chat.id in self.only):
                self.lanes.ensure(chat.id)

    def include(self, chat_id: str) -> None:
        if self.only is not None:
            self.only.add(chat_id)
            self.nudge.set()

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
            self.nudge.set()

    def is_idle(self) -> bool:
        return not self.lanes.busy and not self.nudge.is_set()

    async def sweep(self) -> None:
        def is_wanted(chat_id: str) -> bool:
            chat = self._ledger.state.chats.get(chat_id)
            return chat_id in self.lanes.busy or chat_id in self.reserved or bool(chat and (chat.run or chat.cleaning))

        await self._runner.sweep(is_wanted)

    async def _conduct(self, chat_id: str) -> None:
        """Takes the chat's run to its end from wherever it is, so adopting a turn needs no code of its own."""
        chat = self._ledger.state.chats[chat_id]
        if chat.run is None:
            return
        turn = TurnId(chat_id, chat.run.number)
        folder = self._ledger.paths.turn(chat_id, turn.number)
        folder.path.mkdir(parents=True, exist_ok=True)
        folder.transcript.touch()
        try:
            begun = chat.run.started or await self._runner.find(turn)
            outcome = None if begun else await self._start(chat, chat.run)
        except Unavailable as outage:
            self._ledger.commit(
                self._ledger.state.with_chat(told_of_outage(self._ledger.state.chats[chat_id], str(outage)))
            )
            raise
        outcome = outcome or await self._follow(turn)
        await self._collector.collect(turn, outcome)
        # What is left now, the next start or sweep removes.
        with contextlib.suppress(Unavailable):
            await self._runner.release(turn)

    async def _start(self, chat: Chat, run: Run) -> Outcome | None:
        try:
            spec = await self._briefing.prepare(chat, run)
        except DrewError as error:
            return Outcome("not_started", detail=str(error))
        if _is_stopping(self._ledger.state.chats[chat.id]):
            return Outcome("stopped")
        log.info("turn starting", chat=chat.id, turn=run.number, resume=run.resume, capability=run.capability)
        return await self._runner.start(spec)

    async def _follow(self, turn: TurnId) -> Outcome:
        async def stop_when_asked() -> None:
            await self._ledger.until(lambda state: _is_stopping(state.chats[turn.chat]))
            await persist("stop", lambda: self._runner.stop(turn))

        self._ledger.update_chat(turn.chat, lambda chat: with_run(replace(chat, waiting_for=""), started=True))
        stopper = asyncio.create_task(stop_when_asked())
        try:
            return await self._runner.follow(turn, self._ledger.paths.turn(turn.chat, turn.number))
        finally:
            await cancel_all(stopper)


def _is_stopping(chat: Chat) -> bool:
    return bool(chat.run and chat.run.stopping)
