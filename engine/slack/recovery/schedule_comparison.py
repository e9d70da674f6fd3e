"""Compares a channel's routines with its notices once after a start, in case the ledger came from a backup."""

from collections.abc import Sequence

from drew.config.schema import Config
from drew.schedules.events import SchedulesCompared
from drew.schedules.here import routines_in
from drew.slack.incoming.catch_up import OVERLAP_S
from drew.slack.outgoing.posts import delivery_id
from drew.slack.values import Json
from drew.slack.wire import ts_at, ts_order
from engine.ports.slack import SlackWorkspace
from engine.store.ledger import Ledger


class ScheduleComparison:
    def __init__(self, ledger: Ledger, config: Config, slack: SlackWorkspace) -> None:
        self._ledger = ledger
        self._config = config
        self._slack = slack
        self._compared: set[str] = set()

    def _is_due(self, channel: str) -> bool:
        return channel not in self._compared and bool(routines_in(self._ledger.state, self._config, channel))

    async def ensure(self, channel: str) -> None:
        """For a run, which does not wait for the catch-up."""
        if self._is_due(channel) and (mark := self._ledger.state.channels.get(channel)):
            since_ts = ts_at(max(0, ts_order(mark.read_ts)[0] - OVERLAP_S))
            await self.compare(channel, await self._slack.history(channel, since_ts))

    async def compare(self, channel: str, history: Sequence[Json]) -> None:
        """`history` has all that is newer than the channel's mark, which must not move before this."""
        if not self._is_due(channel):
            return
        bot_id = (await self._slack.identity()).bot_id
        post_ids = tuple(delivery_id(one) for one in history if one.get("bot_id") == bot_id)
        self._ledger.apply(SchedulesCompared(channel, post_ids))
        self._compared.add(channel)
