"""The runner for this machine: one turn, in a sandbox, behind the gateway."""

import asyncio
import contextlib
import os
import time
from collections.abc import Callable, Collection, Sequence
from pathlib import Path

import msgspec
from msgspec.structs import replace

from drew.claude.correction import Correction
from drew.config.schema import Config, Repo
from drew.errors import DrewError, Unavailable
from drew.host.files import still_there
from drew.host.paths import Paths, TurnFolder, socket_volume
from drew.host.room import size_in_bytes
from drew.model.activity import CleanupScope
from drew.model.health import HealthCheck
from drew.model.turns.turn import Outcome, TurnId
from drew.permissions.grant import Authority
from drew.permissions.records import TokenIssued
from drew.secret_shapes import with_secret_shapes_masked
from drew.turns.spec import TurnSpec, WorkspaceId
from worker.environments.desk import SetupDesk
from worker.gateway.server import Gateway
from worker.gateway.tokens import mint_token, token_hash, without_tokens
from worker.image.saving.names import bundle_name, head_name, stored_name, suffix_of
from worker.sandbox.interface import Launch, Sandbox
from worker.sandbox.workspace import Workspace, open_untrusted, read_untrusted, remove_tree
from worker.services.desk import ServiceDesk, Wanted
from worker.turn.corrections import add_correction
from worker.turn.disk_guard import DiskGuard, DiskWatch, write_share
from worker.turn.launch import launch_for, read_spec, services_of, write_inputs, write_message
from worker.turn.making_room import make_room
from worker.turn.runtime import PROGRAMS, stage_runtime
from worker.turn.saving import copy_out, copy_outbox, copy_session, save_work
from worker.turn.standby import Standbys, prefetch_repos

_SHORTEST_PAUSE_S = 0.002
_LONGEST_PAUSE_S = 0.1
# Between those, a turn's output is looked at again after this share of the time for which it has done nothing.
_PAUSE_SHARE = 0.05
_LIVENESS_EVERY_S = 0.5
_REAP_GRACE_S = 1
_STOP_GRACE_S = 3
# The entrypoint keeps the time limit. This margin is for an agent that has frozen it.
_OVERTIME_S = 30
_CHUNK_BYTES = 4 * 2**20
_LONGEST_LINE_BYTES = 64 * 2**20
_LARGEST_TRANSCRIPT_BYTES = 512 * 2**20


