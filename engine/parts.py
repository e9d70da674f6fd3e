"""The engine's parts, built on whatever ports they are given. The service and a one-shot command use the same ones."""

import asyncio
import contextlib
from collections.abc import AsyncIterator, Callable, Coroutine
from typing import Any

from drew.config.schema import Config
from drew.control.protocol import Exported
from drew.errors import DrewError, Unavailable
from drew.events.turns import EngineStarted
from drew.host.room import LOW_DISK_BYTES
from drew.model.chat import Chat
from drew.model.front_ends.origin import GitHubThread, SlackThread
from drew.model.health import HealthCheck
from drew.schedules.events import SchedulesChecked
from engine.chats.admission import MessageReader
from engine.chats.capped_router import CappedRouter
from engine.chats.janitor import Janitor
from engine.chats.renames import Renames
from engine.chats.titles import Titles
from engine.comments.front_end import CommentFrontEnd
from engine.control.export import gather_export
from engine.control.local_outbox import LocalOutbox
from engine.control.local_turns import LocalTurns
from engine.control.requests import RequestHandler
from engine.control.server import ControlServer
from engine.github_in.intake import Intake
from engine.github_in.listening import Listening
from engine.ports.bundle import Ports
from engine.ports.front_end import FrontEnd
from engine.prs.new_prs import NewPrs
from engine.prs.watcher import Watcher
from engine.routines.notices import Notices
from engine.routines.starter import Starter
from engine.runtime.health import Health, ledger_health
from engine.runtime.lanes import Lanes
from engine.runtime.tasks import cancel_all, retry_forever
from engine.runtime.tick import Ticker
from engine.slack.front_end import SlackFrontEnd
from engine.store.ledger import Ledger
from engine.triggers.polling import TriggerPoller
from engine.turns.briefing import Briefing
from engine.turns.collector import Collector
from engine.turns.scheduler import Scheduler
from engine.turns.standby import Standby

CATCH_UP = "catch-up"

Background = Callable[[], Coroutine[None, None, None]]


