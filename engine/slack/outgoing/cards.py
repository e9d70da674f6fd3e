"""Keeps each status card as the ledger says it should be: one call at a time, and after every post."""

import asyncio
import contextlib
from dataclasses import dataclass

import structlog
from msgspec.structs import replace

from drew.errors import cause_of
from drew.model.chat import Chat
from drew.model.front_ends.card import Card
from drew.model.front_ends.origin import ThreadId
from drew.slack.events import CardChanged, CardWriteBegun, MessagesDeleted
from drew.slack.incoming.deletion import Deletion
from drew.slack.outgoing import card_messages
from drew.slack.outgoing.call_budget import CallBudget
from drew.slack.outgoing.cards import CardView, as_shown, next_due, part_for
from drew.slack.outgoing.posts import Part
from drew.slack.outgoing.progress import channels_with_posts
from drew.slack.outgoing.refusals import is_about_the_place
from drew.slack.recovery.shown import shown_in
from drew.slack.threads import slack_chats, thread_of
from engine.ports.clock import Clock
from engine.ports.slack import SlackRefused, SlackWorkspace
from engine.runtime.lanes import Lanes
from engine.slack.channels import Channels
from engine.slack.recovery.comparison import Comparison
from engine.store.ledger import Ledger

log = structlog.get_logger()

_LOOK_AGAIN_AFTER_S = 1
# A card that Slack keeps failing on holds up the others for this long, and then rests.
_PATIENCE_S = 30
_FIRST_REST_S = 60
_LONGEST_REST_S = 6 * 3600
_CANNOT_EDIT = ("edit_window_closed", "cant_update_message")


@dataclass(frozen=True)
class _Rest:
    """A pause for a chat's cards after a failure. Each is twice as long as the last, so other cards are not held up."""

    since: float
    length_s: float
    # A later post that Slack takes shows that the thread is open again.
    posts_made: int


