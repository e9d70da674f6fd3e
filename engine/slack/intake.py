"""Takes each accepted message from the inbox to its chat, in order within each thread."""

import asyncio
import contextlib

from msgspec.structs import replace
from ulid import ULID

from drew import intake as rules
from drew.attachments import within_limits
from drew.backstop import with_direct_channel
from drew.chat import Binding, Message, say
from drew.commands import parse_command
from drew.config import Config
from drew.errors import DrewError, Unavailable
from drew.mrkdwn import escape
from drew.people import Person
from drew.promotion import apply, repo_for
from drew.slack_message import SlackMessage, from_event
from drew.slack_text import to_plain, ts_order, without_labels, without_mention
from drew.spend import with_day_spend
from drew.state import State
from drew.wording import chats as wording
from drew.wording.files import over_limits
from drew.wording.turns import will_retry
from engine.ledger import Ledger
from engine.router import Router
from engine.slack.api import Json, SlackRefused, call
from engine.slack.workspace import SlackWorkspace
from engine.tasks import Clock, Lanes, on_every_change

_REACTION_TRIES = 5
_FIRST_PAUSE_S = 0.5
_LONGEST_PAUSE_S = 60
_LONGEST_HOLD_S = 6 * 3600


class Intake:
    def __init__(self, ledger: Ledger, config: Config, slack: SlackWorkspace, router: Router, clock: Clock) -> None:
        self._ledger = ledger
        self._config = config
        self._slack = slack
        self._router = router
        self._clock = clock
        self._nudge = asyncio.Event()
        self._lanes = Lanes("intake", self._empty_inbox, self._nudge.set)
        self._reactions = Lanes("reaction", self._react, self._nudge.set)

    async def on_event(self, event: Json) -> None:
        me = await self._slack.identity()
        if message := from_event(event, me.user):
            await self.hear(message)

    async def hear(self, message: SlackMessage) -> None:
        """The one way in, for the listener and the backstop alike."""
        me = await self._slack.identity()
        listened_to = self._slack.settings.dms if message.is_direct else message.channel in me.channel_ids.values()
        if not (listened_to and message.addresses(me.user)) or rules.is_known(self._ledger.state, message):
            return
        state = self._ledger.state
        if not state.chat_in(message.binding) and (archived := self._ledger.archive.chat_in(message.binding)):
            if archived.has_seen(message.ts):
                return
            state = state.with_chat(archived)
        state = replace(state, inbox=(*state.inbox, message))
        self._ledger.commit(with_direct_channel(state, message.channel, message.ts) if message.is_direct else state)

    async def run(self) -> None:
        try:
            await on_every_change("intake", self._ledger, self._nudge, self._step)
        finally:
            await self._lanes.close()
            await self._reactions.close()

    def is_idle(self) -> bool:
        return not self._lanes.busy and not self._reactions.busy and not self._nudge.is_set()

    def _step(self) -> None:
        for message in self._ledger.state.inbox:
            self._lanes.ensure(message.binding)

    async def _empty_inbox(self, binding: Binding) -> None:
        def waiting(state: State) -> list[SlackMessage]:
            return sorted((one for one in state.inbox if one.binding == binding), key=lambda one: ts_order(one.ts))

        pause_s = _FIRST_PAUSE_S
        while messages := waiting(self._ledger.state):
            me = await self._slack.identity()
            # A command does not wait behind a message that is held.
            commands = (one for one in messages if parse_command(to_plain(without_mention(one.text, me.user))))
            heard = next(commands, messages[0]) if messages[0].held else messages[0]
            await self._take(heard)
            if (left := waiting(self._ledger.state)) and left[0].id == heard.id and len(left) == len(messages):
                with contextlib.suppress(TimeoutError):
                    await asyncio.wait_for(self._ledger.until(lambda state: waiting(state) != left), pause_s)
                pause_s = min(2 * pause_s, _LONGEST_PAUSE_S)

    async def _take(self, heard: SlackMessage) -> None:
        ledger, me = self._ledger, await self._slack.identity()
        person = await self._slack.person(heard.user)
        if person.standing != "member":
            ledger.commit(rules.refuse_person(ledger.state, heard, person))
            return
        if not heard.held:
            self._reactions.ensure((heard.channel, heard.ts))
        # A link's label can say anything, so commands and the router are given its address.
        unlabelled = await self._slack.readable(without_labels(without_mention(heard.text, me.user)))
        if command := parse_command(unlabelled):
            ledger.commit(rules.take_command(ledger.state, heard, command, self._clock()))
        elif (chat := ledger.state.chat_in(heard.binding)) and rules.is_full(chat):
            ledger.commit(rules.reply_only(ledger.state, heard, wording.TOO_MANY_PENDING))
        else:
            await self._take_for_turn(heard, person, unlabelled)

    async def _take_for_turn(self, heard: SlackMessage, person: Person, unlabelled: str) -> None:
        me, (files, left_out) = await self._slack.identity(), within_limits(heard.files)
        message = Message(
            id=heard.id,
            author=person.id,
            author_name=person.name,
            text=await self._slack.readable(without_mention(heard.text, me.user)),
            quoted=await self._slack.readable(heard.quoted),
            files=files,
            ts=heard.ts,
            at=self._clock(),
            may_write=self._slack.is_writer(person),
        )
        repo, profile = await self._slack.defaults(heard.channel)
        link = await self._slack.link(heard.binding)
        known = self._ledger.state.chat_in(heard.binding)
        try:
            reading = await self._router.read(unlabelled, message, known, known.profile if known else profile)
        except DrewError as error:
            self._ledger.commit(rules.reply_only(self._ledger.state, heard, escape(str(error))))
            return
        needs_github = reading.is_request and any(pr.state == "unreachable" for pr in reading.prs)
        if needs_github and message.at - ts_order(heard.ts)[0] < _LONGEST_HOLD_S:
            state = with_day_spend(self._ledger.state, reading.cost_usd, message.at)
            self._ledger.commit(rules.hold(state, heard, will_retry("GitHub does not answer.")))
            return
        # Nothing below awaits, so the table is applied to the very state that is committed.
        state = with_day_spend(self._ledger.state, reading.cost_usd, message.at)
        repo, since_ts = repo_for(reading, repo, self._config), rules.history_ends(state, heard)
        chat = state.chat_in(heard.binding) or rules.new_chat(
            str(ULID()), message, repo, profile, self._config, heard.binding, link, since_ts
        )
        match apply(state, chat, message, reading, self._config):
            case str(line):
                self._ledger.commit(rules.reply_only(state, heard, line))
            case routed:
                routed = say(routed, over_limits([file.name for file in left_out])) if left_out else routed
                self._ledger.commit(rules.taken_by(state, routed, heard))

    async def _react(self, target: tuple[str, str]) -> None:
        """A courtesy, so it is not in the ledger, and its failure fails nothing."""
        with contextlib.suppress(SlackRefused):
            for _ in range(_REACTION_TRIES):
                try:
                    await call(self._slack.web.reactions_add, channel=target[0], timestamp=target[1], name="eyes")
                    return
                except Unavailable as outage:
                    await asyncio.sleep(outage.retry_after_s or 0.5)
