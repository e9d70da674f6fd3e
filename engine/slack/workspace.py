"""What DREW asks of its Slack workspace."""

import asyncio
import contextlib
from collections.abc import Callable, Sequence
from dataclasses import dataclass

import aiohttp

from drew.chat import Binding, Post
from drew.config import DEFAULT_PROFILE, Config
from drew.errors import DrewError, Unavailable
from drew.people import Person, person_from
from drew.secrets import Secrets
from drew.slack_text import mentioned, to_plain, ts_order
from engine.slack.api import Json, SlackRefused, call, pages, web_client
from engine.tasks import Clock

_POST_EVENT = "drew_post"
PROGRESS_ID = "progress:"
_PERSON_FRESH_S = 600
_NAMES_PER_MESSAGE = 20


@dataclass(frozen=True)
class Identity:
    user: str
    bot_id: str
    team_id: str
    enterprise_id: str
    url: str
    # From each channel as the config spells it to its id.
    channel_ids: dict[str, str]


class SlackWorkspace:
    def __init__(self, config: Config, secrets: Secrets, http: aiohttp.ClientSession, clock: Clock) -> None:
        assert config.slack
        self.settings = config.slack
        self.web = web_client(secrets.slack_bot_token, config.slack.api_url, http)
        self._channels = config.slack_channels()
        self.http = http
        self._config = config
        self._clock = clock
        self._identity: Identity | None = None
        self._identifying = asyncio.Lock()
        self._people: dict[str, tuple[float, Person]] = {}

    async def identity(self) -> Identity:
        """Asked when first needed, so that the engine can start while Slack is down."""
        async with self._identifying:
            if self._identity is None:
                try:
                    me = await call(self.web.auth_test)
                except SlackRefused as refusal:
                    raise DrewError(f"Slack rejected SLACK_BOT_TOKEN ({refusal.code}). {_BOT_TOKEN_FIX}") from None
                if not me.get("bot_id"):
                    raise DrewError(f"SLACK_BOT_TOKEN is not a bot's token. {_BOT_TOKEN_FIX}")
                ids = await self._channel_ids()
                self._identity = Identity(
                    me["user_id"], me["bot_id"], me["team_id"], me.get("enterprise_id") or "", me["url"], ids
                )
            return self._identity

    async def _channel_ids(self) -> dict[str, str]:
        by_name: dict[str, str] = {}
        if any(channel.startswith("#") for channel in self._channels):
            kinds = "public_channel,private_channel"
            listed = await pages(self.web.conversations_list, "channels", types=kinds, exclude_archived=True)
            by_name = {f"#{channel['name']}": channel["id"] for channel in listed}
        if unknown := next((name for name in self._channels if name.startswith("#") and name not in by_name), None):
            raise DrewError(f"Slack has no channel {unknown} that DREW can see. If it is private, invite DREW to it.")
        return {channel: by_name.get(channel, channel) for channel in self._channels}

    async def defaults(self, channel: str) -> tuple[str, str]:
        """The repository and the profile of a new chat in this channel."""
        ids = (await self.identity()).channel_ids
        repos = (repo for repo in self._config.repos if channel in map(ids.get, repo.channels))
        profiles = (
            name for name, profile in self._config.profiles.items() if channel in map(ids.get, profile.channels)
        )
        return next(repos, self._config.repos[0]).name, next(profiles, DEFAULT_PROFILE)

    async def link(self, binding: Binding) -> str:
        return f"{(await self.identity()).url}archives/{binding.channel}/p{binding.thread_ts.replace('.', '')}"

    async def person(self, user: str) -> Person:
        asked_at, person = self._people.get(user, (0, None))
        if person is None or abs(self._clock() - asked_at) > _PERSON_FRESH_S:
            me = await self.identity()
            try:
                person = person_from((await call(self.web.users_info, user=user))["user"], me.team_id, me.enterprise_id)
            except SlackRefused:
                return Person(user, user, "unknown")
            self._people[user] = self._clock(), person
        return person

    def is_writer(self, person: Person) -> bool:
        return person.standing == "member" and (not self.settings.writers or person.id in self.settings.writers)

    async def readable(self, wire: str) -> str:
        """The text as it was typed, with names where Slack has ids."""
        names = {(await self.identity()).user: "DREW"}
        with contextlib.suppress(Unavailable):
            for user in mentioned(wire)[:_NAMES_PER_MESSAGE]:
                names[user] = names.get(user) or (await self.person(user)).name
        return to_plain(wire, names)

    async def replies(
        self, binding: Binding, after_ts: str = "", on_call: Callable[[], None] = lambda: None
    ) -> list[Json]:
        found = await pages(
            self.web.conversations_replies,
            "messages",
            on_call,
            channel=binding.channel,
            ts=binding.thread_ts,
            oldest=after_ts or None,
            include_all_metadata=True,
        )
        # The parent comes whatever `oldest` says, and may come on every page.
        return _in_order([message for message in found if ts_order(message["ts"]) > ts_order(after_ts)])

    async def history(self, channel: str, after_ts: str, on_call: Callable[[], None] = lambda: None) -> list[Json]:
        return _in_order(
            await pages(self.web.conversations_history, "messages", on_call, channel=channel, oldest=after_ts)
        )

    async def post(self, binding: Binding, post: Post, blocks: Sequence[Json] | None = None) -> str:
        sent = await call(
            self.web.chat_postMessage,
            channel=binding.channel,
            thread_ts=binding.thread_ts,
            text=post.text,
            blocks=blocks,
            unfurl_links=False,
            unfurl_media=False,
            metadata={"event_type": _POST_EVENT, "event_payload": {"delivery": post.id}},
        )
        return str(sent["ts"])

    async def find_post(self, binding: Binding, post_id: str) -> str:
        """The ts of a post that Slack already has. Anyone can write metadata, so only DREW's own counts."""
        me = await self.identity()
        for message in await self.replies(binding):
            if message.get("bot_id") == me.bot_id and delivery_id(message) == post_id:
                return str(message["ts"])
        return ""


_BOT_TOKEN_FIX = "Copy the Bot User OAuth Token (xoxb-…) from the app's OAuth & Permissions page."


def delivery_id(message: Json) -> str:
    return str(((message.get("metadata") or {}).get("event_payload") or {}).get("delivery", ""))


def _in_order(messages: list[Json]) -> list[Json]:
    return sorted(
        {message["ts"]: message for message in messages}.values(), key=lambda message: ts_order(message["ts"])
    )
