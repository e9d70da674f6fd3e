"""Puts the parts together. They meet only in the ledger, and `drew engine` and a lone command use the same ones."""

import asyncio
import contextlib
import time
from collections.abc import AsyncIterator, Awaitable, Callable, Coroutine
from pathlib import Path

import aiohttp

from drew.chat import Chat
from drew.config import Config, Temporal
from drew.delivery import outbox_depth
from drew.errors import DrewError, Unavailable
from drew.paths import Paths
from drew.protocol import Check, Exported
from drew.secrets import Secrets
from drew.text import count, duration
from engine import preflight
from engine.authority import LedgerAuthority
from engine.briefing import Briefing
from engine.collector import Collector
from engine.control.commands import Commands
from engine.control.export import gather_export
from engine.control.local_turns import LocalTurns
from engine.control.server import ControlServer
from engine.conversion import convert_old_jobs
from engine.extras import require_temporal
from engine.github.job_logs import JobLogs
from engine.github.new_prs import NewPrs
from engine.github.watcher import Watcher
from engine.github.webhooks import webhook_endpoint
from engine.health import Health
from engine.janitor import Janitor
from engine.ledger import Ledger, open_ledger
from engine.outbox import Outbox
from engine.router import Router
from engine.scheduler import Scheduler
from engine.slack.rebuild import Rebuild
from engine.slack.side import SlackSide
from engine.slack.workspace import SlackWorkspace
from engine.tasks import Clock, cancel_all, persist
from engine.tick import Job, Ticker
from worker.machine import Machine
from worker.runner import Runner

SERVICE = "drew engine"
LONE_COMMAND = "a drew command"


