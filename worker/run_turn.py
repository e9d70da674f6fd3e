"""The runner for this machine: one turn, in a sandbox, behind the gateway."""

import asyncio
import contextlib
import os
import time
from collections.abc import Callable, Collection
from pathlib import Path

import msgspec
from msgspec.structs import replace

from drew.config import Config, Repo
from drew.errors import DrewError, Unavailable
from drew.grant import Authority, TokenIssued
from drew.paths import Paths, TurnFolder
from drew.protocol import Check
from drew.turn import Outcome, TurnId, TurnSpec, WorkspaceId
from worker.gateway.server import Gateway
from worker.launch import launch_for, lay_out
from worker.runtime import stage_runtime
from worker.sandbox import Sandbox
from worker.saving import copy_out, copy_outbox, save_work
from worker.tokens import mint_token, token_hash, without_tokens
from worker.workspace import Workspace, open_untrusted, read_untrusted, remove_tree

_POLL_S = 0.005
_SLOW_POLL_S = 0.1
_QUICK_FOR_S = 2
_LIVENESS_EVERY_S = 0.5
_REAP_GRACE_S = 1
_STOP_GRACE_S = 3
# The entrypoint keeps the time limit. This margin is for an agent that has frozen it.
_OVERTIME_S = 30
_CHUNK_BYTES = 4 * 2**20
_LONGEST_LINE_BYTES = 64 * 2**20
_LARGEST_TRANSCRIPT_BYTES = 512 * 2**20


