"""Judges every watch against its latest snapshot. It calls no model."""

import asyncio
from collections import defaultdict
from collections.abc import Callable

from msgspec.structs import replace

from drew.chat import Chat, with_watch
from drew.config import Config
from drew.drive import drive
from drew.observe import observe, unreadable
from drew.polling import RESERVE_POINTS
from drew.state import State
from drew.watch import Watch
from drew.webhook import Hint
from engine.github.errands import Errands
from engine.github.poller import Poller
from engine.github.reader import RepoReader
from engine.health import Health
from engine.ledger import Ledger
from engine.tasks import Clock
from engine.tick import Ticker
from worker.gateway.credentials import Credentials

_NO_CREDENTIALS = "DREW has no GitHub credentials."


class Watcher:
    def __init__(self, ledger: Ledger, config: Config, github: Credentials, health: Health, clock: Clock) -> None:
        self._ledger = ledger
        self._config = config
        self._github = github
        self._health = health
        self._clock = clock
        self._errands = Errands(ledger, config, github)
        self._pollers: dict[str, Poller] = {}
        self._locks: defaultdict[str, asyncio.Lock] = defaultdict(asyncio.Lock)
        self._to_read: defaultdict[str, set[int]] = defaultdict(set)
        self._to_probe: defaultdict[str, set[int]] = defaultdict(set)
        self.on_hint: Callable[[str, int], None] = lambda *_: None
        self._urgent = Ticker({"urgent watches": lambda: self._each_repo(probing=False)}, None, health, clock)

    async def run(self) -> None:
        with self._ledger.subscribed(self._on_commit):
            await self._urgent.run()

    def is_idle(self) -> bool:
        return self._urgent.is_idle()

    def forget_judgements(self) -> None:
        """At start: what was due when the last engine stopped may be long past."""
        state = self._ledger.state
        for chat in state.chats.values():
            for watch in chat.watches:
                if watch.due:
                    state = state.with_chat(with_watch(state.chats[chat.id], replace(watch, judged_at_turn=-1)))
        self._ledger.commit(state)

    def _on_commit(self, before: State, after: State) -> None:
        """The end of a turn and an approval are looked into at once."""
        for chat in after.chats.values() if after.chats is not before.chats else ():
            old = before.chats.get(chat.id) if chat.watches else None
            if old and old is not chat and not chat.run and (old.run or _approved(chat) - _approved(old)):
                self._urgent.hurry()

    def hint(self, hint: Hint) -> None:
        for _, watch in self._watches(hint.repo):
            if hint.is_about(watch):
                self._to_read[hint.repo] |= _numbers(watch)
                self.on_hint(hint.repo, watch.pr)
                self._urgent.hurry()
            elif hint.pushed_branch:
                # No webhook announces a conflict, and a push to the base is what makes one.
                self._to_probe[hint.repo].add(watch.pr)

    async def tick(self) -> None:
        await self._each_repo(probing=True)

    async def _each_repo(self, probing: bool) -> None:
        repos = {chat.repo.lower() for chat in self._ledger.state.chats.values() if chat.watches}
        results = await asyncio.gather(
            *(self.look(repo, probing) for repo in repos | set(self._pollers)), return_exceptions=True
        )
        self._report_health()
        if failure := next((result for result in results if result), None):
            raise failure

    def _watches(self, repo: str, only: int = 0) -> list[tuple[Chat, Watch]]:
        chats = (chat for chat in self._ledger.state.chats.values() if chat.watches and chat.repo.lower() == repo)
        return [(chat, watch) for chat in chats for watch in chat.watches if only in (0, watch.pr)]

    async def look(self, repo: str, probing: bool, only: int = 0) -> None:
        """The tick's step, for every watch in a repository or for `only` one. Taking it twice does nothing twice."""
        if repo not in self._pollers:
            self._pollers[repo] = Poller(RepoReader(self._github, repo, self._clock), self._clock)
        poller = self._pollers[repo]
        async with self._locks[repo]:
            wanted = {number for _, watch in self._watches(repo, only) for number in _numbers(watch)}
            if not only:
                poller.keep_only(wanted)
            fresh: set[int] = set()
            if self._github.exist:
                fresh = self._to_read[repo] & wanted
                self._to_read[repo] -= wanted
                if probing:
                    fresh |= await poller.changed(wanted - fresh, set() if only else self._to_probe.pop(repo, set()))
                fresh |= self._in_need(repo, only, poller)
                # A fix and its source are judged together, so they are read together.
                fresh = fresh.union(
                    *(_numbers(watch) for _, watch in self._watches(repo, only) if _numbers(watch) & fresh)
                )
                await poller.read(
                    {n: _turns(c) for c, watch in self._watches(repo, only) for n in _numbers(watch) & fresh}
                )
            self._commit_judgements(repo, only, poller, fresh)
            for chat, watch in self._watches(repo, only):
                if watch.pr in fresh and watch.judged_at_turn == _turns(chat) and (pr := poller.snapshot(watch.pr)):
                    await self._errands.run(chat, watch, pr)

    def _in_need(self, repo: str, only: int, poller: Poller) -> set[int]:
        """Nothing is said or started on an old snapshot, so a watch that is about to act is read again first."""
        needed: set[int] = set()
        for chat, watch in self._watches(repo, only):
            known = poller.known.get(watch.pr)
            outdated = not chat.run and (known is None or known.turns != chat.turns or watch.pr in _approved(chat))
            if outdated or _acts(chat, self._judged(chat, watch, poller), watch):
                needed |= _numbers(watch)
        return needed

    def _commit_judgements(self, repo: str, only: int, poller: Poller, fresh: set[int]) -> None:
        chats = dict(self._ledger.state.chats)
        for listed, watch in self._watches(repo, only):
            chat = chats[listed.id]
            judged = self._judged(chat, watch, poller)
            if judged != chat and (
                watch.pr in fresh or poller.snapshot(watch.pr) is None or not _acts(chat, judged, watch)
            ):
                chats[chat.id] = judged
        self._ledger.commit(replace(self._ledger.state, chats=chats))

    def _judged(self, chat: Chat, watch: Watch, poller: Poller) -> Chat:
        now = self._clock()
        troubles = [poller.troubles[number] for number in _numbers(watch) if number in poller.troubles]
        if troubles or not self._github.exist:
            return unreadable(chat, watch.pr, troubles[0] if troubles else _NO_CREDENTIALS, self._config, now)
        pr, source = poller.snapshot(watch.pr), poller.snapshot(watch.source_pr)
        if pr is None or (watch.source_pr and source is None):
            return chat
        is_current = not chat.run and poller.known[watch.pr].turns == chat.turns
        chat = observe(chat, watch.pr, replace(pr, source=source), is_current, self._config, now)
        return drive(chat, watch.pr, self._config, now)

    def _report_health(self) -> None:
        if not self._github.exist:
            return
        if outage := next(
            (poller.outage for poller in self._pollers.values() if poller.outage and poller.troubles), ""
        ):
            self._health.report("github", False, outage)
            return
        left = min(
            (p.reader.points_left for p in self._pollers.values() if p.reader.points_left is not None), default=None
        )
        budget = "nothing to watch yet" if left is None else f"{left:,} GraphQL points left this hour"
        self._health.report("github", True, budget + "; polling less" * (left is not None and left < RESERVE_POINTS))


def _numbers(watch: Watch) -> set[int]:
    return {watch.pr, watch.source_pr} - {0}


def _turns(chat: Chat) -> int | None:
    return None if chat.run else chat.turns


def _approved(chat: Chat) -> set[int]:
    return {watch.pr for watch in chat.watches if watch.offer and watch.offer.approved_by}


def _acts(chat: Chat, judged: Chat, watch: Watch) -> bool:
    after = judged.watch(watch.pr)
    return judged.posts_made != chat.posts_made or bool(after and after.due and after.due != watch.due)
