"""Arms a PR that DREW opened but whose record was lost, as when the engine died just after GitHub made it."""

from drew.events.prs import OwnPrFound
from drew.model.chat import Chat
from drew.prs.arming import has_fresh_push, may_look_for_own_prs, unarmed_branches
from engine.ports.clock import Clock
from engine.ports.github import GitHub
from engine.runtime.tasks import for_each
from engine.store.ledger import Ledger


class NewPrs:
    def __init__(self, ledger: Ledger, github: GitHub, clock: Clock) -> None:
        self._ledger = ledger
        self._github = github
        self._clock = clock
        # For each chat, its number of turns when a look found nothing more to arm.
        self._checked_at_turn: dict[str, int] = {}

    async def sweep(self) -> None:
        """A chat is looked at while its last turn is fresh, and once more after each start of the engine."""
        await for_each(list(self._ledger.state.chats.values()), self._check)

    async def _check(self, chat: Chat) -> None:
        if may_look_for_own_prs(chat) and self._checked_at_turn.get(chat.id) != chat.turns:
            await self.arm(chat.id)
            if not has_fresh_push(chat, self._clock()):
                self._checked_at_turn[chat.id] = chat.turns

    async def arm(self, chat_id: str) -> None:
        if not self._github.is_configured:
            return
        chat = self._ledger.state.chats[chat_id]
        if chat.restriction:
            return
        for repo, branch in [(work.name, branch) for work in chat.repos.values() for branch in unarmed_branches(work)]:
            for pr in await self._github.opened_by_drew(repo, branch):
                self._ledger.apply(OwnPrFound(chat_id, pr))
