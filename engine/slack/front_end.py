"""Slack as a front end: the parts that hear it, answer in it and read it, put together."""

from pathlib import Path
from typing import Any

from drew.config.schema import Config
from drew.errors import DrewError, Unavailable
from drew.events.turns import ContextRead
from drew.model.activity import Running
from drew.model.attachment import Attachment
from drew.model.chat import Chat
from drew.model.message import Message
from drew.slack.events import MessagesDeleted
from drew.slack.incoming.inbox import waiting_in
from drew.slack.outgoing.call_budget import CallBudget
from drew.slack.threads import thread_of
from drew.slack.values import Json
from drew.turns.prompt.frame import Remark
from engine.chats.admission import MessageReader
from engine.ports.clock import Clock
from engine.ports.ids import NewId
from engine.ports.slack import Slack
from engine.runtime.health import Health
from engine.runtime.lanes import Lanes
from engine.runtime.tasks import retry_forever
from engine.slack.channels import Channels
from engine.slack.incoming.alerts import Alerts
from engine.slack.incoming.approvals import Approvals
from engine.slack.incoming.catch_up import CatchUp
from engine.slack.incoming.context import thread_context
from engine.slack.incoming.deletions import remove_strays
from engine.slack.incoming.intake import Intake
from engine.slack.incoming.members import review_members
from engine.slack.incoming.proposals import Proposals
from engine.slack.incoming.questions import Questions
from engine.slack.outgoing.cards import StatusCards
from engine.slack.outgoing.channel_posts import ChannelPosts
from engine.slack.outgoing.home import HomeTab
from engine.slack.outgoing.outbox import SlackOutbox
from engine.slack.outgoing.progress import ProgressMessages
from engine.slack.recovery.comparison import Comparison
from engine.slack.recovery.rebuild import Rebuild
from engine.slack.recovery.schedule_comparison import ScheduleComparison
from engine.store.ledger import Ledger


class SlackFrontEnd:
    def __init__(
        self,
        ledger: Ledger,
        config: Config,
        slack: Slack,
        reader: MessageReader,
        health: Health,
        clock: Clock,
        new_id: NewId,
    ) -> None:
        self._ledger = ledger
        self._slack = slack
        self._clock = clock
        workspace = slack.workspace
        self._channels = Channels(ledger, config, workspace, health, clock)
        self._comparison = comparison = Comparison(ledger, config, workspace, clock)
        self._intake = Intake(ledger, config, workspace, self._channels, comparison, reader, clock, new_id)
        self._approvals = Approvals(ledger, config, workspace, comparison)
        self.outbox = SlackOutbox(ledger, workspace, slack.files, self._channels, comparison, clock)
        schedules = ScheduleComparison(ledger, config, workspace)
        self.channel_posts = ChannelPosts(ledger, workspace, self._channels, comparison, schedules, clock)
        self.budget = budget = CallBudget()
        self._questions = Questions(ledger, config, workspace, comparison, budget, clock)
        self._proposals = Proposals(ledger, config, workspace, comparison, clock)
        self.progress = ProgressMessages(ledger, workspace, comparison, budget, clock)
        self.cards = StatusCards(ledger, workspace, self._channels, comparison, budget, clock)
        self._alerts = Alerts(ledger, config, workspace, health)
        self.catch_up = CatchUp(
            ledger,
            workspace,
            self._channels,
            health,
            self._intake.hear,
            self._alerts,
            self._approvals,
            comparison,
            schedules,
            clock,
        )
        self.rebuild = Rebuild(ledger, config, workspace, reader, clock)
        self._home = HomeTab(ledger, config, workspace)
        self.lanes: list[Lanes[Any]] = [
            self._home.lanes,
            self.outbox.lanes,
            self._intake.lanes,
            self._intake.reactions,
            self._intake.corrections,
            self._questions.lanes,
            self.cards.lanes,
        ]

    def show_entered(self, chat: Chat, message: Message) -> None:
        self._intake.show_entered(chat, message)

    async def on_payload(self, payload: Json) -> None:
        event = payload.get("event") or {}
        await self._channels.on_payload(payload)
        self._comparison.on_event(event)
        self._home.on_event(event)
        await self._intake.on_event(event)
        await self._alerts.on_event(event)
        await self._approvals.on_event(event)
        await self.progress.on_click(payload)
        await self._questions.on_payload(payload)
        await self._proposals.on_payload(payload)

    async def confirm(self, chat: Chat) -> None:
        await self._comparison.ensure(thread_of(chat).id)

    async def hear_thread(self, chat: Chat) -> None:
        """Returns once each message in the thread has left the inbox, so a correction or a command has its effect."""
        thread_id = thread_of(chat).id
        await retry_forever("catch-up", lambda: self.catch_up.read_thread(thread_id), Unavailable)
        await self._ledger.until(lambda state: not waiting_in(state, thread_id))

    async def review_members(self) -> None:
        await review_members(self._ledger, self._slack.workspace)

    async def remove_strays(self) -> None:
        await remove_strays(self._ledger, self._slack.workspace, self._clock())

    async def look_up_new_names(self) -> None:
        await self._channels.look_up_new_names()

    async def remarks(self, chat: Chat, run: Running) -> list[Remark]:
        try:
            context = await thread_context(self._slack.workspace, thread_of(chat).id, chat, run)
        except Unavailable as outage:
            raise DrewError(str(outage)) from None
        if context.deletion:
            self._ledger.apply(MessagesDeleted(context.deletion))
        self._ledger.apply(ContextRead(chat.id, tuple(context.people), context.newest_ts))
        return context.remarks

    async def download(self, file: Attachment, target: Path) -> None:
        await self._slack.files.download(file, target)
