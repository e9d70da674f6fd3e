"""Holds the running turns to their share of the disk."""

import asyncio
import contextlib
import os
import time
from collections.abc import Iterator
from pathlib import Path

import msgspec

from drew.host.paths import TurnFolder
from drew.host.room import LOW_DISK_BYTES, Amount, Share, free_on, overflow_cause
from drew.model.turns.overflow import Overflow
from worker.sandbox.disk_use import held_by_processes, measure
from worker.sandbox.workspace import Workspace
from worker.turn.runtime import open_to_worker

_GLANCE_EVERY_S = 0.05
_SHORTEST_REST_S = 2
_BRAKING_S = 0.2
_LAST_WORDS_S = 5
_LAST_WORDS_BYTES = 8 * 2**20
# Counting a workspace's files is the costly part. At rest it takes this much of one core at most.
_COUNTING_SHARE = 0.02


def _share_file(workspace: Workspace, number: int) -> Path:
    return workspace.inputs(number) / "share.json"


def write_share(workspace: Workspace, number: int, limit_bytes: int, follows_overflow: bool) -> None:
    """In a file, for an engine that adopts the turn. The file's time is the turn's start by the disk's own clock."""
    share = Share(limit_bytes, free_on(workspace.path).room_bytes, follows_overflow)
    _share_file(workspace, number).write_bytes(msgspec.json.encode(share))
    brake = f"{share.floor_bytes} {share.blamed_from_bytes(share.floor_bytes)}"
    (workspace.inputs(number) / "disk_brake").write_text(brake)
    open_to_worker(workspace.inputs(number))


class DiskWatch:
    """One turn. It glances at the disk's free space, which is cheap, and counts files when that has fallen."""

    def __init__(self, workspace: Workspace, number: int, folder: TurnFolder, others: set["DiskWatch"]) -> None:
        self._workspace, self._out, self._others = workspace, workspace.out(number), others
        # A copy is in `live`, and must not count beside its original.
        originals = (workspace.checkout, workspace.repos, workspace.home, workspace.claude)
        own = () if workspace.copy(number).path.exists() else originals
        self._folders = (*own, workspace.live, folder.path)
        self._share = msgspec.json.decode(_share_file(workspace, number).read_bytes(), type=Share)
        self.began_at = _share_file(workspace, number).stat().st_mtime
        self._count_below_bytes = self._next_mark(
            self._share.room_at_start_bytes, min(self._share.limit_bytes // 8, LOW_DISK_BYTES)
        )
        self._overflow: Overflow | None = None
        # Other programs' deletions can hide a turn's writing, and /tmp is not on this disk.
        self._count_at = time.monotonic() + _SHORTEST_REST_S

    async def until_turn_must_stop(self, glance_every_s: float = _GLANCE_EVERY_S) -> None:
        while not self._overflow:
            began = time.monotonic()
            await self._look(self._count_below_bytes)
            await asyncio.sleep(0 if self._overflow else max(glance_every_s, time.monotonic() - began))
        if self._overflow.cause == "host":
            await self._while_nothing_is_written()

    async def _while_nothing_is_written(self) -> None:
        """The sandbox's brake may have killed the writer. A turn that was nearly done then gets to give its answer."""
        stop_at = time.monotonic() + _LAST_WORDS_S
        await asyncio.sleep(_BRAKING_S)
        mark = free_on(self._workspace.path).room_bytes - _LAST_WORDS_BYTES
        while time.monotonic() < stop_at and free_on(self._workspace.path).room_bytes > mark:
            await asyncio.sleep(_GLANCE_EVERY_S)

    async def final_overflow(self) -> Overflow | None:
        """For a turn that has ended, which it may have done between two glances, or because the disk was full."""
        if not self._overflow:
            await self._look(max(self._count_below_bytes, self._share.floor_bytes))
        return self._overflow

    async def _look(self, count_below_bytes: int) -> None:
        room = free_on(self._workspace.path).room_bytes
        if room >= count_below_bytes and time.monotonic() < self._count_at:
            return
        began = time.monotonic()
        used_bytes, written = await asyncio.to_thread(self._count)
        self._count_at = time.monotonic() + max(_SHORTEST_REST_S, (time.monotonic() - began) / _COUNTING_SHARE)
        self._count_below_bytes = self._next_mark(room, self._share.limit_bytes - used_bytes)

        free = free_on(self._workspace.path)
        cause = overflow_cause(self._share, used_bytes, written, free)
        if cause == "host":
            cause = overflow_cause(self._share, used_bytes, written, free, await self._most_by_others(free))
        self._overflow = Overflow(cause, used_bytes, self._share.limit_bytes) if cause else None

    def _next_mark(self, room: int, allowed_bytes: int) -> int:
        """The free space below which the turn may be past its limit or its floor."""
        return room - max(min(allowed_bytes, room - self._share.floor_bytes), 2**20)

    def _count(self) -> tuple[int, Amount]:
        used, written = measure(self._folders, self.began_at)
        deleted, tmp_bytes = held_by_processes(self._workspace.path, self._out)
        return used.bytes + deleted.bytes + tmp_bytes, written + deleted

    async def _most_by_others(self, free: Amount) -> int:
        counts = await asyncio.gather(*(asyncio.to_thread(other._count) for other in self._others - {self}))
        return max((written.weight(free) for _, written in counts), default=0)


class DiskGuard:
    def __init__(self) -> None:
        self._watches: set[DiskWatch] = set()

    @contextlib.contextmanager
    def watching(self, workspace: Workspace, number: int, folder: TurnFolder) -> Iterator[DiskWatch | None]:
        """None for a turn with no share: an earlier release started it, or its folder is gone."""
        if not os.path.lexists(_share_file(workspace, number)):
            yield None
            return
        watch = DiskWatch(workspace, number, folder, self._watches)
        self._watches.add(watch)
        try:
            yield watch
        finally:
            self._watches.remove(watch)