class LocalRunner:
    def __init__(
        self, config: Config, sandbox: Sandbox, gateway: Gateway, authority: Authority, clock: Callable[[], float]
    ) -> None:
        self._config = config
        self._paths = Paths(Path(config.audit_dir))
        self._sandbox = sandbox
        self._gateway = gateway
        self._authority = authority
        self._disk_guard = DiskGuard()
        self.setups = SetupDesk(config, sandbox, gateway, self._launch_of, clock)
        self.standbys = Standbys(config, sandbox, gateway, authority, self._disk_guard, self._launch_for)
        self.services = ServiceDesk(sandbox, self._services_of)
        gateway.serve_setup = self.setups.serve
        gateway.serve_services = self.services.serve

    @property
    def _runtime(self) -> Path:
        return stage_runtime(self._paths.root)

    def _workspace(self, turn: TurnId) -> Workspace:
        return Workspace(self._paths.chat(turn.chat))

    def _launch_of(self, turn: TurnId) -> Launch:
        """That of a running turn, without its token."""
        return self._launch_for(read_spec(self._workspace(turn), turn.number), token="")

    def _launch_for(self, spec: TurnSpec, token: str) -> Launch:
        return launch_for(spec, self._workspace(spec.turn), self._config, self._runtime, self._gateway.folder, token)

    def _services_of(self, turn: TurnId) -> Wanted:
        try:
            spec = read_spec(self._workspace(turn), turn.number)
            choice = services_of(spec, self._config)
        except (OSError, ValueError, DrewError):
            # An earlier version started the turn, or its folder or its repository is gone.
            return Wanted()
        if not choice.started:
            return Wanted(choice)
        return Wanted(choice, self._config.repo(spec.repo).cpus, self._runtime / PROGRAMS / "hosts")

    async def check(self) -> str:
        return await self._sandbox.check()

    def health(self) -> dict[str, HealthCheck]:
        return {}

    def leaving(self) -> Collection[str]:
        return ()

    async def stand_by(self, specs: Sequence[TurnSpec]) -> None:
        self.standbys.keep(specs)

    async def start(self, spec: TurnSpec) -> Outcome | None:
        with self.standbys.kept_from(spec.turn.chat):
            return await self._start(spec)

    async def _start(self, spec: TurnSpec) -> Outcome | None:
        workspace = self._workspace(spec.turn)
        if spec.workspace_use != "afresh" and workspace.is_older_than(spec.afresh_at_turn):
            await self.standbys.dismiss(spec.turn.chat)
            # The bundles may be newer than the rest: the engine keeps those of every machine.
            await asyncio.to_thread(workspace.start_afresh, spec.afresh_at_turn, keeps_saved=True)
        if spec.resume and not (spec.was_evicted or workspace.has_checkout()):
            return Outcome("no_checkout")
        token = mint_token()
        try:
            if not self.standbys.has_just_prefetched(spec.turn):
                prefetch_repos(self._gateway, spec)
            await self._gateway.restore_sockets()
            if await self.standbys.take(spec):
                return None
            launch = self._launch_for(spec, token)
            if workspace.live.exists():
                await self.release(spec.turn)
            if spec.workspace_use == "afresh":
                await self._start_afresh(spec, workspace)
            await asyncio.to_thread(write_inputs, spec, workspace, self._config)
            write_message(spec, workspace)
            write_share(workspace, spec.turn.number, size_in_bytes(launch.repo.disk), spec.follows_overflow)
            await self._authority.record(spec.turn, TokenIssued(token_hash(token)))
            self.standbys.note_launch(spec.turn)
            await self._sandbox.launch(launch)
        except DrewError as error:
            await self._gateway.finish(spec.turn)
            return Outcome("not_started", detail=str(error))
        return None

    async def _start_afresh(self, spec: TurnSpec, workspace: Workspace) -> None:
        await self._sandbox.remove(spec.turn.chat)
        # A bundle is small. A checkout that cannot be saved is set aside whole.
        with contextlib.suppress(DrewError):
            await self.discard(WorkspaceId(spec.turn.chat, spec.repo, spec.turn.number), "checkout")
        await asyncio.to_thread(workspace.start_afresh, spec.afresh_at_turn)

    async def find(self, turn: TurnId) -> bool:
        out = self._workspace(turn).out(turn.number)
        if not (out.exists() and self._workspace(turn).message(turn.number).exists()):
            self.standbys.prefetch(turn)
            return False
        if await self._sandbox.is_running(turn.chat):
            return True
        # A container that a dead engine asked for may still be starting. Remove it before looking for `started`.
        await self._sandbox.remove(turn.chat)
        return any(out.iterdir())

    async def follow(self, turn: TurnId, folder: TurnFolder) -> Outcome:
        out, transcript = self._workspace(turn).out(turn.number), folder.transcript
        with self._disk_guard.watching(self._workspace(turn), turn.number, folder) as disk:
            async with self.services.following(turn):
                outcome = await self._copy_until_end(turn, transcript, disk)
            await self.setups.end_turn(turn)
            overflow = await disk.final_overflow() if disk else None
        if disk and overflow:
            await self._sandbox.remove(turn.chat)
            deleted = await asyncio.to_thread(make_room, self._workspace(turn), turn.number, disk.began_at)
            overflow = replace(overflow, deleted=deleted)
        # Something may have deleted the chat's folder under the turn.
        folder.path.mkdir(parents=True, exist_ok=True)
        transcript.touch()
        # Copy only up to the present size: a process that the agent left behind may keep writing.
        end = _size(out / "transcript.jsonl")
        while _size(transcript) < end and await _copy_new_lines(out / "transcript.jsonl", transcript):
            pass
        await self._gateway.finish(turn)
        kept, left_out = await asyncio.to_thread(copy_outbox, self._workspace(turn).outbox(turn.number), folder.files)
        return replace(outcome, files=kept, files_left_out=left_out, overflow=overflow)

    async def _copy_until_end(self, turn: TurnId, transcript: Path, disk: DiskWatch | None) -> Outcome:
        out = self._workspace(turn).out(turn.number)
        exit_record, stream = out / "exit.json", out / "transcript.jsonl"
        watchdog = asyncio.create_task(self._watch_sandbox(turn))
        guards = [asyncio.create_task(self._stop_on_overflow(turn, disk))] if disk else []
        active_at = time.monotonic()
        try:
            while not (watchdog.done() or os.path.lexists(exit_record)):
                # A full disk must not end the watch over the turn that fills it. What is missed is copied at the end.
                with contextlib.suppress(OSError):
                    if await _copy_new_lines(stream, transcript):
                        active_at = time.monotonic()
                for ended in (guard for guard in guards if guard.done()):
                    ended.result()
                pause_s = min(max(_SHORTEST_PAUSE_S, (time.monotonic() - active_at) * _PAUSE_SHARE), _LONGEST_PAUSE_S)
                # A turn ends just after its last model call, however long it was silent during that.
                if await self._gateway.ends_a_request(turn, within_s=pause_s):
                    active_at = time.monotonic()
            return _exit_record(out) or (watchdog.result() if watchdog.done() else Outcome("lost"))
        finally:
            for task in (watchdog, *guards):
                task.cancel()

    async def _stop_on_overflow(self, turn: TurnId, disk: DiskWatch) -> None:
        await disk.until_turn_must_stop()
        await self.stop(turn)

    async def _watch_sandbox(self, turn: TurnId) -> Outcome:
        """Waits until the sandbox is gone or overdue. The outcome counts only if the turn left no exit record."""
        limit_s = read_untrusted(self._workspace(turn).inputs(turn.number) / "limit_s", 100) or b"0"
        deadline = time.monotonic() + float(limit_s) + _OVERTIME_S
        deletions = self._gateway.times_folder_was_deleted
        # Such a container keeps the folder that it mounted, and would never see the sockets in a new one.
        mounts_gateway = self._config.runner == "docker" and not socket_volume()
        while True:
            await asyncio.sleep(_LIVENESS_EVERY_S)
            # While Docker does not answer, the turn may well be running.
            with contextlib.suppress(Unavailable):
                if time.monotonic() > deadline:
                    await self._sandbox.remove(turn.chat)
                    return Outcome("timeout")
                if mounts_gateway and self._gateway.times_folder_was_deleted > deletions:
                    await self._sandbox.remove(turn.chat)
                    return Outcome("lost", detail=f"something deleted {self._gateway.folder}, which it needed")
                if not await self._sandbox.is_running(turn.chat):
                    await asyncio.sleep(_REAP_GRACE_S)
                    return Outcome("lost", detail=await self._sandbox.exit_reason(turn.chat))

    async def steer(self, turn: TurnId, correction: Correction) -> None:
        # With the turn released or the disk full, the message is not taken, and waits for the next turn.
        with contextlib.suppress(OSError):
            add_correction(self._workspace(turn).corrections(turn.number), correction)

    async def stop(self, turn: TurnId) -> None:
        await self._sandbox.interrupt(turn.chat)
        await asyncio.sleep(_STOP_GRACE_S)
        await self._sandbox.remove(turn.chat)

    async def release(self, turn: TurnId) -> None:
        self.standbys.note_release(turn)
        await self.standbys.dismiss(turn.chat)
        await self.services.end_turn(turn)
        await self._sandbox.remove(turn.chat)
        await self.setups.end_turn(turn)
        await asyncio.to_thread(remove_tree, self._workspace(turn).live)

    async def discard(self, workspace: WorkspaceId, scope: CleanupScope) -> str:
        with self.standbys.kept_from(workspace.chat):
            await self.standbys.dismiss(workspace.chat)
            return await self._discard(workspace, scope)

    async def _discard(self, workspace: WorkspaceId, scope: CleanupScope) -> str:
        folders = Workspace(self._paths.chat(workspace.chat))
        bundle = folders.saved / stored_name(workspace.turns)
        if folders.checkout.exists():
            repo = self._repo_on_stock_image(workspace)
            out = await save_work(self._sandbox, folders, repo, self._runtime, trim=scope == "trimmed_checkout")
            try:
                for suffix in _suffixes_in(folders):
                    await asyncio.to_thread(_store_bundle, out, folders.saved, workspace.turns, suffix)
            finally:
                await asyncio.to_thread(remove_tree, folders.live)
        await asyncio.to_thread(folders.delete if scope == "workspace" else folders.delete_checkout)
        return bundle.name if bundle.exists() else ""

    async def export(self, workspace: WorkspaceId, session_id: str, saved: str, folder: Path) -> None:
        with self.standbys.kept_from(workspace.chat):
            await self.standbys.dismiss(workspace.chat)
            await self._export(workspace, session_id, saved, folder)

    async def _export(self, workspace: WorkspaceId, session_id: str, saved: str, folder: Path) -> None:
        folders = Workspace(self._paths.chat(workspace.chat))
        if not folders.has_checkout():
            await asyncio.to_thread(copy_out, folders.saved / saved, folder / bundle_name())
        if not (folders.has_checkout() or (folders.checkout.exists() and folders.further_repos())):
            await asyncio.to_thread(copy_session, folders, session_id, folder / "session.jsonl")
            return
        out = await save_work(self._sandbox, folders, self._repo_on_stock_image(workspace), self._runtime, session_id)
        names = [name for suffix in _suffixes_in(folders) for name in (bundle_name(suffix), head_name(suffix))]
        for name in (*names, "session.jsonl"):
            await asyncio.to_thread(copy_out, out / name, folder / name)
        await asyncio.to_thread(remove_tree, folders.live)

    def _repo_on_stock_image(self, workspace: WorkspaceId) -> Repo:
        """The stock image has git, and is there even when the repository's own, or its [[repos]] table, is gone."""
        return replace(self._config.find_repo(workspace.repo) or Repo(name=workspace.repo), image="")

    async def sweep(self, is_wanted: Callable[[str], bool]) -> None:
        await self._sandbox.sweep(
            lambda name: is_wanted(name) or self.setups.has_sandbox(name) or self.standbys.has_sandbox(name)
        )
        await self.setups.prune()
        # An engine that dies just after it has settled a turn does not release it.
        for copy in await asyncio.to_thread(still_there, self._paths.root, "chats/*/live/*/copy"):
            if not is_wanted(copy.parents[2].name):
                # If this fails, the next sweep tries again.
                with contextlib.suppress(OSError):
                    await asyncio.to_thread(remove_tree, copy)