class StatusCards:
    def __init__(
        self,
        ledger: Ledger,
        slack: SlackWorkspace,
        channels: Channels,
        comparison: Comparison,
        budget: CallBudget,
        clock: Clock,
    ) -> None:
        self._ledger = ledger
        self._slack = slack
        self._channels = channels
        self._comparison = comparison
        self._budget = budget
        self._clock = clock
        # Every commit asks what is due, and most change one chat.
        self._judged: dict[str, tuple[Chat, CardView | None]] = {}
        # The chats with a card that is due, the one that has waited longest first.
        self._queue: dict[str, CardView] = {}
        self._rests: dict[str, _Rest] = {}
        self._timer: asyncio.TimerHandle | None = None
        self.lanes = Lanes("cards", ledger, self._next_chat, self._step, self._rest, outage_limit_s=_PATIENCE_S)

    def _next_chat(self) -> list[str]:
        if self.lanes.busy:
            return []
        self._judge_chats()
        if self._queue and self._budget.has_room_for_card(self._clock()):
            busy_channels = channels_with_posts(self._ledger.state)
            for chat_id, view in self._queue.items():
                if self._may_go(self._ledger.state.chats[chat_id], view, busy_channels):
                    return [chat_id]
        if self._timer:
            self._timer.cancel()
        if self._queue:
            self._timer = asyncio.get_running_loop().call_later(_LOOK_AGAIN_AFTER_S, self.lanes.wake)
        return []

    def _judge_chats(self) -> None:
        before, self._judged = self._judged, {}
        for chat, thread in slack_chats(self._ledger.state):
            if thread.cards or chat.watches:
                known = before.get(chat.id)
                self._judged[chat.id] = known if known and known[0] is chat else (chat, next_due(chat))
        due = {chat_id: view for chat_id, (_, view) in self._judged.items() if view}
        self._queue = {chat_id: due[chat_id] for chat_id in (*self._queue, *due) if chat_id in due}

    def _may_go(self, chat: Chat, view: CardView, busy_channels: set[str]) -> bool:
        now, channel = self._clock(), thread_of(chat).id.channel
        rest = self._rests.get(chat.id)
        if rest and abs(now - rest.since) < rest.length_s and rest.posts_made == chat.outbox.posts_made:
            return False
        return bool(view.card.ts) or (channel not in busy_channels and self._budget.has_room_for_new_card(channel, now))

    def _due(self, chat_id: str) -> CardView | None:
        chat = self._ledger.state.chats.get(chat_id)
        return next_due(chat) if chat else None

    async def _step(self, chat_id: str) -> None:
        self._queue.pop(chat_id, None)
        if not self._due(chat_id) or not self._budget.has_room_for_card(self._clock()):
            return
        thread_id = thread_of(self._ledger.state.chats[chat_id]).id
        try:
            await self._comparison.ensure(thread_id)
            await self._bring_up_to_date(chat_id, thread_id)
        except SlackRefused as refusal:
            if refusal.code == "thread_not_found":
                self._ledger.apply(MessagesDeleted(Deletion(thread_id, whole_thread=True)))
            else:
                await self._rest(chat_id, refusal)
        else:
            self._rests.pop(chat_id, None)

    async def _bring_up_to_date(self, chat_id: str, thread_id: ThreadId) -> None:
        if (first := self._due(chat_id)) is None:
            return
        try:
            await self._channels.check_sharing(thread_id.channel)
            # The thread may be gone, or hold the card already: a call that got no answer may have posted it.
            thread = [] if first.card.ts else await self._slack.replies(thread_id)
            stamps = shown_in(thread_id, thread, *(await self._slack.identity()).ids).stamps
            # From here to the call nothing is awaited, so the card is as the ledger and the config have it now.
            if (view := self._due(chat_id)) is None or view.card != first.card:
                return
            card = view.card
            if card.replaced_ts:
                await self._delete_replaced(chat_id, thread_id, card)
            elif card.is_frozen:
                self._note(chat_id, card_messages.replaced(card))
            elif not card.ts and (found := card_messages.as_found(card, stamps)).ts:
                self._note(chat_id, found)
            elif card.ts or view.is_live:
                await self._write(chat_id, thread_id, view)
            else:
                self._note(chat_id, as_shown(view, ""))
        finally:
            self._budget.spend_on_card(self._clock())

    async def _delete_replaced(self, chat_id: str, thread_id: ThreadId, card: Card) -> None:
        with contextlib.suppress(SlackRefused):
            await self._slack.delete(thread_id.channel, card.replaced_ts)
        self._note(chat_id, replace(card, replaced_ts=""))

    async def _write(self, chat_id: str, thread_id: ThreadId, view: CardView) -> None:
        card = view.card
        self._ledger.apply(CardWriteBegun(chat_id, card))
        part = part_for(self._ledger.state.chats[chat_id], view)
        try:
            ts = await self._send_what_fits(thread_id, card.ts, part)
        except SlackRefused as refusal:
            if refusal.code == "message_not_found" and card.ts:
                self._note(chat_id, card_messages.deleted(card))
            elif refusal.code in _CANNOT_EDIT and card.ts:
                self._note(chat_id, replace(card, is_frozen=True))
            elif card.is_plain or refusal.code == "thread_not_found" or is_about_the_place(refusal.code, False):
                raise
            else:
                self._note(chat_id, replace(card, is_plain=True, shown=""))
        else:
            self._note(chat_id, as_shown(view, ts))

    async def _send_what_fits(self, thread_id: ThreadId, ts: str, part: Part) -> str:
        try:
            return await self._send(thread_id, ts, part)
        except SlackRefused as refusal:
            if refusal.code != "metadata_too_large":
                raise
        return await self._send(thread_id, ts, replace(part, receipt=""))

    async def _send(self, thread_id: ThreadId, ts: str, part: Part) -> str:
        if ts:
            await self._slack.edit(thread_id.channel, ts, part)
            return ts
        self._budget.note_new_card(thread_id.channel, self._clock())
        return await self._slack.post(thread_id, part)

    def _note(self, chat_id: str, card: Card) -> None:
        self._ledger.apply(CardChanged(chat_id, card))

    async def _rest(self, chat_id: str, error: Exception) -> None:
        last, chat = self._rests.get(chat_id), self._ledger.state.chats.get(chat_id)
        if last is None:
            log.info("a card is left as it is for a while", chat=chat_id, cause=cause_of(error))
        length_s = min(2 * last.length_s, _LONGEST_REST_S) if last else _FIRST_REST_S
        self._rests[chat_id] = _Rest(self._clock(), length_s, chat.outbox.posts_made if chat else 0)
