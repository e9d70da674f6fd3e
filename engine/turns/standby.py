"""Tells the runner for which turns to keep a container waiting. Nothing is stored, since none outlives its engine."""

from drew.config.schema import Config
from drew.turns.spec import TurnSpec
from drew.turns.standby import Expected, expected_after, still_expected
from engine.ports.clock import Clock
from engine.runtime.lanes import Lanes, drop_step
from engine.store.ledger import Ledger
from worker.turn.runner import Runner


class Standby:
    def __init__(self, ledger: Ledger, config: Config, runner: Runner, clock: Clock) -> None:
        self._ledger = ledger
        self._config = config
        self._runner = runner
        self._clock = clock
        self._expected: list[Expected] = []
        # None while it is not known what the runner has heard.
        self._sent_to_runner: list[Expected] | None = []
        self.lanes = Lanes("standby", ledger, self._find_due, self._tell_runner, drop_step)

    def expect_turn_after(self, last: TurnSpec) -> None:
        chat = self._ledger.state.chats.get(last.turn.chat)
        if chat and (expected := expected_after(last, chat, self._config, self._clock())):
            self._expected = [expected, *(one for one in self._expected if one.spec.turn.chat != chat.id)]
            self.lanes.wake()

    async def tick(self) -> None:
        """Time alone can end a wait."""
        self.lanes.wake()

    def _find_due(self) -> list[str]:
        if self._expected:
            state, free_bytes = self._ledger.state, self._ledger.disk.free_bytes()
            self._expected = still_expected(self._expected, state, self._config, self._clock(), free_bytes)
        return ["containers"] if self._expected != self._sent_to_runner else []

    async def _tell_runner(self, _: str) -> None:
        self._find_due()
        expected, self._sent_to_runner = self._expected, None
        await self._runner.stand_by([one.spec for one in expected])
        self._sent_to_runner = expected
