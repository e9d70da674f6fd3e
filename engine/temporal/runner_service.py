"""`drew runner`: takes jobs from its own task queue, and runs them behind its own gateway with its own credentials."""

import asyncio
import contextlib
import signal
import socket
import time
from collections.abc import Awaitable, Callable, Sequence
from functools import partial
from pathlib import Path

import msgspec
import structlog
from temporalio import activity

from drew.config.schema import Config
from drew.config.secrets import Secrets
from drew.errors import DrewError, Unavailable
from drew.host.paths import Paths
from drew.turns.spec import TurnSpec, WorkspaceId
from engine.runtime import preflight
from engine.runtime.health import Health
from engine.runtime.own_files import keep_own_files
from engine.runtime.tasks import cancel_all, run_start_checks
from engine.store.lock import RUNNER, holding_lock
from engine.temporal.connection import Connection
from engine.temporal.job_runner import JobRunner
from engine.temporal.jobs import Assignment, Heartbeat, RunnerMode, runner_queue
from engine.temporal.link_client import LinkClient
from engine.temporal.workflows import RUN_JOB
from worker.network.http import open_session
from worker.turn.machine import Machine

log = structlog.get_logger()

_BEAT_EVERY_S = 0.5
_CHECK_EVERY_S = 10


async def serve_as_runner(config: Config, secrets: Secrets) -> None:
    if not (config.temporal and config.runners.engine):
        raise DrewError(
            "A runner's config needs a [temporal] table, and `engine` under [runners]. See docs/scaling.md."
        )
    preflight.require_model_key(config, secrets)
    paths = Paths(Path(config.audit_dir))
    with holding_lock(paths, RUNNER) as restore_lock:
        async with open_session() as http:
            link = LinkClient(config.runners, secrets.drew_runner_secret, http)
            temporal = Connection(config.temporal, secrets)
            machine = Machine(config, secrets, link, http, time.time)
            machine.remove_crash_leftovers()
            await machine.end_earlier_turns()
            async with machine.running():
                checks = [*preflight.credential_checks(config, secrets, machine, http), temporal.check]
                await run_start_checks([*checks, lambda: link.call("/ping", patience_s=0)])
                await RunnerService(config, paths, machine, link, temporal, await machine.get_ready()).run(restore_lock)


class RunnerService:
    def __init__(
        self, config: Config, paths: Paths, machine: Machine, link: LinkClient, temporal: Connection, detail: str
    ) -> None:
        self._name = config.runners.name or socket.gethostname()
        self._slots = config.max_running_turns
        self._standby_turns = config.standby_turns
        self._paths = paths
        self._machine = machine
        self._link = link
        self._temporal = temporal
        self._detail, self._is_broken = detail, False
        self._health = Health()
        self._jobs: dict[str, asyncio.Task[str]] = {}
        self._closing = False

    async def run(self, restore_lock: Callable[[], None]) -> None:
        """The first signal lets running jobs finish. A second ends them."""
        service = asyncio.current_task()
        assert service

        def on_signal() -> None:
            if self._closing:
                service.cancel()
            self._closing = True

        for signum in (signal.SIGINT, signal.SIGTERM):
            asyncio.get_running_loop().add_signal_handler(signum, on_signal)
        queue = runner_queue(self._temporal.settings.task_queue, self._name)
        parts = [
            self._temporal.work(queue, [], [self.run_job]),
            self._machine.fill_mirrors(),
            self._machine.finish_ending_earlier_turns(),
            keep_own_files(restore_lock, self._machine.restore_files),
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
        has_discarded = False
        while not (self._closing and not self._jobs):
            draining = self._paths.drain_request.exists()
            assignment = await self._beat(draining)
            await self._stand_by(assignment.standby if assignment and self._mode(draining) == "open" else ())
            if assignment and not has_discarded:
                has_discarded = True
                self._discard_moved_chats(assignment)
            if assignment and draining and not assignment.chats and not self._jobs:
                # If the request is gone, the operator called the drain off during this beat.
                with contextlib.suppress(FileNotFoundError):
                    self._paths.drain_request.unlink()
                    log.info("drained")
                    return
            await asyncio.sleep(_BEAT_EVERY_S)
        await self._beat(False)

    async def _stand_by(self, specs: Sequence[TurnSpec]) -> None:
        """Within its own limits. One whose job has come stays, so that the job can take it."""
        due = [spec for spec in specs if self._has_job_of(spec.turn.chat)]
        room = max(0, min(self._standby_turns, self._slots - len(self._jobs)))
        await self._machine.runner.stand_by([*due, *[spec for spec in specs if spec not in due][:room]])

    def _mode(self, draining: bool) -> RunnerMode:
        if self._closing:
            return "closing"
        if self._is_broken:
            return "broken"
        return "draining" if draining else "open"

    async def _beat(self, draining: bool) -> Assignment | None:
        beat = Heartbeat(
            name=self._name,
            slots=self._slots,
            mode=self._mode(draining),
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

    def _discard_moved_chats(self, assignment: Assignment) -> None:
        """Some chats got another home while this runner was away. Their unpushed work stays here, in `saved/`."""

        async def discard(chat_id: str) -> str:
            with contextlib.suppress(DrewError, Unavailable):
                await self._machine.runner.discard(WorkspaceId(chat_id, "", int(time.time())), "workspace")
            return ""

        for session in self._paths.root.glob("chats/*/claude"):
            if (chat_id := session.parent.name) not in assignment.chats and not self._has_job_of(chat_id):
                self._start(f"{chat_id}.tidy", partial(discard, chat_id))

    def _has_job_of(self, chat_id: str) -> bool:
        return any(key.startswith(f"{chat_id}.") for key in self._jobs)

    async def _look_after_machine(self) -> None:
        while True:
            try:
                await self._machine.runner.sweep(self._has_job_of)
                self._detail, self._is_broken = await self._machine.runner.check(), False
            except (Unavailable, DrewError, OSError) as trouble:
                self._detail, self._is_broken = str(trouble), True
            await asyncio.sleep(_CHECK_EVERY_S)

    def _start(self, key: str, work: Callable[[], Awaitable[str]]) -> asyncio.Task[str]:
        """A chat's jobs run one at a time, as they share its workspace and its container's name."""
        earlier = [task for other, task in self._jobs.items() if other.partition(".")[0] == key.partition(".")[0]]

        async def after_earlier() -> str:
            try:
                if earlier:
                    await asyncio.wait(earlier)
                return await work()
            finally:
                if self._jobs.get(key) is task:
                    del self._jobs[key]

        task = self._jobs[key] = asyncio.create_task(after_earlier())
        return task

    @activity.defn(name=RUN_JOB)
    async def run_job(self, key: str) -> str:
        """The job is not the activity's own task, so that an outage of Temporal ends no turn."""
        job = self._start(key, lambda: JobRunner(key, self._paths, self._machine.runner, self._link).run(self._name))
        while not job.done():
            activity.heartbeat()
            await asyncio.wait([job], timeout=1)
        return job.result()
