"""Keeps track of the configured channels, and decides whether a message came from a place that DREW serves."""

import asyncio
import contextlib
from collections.abc import Sequence

from drew.config.schema import Config
from drew.errors import DrewError, Unavailable
from drew.model.front_ends.slack import KnownChannel, SlackMessage
from drew.model.posts.chats import NotTaken
from drew.model.state import State
from drew.permissions.in_force import channel_refusal, is_direct
from drew.permissions.reach import channel_ids, last_known
from drew.slack.access import SharingSeen, is_shared_with_outsiders
from drew.slack.channels import Found, candidates, known_from
from drew.slack.events import ChannelMoved, ChannelsFound, DirectChannelSeen
from drew.slack.incoming.catch_up import RECENT_S
from drew.slack.threads import slack_chats
from drew.slack.values import Json
from drew.wording import channels as wording
from engine.ports.clock import Clock
from engine.ports.slack import SlackRefused, SlackWorkspace
from engine.runtime.health import Health
from engine.store.ledger import Ledger

# A listing that takes many calls is made less often than every tick.
_REST_S_PER_CHANNEL = 0.1
_CHANNELS_LISTED_FREELY = 200


async def find_channels(slack: SlackWorkspace, config: Config, state: State) -> dict[str, Found]:
    """By each channel as the config spells it."""
    return (await _survey(slack, config, state))[0]


async def _survey(slack: SlackWorkspace, config: Config, state: State) -> tuple[dict[str, Found], int]:
    """Also says how many channels DREW is in."""
    entries = _named_channels(config)
    try:
        joined = await slack.joined_channels() if entries else []
    except SlackRefused as refusal:
        # An id needs no listing, and neither does a name that was found before.
        known = {typed: last_known(state, typed) for typed in entries}
        if refusal.code != "missing_scope" and not all(known.values()):
            raise Unavailable(str(refusal)) from None
        return {typed: Found(channel, "" if channel else str(refusal)) for typed, channel in known.items()}, 0
    in_use = {*config.slack_channels(), *config.routine_channels()}
    found = {typed: await _find(slack, typed, last_known(state, typed), joined, typed in in_use) for typed in entries}
    return found, len(joined)


def _named_channels(config: Config) -> list[str]:
    shared = config.slack.shared_channels if config.slack else ()
    return list(dict.fromkeys((*config.slack_channels(), *shared, *config.routine_channels())))


async def _find(
    slack: SlackWorkspace, typed: str, before: KnownChannel | None, joined: Sequence[Json], is_in_use: bool
) -> Found:
    """`is_in_use` is false for a channel that the config names only in `shared_channels`."""
    found = candidates(typed, before, joined)
    if len(found) > 1:
        return Found(before, wording.ambiguous([channel.id for channel in found]))
    if found:
        listed = next(info for info in joined if info["id"] == found[0].id)
        return Found(found[0], is_shared=is_shared_with_outsiders(listed))
    if before is None:
        return Found(None, wording.NO_SUCH_NAME if is_in_use else wording.ONLY_IN_SHARED)
    try:
        info = await slack.channel(before.id)
    except SlackRefused as refusal:
        return Found(before, wording.NOT_VISIBLE if refusal.code == "channel_not_found" else str(refusal))
    if info.get("is_archived"):
        return Found(before, wording.ARCHIVED)
    is_in_it = info.get("is_member") or info.get("is_im") or info.get("is_mpim")
    return Found(known_from(info), "" if is_in_it else wording.NOT_A_MEMBER, is_shared_with_outsiders(info))


def outdated_entry(typed: str, channel: KnownChannel) -> str:
    """What to change in the config, if it names the channel as it no longer is."""
    if typed.startswith("#"):
        return "" if typed == f"#{channel.name}" else wording.renamed(channel.name, channel.id)
    return "" if typed == channel.id else wording.moved(channel.id)


