"""Reads Slack for messages that the listener missed, and hands them to the same function."""

from collections.abc import Awaitable, Callable

from drew import backstop as rules
from drew.chat import Binding
from drew.slack_message import SlackMessage, from_history
from drew.slack_text import ts_at, ts_order
from engine.health import Health
from engine.ledger import Ledger
from engine.slack.api import Json, SlackRefused
from engine.slack.approvals import Approvals
from engine.slack.workspace import SlackWorkspace
from engine.tasks import Clock


class Backstop:
    def __init__(
        self,
        ledger: Ledger,
        slack: SlackWorkspace,
        health: Health,
        hear: Callable[[SlackMessage], Awaitable[None]],
        approvals: Approvals,
        clock: Clock,
    ) -> None:
        self._ledger = ledger
        self._slack = slack
        self._health = health
        self._hear = hear
        self._approvals = approvals
        self._clock = clock
        self._began_at = clock()
        self._history_calls = self._replies_calls = rules.Allowance(rules.CALLS_PER_MINUTE, self._began_at)
        # Kept in memory only. After a restart each thread is read whole, and the ledger knows what was accepted.
        self._read_at: dict[Binding, float] = {}
        self._read_ts: dict[Binding, str] = {}
        self._channel_read_at: dict[str, float] = {}
        self._stirred: dict[Binding, None] = {}

    async def mark_channels(self) -> None:
        channels = list((await self._slack.identity()).channel_ids.values())
        self._ledger.commit(rules.with_channels(self._ledger.state, channels, self._began_at))

    async def sweep(self) -> None:
        await self.mark_channels()
        now = self._clock()
        self._history_calls, self._replies_calls = self._history_calls.refilled(now), self._replies_calls.refilled(now)
        for channel in sorted(self._ledger.state.channels, key=lambda channel: self._channel_read_at.get(channel, 0)):
            if self._history_calls.calls >= 1:
                await self._read_channel(channel)
        for binding in self._stirred | dict.fromkeys(rules.threads_by_need(self._ledger.state, self._read_at, now)):
            if self._replies_calls.calls < 1:
                break
            await self._read_thread(binding)

    async def _read_channel(self, channel: str) -> None:
        def spend() -> None:
            self._history_calls = self._history_calls.less_one()

        self._channel_read_at[channel] = now = self._clock()
        mark = self._ledger.state.channels[channel]
        try:
            messages = await self._slack.history(channel, rules.history_start(mark, now), spend)
        except SlackRefused as refusal:
            self._health.report(f"slack {channel}", False, f"{refusal} Is DREW a member of the channel?")
            return
        self._health.clear(f"slack {channel}")
        await self._hand_over(messages, channel)
        for parent in messages:
            binding = Binding(channel, parent["ts"])
            if ts_order(parent.get("latest_reply", "")) > ts_order(self._read_ts.get(binding, mark.since_ts)):
                self._stirred[binding] = None
        if messages:
            self._ledger.commit(rules.with_channel_read(self._ledger.state, channel, messages[-1]["ts"]))

    async def _read_thread(self, binding: Binding) -> None:
        def spend() -> None:
            self._replies_calls = self._replies_calls.less_one()

        chat = self._ledger.state.chat_in(binding)
        # A reaction does not make its message new, so a post that may be approved is read again each time.
        offers = [watch.offer.ts for watch in chat.watches if watch.offer and watch.offer.ts] if chat else []
        read_ts = min([self._read_ts.get(binding, ""), *offers], key=ts_order)
        try:
            after_ts = read_ts and ts_at(ts_order(read_ts)[0] - rules.OVERLAP_S)
            messages = await self._slack.replies(binding, after_ts, spend)
        except SlackRefused:
            messages = []
        await self._hand_over(messages, binding.channel)
        for message in messages if offers else ():
            await self._approvals.on_message(message, binding.channel)
        self._read_at[binding] = self._clock()
        self._stirred.pop(binding, None)
        if messages:
            self._read_ts[binding] = messages[-1]["ts"]

    async def _hand_over(self, messages: list[Json], channel: str) -> None:
        mark = self._ledger.state.channels.get(channel)
        for message in filter(None, (from_history(raw, channel) for raw in messages)):
            if mark and ts_order(message.ts) >= ts_order(mark.since_ts):
                await self._hear(message)