class Engine:
    def __init__(self, ledger: Ledger, config: Config, ports: Ports, is_service: bool) -> None:
        """The service runs every chat's turns. A one-shot command runs those of the chats that it is asked about."""
        self.ledger = ledger
        self.config = config
        self.ports = ports
        self.health = Health()
        self._is_service = is_service
        self._can_run_turns = False
        self._preparing = asyncio.Lock()
        self._has_started = asyncio.Event()

        clock, new_id, github = ports.clock, ports.new_id, ports.github
        reader = MessageReader(config, CappedRouter(ports.router, ledger, config, clock), github)
        self.slack: SlackFrontEnd | None = None
        if ports.slack:
            self.slack = SlackFrontEnd(ledger, config, ports.slack, reader, self.health, clock, new_id)
        self.comments = CommentFrontEnd(ledger, config, ports.comments, self.health, clock)
        front_ends: dict[type, FrontEnd] = {GitHubThread: self.comments}
        if self.slack:
            front_ends[SlackThread] = self.slack
        self.listening = Listening(ledger, config, ports.github_requests, self.health, clock)
        intake = Intake(ledger, config, ports.github_requests, self.comments.comparison, reader, clock, new_id)
        self.comments.outbox.before_post.append(self.listening.before_post)
        new_prs = NewPrs(ledger, github, clock)
        briefing = Briefing(ledger, config, front_ends, github, clock, self.listening.before_turn)
        collector = Collector(ledger, config, new_prs, clock)
        self.scheduler = Scheduler(
            ledger, ports.runner, ports.runner_pool, briefing, collector, only=None if is_service else set()
        )
        self.scheduler.steerer.on_sent.append(intake.show_entered)
        if self.slack:
            self.scheduler.steerer.on_sent.append(self.slack.show_entered)
        self.watcher = Watcher(ledger, config, github, self.health, clock)
        self.renames = Renames(ledger, github)
        self._janitor = Janitor(ledger, config, ports.runner, self.scheduler.reserved, self.scheduler.lanes, clock)
        self._lanes: list[Lanes[Any]] = [self.scheduler.lanes, self._janitor.lanes, LocalOutbox(ledger).lanes]
        self._lanes.append(self.comments.outbox.lanes)

        self._lanes += [self.listening.lanes, intake.lanes, intake.reactions]
        channel_posts = self.slack.channel_posts if self.slack else None
        self._notices = Notices(ledger, config, channel_posts)
        self._lanes += [Starter(ledger, config, channel_posts, reader, new_id).lanes, self._notices.lanes]
        self.triggers = TriggerPoller(ledger, config, ports.github_activity, ports.github_requests, self.health, clock)
        self._lanes.append(self.triggers.lanes)

        self.ticker = Ticker(config.tick_s, self.health, clock)
        self.ticker.add("sweep", self._sweep)
        self.ticker.add("new PRs", new_prs.sweep)
        self.ticker.add("watcher", self.watcher.tick)
        if github.is_configured:
            self.ticker.add("github commands", self.listening.tick)
        self.ticker.add("triggers", self.triggers.tick)
        self.ticker.add("schedules", self._check_schedules)
        self.ticker.add("renames", self.renames.follow)
        self.ticker.add("janitor", self._janitor.tick)
        self.ticker.add("turn folders", self._janitor.expire_turn_folders)
        if is_service:
            titles = Titles(ledger, config, github, clock)
            self._lanes.append(titles.lanes)
            self.ticker.add("titles", titles.tick)
        if is_service and config.standby_turns:
            standby = Standby(ledger, config, ports.runner, clock)
            self.scheduler.on_released.append(standby.expect_turn_after)
            self._lanes.append(standby.lanes)
            self.ticker.add("standby", standby.tick)
        if self.slack:
            self._lanes += self.slack.lanes
            self.ticker.add(CATCH_UP, self.slack.catch_up.sweep)
            self.ticker.add("stray posts", self.slack.remove_strays)
            self.ticker.add("members", self.slack.review_members)
        else:
            self.health.report("slack", None, "no [slack] table in the config")
        if not github.is_configured:
            self.health.report("github", None, "no GITHUB_TOKEN and no App: pull requests cannot be read or watched")

        self.requests = RequestHandler(
            ledger=ledger,
            config=config,
            reader=reader,
            scheduler=self.scheduler,
            local_turns=LocalTurns(ledger, config, reader, clock, new_id, self._make_ready_for),
            tick=self._tick,
            health=self._health_checks,
            rebuild=self._rebuild,
            export=self._export,
            clock=clock,
            is_service=is_service,
        )
        self.control = ControlServer(ledger.paths.control_socket, self.requests.handle)

    @contextlib.asynccontextmanager
    async def running(self, *more: Background) -> AsyncIterator[None]:
        self.ledger.catch_up_with_folders()
        self.ledger.apply(EngineStarted())
        self._has_started.set()
        async with self.control.listening():
            background = [*(lanes.run for lanes in self._lanes), self.watcher.run, *more]
            tasks = [asyncio.create_task(retry_forever("engine", run)) for run in background]
            try:
                await asyncio.sleep(0)
                yield
            finally:
                await cancel_all(*tasks)

    def is_idle(self) -> bool:
        return self.ticker.is_idle() and all(lanes.is_idle() for lanes in (*self._lanes, self.watcher.lanes))

    async def hear_thread(self, chat_id: str) -> None:
        await self._has_started.wait()
        if self.slack:
            await self.slack.hear_thread(self.ledger.state.chats[chat_id])

    async def prepare_for_turns(self) -> None:
        async with self._preparing:
            if not self._can_run_turns:
                self.health.report(self.ports.runner_name, True, await self.ports.prepare_runner())
                self._can_run_turns = True
                self._janitor.enable()

    async def _make_ready_for(self, chat_id: str) -> None:
        await self.prepare_for_turns()
        self.scheduler.include(chat_id)

    async def _check_schedules(self) -> None:
        self.ledger.apply(SchedulesChecked())

    async def _sweep(self) -> None:
        if self.slack:
            self.slack.outbox.retry_parked()
        self.comments.outbox.retry_parked()
        self._notices.retry_parked()
        self.ledger.disk.keep_reserve()
        if self.ledger.disk.free_bytes() < LOW_DISK_BYTES:
            self.health.report(
                "disk", False, f"{self.ledger.paths.root} has under 64 MB or 256 inodes free, so no turn starts"
            )
        else:
            self.health.clear("disk")
        # Time alone can let a turn start, as at midnight.
        self.scheduler.lanes.wake()
        try:
            await self.scheduler.sweep()
            self.health.report(self.ports.runner_name, True, await self.ports.runner.check())
        except (Unavailable, DrewError) as trouble:
            self.health.report(self.ports.runner_name, False, str(trouble))

    async def _tick(self) -> dict[str, str]:
        """`drew tick` does all that is due, also with no service."""
        if not self._is_service:
            await self.prepare_for_turns()
            self.scheduler.only = None
        failures = await self.ticker.tick()
        self.scheduler.lanes.wake()
        return failures

    async def _rebuild(self) -> str:
        if self.slack is None:
            raise DrewError("A rebuild reads Slack. It needs a [slack] table in the config, and SLACK_BOT_TOKEN.")
        return await self.slack.rebuild.run()

    async def _export(self, chat: Chat) -> Exported:
        return await gather_export(self.ledger, self.scheduler, self.ports.runner, self.ports.github, self.config, chat)

    def _health_checks(self) -> dict[str, HealthCheck]:
        own = ledger_health(self.ledger.state, self.config, self.ticker.last_at, self.ports.clock())
        return self.health.checks | self.ports.model_health() | self.ports.runner.health() | own
