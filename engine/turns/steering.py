"""Sends a running turn the messages that the ledger has for it."""

from collections.abc import Callable

from drew.claude.correction import Correction
from drew.model.chat import Chat
from drew.model.message import Message
from drew.model.state import State
from drew.model.turns.steering import Steer
from drew.model.turns.turn import TurnId
from drew.turns.prompt.frame import compose_steer
from drew.turns.steering import steer_id
from engine.store.ledger import Ledger
from worker.turn.runner import Runner


class Steerer:
    def __init__(self, ledger: Ledger, runner: Runner) -> None:
        self._ledger = ledger
        self._runner = runner
        # Each is called with a message that has gone in, so that its front end can show that.
        self.on_sent: list[Callable[[Chat, Message], None]] = []

    async def keep_sending(self, turn: TurnId) -> None:
        """What was sent is not stored. After a restart all are sent again, and the runner ignores the repeats."""
        sent: set[str] = set()

        def unsent(state: State) -> list[Steer]:
            run = state.chats[turn.chat].run
            steers = run.steering.steers if run and run.number == turn.number and not run.is_stopping else ()
            return [steer for steer in steers if steer.message.id not in sent]

        while True:
            await self._ledger.until(lambda state: bool(unsent(state)))
            chat = self._ledger.state.chats[turn.chat]
            if chat.run and (steers := unsent(self._ledger.state)):
                steer = steers[0]
                text = compose_steer(chat.run, steer)
                await self._runner.steer(turn, Correction(steer_id(turn, steer.message), text, steer.interrupts))
                sent.add(steer.message.id)
                for show in self.on_sent:
                    show(chat, steer.message)