def _suffixes_in(folders: Workspace) -> list[str]:
    """One for each checkout."""
    return ["", *map(suffix_of, folders.further_repos())]


def _store_bundle(out: Path, saved: Path, turns: int, suffix: str) -> None:
    bundle = saved / stored_name(turns, suffix)
    # A ledger that was restored from a backup can count the same turn twice.
    if bundle.exists():
        bundle.rename(saved / stored_name(f"{turns}-{int(bundle.stat().st_mtime)}", suffix))
    copy_out(out / bundle_name(suffix), bundle)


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


async def _copy_new_lines(source: Path, copy: Path) -> bool:
    """The agent can make the file huge at no cost, so the copy has a size limit and runs in a thread."""
    copied = _size(copy)
    has_grown = copied < min(_size(source), _LARGEST_TRANSCRIPT_BYTES)
    return has_grown and await asyncio.to_thread(_copy_lines, source, copy, copied)


def _copy_lines(source: Path, copy: Path, copied: int) -> bool:
    with open_untrusted(source) as file:
        if file is None:
            return False
        file.seek(copied)
        data = file.read(_CHUNK_BYTES) + file.readline(_LONGEST_LINE_BYTES)
    whole_lines = data if len(data) > _LONGEST_LINE_BYTES else data[: data.rfind(b"\n") + 1]
    with copy.open("ab") as sink:
        sink.write(with_secret_shapes_masked(without_tokens(whole_lines)))
    return bool(whole_lines)
