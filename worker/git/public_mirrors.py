"""Mirrors of public repositories that are submodules. They are fetched with no credential, bounded, and pruned."""

import asyncio
import contextlib
import os
import shutil
import time
import uuid
from collections.abc import Collection, Mapping, Sequence
from pathlib import Path

from drew.config.schema import Repo
from drew.errors import DrewError
from drew.host.paths import Paths
from drew.host.room import LOW_DISK_BYTES, free_on
from drew.model.turns.turn import TurnId
from drew.wording.agent import contents
from worker.git.command import OnProgress
from worker.git.mirror import Mirror

LARGEST_BYTES = 4 * 2**30
TOTAL_BYTES = 16 * 2**30
MOST_MIRRORS = 1000
UNUSED_S = 30 * 86400
_MEASURE_EVERY_S = 0.5
_PRUNE_EVERY_S = 600
_TOO_LARGE_FOR_S = 3600
# The operator's git config, ~/.netrc or SSH key could log in, and a private repository would then pass for public.
_ANONYMOUS = {
    **dict.fromkeys(("HOME", "XDG_CONFIG_HOME", "NETRC", "GIT_CONFIG_GLOBAL", "GIT_CONFIG_SYSTEM"), os.devnull),
    **dict.fromkeys(("GIT_ASKPASS", "SSH_ASKPASS", "GIT_CONFIG_PARAMETERS"), ""),
    "GIT_CONFIG_NOSYSTEM": "1",
    "GIT_CONFIG_COUNT": "0",
    "GIT_ALLOW_PROTOCOL": "http:https",
}


class TooLarge(DrewError):
    pass


async def _no_login(*_: object) -> Mapping[str, str]:
    return _ANONYMOUS


class PublicMirror(Mirror):
    def __init__(self, paths: Paths, repo: Repo) -> None:
        super().__init__(paths, repo, _no_login)
        self.path = _folder(paths) / f"{repo.name.lower()}.git"
        self.users: set[TurnId] = set()
        self._fresh_for: set[TurnId] = set()
        self._too_large_until = 0.0

    async def refresh_for(self, turn: TurnId) -> None:
        """Once a turn. It is also the proof that the repository is still public."""
        if turn not in self._fresh_for or self._is_suspect:
            await super().refresh_for(turn)
            self._fresh_for.add(turn)
            self.path.touch()

    def forget(self, turn: TurnId) -> None:
        super().forget(turn)
        self.users.discard(turn)
        self._fresh_for.discard(turn)

    @property
    def is_in_use(self) -> bool:
        return bool(self.users or self._refreshes)

    async def _fetch(self, refspecs: Sequence[str], on_progress: OnProgress, longest_silence_s: float) -> None:
        if time.monotonic() >= self._too_large_until:
            fetch = asyncio.create_task(super()._fetch(refspecs, on_progress, longest_silence_s))
            try:
                while True:
                    is_done, _ = await asyncio.wait([fetch], timeout=_MEASURE_EVERY_S)
                    size = await asyncio.to_thread(_bytes_in, self.path / "objects")
                    if size > LARGEST_BYTES or free_on(self.path).room_bytes < 4 * LOW_DISK_BYTES:
                        break
                    if is_done:
                        return fetch.result()
            finally:
                fetch.cancel()
                await asyncio.gather(fetch, return_exceptions=True)
            self._too_large_until = time.monotonic() + _TOO_LARGE_FOR_S
            self._fresh_for.clear()
            await self._delete()
        raise TooLarge(contents.submodule_too_large(self.repo.name, LARGEST_BYTES))


class PublicMirrors:
    def __init__(self, paths: Paths, github_url: str) -> None:
        self._paths = paths
        self._github_url = github_url
        self._mirrors: dict[str, PublicMirror] = {}
        self._prune_at = 0.0

    async def open(self, name: str, turn: TurnId) -> PublicMirror:
        """Raises `DrewError` unless anyone can read the repository now."""
        if not (mirror := self._mirrors.get(name.lower())):
            repo = Repo(name=name, git_url=f"{self._github_url}/{name}.git")
            mirror = self._mirrors[name.lower()] = PublicMirror(self._paths, repo)
            mirror.remove_crash_leftovers()
        mirror.users.add(turn)
        is_new = not mirror.path.exists()
        await mirror.refresh_for(turn)
        if is_new or time.monotonic() >= self._prune_at:
            await self.prune()
        return mirror

    async def prune(self) -> None:
        self._prune_at = time.monotonic() + _PRUNE_EVERY_S
        found = await asyncio.to_thread(_measure, _folder(self._paths))
        in_use = {mirror.path for mirror in self._mirrors.values() if mirror.is_in_use}
        # With no wait in between, so that no turn takes up a mirror that is about to go.
        for path in to_prune(found, in_use, time.time()):
            self._mirrors.pop(f"{path.parent.name}/{path.name.removesuffix('.git')}", None)
            with contextlib.suppress(FileNotFoundError):
                path.rename(f"{path}~{uuid.uuid4().hex}~pruned")
        await asyncio.to_thread(_delete_pruned, _folder(self._paths))

    def forget(self, turn: TurnId) -> None:
        for mirror in self._mirrors.values():
            mirror.forget(turn)

    async def close(self) -> None:
        for mirror in list(self._mirrors.values()):
            await mirror.close()


def to_prune(found: Mapping[Path, tuple[float, int]], in_use: Collection[Path], now: float) -> list[Path]:
    """`found` has each mirror's last use and size. Those that were used last are kept."""
    pruned, total, count = [], 0, 0
    for path, (used_at, size) in sorted(found.items(), key=lambda item: (item[0] not in in_use, -item[1][0])):
        if path in in_use or (now - used_at < UNUSED_S and total + size <= TOTAL_BYTES and count < MOST_MIRRORS):
            total, count = total + size, count + 1
        else:
            pruned.append(path)
    return pruned


def _folder(paths: Paths) -> Path:
    """No owner's name has a plus sign."""
    return paths.root / "mirrors" / "+public"


def _measure(folder: Path) -> dict[Path, tuple[float, int]]:
    found = {}
    for path in folder.glob("*/*.git"):
        with contextlib.suppress(FileNotFoundError):
            found[path] = path.stat().st_mtime, _bytes_in(path)
    return found


def _delete_pruned(folder: Path) -> None:
    """Also those of an earlier pruning that was cut short."""
    for path in folder.glob("*/*~pruned"):
        shutil.rmtree(path, ignore_errors=True)


def _bytes_in(folder: Path) -> int:
    total = 0
    for parent, _, names in os.walk(folder):
        for name in names:
            with contextlib.suppress(FileNotFoundError):
                total += Path(parent, name).lstat().st_size
    return total
