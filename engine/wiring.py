"""The only place that gives an engine its real clock, store, runner, Slack, GitHub and router."""

import contextlib
import time
from collections.abc import AsyncIterator, Callable
from dataclasses import dataclass
from functools import partial
from pathlib import Path

import aiohttp
from ulid import ULID

from drew.config.schema import Config, Temporal
from drew.config.secrets import Secrets
from drew.host.paths import Paths
from drew.permissions.grant import Authority
from engine.chats.api_router import ApiRouter
from engine.github.activity import WebActivity
from engine.github.adapter import WebGitHub
from engine.github.comments import WebComments
from engine.github.requests import WebRequests
from engine.one_shot import run_one_shot
from engine.parts import Background, Engine
from engine.ports.bundle import Ports
from engine.ports.clock import Clock
from engine.ports.runner_pool import RunnerPool
from engine.ports.slack import Slack
from engine.prs.webhooks import webhook_endpoint
from engine.runtime import preflight
from engine.runtime.optional import require_temporal
from engine.runtime.own_files import keep_own_files
from engine.service import run_service
from engine.slack.adapter.files import WebFiles
from engine.slack.adapter.listener import Listener
from engine.slack.adapter.workspace import WebWorkspace
from engine.store.conversion import convert_old_jobs
from engine.store.file_store import FileStore
from engine.store.ledger import Ledger
from engine.store.lock import ONE_SHOT, SERVICE, holding_lock
from engine.turns.authority import LedgerAuthority
from worker.github.repo_names import names_by_id
from worker.model.status import ApiStatus
from worker.network.http import open_session
from worker.turn.machine import Machine
from worker.turn.runner import Runner


@dataclass(frozen=True)
class _Wired:
    engine: Engine
    machine: Machine
    http: aiohttp.ClientSession
    restore_lock: Callable[[], None]
    model_status: ApiStatus | None


@contextlib.asynccontextmanager
async def open_service(
    config: Config, secrets: Secrets, clock: Clock = time.time, make_runner: Callable[[Authority], Runner] | None = None
) -> AsyncIterator[Engine]:
    async with contextlib.AsyncExitStack() as stack:
        wired = await stack.enter_async_context(_wired(config, secrets, clock, make_runner, is_service=True))
        engine, machine = wired.engine, wired.machine
        if config.metrics_listen:
            from engine.metrics.endpoint import metrics_endpoint

            model_budgets = wired.model_status.budgets if wired.model_status else dict
            await stack.enter_async_context(metrics_endpoint(engine, machine.credentials.api.budgets, model_budgets))
        keep_files = partial(keep_own_files, wired.restore_lock, machine.restore_files, engine.control.restore_socket)
        background: list[Background] = [machine.fill_mirrors, machine.finish_ending_earlier_turns, keep_files]
        if config.temporal:
            background.append(_add_drives(engine, config.temporal, secrets))
        if config.slack:
            preflight.require_slack_tokens(secrets)
        preflight.require_model_key(config, secrets)
        if listen := config.github.webhook_listen:
            names = partial(names_by_id, machine.credentials, config)
            webhooks = webhook_endpoint(
                listen,
                secrets.github_webhook_secret,
                engine.watcher.hint,
                names,
                engine.listening.hint,
                engine.triggers.hint,
            )
            await stack.enter_async_context(webhooks)
        checks = preflight.credential_checks(config, secrets, machine, wired.http)
        # Asked at the start, so that commits are credited to DREW through a later outage.
        checks.append(partial(machine.credentials.identity, config.repos[0].name))
        await stack.enter_async_context(run_service(engine, checks, *background))
        yield engine


@contextlib.asynccontextmanager
async def open_one_shot(config: Config, secrets: Secrets) -> AsyncIterator[Engine]:
    async with _wired(config, secrets, time.time, None, is_service=False) as wired, run_one_shot(wired.engine):
        yield wired.engine


@contextlib.asynccontextmanager
async def _wired(
    config: Config, secrets: Secrets, clock: Clock, make_runner: Callable[[Authority], Runner] | None, is_service: bool
) -> AsyncIterator[_Wired]:
    async with contextlib.AsyncExitStack() as stack:
        paths = Paths(Path(config.audit_dir))
        restore_lock = stack.enter_context(holding_lock(paths, SERVICE if is_service else ONE_SHOT))
        ledger = Ledger(FileStore(paths), config, clock)
        convert_old_jobs(ledger, config, clock())
        http = await stack.enter_async_context(open_session())
        authority = LedgerAuthority(ledger, config, clock)
        machine = Machine(config, secrets, authority, http, clock)
        machine.remove_crash_leftovers()
        await machine.end_earlier_turns(runs_turns=not config.runners.listen)
        # The gateway comes first, because turns that outlived the last engine are waiting for it.
        await stack.enter_async_context(machine.running())
        runner: Runner = make_runner(authority) if make_runner else machine.runner
        runner_pool: RunnerPool | None = None
        if config.runners.listen:
            runner, runner_pool = await stack.enter_async_context(_remote_runner(config, secrets, authority))

        async def prepare_runner() -> str:
            preflight.require_model_key(config, secrets)
            return await (machine.get_ready() if runner is machine.runner else runner.check())

        # Remote runners call the model themselves, and the engine's few calls would say little of how theirs go.
        model_status = None if config.runners.listen else machine.gateway.model_status
        ports = Ports(
            clock=clock,
            new_id=lambda: str(ULID()),
            runner=runner,
            runner_pool=runner_pool,
            runner_name="link" if config.runners.listen else config.runner,
            prepare_runner=prepare_runner,
            github=WebGitHub(config, machine.credentials, machine.gateway.mirrors, http, clock),
            comments=WebComments(machine.credentials, secrets.remove_from_message),
            github_requests=WebRequests(config, machine.credentials, secrets.remove_from_message, clock),
            github_activity=WebActivity(machine.credentials, http, secrets.remove_from_message, clock),
            router=ApiRouter(config, secrets, http, model_status),
            model_health=model_status.health if model_status else dict,
            slack=_slack(config, secrets, http, clock),
        )
        engine = Engine(ledger, config, ports, is_service)
        authority.hear_thread = engine.hear_thread
        yield _Wired(engine, machine, http, restore_lock, model_status)


def _slack(config: Config, secrets: Secrets, http: aiohttp.ClientSession, clock: Clock) -> Slack | None:
    if not (config.slack and secrets.slack_bot_token):
        return None
    workspace = WebWorkspace(config, secrets, http, clock)
    return Slack(workspace, WebFiles(workspace), partial(Listener, workspace, secrets.slack_app_token))


@contextlib.asynccontextmanager
async def _remote_runner(
    config: Config, secrets: Secrets, authority: LedgerAuthority
) -> AsyncIterator[tuple[Runner, RunnerPool]]:
    require_temporal()
    from engine.temporal.remote_runner import RemoteRunner

    runner = RemoteRunner(config, secrets, authority)
    async with runner.running():
        yield runner, runner.fleet


def _add_drives(engine: Engine, settings: Temporal, secrets: Secrets) -> Background:
    require_temporal()
    from engine.temporal.connection import Connection
    from engine.temporal.drives import Drives

    connection = Connection(settings, secrets)
    drives = Drives(engine.ledger, engine.config, connection, engine.watcher, engine.health, engine.ports.clock)
    engine.ticker.add("temporal", drives.tick)
    return drives.run
