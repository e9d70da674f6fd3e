"""Judges every watch against its latest snapshot. It calls no model."""

import asyncio
import contextlib
from collections import defaultdict
from collections.abc import Callable, Collection, Sequence

from msgspec.structs import replace

from drew.config.schema import Config
from drew.errors import Unavailable, cause_of
from drew.events.prs import PrsRead
from drew.github.polling import RESERVE_POINTS
from drew.github.webhook import Hint
from drew.model.chat import Chat
from drew.model.posts.prs import NoCredentials
from drew.model.posts.turns import ErrorText
from drew.model.prs.pr_key import PrKey
from drew.model.prs.watch import Watch
from drew.model.state import State
from drew.prs.readings import PrReading, became_urgent, needs_fresh_snapshot, turns_unless_running
from engine.ports.clock import Clock
from engine.ports.github import GitHub, PrPoller
from engine.prs.actions import GitHubActions
from engine.runtime.health import Health
from engine.runtime.lanes import Lanes, drop_step
from engine.runtime.tasks import for_each, report
from engine.store.ledger import Ledger

_TROUBLES_NAMED = 5


class Watcher:
    def __init__(self, ledger: Ledger, config: Config, github: GitHub, health: Health, clock: Clock) -> None:
        self._ledger = ledger
        self._config = config
        self._github = github
        self._health = health
        self._clock = clock
        self._actions = GitHubActions(ledger, config, github)
        self._pollers: dict[str, PrPoller] = {}
        self._locks: defaultdict[str, asyncio.Lock] = defaultdict(asyncio.Lock)
        self._to_read: defaultdict[str, set[int]] = defaultdict(set)
        self._to_probe: defaultdict[str, set[int]] = defaultdict(set)
        self.on_hint: Callable[[str, int], None] = lambda *_: None
        self._urgent_repos: set[str] = set()
        self.lanes = Lanes("watcher", ledger, lambda: sorted(self._urgent_repos), self._look_now, drop_step)

    async def run(self) -> None:
        with self._ledger.subscribed(self._on_commit):
            await self.lanes.run()

    def _on_commit(self, before: State, after: State) -> None:
        if after.chats is before.chats:
            return
        for chat in after.chats.values():
            old = before.chats.get(chat.id, chat)
            if old is not chat and became_urgent(old, chat):
                self._urgent_repos.update(watch.repo for watch in chat.watches)

    async def _look_now(self, repo: str) -> None:
        self._urgent_repos.discard(repo)
        await self._each_repo({repo}, probing=False)

    def hint(self, hint: Hint) -> None:
        for _, watch in self._watches(hint.repo):
            if hint.is_about(watch):
                self._to_read[hint.repo] |= _numbers(watch)
                self.on_hint(hint.repo, watch.pr)
                self._urgent_repos.add(hint.repo)
                self.lanes.wake()
            elif hint.pushed_branch:
                # No webhook announces a conflict, and a push to the base is what makes one.
                self._to_probe[hint.repo].add(watch.pr)

    async def tick(self) -> None:
        repos = {watch.repo for chat in self._ledger.state.chats.values() for watch in chat.watches}
        await self._each_repo(repos | set(self._pollers), probing=True)

    async def _each_repo(self, repos: Collection[str], probing: bool) -> None:
        """One that fails keeps no other from being read."""
        results = await asyncio.gather(*(self.look(repo, probing) for repo in sorted(repos)), return_exceptions=True)
        self._report_health()
        if failure := next((result for result in results if result), None):
            raise failure

    def _watches(self, repo: str, only: int = 0) -> list[tuple[Chat, Watch]]:
        chats = (chat for chat in self._ledger.state.chats.values() if repo in chat.repos)
        return [(chat, watch) for chat in chats for watch in chat.repos[repo].watches if only in (0, watch.pr)]

    async def look(self, repo: str, probing: bool, only: int = 0) -> None:
        """The tick's step, for every watch in a repository or for `only` one. Taking it twice does nothing twice."""
        if repo not in self._pollers:
            self._pollers[repo] = self._github.poller(repo)
        poller = self._pollers[repo]
        async with self._locks[repo]:
            wanted = {number for _, watch in self._watches(repo, only) for number in _numbers(watch)}
            if not only:
                poller.keep_only(wanted)
            try:
                fresh = await self._read(repo, only, wanted, probing) if self._github.is_configured else set()
            except Exception as error:
                self._note_unreadable([(chat.id, watch.key) for chat, watch in self._watches(repo, only)], error)
                raise
            self._judge([self._reading(chat, watch, poller, fresh) for chat, watch in self._watches(repo, only)])
            just_read = [(chat.id, watch.key) for chat, watch in self._watches(repo, only) if watch.pr in fresh]
            await for_each(just_read, lambda read: self._act(*read, poller))

    def _judge(self, readings: Sequence[PrReading]) -> None:
        """In one commit. If that fails, each goes by itself, so that one watch's fault is not the others'."""
        try:
            self._ledger.apply(PrsRead(readings))
        except Unavailable:
            raise
        except Exception as error:
            if len(readings) > 1:
                for reading in readings:
                    self._judge([reading])
            else:
                report("watcher", error)
                self._note_unreadable([(reading.chat_id, reading.key) for reading in readings], error)

    def _note_unreadable(self, watches: Sequence[tuple[str, PrKey]], error: Exception) -> None:
        """A watch that stays unreadable asks for a person."""
        trouble = ErrorText(cause_of(error))
        self._ledger.apply(PrsRead([PrReading(chat_id=chat_id, key=key, trouble=trouble) for chat_id, key in watches]))

    async def _act(self, chat_id: str, key: PrKey, poller: PrPoller) -> None:
        # The chat may have changed while GitHub was called for the watch before this one.
        chat = self._ledger.state.chats[chat_id]
        watch, pr = chat.watch(key), poller.snapshot(key.number)
        if watch and pr and watch.judged_at_turn == turns_unless_running(chat):
            await self._actions.run(chat, watch, pr)

    async def _read(self, repo: str, only: int, wanted: set[int], probing: bool) -> set[int]:
        """Takes a snapshot of those that a webhook named, that a probe saw move, or that are about to act."""
        poller = self._pollers[repo]
        stale = self._to_read[repo] & wanted
        self._to_read[repo] -= wanted
        if probing:
            at_once = set() if only else self._to_probe.pop(repo, set())
            stale |= await poller.changed(wanted - stale, at_once)
        stale |= self._needing_snapshots(repo, only, poller)
        # A fix and its source are judged together, so they are read together.
        to_read = [(chat, _numbers(watch)) for chat, watch in self._watches(repo, only) if _numbers(watch) & stale]
        turns_by_number = {number: turns_unless_running(chat) for chat, numbers in to_read for number in numbers}
        await poller.read(turns_by_number)
        return set(turns_by_number)

    def _needing_snapshots(self, repo: str, only: int, poller: PrPoller) -> set[int]:
        needed: set[int] = set()
        for chat, watch in self._watches(repo, only):
            # `_judge` meets the same error, and deals with it.
            with contextlib.suppress(Exception):
                if needs_fresh_snapshot(chat, self._reading(chat, watch, poller), self._config, self._clock()):
                    needed |= _numbers(watch)
        return needed

    def _reading(self, chat: Chat, watch: Watch, poller: PrPoller, fresh: Collection[int] = ()) -> PrReading:
        reading = PrReading(
            chat_id=chat.id, key=watch.key, turns=poller.turns_at_read(watch.pr), is_fresh=watch.pr in fresh
        )
        if troubles := [poller.troubles[number] for number in _numbers(watch) if number in poller.troubles]:
            return replace(reading, trouble=ErrorText(troubles[0]))
        if not self._github.is_configured:
            return replace(reading, trouble=NoCredentials())
        pr, source = poller.snapshot(watch.pr), poller.snapshot(watch.source_pr)
        if pr is None or (watch.source_pr and source is None):
            return reading
        return replace(reading, snapshot=replace(pr, source=source))

    def _report_health(self) -> None:
        if not self._github.is_configured:
            return
        if outages := [poller.outage for poller in self._pollers.values() if poller.outage and poller.troubles]:
            self._health.report("github", False, outages[0])
            return
        budgets = [poller.points_left for poller in self._pollers.values()]
        left = min((points for points in budgets if points is not None), default=None)
        notes = [_budget_note(left, any(poller.has_snapshots for poller in self._pollers.values()))]
        for repo, poller in self._pollers.items():
            notes += [f"cannot read {repo}#{number}" for number in sorted(poller.troubles)[:_TROUBLES_NAMED]]
        self._health.report("github", True, "; ".join(notes))


def _budget_note(points_left: int | None, has_read: bool) -> str:
    if points_left is None:
        # An Enterprise Server has no rate limit by default.
        return "no rate limit" if has_read else "nothing to watch yet"
    note = f"{points_left:,} GraphQL points left this hour"
    return f"{note}; polling less" if points_left < RESERVE_POINTS else note


def _numbers(watch: Watch) -> set[int]:
    """The pull request, and the merged one that it fixes, if any."""
    return {watch.pr, watch.source_pr} - {0}