class LocalRunner:
    def __init__(self, config: Config, sandbox: Sandbox, gateway: Gateway, authority: Authority) -> None:
        self._config = config
        self._paths = Paths(Path(config.audit_dir))
        self._sandbox = sandbox
        self._gateway = gateway
        self._authority = authority
        self._runtime = stage_runtime(self._paths.root)

    def _workspace(self, turn: TurnId) -> Workspace:
        return Workspace(self._paths.chat(turn.chat))

    async def check(self) -> str:
        return await self._sandbox.check()

    def health(self) -> dict[str, Check]:
        return {}

    def leaving(self) -> Collection[str]:
        return ()

    async def start(self, spec: TurnSpec) -> Outcome | None:
        workspace = self._workspace(spec.turn)
        if spec.resume and not workspace.has_checkout():
            return Outcome("no_checkout")
        token = mint_token()
        try:
            launch = launch_for(spec, workspace, self._config, self._runtime, self._gateway.folder, token)
            if workspace.live.exists():
                await self.release(spec.turn)
            await asyncio.to_thread(lay_out, spec, workspace, self._config)
            await self._authority.record(spec.turn, TokenIssued(token_hash(token)))
            self._gateway.mirrors[launch.repo.name.lower()].expect_fetch(spec.turn)
            await self._sandbox.launch(launch)
        except DrewError as error:
            return Outcome("not_started", detail=str(error))
        return None

    async def find(self, turn: TurnId) -> bool:
        out = self._workspace(turn).out(turn.number)
        if not out.exists():
            return False
        if await self._sandbox.is_running(turn.chat):
            return True
        # A start that a dead engine asked for may still be on its way. Only after the removal is the marker final.
        await self._sandbox.remove(turn.chat)
        return any(out.iterdir())

    async def follow(self, turn: TurnId, folder: TurnFolder) -> Outcome:
        out, transcript = self._workspace(turn).out(turn.number), folder.transcript
        watchdog = asyncio.create_task(self._until_gone(turn))
        news_at = time.monotonic()
        try:
            while not (watchdog.done() or os.path.lexists(out / "exit.json")):
                if await _copy_news(out / "transcript.jsonl", transcript):
                    news_at = time.monotonic()
                await asyncio.sleep(_POLL_S if time.monotonic() - news_at < _QUICK_FOR_S else _SLOW_POLL_S)
            outcome = _exit_record(out) or (watchdog.result() if watchdog.done() else Outcome("lost"))
        finally:
            watchdog.cancel()
        # Bounded by its size now: something that the agent left behind may write until the container is removed.
        end = _size(out / "transcript.jsonl")
        while _size(transcript) < end and await _copy_news(out / "transcript.jsonl", transcript):
            pass
        await self._gateway.finish(turn)
        kept, left_out = await asyncio.to_thread(copy_outbox, self._workspace(turn).outbox(turn.number), folder.files)
        return replace(outcome, files=kept, files_left_out=left_out)

    async def _until_gone(self, turn: TurnId) -> Outcome:
        """The outcome of a turn that leaves no exit record."""
        limit_s = read_untrusted(self._workspace(turn).given(turn.number) / "limit_s", 100) or b"0"
        deadline = time.monotonic() + float(limit_s) + _OVERTIME_S
        while True:
            await asyncio.sleep(_LIVENESS_EVERY_S)
            # While Docker does not answer, the turn may well be running.
            with contextlib.suppress(Unavailable):
                if time.monotonic() > deadline:
                    await self._sandbox.remove(turn.chat)
                    return Outcome("timeout")
                if not await self._sandbox.is_running(turn.chat):
                    await asyncio.sleep(_REAP_GRACE_S)
                    return Outcome("lost", detail=await self._sandbox.post_mortem(turn.chat))

    async def stop(self, turn: TurnId) -> None:
        await self._sandbox.interrupt(turn.chat)
        await asyncio.sleep(_STOP_GRACE_S)
        await self._sandbox.remove(turn.chat)

    async def release(self, turn: TurnId) -> None:
        await self._sandbox.remove(turn.chat)
        await asyncio.to_thread(remove_tree, self._workspace(turn).live)

    async def discard(self, workspace: WorkspaceId) -> str:
        folders = Workspace(self._paths.chat(workspace.chat))
        bundle = folders.saved / f"work-{workspace.turns}.bundle"
        if folders.checkout.exists():
            out = await save_work(self._sandbox, folders, self._tools_for(workspace), self._runtime)
            await asyncio.to_thread(copy_out, out / "work.bundle", bundle)
        await asyncio.to_thread(folders.delete)
        return bundle.name if bundle.exists() else ""

    async def export(self, workspace: WorkspaceId, session_id: str, saved: str, folder: Path) -> None:
        folders = Workspace(self._paths.chat(workspace.chat))
        if not folders.has_checkout():
            await asyncio.to_thread(copy_out, folders.saved / saved, folder / "work.bundle")
            return
        out = await save_work(self._sandbox, folders, self._tools_for(workspace), self._runtime, session_id)
        for name in ("work.bundle", "head", "session.jsonl"):
            await asyncio.to_thread(copy_out, out / name, folder / name)
        await asyncio.to_thread(remove_tree, folders.live)

    def _tools_for(self, workspace: WorkspaceId) -> Repo:
        """The stock image has git, and is there even when the repository's own, or its [[repos]] table, is gone."""
        return replace(self._config.find_repo(workspace.repo) or Repo(name=workspace.repo), image="")

    async def sweep(self, is_wanted: Callable[[str], bool]) -> None:
        await self._sandbox.sweep(is_wanted)


def _exit_record(out: Path) -> Outcome | None:
    try:
        return msgspec.json.decode(without_tokens(read_untrusted(out / "exit.json", 2**16) or b""), type=Outcome)
    except ValueError:
        return None


def _size(path: Path) -> int:
    try:
        return path.lstat().st_size
    except OSError:
        return 0


async def _copy_news(source: Path, copy: Path) -> bool:
    """The agent can make the file as long as it likes at no cost, so the copy has a limit, and is off the loop."""
    copied = _size(copy)
    has_news = copied < min(_size(source), _LARGEST_TRANSCRIPT_BYTES)
    return has_news and await asyncio.to_thread(_copy_lines, source, copy, copied)


def _copy_lines(source: Path, copy: Path, copied: int) -> bool:
    with open_untrusted(source) as file:
        if file is None:
            return False
        file.seek(copied)
        data = file.read(_CHUNK_BYTES) + file.readline(_LONGEST_LINE_BYTES)
    whole_lines = data if len(data) > _LONGEST_LINE_BYTES else data[: data.rfind(b"\n") + 1]
    with copy.open("ab") as sink:
        sink.write(without_tokens(whole_lines))
    return bool(whole_lines)
