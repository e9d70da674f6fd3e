"""A bare copy of a repository on the host. Turns fetch from it, and only it talks to the real one."""

import asyncio
import re
import shutil
import time
from collections.abc import Awaitable, Callable, Mapping

from drew.config import Capability, Repo
from drew.errors import DrewError, Unavailable
from drew.paths import Paths
from drew.text import one_line
from drew.turn import TurnId
from worker.gateway.git import GitFailed, OnProgress, git

GitAccess = Callable[[Repo, Capability], Awaitable[Mapping[str, str]]]

_HEAD_FRESH_S = 300
_NOT_A_PASSING_FAULT = re.compile(
    r"not found|not a git repository|not appear to be a git|Authentication failed|could not read Username"
    r"|Permission denied|error: 40[13]|dubious ownership|Host key verification",
    re.IGNORECASE,
)


class Mirror:
    def __init__(self, paths: Paths, repo: Repo, access: GitAccess) -> None:
        self.repo = repo
        self.path = paths.root / "mirrors" / f"{repo.name.lower()}.git"
        self._access = access
        self._lock = asyncio.Lock()
        self._creating = asyncio.Lock()
        self._exists = False
        self._early: dict[TurnId, asyncio.Task[None]] = {}
        self._fetch_began_at = 0.0
        self._default_branch = ""
        self._head_read_at = 0.0

    async def upstream(
        self,
        capability: Capability,
        *args: str,
        timeout_s: float = 1800,
        env: Mapping[str, str] | None = None,
        on_progress: OnProgress | None = None,
    ) -> bytes:
        """Runs a git command that talks to the real repository."""
        # Without this a connection that went dead holds the mirror's lock until the timeout.
        stall = {"GIT_HTTP_LOW_SPEED_LIMIT": "1", "GIT_HTTP_LOW_SPEED_TIME": "120"}
        access = await self._access(self.repo, capability)
        return await git(
            self.path, *args, env={**stall, **access, **(env or {})}, timeout_s=timeout_s, on_progress=on_progress
        )

    async def default_branch(self, fresh: bool = False) -> str:
        """Raises `DrewError` for a repository that is wrong, and `Unavailable` for one that is out of reach."""
        if fresh or not self._head_read_at or time.monotonic() - self._head_read_at > _HEAD_FRESH_S:
            try:
                await self._read_head()
            except GitFailed as error:
                raise self._explained(error) from None
        return self._default_branch

    async def _read_head(self) -> None:
        await self._create()
        listing = await self.upstream("read", "ls-remote", "--symref", "--", self.repo.git_url, "HEAD", timeout_s=30)
        if not (head := re.match(r"ref: refs/heads/(\S+)", listing.decode(errors="replace"))):
            raise DrewError(f"The repository {self.repo.name} has no default branch. Push a first commit to it.")
        if head[1] != self._default_branch:
            await git(self.path, "symbolic-ref", "HEAD", f"refs/heads/{head[1]}")
        self._default_branch, self._head_read_at = head[1], time.monotonic()

    async def refresh(self, on_progress: OnProgress | None = None) -> None:
        asked_at = time.monotonic()
        async with self._lock:
            # Turns that start together share a fetch, but only one that began after they asked.
            if self._fetch_began_at > asked_at:
                return
            await self.default_branch()
            began_at = time.monotonic()
            try:
                await self.upstream(
                    "read",
                    *(
                        "fetch",
                        "--progress" if on_progress else "--quiet",
                        "--prune",
                        "--no-write-fetch-head",
                        "--",
                        self.repo.git_url,
                    ),
                    *("+refs/heads/*:refs/heads/*", "+refs/tags/*:refs/tags/*"),
                    on_progress=on_progress,
                )
            except GitFailed as error:
                raise self._explained(error) from None
            self._fetch_began_at = began_at

    def expect_fetch(self, turn: TurnId) -> None:
        """Refreshes while the turn's container starts, so that its first fetch need not wait for both in a row."""
        task = self._early[turn] = asyncio.create_task(self.refresh())
        task.add_done_callback(lambda _: task.cancelled() or task.exception())

    async def refresh_for(self, turn: TurnId) -> None:
        early = self._early.pop(turn, None)
        await (asyncio.shield(early) if early else self.refresh())

    def forget(self, turn: TurnId) -> None:
        self._early.pop(turn, None)

    async def close(self) -> None:
        for task in self._early.values():
            task.cancel()
        await asyncio.gather(*self._early.values(), return_exceptions=True)

    def mend(self) -> None:
        """Removes what a crash left: locks that nobody holds, and the objects of pushes. Only before it is in use."""
        for lock in (*self.path.glob("*.lock"), *self.path.glob("refs/**/*.lock")):
            lock.unlink(missing_ok=True)
        for incoming in self.path.glob("incoming-*"):
            shutil.rmtree(incoming, ignore_errors=True)

    async def _create(self) -> None:
        async with self._creating:
            if not self._exists:
                self.path.mkdir(parents=True, exist_ok=True)
                await git(self.path, "init", "--quiet", "--bare", "--template=")
                self._exists = True

    def _explained(self, error: GitFailed) -> DrewError | Unavailable:
        said = one_line(next((line for line in str(error).splitlines() if "fatal:" in line), str(error)), 200)
        if _NOT_A_PASSING_FAULT.search(str(error)):
            return DrewError(
                f"Cannot read the repository {self.repo.name} ({said}). "
                "Check its `name` and `git_url`; a private one needs GITHUB_TOKEN or a GitHub App."
            )
        return Unavailable(f"Cannot reach the repository {self.repo.name} ({said}).")
