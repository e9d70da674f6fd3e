"""Check marks on `ready` posts, from events and from the backstop's reading of threads."""

from drew import approval
from engine.ledger import Ledger
from engine.slack.api import Json
from engine.slack.workspace import SlackWorkspace
from engine.tasks import Clock


class Approvals:
    def __init__(self, ledger: Ledger, slack: SlackWorkspace, clock: Clock) -> None:
        self._ledger = ledger
        self._slack = slack
        self._clock = clock

    async def on_event(self, event: Json) -> None:
        match event:
            case {"type": "reaction_added", "user": user, "reaction": name, "item": {"channel": channel, "ts": ts}}:
                await self._on_reaction(channel, ts, name, user)

    async def on_message(self, message: Json, channel: str) -> None:
        for reaction in message.get("reactions") or ():
            for user in reaction.get("users") or ():
                await self._on_reaction(channel, message["ts"], reaction["name"], user)

    async def _on_reaction(self, channel: str, ts: str, name: str, user: str) -> None:
        if name not in approval.CHECK_MARKS or not approval.offered_in(self._ledger.state, channel, ts):
            return
        person = await self._slack.person(user)
        if self._slack.is_writer(person) and (found := approval.offered_in(self._ledger.state, channel, ts)):
            self._ledger.commit(self._ledger.state.with_chat(approval.approve(*found, user, self._clock())))
