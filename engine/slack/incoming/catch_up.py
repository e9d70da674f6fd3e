"""Reads Slack for messages that the listener missed, and hands them to the intake as the listener would have."""

import contextlib
from collections.abc import Awaitable, Callable, Iterator

from drew.errors import Unavailable
from drew.model.front_ends.origin import ThreadId
from drew.model.front_ends.slack import SlackMessage
from drew.slack.events import ChannelRead
from drew.slack.incoming import catch_up as rules
from drew.slack.incoming.deletion import unanswered
from drew.slack.incoming.message import from_history
from drew.slack.threads import chat_in
from drew.slack.values import Json
from drew.slack.wire import ts_at, ts_order
from engine.ports.clock import Clock
from engine.ports.slack import SlackRefused, SlackWorkspace
from engine.runtime.health import Health
from engine.runtime.tasks import for_each
from engine.slack.channels import Channels
from engine.slack.incoming.alerts import Alerts
from engine.slack.incoming.approvals import Approvals
from engine.slack.incoming.deletions import withdraw_deleted
from engine.slack.recovery.comparison import Comparison
from engine.slack.recovery.schedule_comparison import ScheduleComparison
from engine.store.ledger import Ledger


class CatchUp:
    def __init__(
        self,
        ledger: Ledger,
        slack: SlackWorkspace,
        channels: Channels,
        health: Health,
        hear: Callable[[SlackMessage], Awaitable[None]],
        alerts: Alerts,
        approvals: Approvals,
        comparison: Comparison,
        schedules: ScheduleComparison,
        clock: Clock,
    ) -> None:
        self._ledger = ledger
        self._slack = slack
        self._channels = channels
        self._health = health
        self._hear = hear
        self._alerts = alerts
        self._approvals = approvals
        self._comparison = comparison
        self._schedules = schedules
        self._clock = clock
        self._history_calls = self._replies_calls = rules.Allowance(rules.CALLS_PER_MINUTE, clock())
        # Kept in memory only. After a restart each thread is read whole, and the ledger knows what was accepted.
        self._read_at: dict[ThreadId, float] = {}
        self._read_ts: dict[ThreadId, str] = {}
        self._channel_read_at: dict[str, float] = {}
        self._busy_day_read_at: dict[str, float] = {}
        self._with_new_replies: dict[ThreadId, None] = {}
        self._is_slack_away = False

    async def mark_channels(self) -> None:
        await self._channels.refresh()

    def on_connected(self) -> None:
        """The listener may have missed replies and edits, which only a channel's whole day shows."""
        # A new dict, so that a read which began before the gap cannot count for it.
        self._busy_day_read_at = {}

    async def sweep(self) -> None:
        # The channels that are already known can be read while Slack does not list them.
        with contextlib.suppress(Unavailable):
            await self._channels.refresh_if_due()
        now = self._clock()
        self._history_calls, self._replies_calls = self._history_calls.refilled(now), self._replies_calls.refilled(now)
        self._is_slack_away = False
        await for_each(self._reads_allowed(now), self._read)

    def _reads_allowed(self, now: float) -> Iterator[str | ThreadId]:
        """The channels, and then the threads. Each is chosen only once the read before it is done."""
        for channel in sorted(self._ledger.state.channels, key=lambda channel: self._channel_read_at.get(channel, 0)):
            if self._history_calls.calls >= 1 and not self._is_slack_away and self._channels.is_readable(channel):
                yield channel
        by_need = rules.threads_by_need(self._ledger.state, self._read_at, now)
        for thread_id in dict.fromkeys((*self._with_new_replies, *by_need)):
            if self._replies_calls.calls >= 1 and not self._is_slack_away:
                yield thread_id

    async def _read(self, place: str | ThreadId) -> None:
        try:
            await (self._read_channel(place) if isinstance(place, str) else self.read_thread(place))
        except Unavailable:
            self._is_slack_away = True
            raise

    async def _read_channel(self, channel: str) -> None:
        def count_call() -> None:
            self._history_calls = self._history_calls.less_one()

        self._channel_read_at[channel] = now = self._clock()
        mark = self._ledger.state.channels.get(channel)
        if mark is None:
            return
        busy_day_read_at = self._busy_day_read_at
        with_day = rules.is_day_due(busy_day_read_at.get(channel), now)
        try:
            messages = await self._slack.history(channel, rules.history_start(mark, now, with_day), count_call)
        except SlackRefused as refusal:
            self._health.report(f"slack {channel}", False, f"DREW cannot read the channel. {refusal}")
            return
        self._health.clear(f"slack {channel}")
        await self._schedules.compare(channel, messages)
        for parent in messages:
            self._comparison.on_parent(ThreadId(channel, parent["ts"]), parent)
        await self._hand_over(messages, channel)
        for parent in messages:
            thread_id = ThreadId(channel, parent["ts"])
            if ts_order(parent.get("latest_reply", "")) > ts_order(self._read_ts.get(thread_id, mark.since_ts)):
                self._with_new_replies[thread_id] = None
        await self._alerts.hear(messages, channel)
        if messages:
            self._ledger.apply(ChannelRead(channel, messages[-1]["ts"]))
        if with_day and len(messages) > rules.QUIET_DAY_MESSAGES:
            busy_day_read_at[channel] = now

    async def read_thread(self, thread_id: ThreadId) -> None:
        def count_call() -> None:
            self._replies_calls = self._replies_calls.less_one()

        # Noted first, so that a thread that keeps failing goes to the back of the line.
        self._read_at[thread_id] = self._clock()
        if thread_id in self._with_new_replies:
            self._with_new_replies[thread_id] = self._with_new_replies.pop(thread_id)
        chat = chat_in(self._ledger.state, thread_id)
        offers = rules.open_offers(chat) if chat else []
        read_ts = min([self._read_ts.get(thread_id, ""), *offers], key=ts_order)
        may_be_deleted = bool(unanswered(self._ledger.state, thread_id))
        try:
            after_ts = read_ts and ts_at(ts_order(read_ts)[0] - rules.OVERLAP_S)
            messages = await self._slack.replies(thread_id, after_ts, count_call)
        except SlackRefused as refusal:
            messages = []
            may_be_deleted = refusal.code == "thread_not_found" and chat is not None and chat.state == "active"
        else:
            if not after_ts:
                await self._comparison.compare(thread_id, messages)
                chat = chat_in(self._ledger.state, thread_id)
                offers = rules.open_offers(chat) if chat else []
        if may_be_deleted:
            count_call()
            await withdraw_deleted(self._ledger, self._slack, thread_id)
        await self._hand_over(messages, thread_id.channel)
        if offers:
            for message in messages:
                await self._approvals.on_message(message, thread_id.channel)
        self._with_new_replies.pop(thread_id, None)
        if messages:
            self._read_ts[thread_id] = messages[-1]["ts"]

    async def _hand_over(self, messages: list[Json], channel: str) -> None:
        mark = self._ledger.state.channels.get(channel)
        for message in filter(None, (from_history(raw, channel) for raw in messages)):
            if mark and ts_order(message.ts) >= ts_order(mark.since_ts):
                await self._hear(message)
