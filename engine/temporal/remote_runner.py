"""The runner port, carried out by `drew runner` processes on other machines."""

import asyncio
import contextlib
import time
import uuid
from collections.abc import AsyncIterator, Callable, Collection, Sequence
from pathlib import Path

import msgspec

from drew.claude.correction import Correction
from drew.config.schema import Config
from drew.config.secrets import Secrets
from drew.errors import DrewError, Unavailable
from drew.host.paths import Paths, TurnFolder
from drew.model.activity import CleanupScope
from drew.model.health import HealthCheck
from drew.model.turns.turn import Outcome, TurnId
from drew.permissions.grant import Authority
from drew.turns.spec import TurnSpec, WorkspaceId
from engine.ports.runner_pool import JobNotTaken
from engine.runtime.tasks import cancel_all
from engine.temporal.connection import Connection
from engine.temporal.fleet import Fleet, OpenJob
from engine.temporal.jobs import Job, JobResult, runner_queue
from engine.temporal.link_server import LinkServer
from engine.temporal.tls import link_tls
from engine.temporal.workflows import Delivery, RunJob
from worker.image.saving.names import bundle_name, head_name
from worker.sandbox.workspace import Workspace, remove_tree
from worker.turn.corrections import add_correction

_PATIENCE_S = 10