class Channels:
    def __init__(self, ledger: Ledger, config: Config, slack: SlackWorkspace, health: Health, clock: Clock) -> None:
        self._ledger = ledger
        self._config = config
        self._takes_dms = bool(config.slack and config.slack.dms)
        self._slack = slack
        self._health = health
        self._clock = clock
        self._entries = config.slack_channels()
        self._began_at = clock()
        self._refreshing = asyncio.Lock()
        self._refreshed_at = self._rest_s = 0.0
        self._unreadable: set[str] = set()

    def is_readable(self, channel: str) -> bool:
        return channel not in self._unreadable

    async def on_payload(self, payload: Json) -> None:
        match payload.get("event"):
            case {"type": "channel_id_changed", "old_channel_id": old, "new_channel_id": new}:
                self._ledger.apply(ChannelMoved(old, new))
            case {"type": "channel_shared" | "channel_unshared", "channel": str(channel)}:
                # Neither settles it: the other team may be in the same organisation, and others may remain.
                if self._is_configured(channel):
                    await self.check_sharing(channel)
            case {"channel": str(channel)} if payload.get("is_ext_shared_channel"):
                self._ledger.apply(SharingSeen(channel, is_shared=True))

    async def check_sharing(self, channel: str) -> None:
        """Asks Slack, because an event can be missed, and none tells of an invitation that is still open."""
        if channel.startswith("D") or not self._config.slack:
            # Asking takes the scope im:read. The other person never changes, and each event carries the answer.
            return
        if channel not in channel_ids(self._ledger.state, self._config.slack.shared_channels):
            with contextlib.suppress(SlackRefused):
                self._ledger.apply(SharingSeen(channel, is_shared_with_outsiders(await self._slack.channel(channel))))

    async def look_up_new_names(self) -> None:
        """For a command that runs with no engine. Without this, it would take a respelt channel for a removed one."""
        state = self._ledger.state
        if any(slack_chats(state)) and not all(last_known(state, typed) for typed in _named_channels(self._config)):
            with contextlib.suppress(DrewError, Unavailable):
                self._ledger.apply(ChannelsFound(await find_channels(self._slack, self._config, state), since=None))

    async def refresh_if_due(self) -> None:
        if abs(self._clock() - self._refreshed_at) >= self._rest_s:
            await self.refresh()

    async def refresh(self) -> None:
        async with self._refreshing:
            moved = self._ledger.state.moved_channels
            found, joined = await _survey(self._slack, self._config, self._ledger.state)
            if self._ledger.state.moved_channels != moved:
                # An id changed meanwhile, and what was found may still have the old one.
                return
            self._refreshed_at = now = self._clock()
            self._rest_s = max(0, joined - _CHANNELS_LISTED_FREELY) * _REST_S_PER_CHANNEL
            self._ledger.apply(ChannelsFound(found, since=max(self._began_at, now - RECENT_S)))
            self._unreadable = {one.channel.id for one in found.values() if one.channel and one.trouble}
            for typed, one in found.items():
                self._report(typed, one)
            for one in found.values():
                # The listing may be older than what an event has said since, so it only prompts a look.
                if one.channel and one.is_shared not in (
                    None,
                    one.channel.id in self._ledger.state.shared_with_outsiders,
                ):
                    await self.check_sharing(one.channel.id)

    def _report(self, typed: str, found: Found) -> None:
        name = f"slack channel {typed}"
        if found.trouble:
            self._health.report(name, False, found.trouble)
        elif found.channel and (advice := outdated_entry(typed, found.channel)):
            self._health.report(name, True, advice)
        else:
            self._health.clear(name)

    async def why_not_served(self, message: SlackMessage) -> NotTaken | None:
        """Why DREW does not serve the place that the message came from."""
        if unlisted := await self._why_not_listed(message):
            return unlisted
        await self.check_sharing(message.channel)
        refusal = channel_refusal(self._ledger.state, self._config, message.channel)
        return NotTaken(refusal) if refusal else None

    async def _why_not_listed(self, message: SlackMessage) -> NotTaken | None:
        if self._is_configured(message.channel):
            return None
        if not is_direct(self._ledger.state, message.channel):
            try:
                is_group_dm = (await self._slack.channel(message.channel)).get("is_mpim")
            except SlackRefused as refusal:
                # The app can ask about every kind of channel but a group direct message.
                if refusal.code == "missing_scope" and "mpim:read" in refusal.needed_scope:
                    return NotTaken("no_group_dm_scopes" if self._takes_dms else "dms_off")
                is_group_dm = False
            if not is_group_dm:
                # DREW may just have been invited to a channel that the config names.
                await self.refresh()
                return None if self._is_configured(message.channel) else NotTaken("unserved_channel")
        if not self._takes_dms:
            return NotTaken("dms_off")
        self._ledger.apply(DirectChannelSeen(message.channel, message.ts))
        return None

    def _is_configured(self, channel: str) -> bool:
        return channel in channel_ids(self._ledger.state, self._entries)
