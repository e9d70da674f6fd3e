"""Arms a PR that DREW opened but whose record was lost, as when the engine died just after GitHub made it."""

from drew.arming import arm_opened, unarmed_branches
from engine.ledger import Ledger
from engine.tasks import Clock
from worker.gateway.credentials import Credentials
from worker.pr_lookup import opened_by_drew

_FRESH_S = 600


class NewPrs:
    def __init__(self, ledger: Ledger, github: Credentials, clock: Clock) -> None:
        self._ledger = ledger
        self._github = github
        self._clock = clock
        # For each chat, its number of turns when a look found nothing more to arm.
        self._looked_after: dict[str, int] = {}

    async def sweep(self) -> None:
        """A chat is looked at while its last turn is fresh, and once more after each start of the engine."""
        for chat in list(self._ledger.state.chats.values()):
            if chat.state == "active" and not chat.run and self._looked_after.get(chat.id) != chat.turns:
                await self.arm(chat.id)
                if all(self._clock() - push.at > _FRESH_S for push in chat.pushes.values()):
                    self._looked_after[chat.id] = chat.turns

    async def arm(self, chat_id: str) -> None:
        ledger = self._ledger
        chat = ledger.state.chats[chat_id]
        for branch in unarmed_branches(chat) if self._github.exist else ():
            for pr in await opened_by_drew(self._github, chat.repo, branch):
                ledger.commit(
                    ledger.state.with_chat(arm_opened(ledger.state, ledger.state.chats[chat_id], pr, self._clock()))
                )
