"""Takes each accepted message from the inbox to its chat, in order within each thread."""

import asyncio
import contextlib
from collections.abc import Sequence

from msgspec.structs import replace

from drew.chats.admission import NewChat
from drew.chats.commands import parse_command
from drew.chats.my_work import Viewer
from drew.config.schema import Config
from drew.errors import DrewError, Unavailable, cause_of
from drew.events.chats import CorrectionHeard
from drew.model.chat import Chat
from drew.model.front_ends.origin import SlackThread, ThreadId
from drew.model.front_ends.slack import SlackMessage
from drew.model.message import Message
from drew.model.posts.chats import NotTaken
from drew.permissions.reach import profile_of_channel, repos_of_channel
from drew.slack.channels import former_thread_ids
from drew.slack.events import (
    AuthorIdentified,
    MessageDelayed,
    MessageHeard,
    MessageRouted,
    MessagesDeleted,
    MessageTurnedAway,
    RoutingFailed,
    WorkAskedFor,
)
from drew.slack.incoming import inbox as rules
from drew.slack.incoming.attachments import within_limits
from drew.slack.incoming.bots import Bot
from drew.slack.incoming.deletion import deletion_in
from drew.slack.incoming.message import addresses, from_event, from_history
from drew.slack.incoming.people import Person, is_writer
from drew.slack.incoming.questions import is_awaited_reply
from drew.slack.threads import chat_in, with_thread
from drew.slack.values import Json
from drew.slack.wire import position_of, without_labels, without_mention
from drew.wording.turns.failures import not_taken
from engine.chats.admission import MessageReader
from engine.ports.clock import Clock
from engine.ports.ids import NewId
from engine.ports.slack import SlackRefused, SlackWorkspace
from engine.runtime.lanes import Lanes, drop_step
from engine.slack.channels import Channels
from engine.slack.outgoing.home import viewer_for
from engine.slack.recovery.comparison import Comparison
from engine.store.ledger import Ledger

_HEARD = "eyes"
_ENTERED = "arrow_right_hook"
_REACTION_TRIES = 5
_FIRST_PAUSE_S = 0.5
_LONGEST_PAUSE_S = 60


