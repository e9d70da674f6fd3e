"""Where the backstop looks for messages that the listener missed, within Slack's rate limits."""

import math
from collections.abc import Mapping

from msgspec import Struct
from msgspec.structs import replace

from drew.chat import Binding
from drew.slack_text import ts_at, ts_order
from drew.state import ChannelMark, State

RECENT_S = 86400
# Slack allows 50 calls a minute for each method. Turns read threads too, and need the rest.
CALLS_PER_MINUTE = 30
# Slack stamps a message a moment before history shows it, so a newer one can be seen first.
OVERLAP_S = 60
_REMEMBER_S = 7 * 86400


class Allowance(Struct, frozen=True):
    calls: float
    at: float

    def refilled(self, now: float) -> "Allowance":
        """Saves up half a minute's calls at most, which bounds a burst."""
        return Allowance(min(CALLS_PER_MINUTE / 2, self.calls + max(0, now - self.at) * CALLS_PER_MINUTE / 60), now)

    def less_one(self) -> "Allowance":
        return Allowance(self.calls - 1, self.at)


def with_channels(state: State, channels: list[str], since: float) -> State:
    """A channel that is new, or back in the config, starts at `since`: its older history is never answered."""
    fresh = ChannelMark(ts_at(since), ts_at(since))
    direct = {channel: mark for channel, mark in state.channels.items() if channel.startswith("D")}
    return replace(state, channels=direct | {channel: state.channels.get(channel, fresh) for channel in channels})


def with_direct_channel(state: State, channel: str, ts: str) -> State:
    """Slack is not asked for a list of direct conversations, so each is known from its first message on."""
    return replace(state, channels={channel: ChannelMark(ts, ts)} | state.channels)


def with_channel_read(state: State, channel: str, newest_ts: str) -> State:
    mark = state.channels[channel]
    mark = replace(mark, read_ts=max(mark.read_ts, newest_ts, key=ts_order))
    # Far older than anything that the backstop will read again.
    forget_before = ts_order(mark.read_ts)[0] - _REMEMBER_S
    kept = tuple(
        seen
        for seen in state.accepted_without_chat
        if seen.binding.channel != channel or ts_order(seen.ts)[0] > forget_before
    )
    return replace(state, channels=state.channels | {channel: mark}, accepted_without_chat=kept)


def history_start(mark: ChannelMark, now: float) -> str:
    """Far enough back to cover any downtime, and to see which recent threads have new replies."""
    return ts_at(min(ts_order(mark.read_ts)[0] - OVERLAP_S, now - RECENT_S))


def threads_by_need(state: State, read_at: Mapping[Binding, float], now: float) -> list[Binding]:
    """Every bound thread, the most overdue first. A thread that has been quiet for longer is due less often."""

    def need(binding: Binding, updated_at: float) -> float:
        return (now - read_at.get(binding, 0) + 1) / math.sqrt(max(60, now - updated_at))

    bound = [(chat.binding, chat.updated_at) for chat in state.chats.values() if chat.binding and not chat.parked]
    return [binding for binding, _ in sorted(bound, key=lambda thread: -need(*thread))]
