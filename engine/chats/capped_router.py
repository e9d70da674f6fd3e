"""Holds the router's calls to the daily cap."""

import asyncio
import itertools

from drew.chats.intent import Routing
from drew.chats.parsing.routing import worst_routing_usd
from drew.config.schema import Config
from drew.events.spend import RouterReserved, RouterSettled
from drew.permissions.budgets.model_calls import router_verdict
from drew.wording.turns import models as wording
from engine.ports.clock import Clock
from engine.ports.router import Router
from engine.store.ledger import Ledger

_ASK_AGAIN_S = 0.2
# The wait is short, because the thread's next message waits behind this one.
_MOST_WAITS = 50


class CappedRouter:
    def __init__(self, router: Router, ledger: Ledger, config: Config, clock: Clock) -> None:
        self._router = router
        self._ledger = ledger
        self._config = config
        self._clock = clock
        self._numbers = itertools.count()

    async def route(self, words: str) -> Routing:
        """Raises `Unavailable` if the ledger cannot be written."""
        for _ in range(_MOST_WAITS):
            verdict = router_verdict(self._ledger.state, self._config, self._clock())
            if verdict == "go":
                return await self._route_reserved(words)
            if verdict == "over_cap":
                break
            await asyncio.sleep(_ASK_AGAIN_S)
        return Routing(failure=wording.ROUTER_AT_DAILY_CAP)

    async def _route_reserved(self, words: str) -> Routing:
        key = f"{self._clock()}-{next(self._numbers)}"
        # If no answer comes back, the worst is what it costs.
        usd = worst_routing_usd(words, self._config.model.router, self._config.model.prices)
        self._ledger.apply(RouterReserved(key, usd))
        try:
            routing = await self._router.route(words)
            usd = routing.cost_usd
            return routing
        finally:
            self._ledger.apply(RouterSettled(key, usd))
