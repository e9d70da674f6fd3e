"""The Slack workspace, through Slack's Web API."""

import asyncio
import contextlib
from collections.abc import Awaitable, Callable, Collection
from typing import Any

import aiohttp
import structlog
from msgspec.structs import replace
from slack_sdk.web.async_slack_response import AsyncSlackResponse

from drew.config.schema import Config
from drew.config.secrets import Secrets
from drew.errors import DrewError, Unavailable
from drew.model.front_ends.origin import ThreadId
from drew.model.front_ends.slack import SlackMessage
from drew.slack.incoming.bots import Bot, bot_from
from drew.slack.incoming.deletion import Deletion, absent_from
from drew.slack.incoming.pasted_secrets import without_pasted_secrets
from drew.slack.incoming.people import Person, person_from
from drew.slack.outgoing.posts import Part, delivery_id, metadata_for
from drew.slack.outgoing.refusals import may_be_about_blocks
from drew.slack.values import Json
from drew.slack.wire import mentioned, to_plain, ts_at, ts_before, ts_order, unnamed_channels
from engine.ports.clock import Clock
from engine.ports.slack import SlackIdentity, SlackRefused, ThreadGone
from engine.runtime.tasks import retry, retry_briefly
from engine.slack.adapter.api import call, pages, web_client

log = structlog.get_logger()

_PERSON_FRESH_S = 600
_NAMES_PER_MESSAGE = 20
_NAME_TRIES = 3
_LARGEST_PAGE = 999
# Any other refusal of users.info is about DREW's token or about Slack, and says nothing of the person.
_NO_SUCH_PERSON = ("user_not_found", "user_not_visible", "missing_scope")
_SECOND_LOOK_AFTER_S = 1