class Intake:
    def __init__(
        self,
        ledger: Ledger,
        config: Config,
        slack: SlackWorkspace,
        channels: Channels,
        comparison: Comparison,
        reader: MessageReader,
        clock: Clock,
        new_id: NewId,
    ) -> None:
        self._ledger = ledger
        self._config = config
        self._slack = slack
        self._channels = channels
        self._comparison = comparison
        self._reader = reader
        self._clock = clock
        self._new_id = new_id
        # The channel, the message's ts and the emoji of each reaction that is still to be made.
        self._to_react_to: set[tuple[str, str, str]] = set()
        self._corrections_seen: set[str] = set()
        self._taking: dict[ThreadId, SlackMessage] = {}
        self.lanes = Lanes("intake", ledger, self._threads_with_messages, self._take_next, self._turn_down)
        self.reactions = Lanes("reaction", ledger, lambda: sorted(self._to_react_to), self._react, drop_step)
        self.corrections = Lanes("correction", ledger, self._new_corrections, self._pass_on, drop_step)

    async def on_event(self, event: Json) -> None:
        me = await self._slack.identity()
        if deletion := deletion_in(event):
            deleted = from_history(event.get("previous_message") or {}, event["channel"])
            self._ledger.apply(MessagesDeleted(deletion, deleted if deleted and addresses(deleted, *me.ids) else None))
        elif message := from_event(event, *me.ids):
            await self.hear(message)

    async def hear(self, message: SlackMessage) -> None:
        """The one way in, for the listener and the catch-up alike."""
        me = await self._slack.identity()
        is_for_drew = addresses(message, *me.ids) or is_awaited_reply(self._ledger.state, message, me.ids)
        if is_for_drew and not rules.is_known(self._ledger.state, message):
            self._ledger.apply(MessageHeard(message, self._archived_chat(message.thread_id)))

    def _archived_chat(self, thread_id: ThreadId) -> Chat | None:
        if chat_in(self._ledger.state, thread_id):
            return None
        for known_as in (thread_id, *former_thread_ids(self._ledger.state, thread_id)):
            if chat := self._ledger.archive.chat_in(known_as):
                return with_thread(chat, id=thread_id)
        return None

    def _threads_with_messages(self) -> list[ThreadId]:
        return [message.thread_id for message in self._ledger.state.inbox]

    async def _take_next(self, thread_id: ThreadId) -> None:
        """Returns when a message has left the inbox, which one that is held for an outage may take hours to do."""
        pause_s = _FIRST_PAUSE_S
        while before := rules.waiting_in(self._ledger.state, thread_id):
            self._taking[thread_id] = before[0]
            await self._comparison.ensure(thread_id)
            if not rules.is_waiting(self._ledger.state, before[0]):
                break
            before = rules.waiting_in(self._ledger.state, thread_id)
            heard = self._taking[thread_id] = rules.next_to_take(before, (await self._slack.identity()).ids)
            await self._take(heard)
            if not rules.is_waiting(self._ledger.state, heard):
                break
            after = rules.waiting_in(self._ledger.state, thread_id)
            if len(after) == len(before):
                await self._wait_for_change(thread_id, after, pause_s)
                pause_s = min(2 * pause_s, _LONGEST_PAUSE_S)
        self._taking.pop(thread_id, None)

    async def _turn_down(self, thread_id: ThreadId, error: Exception) -> None:
        self._ledger.apply(RoutingFailed(self._taking.pop(thread_id), not_taken(cause_of(error))))

    async def _wait_for_change(self, thread_id: ThreadId, waiting: list[SlackMessage], timeout_s: float) -> None:
        with contextlib.suppress(TimeoutError):
            async with asyncio.timeout(timeout_s):
                await self._ledger.until(lambda state: rules.waiting_in(state, thread_id) != waiting)

    async def _take(self, heard: SlackMessage) -> None:
        ledger, me = self._ledger, await self._slack.identity()
        try:
            if reason := await self._why_turned_away(heard, me.ids):
                ledger.apply(MessageTurnedAway(heard, reason))
                return
            author = await self._slack.author(heard)
            bot = await self._alerting_bot(heard, author)
        except Unavailable as outage:
            ledger.apply(MessageDelayed(heard, str(outage)))
            raise
        # A link's label can say anything, so commands and the router are given its address.
        unlabelled = await self._slack.readable(without_labels(without_mention(heard.text, *me.ids)))
        if rules.gets_reaction(ledger.state, heard, author):
            self._to_react_to.add((heard.channel, heard.ts, _HEARD))
            self.reactions.wake()
        if author.membership == "member" and rules.asks_for_own_work(ledger.state, heard, me.ids):
            await self._show_work(heard, author)
            return
        ledger.apply(AuthorIdentified(heard, author, parse_command(unlabelled), bot))
        if rules.is_waiting(ledger.state, heard):
            await self._route(heard, author, unlabelled)

    async def _alerting_bot(self, heard: SlackMessage, author: Person) -> Bot | None:
        has_alerts = any(trigger.on == "slack_message" for trigger in self._config.triggers)
        is_bot = heard.bot_id and author.membership == "bot"
        return await self._slack.bot(heard.bot_id) if has_alerts and is_bot else None

    async def _why_turned_away(self, heard: SlackMessage, drew_ids: Sequence[str]) -> NotTaken | None:
        """A chat hears its commands wherever it is, and without waiting for Slack. Its own rules refuse the rest."""
        has_chat = chat_in(self._ledger.state, heard.thread_id) is not None
        if has_chat and rules.is_command(heard, drew_ids):
            return None
        reason = await self._channels.why_not_served(heard)
        return None if has_chat or rules.is_exempt_from(reason, self._ledger.state, heard, drew_ids) else reason

    async def _show_work(self, heard: SlackMessage, author: Person) -> None:
        """A reply that others read has no other channel's chats, so there it does not matter where its author is."""
        viewer = Viewer(author.ids)
        if heard.is_direct:
            viewer = await viewer_for(self._slack, self._ledger.state, self._config, author)
        self._ledger.apply(WorkAskedFor(heard, viewer))

    def _new_corrections(self) -> list[str]:
        waiting = {one.id for one in rules.corrections_in(self._ledger.state)}
        self._corrections_seen &= waiting
        return sorted(waiting - self._corrections_seen)

    async def _pass_on(self, message_id: str) -> None:
        """A correction waits neither for the router nor behind other messages. If this fails, routing passes it on."""
        self._corrections_seen.add(message_id)
        me = await self._slack.identity()
        heard = next((one for one in self._ledger.state.inbox if one.id == message_id), None)
        if heard is None or rules.is_command(heard, me.ids):
            return
        author = await self._slack.author(heard)
        message = await self._message(heard, author)
        chat = chat_in(self._ledger.state, heard.thread_id)
        if chat and author.membership == "member" and rules.is_waiting(self._ledger.state, heard):
            self._ledger.apply(CorrectionHeard(chat.id, message))

    def show_entered(self, chat: Chat, message: Message) -> None:
        if message.ref and isinstance(chat.origin, SlackThread):
            self._to_react_to.add((chat.origin.id.channel, message.ref, _ENTERED))
            self.reactions.wake()

    async def _message(self, heard: SlackMessage, author: Person) -> Message:
        me = await self._slack.identity()
        files, _ = within_limits(heard.files)
        return Message(
            id=heard.id,
            author=author.id,
            author_name=author.name,
            timezone=author.timezone,
            text=await self._slack.readable(without_mention(heard.text, *me.ids)),
            quoted=await self._slack.readable(heard.quoted),
            files=files,
            ref=heard.ts,
            position=position_of(heard.ts),
            at=self._clock(),
            may_write=is_writer(author, self._config),
        )

    async def _route(self, heard: SlackMessage, author: Person, unlabelled: str) -> None:
        message = await self._message(heard, author)
        _, left_out = within_limits(heard.files)
        link = await self._slack.link(heard.thread_id)
        state = self._ledger.state
        repos = repos_of_channel(state, self._config, heard.channel)
        if not repos:
            self._ledger.apply(MessageTurnedAway(heard, NotTaken("no_repo")))
            return
        profile = profile_of_channel(state, self._config, heard.channel)
        origin = SlackThread(heard.thread_id, link, since_ts=rules.history_cutoff_ts(state, heard))
        new = NewChat(id=self._new_id(), origin=origin, profile=profile, repo=repos[0].name)
        try:
            arrival = await self._reader.read(message, unlabelled, chat_in(state, heard.thread_id), new, repos)
        except DrewError as error:
            self._ledger.apply(RoutingFailed(heard, str(error), message.may_write))
        else:
            names = tuple(file.name for file in left_out)
            self._ledger.apply(MessageRouted(heard, replace(arrival, files_left_out=names)))

    async def _react(self, target: tuple[str, str, str]) -> None:
        """A courtesy, so it is not in the ledger, and its failure fails nothing."""
        self._to_react_to.discard(target)
        with contextlib.suppress(SlackRefused):
            for _ in range(_REACTION_TRIES):
                try:
                    await self._slack.react(*target)
                    return
                except Unavailable as outage:
                    await asyncio.sleep(outage.retry_after_s or 0.5)
