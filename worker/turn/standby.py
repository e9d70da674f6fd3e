"""The sandboxes that wait on this machine for their chats' next turns.

Such a sandbox is launched as its turn's would be, but without a message, and with a token that no grant belongs to.
Whether it fits the turn is decided from what this process remembers, never from a file that the sandbox could write.
"""

import asyncio
import contextlib
import os
import time
from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path

import structlog

from drew.config.schema import Config
from drew.errors import DrewError, Unavailable
from drew.host.paths import Paths
from drew.host.room import size_in_bytes
from drew.model.turns.turn import TurnId
from drew.permissions.grant import Authority, Grant
from drew.permissions.records import TokenIssued
from drew.turns.spec import TurnSpec
from drew.turns.standby import LONGEST_WAIT_S, without_message
from worker.gateway.request import run_uncancelled
from worker.gateway.server import Gateway
from worker.gateway.standby_door import Listings
from worker.gateway.tokens import mint_token, token_hash
from worker.sandbox.interface import Launch, Sandbox
from worker.sandbox.workspace import Workspace, remove_tree
from worker.turn.disk_guard import DiskGuard, write_share
from worker.turn.launch import further_of, input_files, write_inputs, write_message

log = structlog.get_logger()

_POLL_S = 0.001
_LIVENESS_EVERY_S = 0.1
_GLANCE_EVERY_S = 0.5
_PATIENCE_S = 10
_PREFETCH_FRESH_S = 2
# For about this long after its launch, a turn on a busy machine needs all of the processor that it can get.
_TURN_STARTS_IN_S = 2
_FAULTS = (DrewError, Unavailable, OSError)


@dataclass
class _Standby:
    spec: TurnSpec
    token: str
    # What it was started from, for as long as it can be used.
    origin: object = None
    listings: Listings | None = None
    # A turn has taken it over, and with that the duty to remove it.
    is_taken: bool = False
    prefetched_at: float = float("-inf")


def prefetch_repos(gateway: Gateway, spec: TurnSpec) -> None:
    for repo in (spec.repo, *(one.repo for one in further_of(spec))):
        if mirror := gateway.mirrors.get(repo.lower()):
            mirror.prefetch_for(spec.turn)


