"""One repository's prepared environments on this machine's disk. No turn mounts any of it but the toolchains.

A build counts from the moment that its record is renamed into place. Anything that no record names is rubbish.
A chat gets a copy by a rename, because spare ones are made ahead of time. A hard link would let it write to the cache.
"""

import asyncio
import contextlib
import os
import stat
import subprocess
import sys
import uuid
from collections.abc import Callable, Coroutine, Iterator
from pathlib import Path

import msgspec

from drew.environments.builds import SHORT_OF_DISK_BYTES, SPARE_COPIES, Build, Use, keys_to_delete
from drew.errors import DrewError
from drew.host.files import write_whole
from drew.host.room import LOW_DISK_BYTES, free_on
from drew.wording.turns import environments as words
from worker.gateway.request import run_uncancelled
from worker.sandbox.disk_use import entries
from worker.sandbox.workspace import remove_tree

# Where the file system can, the two files share their blocks until one is written.
_COPY = ("cp", "-a", "--reflink=auto") if sys.platform == "linux" else ("cp", "-ac")
# A running turn may be using a toolchain, however short `chat_ttl_s` is.
_SHORTEST_TTL_S = 86400
_REFILL_AFTER_S = 5


def folder_of(audit_dir: Path, repo: str) -> Path:
    return audit_dir / "environments" / repo.lower()


def toolchains_of(audit_dir: Path, repo: str) -> Path:
    return folder_of(audit_dir, repo) / "toolchains"


def toolchains_mount_point(repo: str) -> str:
    return f"/drew/toolchains/{repo.lower()}"


def size_of(folder: Path) -> int:
    """The same for a copy. It falls if a power cut has emptied a file, or if something has deleted one."""
    return sum(1 + (0 if stat.S_ISDIR(found.st_mode) else found.st_size) for _, found in entries(folder))


class Scratch:
    """The work folders of one use of the store."""

    def __init__(self, parent: Path) -> None:
        self._parent = parent
        self.folders: list[Path] = []

    def new_folder(self) -> Path:
        folder = self._parent / uuid.uuid4().hex[:12]
        folder.mkdir(parents=True)
        self.folders.append(folder)
        return folder


