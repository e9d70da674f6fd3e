"""Takes clicks on the Confirm button of a proposed schedule."""

import contextlib

from drew.config.schema import Config
from drew.errors import DrewError, Unavailable
from drew.model.outbox import watched_numbers
from drew.permissions.proposals import shown
from drew.schedules.confirming import confirm_refusal, find_proposal
from drew.slack.events import ConfirmClicked
from drew.slack.incoming.people import as_asker
from drew.slack.outgoing.layout import Shown, in_messages, sections
from drew.slack.outgoing.posts import part_showing, to_mrkdwn
from drew.slack.outgoing.proposals import confirm_click_in
from drew.slack.values import Json
from drew.wording.routines.schedules import CONFIRM_REFUSALS, confirmed_words
from engine.ports.clock import Clock
from engine.ports.slack import SlackRefused, SlackWorkspace
from engine.slack.recovery.comparison import Comparison
from engine.store.ledger import Ledger


class Proposals:
    def __init__(
        self, ledger: Ledger, config: Config, slack: SlackWorkspace, comparison: Comparison, clock: Clock
    ) -> None:
        self._ledger = ledger
        self._config = config
        self._slack = slack
        self._comparison = comparison
        self._clock = clock

    async def on_payload(self, payload: Json) -> None:
        """If this raises, the click is not acknowledged. Slack then shows the person an error, and the button stays."""
        if (click := confirm_click_in(payload)) is None:
            return
        await self._comparison.ensure(click.thread_id)
        person = await self._slack.person(click.user)
        state, asker = self._ledger.state, as_asker(person, self._config)
        if refusal := confirm_refusal(state, click.proposal, click.thread_id, asker, self._config, self._clock()):
            with contextlib.suppress(SlackRefused):
                await self._slack.whisper(click.thread_id, person.id, CONFIRM_REFUSALS[refusal])
            return
        proposal = find_proposal(state, click.proposal)
        assert proposal
        self._ledger.apply(ConfirmClicked(click, person))
        chat = state.chats[proposal.chat_id]
        words = to_mrkdwn(confirmed_words(shown(proposal.schedule, self._config, proposal.at), person.id))
        # A long proposal has its button on the last of its messages.
        last = in_messages(words)[-1]
        part = part_showing("", Shown(last, blocks=tuple(sections(last))), chat.id, watched_numbers(chat))
        # The thread gets a line of its own, and a button that stays behind only says that it has been used.
        with contextlib.suppress(DrewError, Unavailable):
            await self._slack.edit(click.thread_id.channel, click.ts, part)
