"""A bare copy of a repository on the host. Turns fetch from it, and only it talks to the real one."""

import asyncio
import contextlib
import hashlib
import re
import shutil
import time
import uuid
from collections.abc import Awaitable, Callable, Mapping, Sequence
from weakref import WeakValueDictionary

from drew.config.schema import Repo
from drew.errors import DrewError, Unavailable
from drew.host.files import write_whole
from drew.host.paths import Paths
from drew.model.access import Capability
from drew.model.turns.turn import TurnId
from drew.text import one_line
from worker.git.command import GitFailed, OnProgress, git
from worker.git.damage import has_layout, is_damaged, names_damage, remove_locks
from worker.network.client_routes import git_route
from worker.network.connection_errors import git_connection_problem

GitAccess = Callable[[Repo, Capability], Awaitable[Mapping[str, str]]]

_HEAD_FRESH_S = 300
# A turn stops waiting for a fetch that has been silent, or has gone on, for this long. The fetch itself goes on.
_SILENCE_PATIENCE_S = 20
_PATIENCE_S = 60
_LOOK_EVERY_S = 1
# A fetch that has been silent for this long is ended.
_LONGEST_SILENCE_S = 300
# git holds a lock for a moment only.
_LOCK_STALE_S = 1
_VERIFIED_FOR_S = 300
# The commit that the real repository's HEAD was on at the last fetch.
_UPSTREAM_HEAD = "refs/drew/head"
_PERMANENT_FAILURE = re.compile(
    r"not found|not a git repository|not appear to be a git|Authentication failed|could not read Username"
    r"|Permission denied|error: 40[13]|dubious ownership|Host key verification",
    re.IGNORECASE,
)


class NoDefaultBranch(DrewError):
    """The repository is there, but it has nothing to check out."""


