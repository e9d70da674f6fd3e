"""The engine's side of the gateway's seam."""

import asyncio
import contextlib
from collections.abc import Awaitable, Callable

from drew.config.schema import Config
from drew.errors import Unavailable
from drew.events.spend import CallReserved, CallsLost
from drew.events.turns import GatewayRecorded
from drew.model.front_ends.origin import SlackThread
from drew.model.turns.turn import TurnId
from drew.permissions.budgets.model_calls import CallRequest, CallVerdict, call_verdict
from drew.permissions.grant import Grant
from drew.permissions.granting import grant_for
from drew.permissions.records import Pushing, Record
from engine.ports.clock import Clock
from engine.store.ledger import Ledger

# Less than a remote runner waits for a reply.
_READING_PATIENCE_S = 25


class LedgerAuthority:
    def __init__(self, ledger: Ledger, config: Config, clock: Clock) -> None:
        self._ledger = ledger
        self._config = config
        self._clock = clock
        # The turns that outlived the last engine, whose threads may hold words that this ledger does not know.
        self._unheard = {
            TurnId(chat.id, chat.run.number)
            for chat in ledger.state.chats.values()
            if chat.run and chat.run.token_hash and isinstance(chat.origin, SlackThread)
        }
        # Takes a chat's id, and returns once all that its thread says has been acted on. The engine is built later.
        self.hear_thread: Callable[[str], Awaitable[None]] | None = None
        # Here, because the gateway takes new calls before the engine has started. Failing this, the old ones lapse.
        with contextlib.suppress(Unavailable):
            ledger.apply(CallsLost())

    async def grant(self, token_hash: str) -> Grant | None:
        return grant_for(self._ledger.state, token_hash, self._ledger.archive.branches, self._config, self._clock())

    async def reserve(self, token_hash: str, call: CallRequest) -> CallVerdict:
        grant = await self.grant(token_hash)
        if grant is None:
            return "turn_over"
        # Nothing is awaited between the verdict and the commit, so no other call can take the same money.
        state = self._ledger.state
        verdict = call_verdict(state, state.chats[grant.turn.chat], call.key, self._config, self._clock())
        if verdict == "go":
            self._ledger.apply(CallReserved(grant.turn.chat, call))
        return verdict

    async def record(self, turn: TurnId, record: Record) -> None:
        if isinstance(record, Pushing) and turn in self._unheard:
            await self._hear_before_push(turn)
        self._ledger.apply(GatewayRecorded(turn, record))

    async def _hear_before_push(self, turn: TurnId) -> None:
        """Someone may have said "don't push" while the engine was down, or after the backup that it started from.

        The gateway reads the grant again between this record and the push.
        """
        if self.hear_thread is None:
            raise Unavailable("The engine is starting.")
        try:
            async with asyncio.timeout(_READING_PATIENCE_S):
                await self.hear_thread(turn.chat)
        except TimeoutError:
            raise Unavailable("The engine has restarted, and has not yet been able to read the thread.") from None
        self._unheard.discard(turn)
