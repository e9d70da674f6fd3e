"""Reads the title of the issue or pull request that each chat is about."""

import contextlib

from drew.config.schema import Config
from drew.errors import DrewError, Unavailable
from drew.events.chats import TitlesRead
from drew.model.chat import Chat
from drew.model.prs.pr_key import PrKey
from drew.prs.subject import titles_to_read
from engine.ports.clock import Clock
from engine.ports.github import GitHub
from engine.runtime.lanes import Lanes, drop_step
from engine.store.ledger import Ledger

_FRESH_S = 600
_TITLES_PER_CALL = 100


class Titles:
    def __init__(self, ledger: Ledger, config: Config, github: GitHub, clock: Clock) -> None:
        self._ledger = ledger
        self._config = config
        self._github = github
        self._clock = clock
        # By chat: the subject that GitHub was last asked about, and the chat's number of turns then.
        self._asked: dict[str, tuple[PrKey, int]] = {}
        self._refreshed_at = clock()
        self.lanes = Lanes("titles", ledger, self._repos_due, self._read, drop_step)

    async def tick(self) -> None:
        """Every so often all are asked for again, which finds a new title and retries what failed."""
        if abs(self._clock() - self._refreshed_at) >= _FRESH_S:
            self._refreshed_at, self._asked = self._clock(), {}
            self.lanes.wake()

    def _due(self) -> list[tuple[Chat, PrKey]]:
        wanted = titles_to_read(self._ledger.state, self._config)
        return [(chat, key) for chat, key in wanted if self._asked.get(chat.id) != (key, chat.turns)]

    def _repos_due(self) -> list[str]:
        return list(dict.fromkeys(key.repo for _, key in self._due())) if self._github.is_configured else []

    async def _read(self, repo: str) -> None:
        due = [(chat, key) for chat, key in self._due() if key.repo == repo][:_TITLES_PER_CALL]
        self._asked |= {chat.id: (key, chat.turns) for chat, key in due}
        # Nobody waits for a title, so an outage is not waited out.
        with contextlib.suppress(DrewError, Unavailable):
            if numbers := sorted({key.number for _, key in due}):
                titles = await self._github.titles(self._config.repo(repo).name, numbers)
                self._ledger.apply(TitlesRead({PrKey(repo, number): title for number, title in titles.items()}))
