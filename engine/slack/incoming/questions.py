"""Takes clicks on the agent's questions, and removes the buttons of those that have closed."""

import asyncio
import contextlib
from collections import Counter

from drew.config.schema import Config
from drew.slack.events import ButtonsRemoved, ChoiceClicked
from drew.slack.incoming import questions as rules
from drew.slack.outgoing.buttons import Clicked, clicked_in
from drew.slack.outgoing.call_budget import CallBudget
from drew.slack.threads import thread_of
from drew.slack.values import Json
from drew.wording.turns.questions import CLICK_REFUSALS
from engine.ports.clock import Clock
from engine.ports.slack import SlackRefused, SlackWorkspace
from engine.runtime.lanes import Lanes
from engine.slack.recovery.comparison import Comparison
from engine.store.ledger import Ledger

_RETRY_AFTER_S = 600
_MOST_RETRIES = 6


class Questions:
    def __init__(
        self,
        ledger: Ledger,
        config: Config,
        slack: SlackWorkspace,
        comparison: Comparison,
        budget: CallBudget,
        clock: Clock,
    ) -> None:
        self._budget = budget
        self._clock = clock
        self._ledger = ledger
        self._config = config
        self._slack = slack
        self._comparison = comparison
        self._postponed: set[str] = set()
        self._failures: Counter[str] = Counter()
        self.lanes = Lanes("questions", ledger, self._due, self._take_next_step, self._retry_later)

    def _due(self) -> list[str]:
        return [chat_id for chat_id in rules.chats_to_tend(self._ledger.state) if chat_id not in self._postponed]

    async def on_payload(self, payload: Json) -> None:
        """If this raises, the click is not acknowledged. Slack then shows the person an error, and the buttons stay."""
        if clicked := clicked_in(payload):
            await self._take(clicked)

    async def _take(self, clicked: Clicked) -> None:
        await self._comparison.ensure(clicked.thread_id)
        person = await self._slack.person(clicked.click.user)
        refusal = rules.click_refusal(self._ledger.state, clicked, person, self._config)
        self._ledger.apply(ChoiceClicked(clicked, person))
        if refusal:
            with contextlib.suppress(SlackRefused):
                await self._slack.whisper(clicked.thread_id, person.id, CLICK_REFUSALS[refusal])

    async def _take_next_step(self, chat_id: str) -> None:
        thread_id = thread_of(self._ledger.state.chats[chat_id]).id
        await self._comparison.ensure(thread_id)
        chat = self._ledger.state.chats[chat_id]
        if not (question := rules.next_to_tend(chat)):
            return
        if click := question.lost_click:
            ts = question.ref
            await self._take(
                Clicked(thread_id=thread_id, ts=ts, chat_id=chat_id, turn=question.turn, click=click, at_ts=ts)
            )
            return
        if question.ref:
            # Someone is looking, so this edit does not wait for room. Cards and progress make up for it.
            self._budget.spend(self._clock())
            try:
                await self._slack.edit(thread_id.channel, question.ref, rules.closed_part(chat, question))
            except SlackRefused as refusal:
                if refusal.code != "message_not_found":
                    await self._retry_later(chat_id, refusal)
                    return
        else:
            # Its post was withdrawn. A call whose answer was lost may have delivered it all the same.
            with contextlib.suppress(SlackRefused):
                thread = await self._slack.replies(thread_id)
                for ts in rules.unrecorded_posts(self._ledger.state.chats[chat_id], question, thread):
                    await self._slack.delete(thread_id.channel, ts)
        self._ledger.apply(ButtonsRemoved(chat_id, question.turn))
        del self._failures[chat_id]

    async def _retry_later(self, chat_id: str, _: Exception) -> None:
        """Nothing waits for this work, and a click on a stale button is told so. It is dropped after an hour."""
        self._failures[chat_id] += 1
        chat = self._ledger.state.chats.get(chat_id)
        if self._failures[chat_id] <= _MOST_RETRIES:
            self._postponed.add(chat_id)
            asyncio.get_running_loop().call_later(_RETRY_AFTER_S, self._resume, chat_id)
        elif question := chat and rules.next_to_tend(chat):
            self._ledger.apply(ButtonsRemoved(chat_id, question.turn))

    def _resume(self, chat_id: str) -> None:
        self._postponed.discard(chat_id)
        self.lanes.wake()