class Mirror:
    def __init__(self, paths: Paths, repo: Repo, access: GitAccess) -> None:
        self.repo = repo
        self.path = paths.root / "mirrors" / f"{repo.name.lower()}.git"
        self._access = access
        self._creating = asyncio.Lock()
        self._extras: WeakValueDictionary[str, asyncio.Lock] = WeakValueDictionary()
        # At most two: the refresh that is under way, and the one that follows it.
        self._refreshes: list[asyncio.Task[None]] = []
        self._waiting_refresh: asyncio.Task[None] | None = None
        self._prefetches: dict[TurnId, asyncio.Future[None]] = {}
        self._listeners: list[OnProgress] = []
        self._heard_at = 0.0
        # It may never have been fetched whole.
        self._is_filling = True
        self._is_suspect = False
        # How many are under way. The host has no part in their silence.
        self._verifications = 0
        self._verified_at: float | None = None
        self._default_branch = ""
        self._head_read_at = 0.0
        # The real repository's HEAD, branches and tags at the last refresh, each with its object id.
        self.refs: Mapping[bytes, bytes] = {}

    async def upstream(
        self,
        capability: Capability,
        *args: str,
        timeout_s: float = 1800,
        env: Mapping[str, str] | None = None,
        on_progress: OnProgress | None = None,
        longest_silence_s: float | None = None,
    ) -> bytes:
        """Runs a git command that talks to the real repository."""
        # Without this a connection that went dead lasts until the timeout.
        stall = {"GIT_HTTP_LOW_SPEED_LIMIT": "1", "GIT_HTTP_LOW_SPEED_TIME": "120"}
        access = await self._access(self.repo, capability)
        env = {**stall, **git_route(self.repo.git_url, self.path), **access, **(env or {})}
        return await git(
            self.path, *args, env=env, timeout_s=timeout_s, on_progress=on_progress, longest_silence_s=longest_silence_s
        )

    async def default_branch(self, fresh: bool = False) -> str:
        """Raises `DrewError` for a repository that is wrong, and `Unavailable` for one that is out of reach."""
        if fresh or self._is_head_stale():
            try:
                await self._with_repair(self._read_head)
            except GitFailed as error:
                raise self._explain_failure(error) from None
        return self._default_branch

    def _is_head_stale(self) -> bool:
        return not self._head_read_at or time.monotonic() - self._head_read_at > _HEAD_FRESH_S

    async def check_access(self) -> None:
        """Checks the config at the engine's start. An empty repository passes, so that it does not stop the others."""
        with contextlib.suppress(NoDefaultBranch):
            await self.default_branch()

    async def _read_head(self) -> None:
        listing = await self.upstream("read", "ls-remote", "--symref", "--", self.repo.git_url, "HEAD", timeout_s=30)
        if not (head := re.match(r"ref: refs/heads/([^\t]+)\tHEAD\n", listing.decode(errors="replace"))):
            raise self._no_default_branch()
        if head[1] != self._default_branch:
            await git(self.path, "symbolic-ref", "HEAD", f"refs/heads/{head[1]}")
        self._default_branch, self._head_read_at = head[1], time.monotonic()

    async def refresh(self, on_progress: OnProgress | None = None) -> None:
        """Waits for as long as it takes. A turn has `refresh_for`."""
        listeners = [on_progress] if on_progress else []
        self._listeners += listeners
        try:
            await asyncio.shield(self._next_refresh())
        finally:
            self._listeners = [one for one in self._listeners if one not in listeners]

    def _next_refresh(self) -> asyncio.Task[None]:
        """Those who ask together share a fetch and its failure, but only of one that begins after they asked."""
        if self._waiting_refresh is None:
            if not self._refreshes:
                self._heard_at = time.monotonic()
            task = self._waiting_refresh = asyncio.create_task(self._refresh_after(list(self._refreshes)))
            self._refreshes.append(task)
            task.add_done_callback(self._refreshes.remove)
            # Reading the exception keeps asyncio from logging it when nobody waits any more.
            task.add_done_callback(lambda _: task.cancelled() or task.exception())
        return self._waiting_refresh

    async def _refresh_after(self, earlier: Sequence[asyncio.Task[None]]) -> None:
        if earlier:
            await asyncio.wait(earlier)
        self._waiting_refresh, self._heard_at = None, time.monotonic()
        if self._is_suspect:
            self._is_suspect = False
            await self._verify()
        try:
            await self._with_repair(self._fetch_branches)
        except GitFailed as error:
            raise self._explain_failure(error) from None

    async def _fetch_branches(self) -> None:
        if self._is_head_stale():
            await self._read_head()
        if self._is_filling:
            self._is_filling = await self._look_up([_UPSTREAM_HEAD]) == [None]
        refspecs = ("+refs/heads/*:refs/heads/*", "+refs/tags/*:refs/tags/*", f"+HEAD:{_UPSTREAM_HEAD}")
        self._heard_at = time.monotonic()
        await self._fetch(refspecs, self._hear, _LONGEST_SILENCE_S)
        self._is_filling = False
        self.refs = await self._list_refs()
        # A cheap test, since asking for the default branch's name makes GitHub list every pull request's refs.
        if self.refs.get(f"refs/heads/{self._default_branch}".encode()) != self.refs.get(b"HEAD"):
            await self._read_head()

    def _hear(self, progress: str) -> None:
        self._heard_at = time.monotonic()
        # git can complain of a damaged pack, and still succeed by fetching its objects again.
        if names_damage(progress):
            self._suspect()
        for listener in self._listeners:
            listener(progress)

    async def _fetch(self, refspecs: Sequence[str], on_progress: OnProgress, longest_silence_s: float) -> None:
        # Without --keep, git shows no progress while it receives a few large objects.
        keep = ["--keep"] if self._is_filling else []
        options = ("--progress", "--prune", "--no-tags", "--no-write-fetch-head", *keep)
        command = ("fetch", *options, "--", self.repo.git_url, *refspecs)
        await self.upstream("read", *command, on_progress=on_progress, longest_silence_s=longest_silence_s)

    async def _list_refs(self) -> dict[bytes, bytes]:
        listed = await git(
            self.path, "for-each-ref", "--format=%(refname) %(objectname)", "refs/heads/", "refs/tags/", _UPSTREAM_HEAD
        )
        rows = (line.split(b" ") for line in listed.splitlines())
        return {b"HEAD" if name == _UPSTREAM_HEAD.encode() else name: oid for name, oid in rows}

    async def _look_up(self, names: Sequence[str]) -> list[str | None]:
        """The object id of each name, or None for one that the mirror lacks."""
        asked = "".join(f"{name}\n" for name in names).encode()
        found = await git(self.path, "cat-file", "--batch-check=%(objectname)", stdin=asked)
        return [None if b" " in line else line.decode() for line in found.splitlines()]

    async def fetch_pulls(self, numbers: Sequence[int]) -> None:
        """Pull requests' refs are fetched only on demand, because a busy repository has a hundred thousand."""
        await self._fetch_extras([f"+refs/pull/{number}/*:refs/pull/{number}/*" for number in numbers])

    async def fetch_objects(self, oids: Sequence[str]) -> None:
        """Fetches commits that are on no branch, such as the last one of a squashed pull request."""
        found = await self._look_up(oids)
        if missing := [oid for oid, there in zip(oids, found, strict=True) if not there]:
            await self._fetch_extras(missing)

    async def _fetch_extras(self, refspecs: Sequence[str]) -> None:
        """Waits only for those who fetch the same things, since two fetches cannot both update a ref."""
        async with contextlib.AsyncExitStack() as held:
            try:
                async with asyncio.timeout(_PATIENCE_S):
                    for refspec in sorted(set(refspecs)):
                        await held.enter_async_context(self._extras.setdefault(refspec, asyncio.Lock()))
            except TimeoutError:
                raise self._still_fetching() from None
            try:
                await self._with_repair(lambda: self._fetch(refspecs, lambda _: None, _PATIENCE_S))
            except GitFailed as error:
                if re.search(r"not our ref|unadvertised object", str(error)):
                    raise DrewError(f"The repository {self.repo.name} has no such commit.") from None
                raise self._explain_failure(error) from None

    def prefetch_for(self, turn: TurnId) -> None:
        """Refreshes the mirror while the turn's container starts, so that the turn's first fetch waits less."""
        self._prefetches[turn] = self._next_refresh()

    async def refresh_for(self, turn: TurnId) -> None:
        """Raises `Unavailable` if the host is silent or slow, so that the turn can say so and go on or give way."""
        refresh, asked_at = self._prefetches.pop(turn, None) or self._next_refresh(), time.monotonic()
        while not (await asyncio.wait([refresh], timeout=_LOOK_EVERY_S))[0]:
            if time.monotonic() - self._heard_at > _SILENCE_PATIENCE_S and not self._verifications:
                raise Unavailable(f"Cannot reach the repository {self.repo.name}: its host does not answer.")
            # Before the first fetch has ended, no turn has anything to go on with.
            if time.monotonic() - asked_at > _PATIENCE_S and not self._is_filling:
                raise self._still_fetching()
        refresh.result()

    def keep_refresh_for(self, turn: TurnId) -> None:
        """Lets the refresh that the turn has just waited for serve its next request too."""
        self._prefetches[turn] = asyncio.get_running_loop().create_future()
        self._prefetches[turn].set_result(None)

    async def verify_for(self, turn: TurnId) -> None:
        """For a turn that could not use what it was sent. git serves damaged objects without noticing."""
        self._suspect()
        await self.refresh_for(turn)

    def _suspect(self) -> None:
        """Has the next refresh read every object first, unless one has lately found them whole."""
        if self._verified_at is None or time.monotonic() - self._verified_at > _VERIFIED_FOR_S:
            self._is_suspect = True

    def forget(self, turn: TurnId) -> None:
        self._prefetches.pop(turn, None)

    async def close(self) -> None:
        for task in self._refreshes:
            task.cancel()
        await asyncio.gather(*self._refreshes, return_exceptions=True)
        self._waiting_refresh = None

    def remove_crash_leftovers(self) -> None:
        """Removes stale locks and the objects of unfinished transfers. Call it only before the mirror is in use."""
        remove_locks(self.path)
        for pack in self.path.glob("objects/pack/tmp_*"):
            pack.unlink(missing_ok=True)
        for folder in (*self.path.glob("incoming-*"), *self.path.parent.glob(f"{self.path.name}~*")):
            shutil.rmtree(folder, ignore_errors=True)

    async def _with_repair(self, step: Callable[[], Awaitable[None]]) -> None:
        """Runs `step` once more if it failed through a fault of the mirror, which is mended first."""
        try:
            await self._create()
            await step()
            return
        except GitFailed as error:
            if re.search(r"\.(lock|new)'?: File exists", str(error)):
                await asyncio.sleep(_LOCK_STALE_S)
                remove_locks(self.path, _LOCK_STALE_S)
            elif names_damage(str(error)):
                await self._verify()
            elif has_layout(self.path):
                raise
        await self._create()
        await step()

    async def _verify(self) -> None:
        self._verifications += 1
        try:
            must_go = await is_damaged(self.path)
        finally:
            self._verifications, self._heard_at = self._verifications - 1, time.monotonic()
        if must_go:
            await self._delete()
        else:
            self._verified_at = time.monotonic()

    async def _create(self) -> None:
        """Starts afresh if the mirror is gone, or is a copy of another `git_url`, whose commits must not be served."""
        # A digest, because the address may hold a password.
        source, note = hashlib.sha256(self.repo.git_url.encode()).hexdigest().encode(), self.path / "drew-source"
        async with self._creating:
            if not has_layout(self.path) or (note.exists() and note.read_bytes() != source):
                await self._delete()
                self.path.mkdir(parents=True, exist_ok=True)
                await git(self.path, "init", "--quiet", "--bare", "--template=")
            if not note.exists():
                write_whole(note, source)

    async def _delete(self) -> None:
        self._default_branch, self._head_read_at, self._is_filling = "", 0.0, True
        # Renamed first, so that nobody finds half a mirror. No repository's name has a "~".
        with contextlib.suppress(FileNotFoundError):
            trash = self.path.rename(f"{self.path}~{uuid.uuid4().hex}")
            await asyncio.to_thread(shutil.rmtree, trash, ignore_errors=True)

    def _still_fetching(self) -> Unavailable:
        return Unavailable(f"The repository {self.repo.name} is slow to fetch. DREW is still at it, so try again soon.")

    def _no_default_branch(self) -> NoDefaultBranch:
        return NoDefaultBranch(
            f"The repository {self.repo.name} has no default branch: it is empty, or its HEAD names a branch that is "
            "gone. Push a first commit to it, or choose its default branch."
        )

    def _explain_failure(self, error: GitFailed) -> DrewError | Unavailable:
        if problem := git_connection_problem(self.repo.git_url, str(error)):
            return Unavailable(f"Cannot reach the repository {self.repo.name}: {problem}")
        if "couldn't find remote ref HEAD" in str(error):
            return self._no_default_branch()
        # The list of updated refs and the progress lines are no part of the cause.
        lines = [line for line in str(error).splitlines() if not re.search(r" -> |\d% \(", line)]
        detail = one_line(next((line for line in lines if "fatal:" in line), " ".join(lines)), 200)
        if _PERMANENT_FAILURE.search("\n".join(lines)):
            return DrewError(
                f"Cannot read the repository {self.repo.name} ({detail}). "
                "Check its `name` and `git_url`. If it is private, GITHUB_TOKEN or the GitHub App needs access to "
                "its contents."
            )
        return Unavailable(f"Cannot reach the repository {self.repo.name} ({detail}).")