class Standbys:
    def __init__(
        self,
        config: Config,
        sandbox: Sandbox,
        gateway: Gateway,
        authority: Authority,
        disk_guard: DiskGuard,
        launch_for: Callable[[TurnSpec, str], Launch],
    ) -> None:
        self._config = config
        self._paths = Paths(Path(config.audit_dir))
        self._sandbox = sandbox
        self._gateway = gateway
        self._authority = authority
        self._disk_guard = disk_guard
        self._launch_for = launch_for
        # By chat. Each task lasts from before its sandbox's launch until after its removal.
        self._held: dict[str, tuple[_Standby, asyncio.Task[None]]] = {}
        self._asked_for: Sequence[TurnSpec] = ()
        self._in_use: Counter[str] = Counter()
        # By chat: when the sandbox of each turn that is not yet released was launched.
        self._turn_launched_at: dict[str, float] = {}

    def _workspace(self, spec: TurnSpec) -> Workspace:
        return Workspace(self._paths.chat(spec.turn.chat))

    def has_sandbox(self, chat_id: str) -> bool:
        return chat_id in self._held

    def keep(self, specs: Sequence[TurnSpec]) -> None:
        """Each is launched once, so one that has died, or has been used, does not come back."""
        new, self._asked_for = [spec for spec in specs if spec not in self._asked_for], specs
        leaving = [task for standby, task in self._held.values() if standby.spec not in specs]
        for task in leaving:
            task.cancel()
        for spec in new:
            if not (self._in_use[spec.turn.chat] or self.has_sandbox(spec.turn.chat)):
                standby = _Standby(spec, mint_token())
                task = asyncio.create_task(self._hold(standby, leaving))
                self._held[spec.turn.chat] = standby, task
                task.add_done_callback(self._forget)

    def _forget(self, task: asyncio.Task[None]) -> None:
        self._held = {chat_id: held for chat_id, held in self._held.items() if held[1] is not task}

    @contextlib.contextmanager
    def kept_from(self, chat_id: str) -> Iterator[None]:
        """None is launched for the chat during the block."""
        self._in_use += Counter([chat_id])
        try:
            yield
        finally:
            self._in_use -= Counter([chat_id])

    def note_launch(self, turn: TurnId) -> None:
        self._turn_launched_at[turn.chat] = time.monotonic()

    def note_release(self, turn: TurnId) -> None:
        self._turn_launched_at.pop(turn.chat, None)

    async def _let_turns_start(self) -> None:
        """People are waiting for those, and may never need this sandbox."""
        while any(time.monotonic() - at < _TURN_STARTS_IN_S for at in self._turn_launched_at.values()):
            await asyncio.sleep(_LIVENESS_EVERY_S)

    def prefetch(self, turn: TurnId) -> None:
        """For a turn that is about to start. No container's start would hide its fetch, but reading the thread can."""
        if standby := self._for(turn):
            prefetch_repos(self._gateway, standby.spec)
            standby.prefetched_at = time.monotonic()

    def has_just_prefetched(self, turn: TurnId) -> bool:
        standby = self._for(turn)
        return standby is not None and time.monotonic() - standby.prefetched_at < _PREFETCH_FRESH_S

    def _for(self, turn: TurnId) -> _Standby | None:
        return next((standby for standby, _ in self._held.values() if standby.spec.turn == turn), None)

    async def dismiss(self, chat_id: str) -> None:
        if chat_id in self._held:
            task = self._held[chat_id][1]
            task.cancel()
            await asyncio.wait([task])

    async def close(self) -> None:
        self.keep(())
        await asyncio.gather(*map(self.dismiss, list(self._held)))

    async def _hold(self, standby: _Standby, leaving: list[asyncio.Task[None]]) -> None:
        if leaving:
            await asyncio.wait(leaving)
        await self._let_turns_start()
        turn, workspace = standby.spec.turn, self._workspace(standby.spec)
        # With `live` there, a turn is running or was not released.
        if workspace.live.exists() or not workspace.has_checkout():
            return
        try:
            await run_uncancelled(self._launch(standby))
            # git runs what a checkout's config names, so even a sandbox that waits may fill the disk.
            with self._disk_guard.watching(workspace, turn.number, self._paths.turn(turn.chat, turn.number)) as disk:
                if disk:
                    await asyncio.wait_for(disk.until_turn_must_stop(_GLANCE_EVERY_S), LONGEST_WAIT_S)
        except _FAULTS as fault:
            log.info("no container waits", chat=turn.chat, cause=str(fault) or "it waited too long")
        finally:
            if not standby.is_taken:
                standby.origin = None
                await run_uncancelled(self._remove(standby))

    async def _launch(self, standby: _Standby) -> None:
        spec, workspace = standby.spec, self._workspace(standby.spec)
        launch = self._launch_for(spec, standby.token)
        await asyncio.to_thread(write_inputs, spec, workspace, self._config)
        write_share(workspace, spec.turn.number, size_in_bytes(launch.repo.disk), spec.follows_overflow)
        # Only for the listing. The gateway judges no request by it.
        tools = {name: one.tools for name, one in self._config.connectors.items() if name in spec.connectors}
        like = Grant(
            turn=spec.turn,
            repo=spec.repo,
            profile=spec.profile,
            capability=spec.capability,
            left_usd=0,
            connectors=tools,
        )
        standby.listings = await self._gateway.listings(like, spec.connectors)
        origin = await self._origin(spec, launch)
        self._gateway.let_wait(token_hash(standby.token), standby.listings)
        await self._sandbox.launch(launch)
        standby.origin = origin

    async def _origin(self, spec: TurnSpec, launch: Launch) -> object:
        """All that a sandbox is started from. A mount keeps its folder even if another has taken that folder's name."""
        folders = [mount.source.stat().st_ino for mount in launch.mounts]
        files, image = input_files(spec, self._config), await self._sandbox.system(launch.repo)
        return without_message(spec), launch, folders, files, image

    async def _remove(self, standby: _Standby) -> None:
        # What is left, the next sweep or turn removes.
        with contextlib.suppress(*_FAULTS):
            try:
                await self._sandbox.remove(standby.spec.turn.chat)
            finally:
                self._gateway.end_wait(token_hash(standby.token))
                for mirror in self._gateway.mirrors.values():
                    mirror.forget(standby.spec.turn)
            await asyncio.to_thread(remove_tree, self._workspace(standby.spec).live)

    async def take(self, spec: TurnSpec) -> bool:
        """Whether the turn has begun in the sandbox that waited. If not, it never will, and the caller removes that."""
        if spec.turn.chat not in self._held:
            return False
        standby = self._held[spec.turn.chat][0]
        standby.is_taken = True
        try:
            await self.dismiss(spec.turn.chat)
            launch = self._launch_for(spec, standby.token)
            if not await self._fits(standby, spec, launch):
                log.info("the waiting container does not fit the turn", chat=spec.turn.chat)
                return False
            workspace = self._workspace(spec)
            write_share(workspace, spec.turn.number, size_in_bytes(launch.repo.disk), spec.follows_overflow)
            # Nothing is awaited from here to the end of its wait, so the gateway never takes a turn for one that waits.
            write_message(spec, workspace)
        finally:
            self._gateway.end_wait(token_hash(standby.token))
        return await self._has_begun(spec)

    async def _fits(self, standby: _Standby, spec: TurnSpec, launch: Launch) -> bool:
        workspace, number = self._workspace(spec), spec.turn.number
        try:
            if not standby.origin or standby.origin != await self._origin(spec, launch):
                return False
            # A transcript or an exit record from before the message would be taken for the turn's.
            if any(any(folder.iterdir()) for folder in (workspace.out(number), workspace.outbox(number))):
                return False
        except _FAULTS:
            return False
        await self._authority.record(spec.turn, TokenIssued(token_hash(standby.token)))
        if not spec.connectors:
            return True
        grant = await self._authority.grant(token_hash(standby.token))
        return grant is not None and standby.listings == await self._gateway.listings(grant, spec.connectors)

    async def _has_begun(self, spec: TurnSpec) -> bool:
        """It may have died at any time up to now. The mark is made before the message is read."""
        started = self._workspace(spec).out(spec.turn.number) / "started"
        began = asked_at = time.monotonic()
        while not os.path.lexists(started):
            await asyncio.sleep(_POLL_S)
            if time.monotonic() - asked_at > _LIVENESS_EVERY_S:
                if time.monotonic() - began > _PATIENCE_S or not await self._sandbox.is_running(spec.turn.chat):
                    await self._sandbox.remove(spec.turn.chat)
                    return os.path.lexists(started)
                asked_at = time.monotonic()
        return True