class WebWorkspace:
    def __init__(self, config: Config, secrets: Secrets, http: aiohttp.ClientSession, clock: Clock) -> None:
        assert config.slack
        self.config = config
        self.settings = config.slack
        self.web = web_client(secrets.slack_bot_token, config.slack.api_url, http)
        self.http = http
        self.redact = secrets.remove_from_message
        self.clock = clock
        self._identity: SlackIdentity | None = None
        self._identifying = asyncio.Lock()
        self._people: dict[str, tuple[float, Person]] = {}
        self._bots: dict[str, tuple[float, Bot]] = {}

    async def identity(self) -> SlackIdentity:
        """Asked when first needed, so that the engine can start while Slack is down."""
        async with self._identifying:
            if self._identity is None:
                self._identity = await self._sign_in()
            return self._identity

    async def _sign_in(self) -> SlackIdentity:
        try:
            me = await call(self.web.auth_test)
        except SlackRefused as refusal:
            raise DrewError(f"Slack rejected SLACK_BOT_TOKEN ({refusal.code}). {_BOT_TOKEN_FIX}") from None
        if not me.get("bot_id"):
            raise DrewError(f"SLACK_BOT_TOKEN is not a bot's token. {_BOT_TOKEN_FIX}")
        enterprise_id = me.get("enterprise_id") or ""
        team_id, is_org_wide = me.get("team_id") or enterprise_id, bool(me.get("is_enterprise_install"))
        return SlackIdentity(me["user_id"], me["bot_id"], team_id, enterprise_id, me["url"], is_org_wide)

    async def link(self, thread_id: ThreadId) -> str:
        return f"{(await self.identity()).url}archives/{thread_id.channel}/p{thread_id.thread_ts.replace('.', '')}"

    async def author(self, message: SlackMessage) -> Person:
        """A person who posts through an app is that person."""
        person = await self.person(message.user) if message.user else None
        if person is None or (message.bot and person.membership in ("bot", "unknown")):
            return Person(message.user or message.bot_id, message.bot, "bot")
        return person

    async def person(self, user: str) -> Person:
        asked_at, person = self._people.get(user, (0, None))
        if person is None or abs(self.clock() - asked_at) > _PERSON_FRESH_S:
            me = await self.identity()
            try:
                found = (await call(self.web.users_info, user=user))["user"]
            except SlackRefused as refusal:
                if refusal.code not in _NO_SUCH_PERSON:
                    raise Unavailable(str(refusal)) from None
                return Person(user, user, "unknown")
            if found.get("enterprise_user") and not me.enterprise_id:
                # The workspace may have joined an organisation since DREW signed in.
                me = self._identity = await self._sign_in()
            person = replace(person_from(found, me.team_id, me.enterprise_id), id=user)
            self._people[user] = self.clock(), person
        return person

    async def bot(self, bot_id: str) -> Bot:
        asked_at, bot = self._bots.get(bot_id, (0, None))
        if bot is None or abs(self.clock() - asked_at) > _PERSON_FRESH_S:
            try:
                bot = await self._find_bot(bot_id)
            except SlackRefused as refusal:
                raise Unavailable(str(refusal)) from None
            self._bots[bot_id] = self.clock(), bot
        return bot

    async def _teams(self) -> list[str | None]:
        """A token for a whole organisation has to say which workspace it means. Any other says none."""
        if not (await self.identity()).is_org_wide:
            return [None]
        return [team["id"] for team in await pages(self.web.auth_teams_list, "teams")]

    async def _find_bot(self, bot_id: str) -> Bot:
        for team in await self._teams():
            try:
                return bot_from((await call(self.web.bots_info, bot=bot_id, team_id=team))["bot"])
            except SlackRefused as refusal:
                if refusal.code != "bot_not_found":
                    raise
        return Bot(bot_id)

    async def channel(self, channel: str) -> Json:
        info: Json = (await call(self.web.conversations_info, channel=channel))["channel"]
        return info

    async def joined_channels(self) -> list[Json]:
        """Only the channels that DREW is in: a large workspace has more than the rate limit lets anyone list."""
        joined: dict[str, Json] = {}
        for team in await self._teams():
            listed = await pages(
                self.web.users_conversations,
                "channels",
                limit=_LARGEST_PAGE,
                types="public_channel,private_channel",
                exclude_archived=True,
                team_id=team,
            )
            joined |= {channel["id"]: channel for channel in listed}
        return list(joined.values())

    async def members(self, channel: str) -> list[str]:
        listed = await pages(self.web.conversations_members, "members", limit=_LARGEST_PAGE, channel=channel)
        return list(map(str, listed))

    async def publish_home(self, user: str, view: Json) -> None:
        await call(self.web.views_publish, user_id=user, view=view)

    async def readable(self, wire: str) -> str:
        """The text as it was typed, with names where Slack has ids."""
        names = dict.fromkeys((await self.identity()).ids, "DREW")
        users = [user for user in mentioned(wire)[:_NAMES_PER_MESSAGE] if user not in names]
        channels = unnamed_channels(wire)[:_NAMES_PER_MESSAGE]

        async def look_up() -> None:
            for user in users:
                names[user] = (await self.person(user)).name
            for channel in (channel for channel in channels if channel not in names):
                names[channel] = await self._public_name(channel)

        try:
            await retry("names", look_up, Unavailable, attempts=_NAME_TRIES)
        except Unavailable:
            names = {one: f"{one} (Slack gave no name)" for one in (*users, *channels)} | names
        return to_plain(wire, {one: name for one, name in names.items() if name != one})

    async def _public_name(self, channel: str) -> str:
        """Slack hides a private channel's name from those who are not in it."""
        try:
            info = await self.channel(channel)
        except SlackRefused:
            return ""
        return "" if info.get("is_private") else str(info.get("name", ""))

    async def replies(
        self, thread_id: ThreadId, after_ts: str = "", on_call: Callable[[], None] = lambda: None
    ) -> list[Json]:
        found = await pages(
            self.web.conversations_replies,
            "messages",
            on_call,
            channel=thread_id.channel,
            ts=thread_id.thread_ts,
            oldest=after_ts or None,
            include_all_metadata=True,
        )
        found = without_pasted_secrets(found, self.redact)
        # The parent comes whatever `oldest` says, and may come on every page.
        return _in_order([message for message in found if ts_order(message["ts"]) > ts_order(after_ts)])

    async def history(self, channel: str, after_ts: str, on_call: Callable[[], None] = lambda: None) -> list[Json]:
        found = await pages(
            self.web.conversations_history,
            "messages",
            on_call,
            channel=channel,
            oldest=after_ts,
            include_all_metadata=True,
        )
        return _in_order(without_pasted_secrets(found, self.redact))

    async def post(self, thread_id: ThreadId, part: Part) -> str:
        sent = await _send(
            self.web.chat_postMessage,
            part,
            channel=thread_id.channel,
            thread_ts=thread_id.thread_ts,
            mrkdwn=False if part.is_plain else None,
            unfurl_links=False,
            unfurl_media=False,
            metadata=metadata_for(part),
        )
        ts = str(sent["ts"])
        # Slack does not refuse a reply to a message that is gone. It puts the reply in the channel.
        if "message" in sent and not sent["message"].get("thread_ts"):
            # A refusal here is not one of the post, which would then be sent again.
            with contextlib.suppress(SlackRefused):
                await retry_briefly(lambda: self.delete(thread_id.channel, ts))
            raise ThreadGone
        return ts

    async def post_in_channel(self, channel: str, part: Part) -> str:
        sent = await _send(
            self.web.chat_postMessage,
            part,
            channel=channel,
            unfurl_links=False,
            unfurl_media=False,
            metadata=metadata_for(part),
        )
        return str(sent["ts"])

    async def edit(self, channel: str, ts: str, part: Part) -> None:
        # Slack keeps the metadata that an edit leaves out. Only a card's changes.
        metadata = metadata_for(part) if part.stamp else None
        await _send(self.web.chat_update, part, channel=channel, ts=ts, parse="none", metadata=metadata)

    async def whisper(self, thread_id: ThreadId, user: str, mrkdwn: str) -> None:
        channel, thread_ts = thread_id.channel, thread_id.thread_ts
        await call(self.web.chat_postEphemeral, channel=channel, thread_ts=thread_ts, user=user, text=mrkdwn)

    async def delete(self, channel: str, ts: str) -> None:
        await call(self.web.chat_delete, channel=channel, ts=ts)

    async def react(self, channel: str, ts: str, emoji: str) -> None:
        await call(self.web.reactions_add, channel=channel, timestamp=ts, name=emoji)

    async def deleted(self, thread_id: ThreadId, expected: Collection[str]) -> Deletion | None:
        """What is gone of the thread and of these messages in it."""
        if await self._missing(thread_id, expected) is None:
            return None
        # A message can reach DREW a moment before Slack's history has it.
        await asyncio.sleep(_SECOND_LOOK_AFTER_S)
        return await self._missing(thread_id, expected)

    async def _missing(self, thread_id: ThreadId, expected: Collection[str]) -> Deletion | None:
        after_ts = ts_before(min(expected, key=ts_order)) if expected else ts_at(self.clock())
        try:
            thread = await self.replies(thread_id, after_ts)
        except SlackRefused as refusal:
            return Deletion(thread_id, whole_thread=True) if refusal.code == "thread_not_found" else None
        absent = absent_from(thread, expected)
        return Deletion(thread_id, absent) if absent else None

    async def find_post(self, thread_id: ThreadId, post_id: str) -> str:
        """The ts of a post that Slack already has. Anyone can write metadata, so only DREW's own counts."""
        me = await self.identity()
        for message in await self.replies(thread_id):
            if message.get("bot_id") == me.bot_id and delivery_id(message) == post_id:
                return str(message["ts"])
        return ""


_BOT_TOKEN_FIX = "Copy the Bot User OAuth Token (xoxb-…) from the app's OAuth & Permissions page."


def _in_order(messages: list[Json]) -> list[Json]:
    return sorted(
        {message["ts"]: message for message in messages}.values(), key=lambda message: ts_order(message["ts"])
    )


async def _send(method: Callable[..., Awaitable[AsyncSlackResponse]], part: Part, **arguments: Any) -> Json:
    """Slack holds nothing of what it refuses, so the text can go at once in place of the blocks."""
    if part.blocks:
        try:
            return await call(method, text=part.mrkdwn, blocks=list(part.blocks), **arguments)
        except SlackRefused as refusal:
            if not may_be_about_blocks(refusal.code):
                raise
            log.info("Slack refused a message's blocks, so its text is sent alone", post=part.id, cause=refusal.code)
    return await call(method, text=part.mrkdwn, **arguments)