class RemoteRunner:
    def __init__(self, config: Config, secrets: Secrets, authority: Authority) -> None:
        assert config.temporal
        self._settings = config.runners
        self._paths = Paths(Path(config.audit_dir))
        self._temporal = Connection(config.temporal, secrets)
        self._queue = f"{config.temporal.task_queue}-jobs"
        self._tls = link_tls(secrets.drew_runner_secret, server=True)
        self.fleet = Fleet(self._paths, config.runners.lost_after_s)
        self._link = LinkServer(self._paths, self.fleet, authority)

    @contextlib.asynccontextmanager
    async def running(self) -> AsyncIterator[None]:
        async with self._link.listening(self._settings.listen, self._tls):
            worker = asyncio.create_task(self._temporal.work(self._queue, [RunJob], []))
            try:
                yield
            finally:
                await cancel_all(worker)

    async def check(self) -> str:
        return f"remote runners, which connect to {self._settings.listen}"

    def health(self) -> dict[str, HealthCheck]:
        return self.fleet.health_checks()

    def leaving(self) -> Collection[str]:
        return self.fleet.leaving()

    def _open_job(self, chat_id: str, name: str, runner: str, job: Job | None = None) -> OpenJob:
        transcript = self._paths.turn(chat_id, int(name) if name.isdigit() else 0).transcript
        return OpenJob(runner, self._paths.chat(chat_id) / "jobs" / name, transcript, job)

    async def stand_by(self, specs: Sequence[TurnSpec]) -> None:
        """Each runner hears of its own with the answer to its next heartbeat."""
        self.fleet.standby = tuple(specs)

    async def start(self, spec: TurnSpec) -> Outcome | None:
        chat_id, saved = spec.turn.chat, Workspace(self._paths.chat(spec.turn.chat)).saved
        runner = self.fleet.take_assignment(chat_id)
        # The session was in the workspace. With its runner lost, the turn starts a new session on another.
        if spec.resume and not self.fleet.home_of(chat_id):
            return Outcome("no_checkout")
        inputs = [f"attachments/{name}" for name in spec.attachments]
        if not spec.resume:
            inputs += [f"saved/{bundle.name}" for bundle in saved.glob("*.bundle")]
        job = Job(
            kind="turn", workspace=WorkspaceId(chat_id, spec.repo, spec.turn.number), spec=spec, inputs=tuple(inputs)
        )
        await self._hand_over(_key(spec.turn), self._open_job(chat_id, str(spec.turn.number), runner, job))
        return None

    async def _hand_over(self, key: str, open_job: OpenJob) -> None:
        """Returns once the runner has claimed the job. Otherwise it is withdrawn, and can no longer be claimed."""
        open_job.folder.mkdir(parents=True, exist_ok=True)
        self.fleet.open_jobs[key] = open_job
        delivery = Delivery(
            key, runner_queue(self._temporal.settings.task_queue, open_job.runner), self._settings.lost_after_s
        )
        workflow_id = f"drew-job-{key}-{uuid.uuid4().hex[:6]}"
        try:
            await self._temporal.call(
                lambda client: client.start_workflow(
                    # An eager start brings the workflow's first task back with the reply, which saves a poll.
                    RunJob.run,
                    delivery,
                    id=workflow_id,
                    task_queue=self._queue,
                    request_eager_start=True,
                )
            )
            await asyncio.wait_for(open_job.changed.wait(), min(_PATIENCE_S, self._settings.lost_after_s))
        except (Unavailable, DrewError, TimeoutError) as trouble:
            if not open_job.claim.exists():
                self.fleet.close_job(key)
                if not isinstance(trouble, TimeoutError):
                    raise Unavailable(str(trouble)) from None
                self.fleet.pass_over(open_job.runner)
                raise JobNotTaken(f"The runner {open_job.runner} did not take the turn.") from None
        open_job.heard_at = time.monotonic()

    async def find(self, turn: TurnId) -> bool:
        return self._open_job(turn.chat, str(turn.number), "").claim.exists()

    def _adopt(self, turn: TurnId) -> OpenJob:
        if _key(turn) not in self.fleet.open_jobs:
            open_job = self.fleet.open_jobs[_key(turn)] = self._open_job(turn.chat, str(turn.number), "")
            open_job.runner = open_job.claim.read_text() if open_job.claim.exists() else ""
        return self.fleet.open_jobs[_key(turn)]

    async def _result(self, open_job: OpenJob) -> JobResult:
        while not open_job.result.exists():
            if self.fleet.is_overdue(open_job.heard_at):
                return JobResult(Outcome("lost", detail=f"the runner {open_job.runner} stopped answering"))
            open_job.changed.clear()
            with contextlib.suppress(TimeoutError):
                async with asyncio.timeout(0.5):
                    await open_job.changed.wait()
        return msgspec.json.decode(open_job.result.read_bytes(), type=JobResult)

    async def follow(self, turn: TurnId, folder: TurnFolder) -> Outcome:
        open_job = self._adopt(turn)
        outcome = (await self._result(open_job)).outcome
        # From here the link takes nothing more for it, so the transcript is final.
        self.fleet.close_job(_key(turn))
        if not open_job.result.exists():
            self.fleet.set_home(turn.chat, "")
        elif open_job.files.exists():
            open_job.files.rename(folder.files)
        return outcome

    async def steer(self, turn: TurnId, correction: Correction) -> None:
        """The runner fetches it with the next piece of the transcript, from this engine or from a later one."""
        with contextlib.suppress(OSError):
            add_correction(self._open_job(turn.chat, str(turn.number), "").corrections, correction)

    async def stop(self, turn: TurnId) -> None:
        self._adopt(turn).stopping = True

    async def release(self, turn: TurnId) -> None:
        self.fleet.close_job(_key(turn))
        await asyncio.to_thread(remove_tree, self._paths.chat(turn.chat) / "jobs")

    async def _workspace_job(self, job: Job, target: Path) -> JobResult | None:
        """Its files end up in `target`. None if the chat has no workspace on any live runner."""
        chat_id, name = job.workspace.chat, f"{job.kind}-{uuid.uuid4().hex[:6]}"
        if not (home := self.fleet.home_of(chat_id)):
            return None
        open_job = self._open_job(chat_id, name, home, job)
        try:
            await self._hand_over(f"{chat_id}.{name}", open_job)
            result = await self._result(open_job)
            if result.outcome.ending != "exited":
                raise DrewError(result.outcome.detail)
            target.mkdir(exist_ok=True)
            for file in open_job.files.glob("*"):
                file.replace(target / file.name)
            return result
        finally:
            self.fleet.close_job(f"{chat_id}.{name}")
            remove_tree(open_job.folder)

    async def discard(self, workspace: WorkspaceId, scope: CleanupScope) -> str:
        """The saved work comes to the engine, so that the chat's next turn can have it on any runner."""
        here = Workspace(self._paths.chat(workspace.chat))
        result = await self._workspace_job(Job(kind="discard", workspace=workspace, scope=scope), here.saved)
        # Otherwise the session is still on that runner.
        if scope == "workspace":
            self.fleet.set_home(workspace.chat, "")
            await asyncio.to_thread(remove_tree, here.attachments)
        return result.saved if result else ""

    async def export(self, workspace: WorkspaceId, session_id: str, saved: str, folder: Path) -> None:
        await self._workspace_job(Job(kind="export", workspace=workspace, session_id=session_id), folder)
        # A runner that has no checkout sends no `head`.
        if saved and not (folder / head_name()).exists():
            (folder / bundle_name()).hardlink_to(Workspace(self._paths.chat(workspace.chat)).saved / saved)

    async def sweep(self, is_wanted: Callable[[str], bool]) -> None:
        """Each runner removes its own leftovers."""


def _key(turn: TurnId) -> str:
    return f"{turn.chat}.{turn.number}"