class Store:
    def __init__(self, audit_dir: Path, repo: str, clock: Callable[[], float]) -> None:
        self._folder = folder_of(audit_dir, repo)
        self.toolchains = toolchains_of(audit_dir, repo)
        self._clock = clock
        self._refilling = asyncio.Lock()
        self._copying: dict[str, asyncio.Task[None]] = {}
        self._tasks: set[asyncio.Task[None]] = set()
        # The folders that this process has made, or has found whole.
        self._whole: set[Path] = set()
        self._users = 0

    def _record(self, key: str) -> Path:
        return self._folder / "records" / f"{key}.json"

    def _toolchain_record(self, name: str) -> Path:
        return self._folder / "toolchain-records" / f"{name}.json"

    def _files(self, build: Build) -> Path:
        return self._folder / "builds" / build.id

    def _spares(self, build: Build) -> list[Path]:
        return list(self._folder.glob(f"spares/{build.id}.*"))

    @contextlib.contextmanager
    def in_use(self) -> Iterator[Scratch]:
        """Nothing is pruned meanwhile. However the block ends, its work folders are deleted, and nobody waits for that.

        Pruning alone would leave them for as long as any other chat's set-up runs.
        """
        scratch = Scratch(self._folder / "work")
        self._users += 1
        try:
            yield scratch
        finally:
            self._users -= 1
            for folder in scratch.folders:
                self._start(_discard(folder))

    async def find(self, key: str) -> Build | None:
        build = _read(self._record(key))
        if build and build.has_files and not await self._is_whole(self._files(build), build):
            return None
        return build if build and (not build.toolchain or await self.find_toolchain(build.toolchain)) else None

    async def find_toolchain(self, name: str) -> Build | None:
        build = _read(self._toolchain_record(name)) if name.isalnum() else None
        return build if build and await self._is_whole(self.toolchains / name, build) else None

    async def _is_whole(self, folder: Path, build: Build) -> bool:
        if folder not in self._whole and await asyncio.to_thread(size_of, folder) >= build.size_bytes:
            self._whole.add(folder)
        return folder in self._whole and folder.exists()

    def note_use(self, build: Build) -> None:
        for record in (self._record(build.key), self._toolchain_record(build.toolchain)):
            with contextlib.suppress(FileNotFoundError):
                os.utime(record, (self._clock(), self._clock()))

    async def keep(self, build: Build, files: Path | None) -> Build:
        if files:
            build = msgspec.structs.replace(build, has_files=True, size_bytes=await asyncio.to_thread(size_of, files))
            self._files(build).parent.mkdir(exist_ok=True)
            self._whole.add(files.rename(self._files(build)))
        _write(self._record(build.key), build)
        self.note_use(build)
        return build

    async def empty_toolchain(self, name: str) -> Path:
        """It is installed where it stays, because it holds its own path."""
        self._toolchain_record(name).unlink(missing_ok=True)
        await asyncio.to_thread(remove_tree, self.toolchains / name)
        (self.toolchains / name).mkdir(parents=True)
        return self.toolchains / name

    async def keep_toolchain(self, name: str, hosts: tuple[str, ...]) -> Build:
        size_bytes = await asyncio.to_thread(size_of, self.toolchains / name)
        build = Build(key=name, id=name, toolchain=name, has_files=True, size_bytes=size_bytes, hosts=hosts)
        _write(self._toolchain_record(name), build)
        self.note_use(build)
        self._whole.add(self.toolchains / name)
        return build

    async def take_copy(self, build: Build, scratch: Scratch) -> Path:
        """Returns a folder that is the caller's to change."""
        target = scratch.new_folder() / "copy"
        if not self._spares(build) and (under_way := self._copying.pop(build.id, None)):
            await asyncio.wait([under_way])
        if spares := self._spares(build):
            was_made_here = spares[0] in self._whole
            self._whole.discard(spares[0])
            spares[0].rename(target)
            if not (was_made_here or await asyncio.to_thread(size_of, target) == build.size_bytes):
                target = target.with_name("again")
        if not target.exists():
            await self._copy(build, target, LOW_DISK_BYTES)
        # Copying would slow the turn that is starting. It can wait, if the next chat is provided for.
        self._start(self._refill(build, _REFILL_AFTER_S if len(spares) > 1 else 0))
        return target

    def _start(self, work: Coroutine[None, None, None]) -> asyncio.Task[None]:
        task = asyncio.create_task(work)
        self._tasks.add(task)
        task.add_done_callback(self._tasks.discard)
        return task

    async def _refill(self, build: Build, after_s: float) -> None:
        await asyncio.sleep(after_s)
        async with self._refilling:
            for _ in range(SPARE_COPIES - len(self._spares(build))):
                task = self._copying[build.id] = self._start(self._make_spare(build))
                await task
                self._copying.pop(build.id, None)

    async def _make_spare(self, build: Build) -> None:
        """With no spare, the next chat waits for a copy of its own, and is told if that fails too."""
        with self.in_use() as scratch, contextlib.suppress(DrewError, OSError):
            draft, spare = scratch.new_folder() / "copy", self._folder / "spares" / f"{build.id}.{uuid.uuid4().hex}"
            await self._copy(build, draft, SHORT_OF_DISK_BYTES, ("nice",))
            spare.parent.mkdir(exist_ok=True)
            self._whole.add(draft.rename(spare))

    async def _copy(self, build: Build, target: Path, leaves_bytes: int, prefix: tuple[str, ...] = ()) -> None:
        if free_on(self._folder).room_bytes < build.size_bytes + leaves_bytes:
            raise DrewError(words.DISK_FULL)
        # Strangers' scripts made these files. cp follows no link among them, and they no longer change.
        command = (*prefix, *_COPY, str(self._files(build)), str(target))
        with subprocess.Popen(command, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL) as copier:
            try:
                while copier.poll() is None:
                    await asyncio.sleep(0.01)
            finally:
                copier.kill()
        if copier.returncode:
            raise DrewError(f"cp could not copy {self._files(build)}")

    async def prune(self, ttl_s: float, limit_bytes: int) -> None:
        if self._users:
            return
        # Nothing is awaited until all is in the trash, so no build can begin among it.
        now, ttl_s, free_bytes = self._clock(), max(ttl_s, _SHORTEST_TTL_S), free_on(self._folder).room_bytes
        builds = {record: build for record in self._folder.glob("records/*.json") if (build := _read(record))}
        uses = [Use(build.key, record.stat().st_mtime, build.size_bytes) for record, build in builds.items()]
        doomed = keys_to_delete(uses, now, ttl_s, limit_bytes, free_bytes)
        kept = {record: build for record, build in builds.items() if build.key not in doomed}
        wanted = {*kept, *map(self._files, kept.values())}
        if free_bytes >= SHORT_OF_DISK_BYTES:
            wanted.update(spare for build in kept.values() for spare in self._spares(build))
        for record in self._folder.glob("toolchain-records/*.json"):
            if now - record.stat().st_mtime <= ttl_s:
                wanted.update((record, self.toolchains / record.stem))
        trash = self._folder / "trash"
        for kind in ("records", "toolchain-records", "builds", "spares", "toolchains", "work"):
            for path in set(self._folder.glob(f"{kind}/*")) - wanted:
                trash.mkdir(exist_ok=True)
                # A set-up that has just ended deletes its own work folder meanwhile.
                with contextlib.suppress(FileNotFoundError):
                    path.rename(trash / uuid.uuid4().hex)
                self._whole.discard(path)
        if trash.exists():
            await asyncio.to_thread(remove_tree, trash)

    async def close(self) -> None:
        """A spare that is cut short is made again when the next copy is taken."""
        # A task that is cancelled may start one that deletes its work folders.
        while self._tasks:
            for task in self._tasks:
                task.cancel()
            # A copy, because the last of them may leave the set before the wait begins.
            await run_uncancelled(asyncio.wait(set(self._tasks)))


async def _discard(folder: Path) -> None:
    """Pruning takes what this leaves, and may be at the same folder."""
    with contextlib.suppress(OSError):
        await run_uncancelled(asyncio.to_thread(remove_tree, folder))


def _read(record: Path) -> Build | None:
    try:
        return msgspec.json.decode(record.read_bytes(), type=Build)
    except (OSError, ValueError):
        return None


def _write(record: Path, build: Build) -> None:
    record.parent.mkdir(parents=True, exist_ok=True)
    write_whole(record, msgspec.json.encode(build))
