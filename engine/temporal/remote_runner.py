"""The runner seam, carried out by `drew runner` processes on other machines."""

import asyncio
import contextlib
import time
import uuid
from collections.abc import AsyncIterator, Callable, Collection
from pathlib import Path

import msgspec

from drew.config import Config
from drew.errors import DrewError, Unavailable
from drew.grant import Authority
from drew.paths import Paths, TurnFolder
from drew.protocol import Check
from drew.secrets import Secrets
from drew.turn import Outcome, TurnId, TurnSpec, WorkspaceId
from engine.tasks import cancel_all
from engine.temporal.connection import Connection
from engine.temporal.fleet import Fleet, Out
from engine.temporal.jobs import Job, JobResult, runner_queue
from engine.temporal.link_server import LinkServer
from engine.temporal.tls import link_tls
from engine.temporal.workflows import Delivery, RunJob
from worker.workspace import Workspace, remove_tree

_PATIENCE_S = 10
_LOOK_EVERY_S = 0.05


class RemoteRunner:
    def __init__(self, config: Config, secrets: Secrets, authority: Authority) -> None:
        assert config.temporal
        self._settings = config.runners
        self._paths = Paths(Path(config.audit_dir))
        self._temporal = Connection(config.temporal, secrets)
        self._queue = f"{config.temporal.task_queue}-jobs"
        self._tls = link_tls(secrets.drew_runner_secret, server=True)
        self._fleet = Fleet(self._paths, config.runners.lost_after_s)
        self._link = LinkServer(self._paths, self._fleet, authority)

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

    def health(self) -> dict[str, Check]:
        return self._fleet.checks()

    def leaving(self) -> Collection[str]:
        return self._fleet.leaving()

    def _out(self, chat_id: str, name: str, runner: str, job: Job | None = None) -> Out:
        transcript = self._paths.turn(chat_id, int(name) if name.isdigit() else 0).transcript
        return Out(runner, self._paths.chat(chat_id) / "jobs" / name, transcript, job)

    async def start(self, spec: TurnSpec) -> Outcome | None:
        chat_id, saved = spec.turn.chat, Workspace(self._paths.chat(spec.turn.chat)).saved
        # A session lives in its workspace. With that runner lost, the turn starts again, cold, on another.
        if spec.resume and not self._fleet.home_of(chat_id):
            return Outcome("no_checkout")
        inputs = [f"attachments/{name}" for name in spec.attachments]
        inputs += [] if spec.resume else [f"saved/{bundle.name}" for bundle in saved.glob("*.bundle")]
        job = Job(
            kind="turn", workspace=WorkspaceId(chat_id, spec.repo, spec.turn.number), spec=spec, inputs=tuple(inputs)
        )
        give_up_at = time.monotonic() + _PATIENCE_S
        while not (runner := self._fleet.free_runner(chat_id)):
            if time.monotonic() > give_up_at:
                raise Unavailable("No runner is free for this chat.")
            await asyncio.sleep(_LOOK_EVERY_S)
        self._fleet.settle(chat_id, runner)
        await self._hand_over(_key(spec.turn), self._out(chat_id, str(spec.turn.number), runner, job))
        return None

    async def _hand_over(self, key: str, out: Out) -> None:
        """Returns once the runner has claimed the job. Otherwise it is withdrawn, and can no longer be claimed."""
        out.folder.mkdir(parents=True, exist_ok=True)
        self._fleet.out[key] = out
        delivery = Delivery(
            key, runner_queue(self._temporal.settings.task_queue, out.runner), self._settings.lost_after_s
        )
        workflow_id = f"drew-job-{key}-{uuid.uuid4().hex[:6]}"
        try:
            await self._temporal.call(
                lambda client: client.start_workflow(RunJob.run, delivery, id=workflow_id, task_queue=self._queue)
            )
            await asyncio.wait_for(out.news.wait(), min(_PATIENCE_S, self._settings.lost_after_s))
        except (Unavailable, DrewError, TimeoutError) as trouble:
            if not out.claim.exists():
                del self._fleet.out[key]
                raise Unavailable(str(trouble) or f"The runner {out.runner} did not take the turn.") from None
        out.heard_at = time.monotonic()

    async def find(self, turn: TurnId) -> bool:
        return self._out(turn.chat, str(turn.number), "").claim.exists()

    def _adopt(self, turn: TurnId) -> Out:
        if _key(turn) not in self._fleet.out:
            out = self._fleet.out[_key(turn)] = self._out(turn.chat, str(turn.number), "")
            out.runner = out.claim.read_text() if out.claim.exists() else ""
        return self._fleet.out[_key(turn)]

    async def _result(self, out: Out) -> JobResult:
        while not out.result.exists():
            if self._fleet.is_overdue(out.heard_at):
                return JobResult(Outcome("lost", detail=f"the runner {out.runner} stopped answering"))
            out.news.clear()
            with contextlib.suppress(TimeoutError):
                async with asyncio.timeout(0.5):
                    await out.news.wait()
        return msgspec.json.decode(out.result.read_bytes(), type=JobResult)

    async def follow(self, turn: TurnId, folder: TurnFolder) -> Outcome:
        out = self._adopt(turn)
        outcome = (await self._result(out)).outcome
        # From here the link takes nothing more for it, so the transcript is final.
        del self._fleet.out[_key(turn)]
        if not out.result.exists():
            self._fleet.settle(turn.chat, "")
        elif out.files.exists():
            out.files.rename(folder.files)
        return outcome

    async def stop(self, turn: TurnId) -> None:
        self._adopt(turn).stopping = True

    async def release(self, turn: TurnId) -> None:
        self._fleet.out.pop(_key(turn), None)
        await asyncio.to_thread(remove_tree, self._paths.chat(turn.chat) / "jobs")

    async def _errand(self, job: Job, target: Path) -> JobResult | None:
        """Its files end up in `target`. None if the chat has no workspace on any live runner."""
        chat_id, name = job.workspace.chat, f"{job.kind}-{uuid.uuid4().hex[:6]}"
        if not (home := self._fleet.home_of(chat_id)):
            return None
        out = self._out(chat_id, name, home, job)
        try:
            await self._hand_over(f"{chat_id}.{name}", out)
            result = await self._result(out)
            if result.outcome.ending != "exited":
                raise DrewError(result.outcome.detail)
            target.mkdir(exist_ok=True)
            for file in out.files.glob("*"):
                file.replace(target / file.name)
            return result
        finally:
            self._fleet.out.pop(f"{chat_id}.{name}", None)
            remove_tree(out.folder)

    async def discard(self, workspace: WorkspaceId) -> str:
        """The saved work comes to the engine, so that the cold turn can have it on any runner."""
        here = Workspace(self._paths.chat(workspace.chat))
        result = await self._errand(Job(kind="discard", workspace=workspace), here.saved)
        self._fleet.settle(workspace.chat, "")
        await asyncio.to_thread(remove_tree, here.attachments)
        return result.saved if result else ""

    async def export(self, workspace: WorkspaceId, session_id: str, saved: str, folder: Path) -> None:
        if not await self._errand(Job(kind="export", workspace=workspace, session_id=session_id), folder) and saved:
            (folder / "work.bundle").hardlink_to(Workspace(self._paths.chat(workspace.chat)).saved / saved)

    async def sweep(self, is_wanted: Callable[[str], bool]) -> None:
        """Each runner removes its own leftovers."""


def _key(turn: TurnId) -> str:
    return f"{turn.chat}.{turn.number}"
