"""Where the catch-up looks for messages that the listener missed, within Slack's rate limits."""

import math
from collections.abc import Mapping

from msgspec import Struct
from msgspec.structs import replace

from drew.model.chat import Chat
from drew.model.front_ends.origin import ThreadId
from drew.model.front_ends.slack import ChannelMark
from drew.model.state import State
from drew.slack.threads import slack_chats
from drew.slack.wire import ts_at, ts_order

RECENT_S = 86400
# Slack allows 50 calls a minute for each method. Turns read threads too, and need the rest.
CALLS_PER_MINUTE = 30
# Slack stamps a message a moment before history shows it, so a newer one can be seen first.
OVERLAP_S = 60
REMEMBER_S = 7 * 86400
# A day of up to so many messages takes one call, as the newest messages alone would.
QUIET_DAY_MESSAGES = 200
_BUSY_DAY_EVERY_S = 600


class Allowance(Struct, frozen=True):
    calls: float
    at: float

    def refilled(self, now: float) -> "Allowance":
        """Saves up half a minute's calls at most, which bounds a burst."""
        return Allowance(min(CALLS_PER_MINUTE / 2, self.calls + max(0, now - self.at) * CALLS_PER_MINUTE / 60), now)

    def less_one(self) -> "Allowance":
        return Allowance(self.calls - 1, self.at)


def with_channels(state: State, channels: list[str], since: float, dms: bool) -> State:
    """A channel that is new, or back in the config, starts at `since`: its older history is never answered."""
    fresh = ChannelMark(ts_at(since), ts_at(since))
    direct = {key: mark for key, mark in state.channels.items() if dms and (key.startswith("D") or mark.is_group_dm)}
    return replace(state, channels=direct | {channel: state.channels.get(channel, fresh) for channel in channels})


def with_direct_channel(state: State, channel: str, ts: str) -> State:
    """Slack is not asked for a list of direct conversations, so each is known from its first message on."""
    mark = ChannelMark(ts, ts, is_group_dm=not channel.startswith("D"))
    return replace(state, channels={channel: mark} | state.channels)


def with_channel_read(state: State, channel: str, newest_ts: str) -> State:
    mark = state.channels[channel]
    mark = replace(mark, read_ts=max(mark.read_ts, newest_ts, key=ts_order))
    # Far older than anything that the catch-up will read again.
    forget_before = ts_order(mark.read_ts)[0] - REMEMBER_S
    kept = tuple(
        seen
        for seen in state.accepted_without_chat
        if seen.thread_id.channel != channel or ts_order(seen.ts)[0] > forget_before
    )
    return replace(state, channels=state.channels | {channel: mark}, accepted_without_chat=kept)


def is_day_due(busy_day_read_at: float | None, now: float) -> bool:
    """The last day shows which threads have new replies, and what was edited. A busy one is not read at every tick."""
    return busy_day_read_at is None or abs(now - busy_day_read_at) >= _BUSY_DAY_EVERY_S


def history_start(mark: ChannelMark, now: float, with_day: bool) -> str:
    """Far enough back to cover any downtime."""
    return ts_at(min(ts_order(mark.read_ts)[0] - OVERLAP_S, now - RECENT_S if with_day else now))


def threads_by_need(state: State, read_at: Mapping[ThreadId, float], now: float) -> list[ThreadId]:
    """Every chat's thread, the most overdue first. A thread that has been quiet for longer is due less often."""

    def need(thread_id: ThreadId, updated_at: float) -> float:
        return (now - read_at.get(thread_id, 0) + 1) / math.sqrt(max(60, now - updated_at))

    bound = [(thread.id, chat.updated_at) for chat, thread in slack_chats(state) if not chat.outbox.parked]
    return [thread_id for thread_id, _ in sorted(bound, key=lambda thread: -need(*thread))]


def open_offers(chat: Chat) -> list[str]:
    """The ts of each post that may be approved. A reaction does not make its message new, so these are read again."""
    return [watch.offer.post_ref for watch in chat.watches if watch.offer and watch.offer.post_ref]
