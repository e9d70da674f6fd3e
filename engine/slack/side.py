"""The parts that listen to Slack, put together."""

from collections.abc import Callable

from drew.config import Config
from drew.secrets import Secrets
from engine.health import Health
from engine.ledger import Ledger
from engine.router import Router
from engine.slack.api import Json
from engine.slack.approvals import Approvals
from engine.slack.backstop import Backstop
from engine.slack.intake import Intake
from engine.slack.listener import Listener
from engine.slack.progress import ProgressMessages
from engine.slack.workspace import SlackWorkspace
from engine.tasks import Clock


class SlackSide:
    def __init__(
        self,
        ledger: Ledger,
        config: Config,
        secrets: Secrets,
        slack: SlackWorkspace,
        router: Router,
        health: Health,
        clock: Clock,
        on_connected: Callable[[], None],
    ) -> None:
        self.intake = Intake(ledger, config, slack, router, clock)
        self._approvals = Approvals(ledger, slack, clock)
        self.progress = ProgressMessages(ledger, slack, clock)
        self.backstop = Backstop(ledger, slack, health, self.intake.hear, self._approvals, clock)
        self.listener = Listener(slack, secrets.slack_app_token, health, self._on_payload, on_connected)

    async def _on_payload(self, payload: Json) -> None:
        event = payload.get("event") or {}
        await self.intake.on_event(event)
        await self._approvals.on_event(event)
        await self.progress.on_click(payload)
