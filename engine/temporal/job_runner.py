"""Carries out one job on a runner's own machine, with the same local runner as an engine would use."""

import asyncio
import contextlib
import tempfile
from collections.abc import Iterable
from pathlib import Path

import msgspec

from drew.claude.correction import Correction
from drew.errors import DrewError, Unavailable
from drew.host.paths import Paths
from drew.model.turns.turn import Outcome
from drew.turns.spec import TurnSpec
from engine.runtime.tasks import cancel_all
from engine.temporal.jobs import Job, JobResult
from engine.temporal.link_client import LinkClient, Withdrawn
from worker.image.saving.names import stored_name
from worker.sandbox.workspace import Workspace, remove_tree
from worker.turn.runner import Runner

_SEND_EVERY_S = 0.1
_PIECE_BYTES = 4 * 2**20


class JobRunner:
    def __init__(self, key: str, paths: Paths, runner: Runner, link: LinkClient) -> None:
        self._key = key
        self._paths = paths
        self._runner = runner
        self._link = link

    async def run(self, name: str) -> str:
        """Returns only how it ended, because that goes into workflow history."""
        try:
            job = msgspec.json.decode(await self._link.call(f"/jobs/{self._key}/claim", runner=name), type=Job)
            try:
                result = await (self._turn(job, job.spec) if job.spec else self._workspace_job(job))
            except Withdrawn:
                raise
            except (DrewError, Unavailable, OSError) as trouble:
                result = JobResult(
                    Outcome("lost" if job.spec else "not_started", detail=f"on the runner {name}: {trouble}")
                )
            await self._link.call(f"/jobs/{self._key}/result", msgspec.json.encode(result))
        except Withdrawn:
            return "withdrawn"
        return result.outcome.ending

    async def _send_files(self, files: Iterable[Path]) -> None:
        for file in files:
            await self._link.call(f"/jobs/{self._key}/file", file, name=file.name)

    async def _workspace_job(self, job: Job) -> JobResult:
        if job.kind == "discard":
            saved = await self._runner.discard(job.workspace, job.scope)
            bundles = Workspace(self._paths.chat(job.workspace.chat)).saved
            further = bundles.glob(stored_name(job.workspace.turns, "+*"))
            await self._send_files([*([bundles / saved] if saved else []), *further])
            return JobResult(Outcome("exited"), saved)
        with tempfile.TemporaryDirectory(dir=self._paths.root) as folder:
            await self._runner.export(job.workspace, job.session_id, "", Path(folder))
            await self._send_files(Path(folder).iterdir())
        return JobResult(Outcome("exited"))

    async def _turn(self, job: Job, spec: TurnSpec) -> JobResult:
        folder = self._paths.turn(spec.turn.chat, spec.turn.number)
        remove_tree(folder.path)
        folder.path.mkdir(parents=True)
        folder.transcript.touch()
        try:
            for path in job.inputs:
                await self._link.download(self._key, path, self._paths.chat(spec.turn.chat) / path)
            outcome = await self._runner.start(spec) or await self._follow(spec)
            await self._send_files(folder.files / name for name in outcome.files)
            return JobResult(outcome)
        finally:
            # Before the result goes, so that the chat's next turn, on whichever runner, finds no container.
            with contextlib.suppress(Unavailable):
                await self._runner.release(spec.turn)
            remove_tree(folder.path)

    async def _send_piece(self, piece: bytes, offset: int, given: int) -> tuple[bool, list[Correction]]:
        """Returns whether the turn is to stop, and the corrections after the `given` ones."""
        path = f"/jobs/{self._key}/transcript"
        answer = await self._link.call(path, piece, offset=str(offset), corrections=str(given))
        orders = msgspec.json.decode(answer, type=bool | list[Correction])
        return (orders, []) if isinstance(orders, bool) else (False, orders)

    async def _follow(self, spec: TurnSpec) -> Outcome:
        folder, sent, given = self._paths.turn(spec.turn.chat, spec.turn.number), 0, 0
        following = asyncio.create_task(self._runner.follow(spec.turn, folder))
        stopping: asyncio.Task[None] | None = None
        try:
            with folder.transcript.open("rb") as transcript:
                while True:
                    was_over, piece = following.done(), transcript.read(_PIECE_BYTES)
                    if was_over and not piece:
                        return following.result()
                    must_stop, corrections = await self._send_piece(piece, sent, given)
                    sent, given = sent + len(piece), given + len(corrections)
                    for correction in corrections:
                        await self._runner.steer(spec.turn, correction)
                    if must_stop and not stopping:
                        stopping = asyncio.create_task(self._runner.stop(spec.turn))
                    if len(piece) < _PIECE_BYTES:
                        await asyncio.wait([following], timeout=_SEND_EVERY_S)
        finally:
            await cancel_all(following)
            if stopping:
                await cancel_all(stopping)
