"""`drew rebuild`: write chats and their watches, from the footers of DREW's own posts."""

import contextlib
from collections.abc import Iterator
from functools import partial

from drew.chats.intent import MOST_LINKS
from drew.config.schema import Config
from drew.errors import DrewError, cause_of
from drew.events.chats import ChatsImported
from drew.model.front_ends.origin import ThreadId
from drew.model.message import Message
from drew.model.prs.pr_key import PrKey
from drew.slack.events import ChannelsFound
from drew.slack.incoming.message import addresses, from_history
from drew.slack.recovery.rebuild import (
    LostChat,
    further_repos_of,
    last_footer,
    rebuilt_chat,
    repo_of,
    repos_named,
    with_further_repos,
    with_watches_rebuilt,
)
from drew.slack.recovery.shown import shown_in
from drew.slack.threads import chat_in
from drew.slack.wire import ts_at, ts_order, without_mention
from drew.text import count
from engine.chats.admission import MessageReader
from engine.ports.clock import Clock
from engine.ports.slack import SlackRefused, SlackWorkspace
from engine.runtime.tasks import retry_briefly
from engine.slack.channels import find_channels
from engine.store.chat_folders import turn_numbers
from engine.store.ledger import Ledger

_LOOK_BACK_S = 90 * 86400


class Rebuild:
    def __init__(
        self, ledger: Ledger, config: Config, slack: SlackWorkspace, reader: MessageReader, clock: Clock
    ) -> None:
        self._ledger = ledger
        self._config = config
        self._slack = slack
        self._reader = reader
        self._clock = clock

    async def run(self) -> str:
        """A thread that has a chat is left alone, so running this again after a failure goes on where it stopped."""
        found = await retry_briefly(partial(find_channels, self._slack, self._config, self._ledger.state))
        self._ledger.apply(ChannelsFound(found, since=None))
        notes = [f"Not read: {typed}. {one.trouble}" for typed, one in found.items() if one.trouble]
        rebuilt, failures = 0, list[str]()
        served = (found[typed] for typed in self._config.slack_channels())
        for channel in dict.fromkeys(one.channel.id for one in served if one.channel and not one.trouble):
            with _noting_failure(f"the channel {channel}", failures):
                for thread_id in await self._threads_in(channel):
                    with _noting_failure(f"the thread {thread_id.thread_ts} in {channel}", failures):
                        if not self._has_chat(thread_id) and (lost := await self._read(thread_id, notes)):
                            rebuilt += await self._rebuild(lost, notes)
        report = "\n".join([*notes, *failures, f"Rebuilt {count(rebuilt, 'chat')}."])
        if failures:
            raise DrewError(f"{report} Run `drew rebuild` again for the rest.")
        return report

    async def _threads_in(self, channel: str) -> list[ThreadId]:
        parents = await retry_briefly(partial(self._slack.history, channel, ts_at(self._clock() - _LOOK_BACK_S)))
        return [ThreadId(channel, parent["ts"]) for parent in parents if parent.get("reply_count")]

    def _has_chat(self, thread_id: ThreadId) -> bool:
        return bool(chat_in(self._ledger.state, thread_id) or self._ledger.archive.chat_in(thread_id))

    async def _read(self, thread_id: ThreadId, notes: list[str]) -> LostChat | None:
        try:
            thread = await retry_briefly(partial(self._slack.replies, thread_id))
        except SlackRefused as refusal:
            if refusal.code == "thread_not_found":
                return None
            raise
        me = await self._slack.identity()
        own_posts = [raw for raw in thread if raw.get("bot_id") == me.bot_id]
        if (footer := last_footer(own_posts)) is None:
            return None
        messages = filter(None, (from_history(raw, thread_id.channel) for raw in thread))
        mentions = [message for message in messages if addresses(message, *me.ids)]
        requests = [message for message in mentions if (await self._slack.author(message)).membership == "member"]
        if not requests:
            notes.append(f"Not rebuilt: {await self._slack.link(thread_id)}. No member's request is left in it.")
            return None
        first = requests[0]
        opening = Message(
            id=first.id,
            author=first.user,
            author_name=(await self._slack.person(first.user)).name,
            text=await self._slack.readable(without_mention(first.text, *me.ids)),
            at=self._clock(),
        )
        return LostChat(
            thread_id=thread_id,
            link=await self._slack.link(thread_id),
            footer=footer,
            own_posts=own_posts,
            shown=shown_in(thread_id, thread, *me.ids),
            requests=requests,
            opening=opening,
            newest_ts=thread[-1]["ts"],
        )

    async def _rebuild(self, lost: LostChat, notes: list[str]) -> bool:
        """Whether it made a chat. Adds to `notes` what the operator should know."""
        turns = max(turn_numbers(self._ledger.paths, lost.footer.chat_id), default=0)
        named = [await self._reader.configured_name(name) for name in repos_named(lost, self._config)[:MOST_LINKS]]
        repo = repo_of(self._ledger.state, lost, named, self._config)
        chat = rebuilt_chat(self._ledger.state, lost, repo, turns, self._config) if repo else None
        further = {await self._reader.configured_name(name): flag for name, flag in further_repos_of(lost).items()}
        chat = chat and with_further_repos(self._ledger.state, chat, further, self._config)
        if chat is None:
            notes.append(f"Not rebuilt: {lost.link}. Its channel no longer reaches its repository.")
            return False
        keys = [PrKey(chat.work.key, number) for number in lost.footer.prs]
        keys += [await self._reader.as_configured(key) for key in lost.footer.further]
        prs = [await self._reader.look_up(key) for key in keys]
        if unread := next((pr for pr in prs if pr.state in ("unreachable", "no_access")), None):
            raise DrewError(f"GitHub did not answer about {unread.key}.")
        state = self._ledger.state
        if chat_in(state, lost.thread_id) or chat.id in state.chats:
            return False
        last_message_at, _ = ts_order(lost.newest_ts)
        chat, not_watched = with_watches_rebuilt(state, chat, prs, last_message_at, self._config, self._clock())
        notes += not_watched
        self._ledger.apply(ChatsImported([chat]))
        return True


@contextlib.contextmanager
def _noting_failure(place: str, failures: list[str]) -> Iterator[None]:
    try:
        yield
    except Exception as error:
        failures.append(f"Not read: {place}. {cause_of(error)}")
