"""Polls GitHub for requests, and checks that they still exist and that their authors may still write."""

import asyncio
import contextlib
from collections.abc import Iterable

from drew.config.schema import Config
from drew.errors import DrewError, Unavailable
from drew.github.webhook import RequestHint
from drew.github_in.access import relied_on
from drew.github_in.deletion import unanswered
from drew.github_in.events import RequestsWithdrawn, VisibilityRead, WriteAccessRead
from drew.model.chat import Chat
from drew.model.front_ends.github import WriteAccess
from drew.model.front_ends.origin import GitHubPlace, GitHubThread
from drew.model.posts.post import Post
from drew.wording import github as wording
from engine.github_in.poller import RepoPoller
from engine.ports.clock import Clock
from engine.ports.github_requests import GitHubRequests
from engine.runtime.health import Health
from engine.runtime.lanes import Lanes, drop_step
from engine.store.ledger import Ledger

HEALTH = "github commands"
_ACCESS_FRESH_S = 60


class Listening:
    def __init__(self, ledger: Ledger, config: Config, github: GitHubRequests, health: Health, clock: Clock) -> None:
        self._ledger = ledger
        self._config = config
        self._github = github
        self._health = health
        self._clock = clock
        repos = [repo.name.lower() for repo in config.repos if config.github.commands]
        self._pollers = {repo: RepoPoller(repo, ledger, github, clock) for repo in repos}
        self._locks = {repo: asyncio.Lock() for repo in repos}
        self._troubles: dict[str, str] = {}
        self._hinted: set[str] = set()
        self._access_read_at: dict[WriteAccess, float] = {}
        self.lanes = Lanes("GitHub webhook", ledger, lambda: sorted(self._hinted), self._follow_hint, drop_step)

    async def begin(self) -> None:
        """Before the engine says that it has started. Trouble with one repository is left for the tick to report."""

        async def begin_in(repo: str) -> None:
            with contextlib.suppress(DrewError, Unavailable):
                await self._pollers[repo].begin()

        await asyncio.gather(*map(begin_in, self._pollers))

    async def tick(self) -> None:
        results = await asyncio.gather(*map(self._look, self._pollers), return_exceptions=True)
        if failure := next((result for result in results if result), None):
            raise failure

    def hint(self, hint: RequestHint) -> None:
        poller = self._pollers.get(hint.repo)
        if poller and hint.repo not in self._hinted and poller.may_hurry(hint.login):
            self._hinted.add(hint.repo)
            self.lanes.wake()

    async def before_turn(self, chat: Chat) -> None:
        """Whether the repository is public, and who may write, decide what the turn is given."""
        if isinstance(chat.origin, GitHubThread):
            self._ledger.apply(VisibilityRead(chat.id, await self._is_public(chat.origin.place.repo)))
        for repo in (repo for repo in chat.repos if repo in self._pollers):
            with contextlib.suppress(DrewError, Unavailable):
                await self._review_access(repo)

    async def before_post(self, place: GitHubPlace, post: Post) -> None:
        """Drops the post from the ledger if all that it answers has been deleted."""
        with contextlib.suppress(DrewError):
            await self._drop_deleted(place.repo, post.settles)

    async def _is_public(self, repo: str) -> bool:
        try:
            return await self._github.is_public(repo)
        except DrewError:
            return True

    async def _follow_hint(self, repo: str) -> None:
        self._hinted.discard(repo)
        await self._look(repo)

    async def _look(self, repo: str) -> None:
        poller = self._pollers[repo]
        async with self._locks[repo]:
            try:
                await poller.poll()
                await self._drop_deleted(
                    repo, [key for key, at in unanswered(self._ledger.state).items() if at == repo]
                )
                await self._review_access(repo)
                self._troubles[repo] = wording.lacks_issues(repo) if poller.lacks_issues else ""
            except (DrewError, Unavailable) as trouble:
                self._troubles[repo] = f"Cannot read the comments in {repo}. {trouble}"
        troubles = " ".join(filter(None, self._troubles.values()))
        self._health.report(HEALTH, not troubles, troubles or "listening for `/drew` and the label `drew`")

    async def _drop_deleted(self, repo: str, request_ids: Iterable[str]) -> None:
        if deleted := [key for key in request_ids if await self._github.is_deleted(repo, key)]:
            self._ledger.apply(RequestsWithdrawn(deleted))

    async def _review_access(self, repo: str) -> None:
        now, relied = self._clock(), relied_on(self._ledger.state)
        read_at = self._access_read_at = {one: at for one, at in self._access_read_at.items() if one in relied}
        due = [one for one in relied if one.repo == repo and abs(now - read_at.get(one, 0)) >= _ACCESS_FRESH_S]
        if due:
            writers = await self._github.writers_among(repo, [one.login for one in due])
            self._ledger.apply(WriteAccessRead({one: one.login in writers for one in due}))
            self._access_read_at |= dict.fromkeys(due, now)
