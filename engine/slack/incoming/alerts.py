"""Hands bots' messages to the triggers that look for alerts, from the listener and the catch-up alike."""

import contextlib
from collections import OrderedDict
from collections.abc import Iterable

from drew.config.schema import Config, Trigger
from drew.errors import Unavailable
from drew.model.front_ends.slack import SlackMessage
from drew.slack import alerts
from drew.slack.incoming.message import is_own
from drew.slack.values import Json
from drew.wording.routines.triggers import lookalike
from engine.ports.slack import SlackWorkspace
from engine.runtime.health import Health
from engine.store.ledger import Ledger

_JUDGED_KEPT = 50_000


class Alerts:
    def __init__(self, ledger: Ledger, config: Config, slack: SlackWorkspace, health: Health) -> None:
        self._ledger = ledger
        self._config = config
        self._slack = slack
        self._health = health
        self._is_on = any(trigger.on == "slack_message" for trigger in config.triggers)
        # The catch-up brings the last day's messages again and again. Only one that has been edited is judged again.
        self._judged: OrderedDict[int, None] = OrderedDict()

    async def on_event(self, event: Json) -> None:
        """An edit counts too: some bots post first, and fill the message in afterwards."""
        if event.get("type") == "message":
            message = event.get("message") or {} if event.get("subtype") == "message_changed" else event
            # The catch-up reads it again.
            with contextlib.suppress(Unavailable):
                await self.hear([message], event.get("channel", ""))

    async def hear(self, messages: Iterable[Json], channel: str) -> None:
        if not self._is_on:
            return
        for message in filter(None, (alerts.bot_message(raw, channel) for raw in messages)):
            triggers = alerts.triggers_for(self._ledger.state, self._config, message)
            if triggers and hash(message) not in self._judged:
                await self._judge(message, triggers)
                self._judged[hash(message)] = None
                if len(self._judged) > _JUDGED_KEPT:
                    self._judged.popitem(last=False)

    async def _judge(self, message: SlackMessage, triggers: Iterable[Trigger]) -> None:
        if is_own(message, *(await self._slack.identity()).ids):
            return
        # What a person sends through an app carries the app's bot id too.
        if (await self._slack.author(message)).membership != "bot":
            return
        alert = alerts.Alert(message, await self._slack.bot(message.bot_id))
        self._ledger.apply(alerts.AlertHeard(alert))
        for trigger in triggers:
            subject = f"trigger {trigger.name}"
            if alerts.is_sender(self._ledger.state, trigger, alert.bot):
                self._health.clear(subject)
            elif alerts.is_lookalike(self._ledger.state, trigger, alert):
                self._health.report(subject, False, lookalike(trigger.sender, alert.bot.name, alert.bot.id))
