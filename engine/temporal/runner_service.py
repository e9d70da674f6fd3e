"""`drew runner`: takes jobs from its own task queue, and runs them behind its own gateway with its own credentials."""

import asyncio
import contextlib
import signal
import socket
import time
from collections.abc import Awaitable, Callable
from functools import partial
from pathlib import Path

import aiohttp
import msgspec
import structlog
from temporalio import activity

from drew.config import Config
from drew.errors import DrewError, Unavailable
from drew.paths import Paths
from drew.secrets import Secrets
from drew.turn import WorkspaceId
from engine import preflight
from engine.health import Health
from engine.ledger import holding_lock
from engine.tasks import cancel_all
from engine.temporal.connection import Connection
from engine.temporal.job_runner import JobRunner
from engine.temporal.jobs import Assignment, Heartbeat, runner_queue
from engine.temporal.link_client import LinkClient
from engine.temporal.workflows import RUN_JOB
from worker.machine import Machine

log = structlog.get_logger()

_BEAT_EVERY_S = 0.5
_CHECK_EVERY_S = 10


async def serve_as_runner(config: Config, secrets: Secrets) -> None:
    if not (config.temporal and config.runners.engine):
        raise DrewError(
            "A runner's config needs a [temporal] table, and `engine` under [runners]. See docs/scaling.md."
        )
    preflight.require_model_key(secrets)
    paths = Paths(Path(config.audit_dir))
    with holding_lock(paths, "drew runner"):
        async with aiohttp.ClientSession(
            connector=aiohttp.TCPConnector(limit=0), cookie_jar=aiohttp.DummyCookieJar()
        ) as http:
            link, temporal = (
                LinkClient(config.runners, secrets.drew_runner_secret, http),
                Connection(config.temporal, secrets),
            )
            machine = Machine(config, secrets, link, http, time.time)
            machine.mend_mirrors()
            async with machine.running():
                checks = [*preflight.credential_checks(config, secrets, machine, http), temporal.check]
                await preflight.tolerating_outages([*checks, lambda: link.call("/ping", patience_s=0)])
                await RunnerService(config, paths, machine, link, temporal, await machine.get_ready()).run()


class RunnerService:
    def __init__(
        self, config: Config, paths: Paths, machine: Machine, link: LinkClient, temporal: Connection, detail: str
    ) -> None:
        self._name = config.runners.name or socket.gethostname()
        self._slots = config.max_running_turns
        self._paths = paths
        self._machine = machine
        self._link = link
        self._temporal = temporal
        self._detail, self._is_broken = detail, False
        self._health = Health()
        self._jobs: dict[str, asyncio.Task[str]] = {}
        self._closing = False

    async def run(self) -> None:
        """The first signal lets running jobs finish. A second ends them."""
        service = asyncio.current_task()
        assert service

        def on_signal() -> None:
            self._closing, was_closing = True, self._closing
            if was_closing:
                service.cancel()

        for signum in (signal.SIGINT, signal.SIGTERM):
            asyncio.get_running_loop().add_signal_handler(signum, on_signal)
        queue = runner_queue(self._temporal.settings.task_queue, self._name)
        parts = [
            self._temporal.work(queue, [], [self.run_job]),
            self._machine.fill_mirrors(),
            self._look_after_machine(),
        ]
        tasks = list(map(asyncio.create_task, parts))
        log.info("runner ready", name=self._name)
        try:
            with contextlib.suppress(asyncio.CancelledError):
                await self._beat_until_done()
        finally:
            await cancel_all(*self._jobs.values())
            await cancel_all(*tasks)

    async def _beat_until_done(self) -> None:
        has_tidied = False
        while not (self._closing and not self._jobs):
            draining = self._paths.drain_request.exists()
            assignment = await self._beat(draining)
            if assignment and not has_tidied:
                has_tidied = True
                self._tidy(assignment)
            if assignment and draining and not assignment.chats and not self._jobs:
                self._paths.drain_request.unlink()
                log.info("drained")
                return
            await asyncio.sleep(_BEAT_EVERY_S)
        await self._beat(False)

    async def _beat(self, draining: bool) -> Assignment | None:
        beat = Heartbeat(
            name=self._name,
            slots=self._slots,
            mode="closing" if self._closing else "broken" if self._is_broken else "draining" if draining else "open",
            detail=self._detail,
            jobs=tuple(self._jobs),
        )
        try:
            answer = await self._link.call("/heartbeat", msgspec.json.encode(beat), patience_s=0)
        except (Unavailable, DrewError) as trouble:
            self._health.report("engine", False, str(trouble))
            return None
        self._health.report("engine", True, "connected")
        return msgspec.json.decode(answer, type=Assignment)

    def _tidy(self, assignment: Assignment) -> None:
        """Chats that moved on while this runner was away. Their unpushed work stays here, in `saved/`."""

        async def discard(chat_id: str) -> str:
            with contextlib.suppress(DrewError, Unavailable):
                await self._machine.runner.discard(WorkspaceId(chat_id, "", int(time.time())))
            return ""

        for checkout in self._paths.root.glob("chats/*/checkout"):
            if (chat_id := checkout.parent.name) not in assignment.chats and not self._has_job_of(chat_id):
                self._start(f"{chat_id}.tidy", partial(discard, chat_id))

    def _has_job_of(self, chat_id: str) -> bool:
        return any(key.startswith(f"{chat_id}.") for key in self._jobs)

    async def _look_after_machine(self) -> None:
        while True:
            try:
                await self._machine.runner.sweep(self._has_job_of)
                self._detail, self._is_broken = await self._machine.runner.check(), False
            except (Unavailable, DrewError) as trouble:
                self._detail, self._is_broken = str(trouble), True
            await asyncio.sleep(_CHECK_EVERY_S)

    def _start(self, key: str, work: Callable[[], Awaitable[str]]) -> asyncio.Task[str]:
        """A chat's jobs take turns, as they share its workspace and its container's name."""
        earlier = [task for other, task in self._jobs.items() if other.partition(".")[0] == key.partition(".")[0]]

        async def in_turn() -> str:
            try:
                if earlier:
                    await asyncio.wait(earlier)
                return await work()
            finally:
                if self._jobs.get(key) is task:
                    del self._jobs[key]

        task = self._jobs[key] = asyncio.create_task(in_turn())
        return task

    @activity.defn(name=RUN_JOB)
    async def run_job(self, key: str) -> str:
        """The job is not the activity's own task, so that an outage of Temporal ends no turn."""
        job = self._start(key, lambda: JobRunner(key, self._paths, self._machine.runner, self._link).run(self._name))
        while not job.done():
            activity.heartbeat()
            await asyncio.wait([job], timeout=1)
        return job.result()