class Engine:
    """As a `service` it listens, ticks and runs every chat. For a lone command it runs only the chats asked for."""

    def __init__(
        self, ledger: Ledger, config: Config, secrets: Secrets, http: aiohttp.ClientSession, clock: Clock, service: bool
    ) -> None:
        self.ledger = ledger
        self._config = config
        self._secrets = secrets
        self._http = http
        self._clock = clock
        self._service = service
        self._health = Health()
        self._can_run_turns = False
        self._checking = asyncio.Lock()

        authority = LedgerAuthority(ledger, config, clock)
        self.machine = Machine(config, secrets, authority, http, clock)
        self._runner: Runner = self.machine.runner
        self._runner_name: str = config.runner
        self._remote_link: contextlib.AbstractAsyncContextManager[None] = contextlib.nullcontext()
        if config.runners.listen:
            self._use_remote_runners(authority)
        slack = SlackWorkspace(config, secrets, http, clock) if config.slack and secrets.slack_bot_token else None
        github = self.machine.credentials
        self._router = Router(config, secrets, github, http)
        new_prs = NewPrs(ledger, github, clock)
        collector = Collector(ledger, config, new_prs, clock)
        briefing = Briefing(ledger, config, slack, JobLogs(github, http), clock)
        self.scheduler = Scheduler(ledger, config, self._runner, briefing, collector, clock, None if service else set())
        self._outbox = Outbox(ledger, slack)
        self.watcher = Watcher(ledger, config, github, self._health, clock)
        self._jobs: dict[str, Job] = {"sweep": self._sweep, "new PRs": new_prs.sweep, "watcher": self.watcher.tick}
        self._parts: list[Callable[[], Coroutine[None, None, None]]] = [
            self.scheduler.run,
            self._outbox.run,
            self.watcher.run,
        ]
        self._idle_checks = [self.scheduler.is_idle, self._outbox.is_idle, self.watcher.is_idle]
        self._start_checks: list[Callable[[], Awaitable[object]]] = []
        self._rebuild = Rebuild(ledger, config, slack, self._router, clock) if slack else None
        self._janitor = Janitor(ledger, config, self._runner, self.scheduler.reserved, clock)
        self._jobs["janitor"] = self._janitor.tick
        self._parts.append(self._janitor.run)
        self._idle_checks.append(self._janitor.is_idle)
        if slack:
            self._add_slack(slack)
        else:
            self._health.report("slack", None, "no [slack] table in the config")
        if not github.exist:
            self._health.report("github", None, "no GITHUB_TOKEN and no App: pull requests cannot be read or watched")
        if config.temporal and service:
            self._add_drives(config.temporal)
        self.ticker = Ticker(self._jobs, config.tick_s, self._health, clock)
        if service:
            self._parts += [self.ticker.run, self.machine.fill_mirrors]
            self._idle_checks.append(self.ticker.is_idle)
        local_turns = LocalTurns(ledger, config, self._router, clock, self._admit)
        commands = Commands(
            ledger,
            config,
            self._router,
            self.scheduler,
            local_turns,
            self.tick,
            self.health,
            self.rebuild,
            self.export,
            clock,
            service,
        )
        self.control = ControlServer(ledger.paths.control_socket, commands.handle)

    def _add_slack(self, slack: SlackWorkspace) -> None:
        side = SlackSide(
            self.ledger,
            self._config,
            self._secrets,
            slack,
            self._router,
            self._health,
            self._clock,
            lambda: self.ticker.hurry("backstop"),
        )
        self._jobs["backstop"] = side.backstop.sweep
        self._parts.append(side.intake.run)
        self._idle_checks.append(side.intake.is_idle)
        if self._service:
            self._parts += [side.listener.run, side.progress.run]
            self._start_checks += [side.listener.check, side.backstop.mark_channels]

    def _use_remote_runners(self, authority: LedgerAuthority) -> None:
        require_temporal()
        from engine.temporal.remote_runner import RemoteRunner

        self._runner = remote = RemoteRunner(self._config, self._secrets, authority)
        self._runner_name, self._remote_link = "link", remote.running()

    def _add_drives(self, settings: Temporal) -> None:
        require_temporal()
        from engine.temporal.connection import Connection
        from engine.temporal.drives import Drives

        drives = Drives(
            self.ledger, self._config, Connection(settings, self._secrets), self.watcher, self._health, self._clock
        )
        self._parts.append(drives.run)
        self._jobs["temporal"] = drives.tick

    @contextlib.asynccontextmanager
    async def running(self) -> AsyncIterator[None]:
        async with contextlib.AsyncExitStack() as stack:
            self.machine.mend_mirrors()
            # The gateway first, because turns that outlived the last engine are waiting for it.
            await stack.enter_async_context(self.machine.running())
            await stack.enter_async_context(self._remote_link)
            if self._service:
                await self._check_set_up()
                if listen := self._config.github.webhook_listen:
                    secret = self._secrets.github_webhook_secret
                    await stack.enter_async_context(webhook_endpoint(listen, secret, self.watcher.hint))
            self.watcher.forget_judgements()
            await stack.enter_async_context(self.control.listening())
            stack.push_async_callback(
                cancel_all, *[asyncio.create_task(persist("engine", part)) for part in self._parts]
            )
            await asyncio.sleep(0)
            yield

    async def _check_set_up(self) -> None:
        if self._config.slack:
            preflight.require_slack_tokens(self._secrets)
        preflight.require_model_key(self._secrets)
        checks = preflight.credential_checks(self._config, self._secrets, self.machine, self._http)
        await preflight.tolerating_outages([*checks, *self._start_checks])
        await self._ready_for_turns()

    async def _ready_for_turns(self) -> None:
        async with self._checking:
            if not self._can_run_turns:
                preflight.require_model_key(self._secrets)
                get_ready = self.machine.get_ready if self._runner is self.machine.runner else self._runner.check
                self._health.report(self._runner_name, True, await get_ready())
                self._can_run_turns = True
                self._janitor.enable()

    async def _admit(self, chat_id: str) -> None:
        await self._ready_for_turns()
        self.scheduler.include(chat_id)

    async def _sweep(self) -> None:
        self._outbox.retry_parked()
        self.ledger.disk.keep_reserve()
        if self.ledger.disk.is_low():
            self._health.report("disk", False, f"{self.ledger.paths.root} has under 64 MB free, so no turn starts")
        else:
            self._health.clear("disk")
        # Time alone can let a turn start, as at midnight.
        self.scheduler.nudge.set()
        try:
            await self.scheduler.sweep()
            self._health.report(self._runner_name, True, await self._runner.check())
        except (Unavailable, DrewError) as trouble:
            self._health.report(self._runner_name, False, str(trouble))

    async def tick(self) -> dict[str, str]:
        if not self._service:
            await self._ready_for_turns()
            self.scheduler.only = None
        failures = await self.ticker.tick()
        self.scheduler.nudge.set()
        return failures

    async def rebuild(self) -> str:
        if self._rebuild is None:
            raise DrewError("A rebuild reads Slack. It needs a [slack] table in the config, and SLACK_BOT_TOKEN.")
        return await self._rebuild.run()

    async def export(self, chat: Chat) -> Exported:
        mirror = self.machine.gateway.mirrors[self._config.repo(chat.repo).name.lower()]
        return await gather_export(self.ledger, self.scheduler, self._runner, mirror, chat)

    def is_idle(self) -> bool:
        return all(is_idle() for is_idle in self._idle_checks)

    def health(self) -> dict[str, Check]:
        state, now = self.ledger.state, self._clock()
        parked = [chat for chat in state.chats.values() if chat.parked]
        trouble = f"; {count(len(parked), 'chat')} parked ({parked[0].parked})" if parked else ""
        running = sum(1 for chat in state.chats.values() if chat.run)
        since_tick = f"last ran {duration(now - self.ticker.last_at)} ago" if self.ticker.last_at else "has not run yet"
        slots = f"{running} of {self._config.max_running_turns} in use"
        return (
            self._health.checks
            | self._runner.health()
            | {
                "tick": Check(True, since_tick),
                "outbox": Check(not parked, f"{count(outbox_depth(state), 'post')} waiting{trouble}"),
                "turn slots": Check(None, f"paused; {slots}") if state.paused else Check(True, slots),
            }
        )


@contextlib.asynccontextmanager
async def open_engine(
    config: Config, secrets: Secrets, service: bool, clock: Clock = time.time
) -> AsyncIterator[Engine]:
    with open_ledger(Paths(Path(config.audit_dir)), SERVICE if service else LONE_COMMAND) as ledger:
        convert_old_jobs(ledger, config, clock())
        connector = aiohttp.TCPConnector(limit=0)
        timeout = aiohttp.ClientTimeout(total=30)
        # No cookie that one turn's call was given goes out with another's.
        async with aiohttp.ClientSession(
            connector=connector, timeout=timeout, cookie_jar=aiohttp.DummyCookieJar()
        ) as http:
            engine = Engine(ledger, config, secrets, http, clock, service)
            async with engine.running():
                yield engine
