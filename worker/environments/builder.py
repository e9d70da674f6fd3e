"""Carries out plans: the default branch's for the cache, and any other for the one chat that needs it."""

import asyncio
import uuid
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path

import structlog
from msgspec.structs import replace

from drew.config.schema import Repo
from drew.environments.builds import Build, digest, stands
from drew.environments.hosts import hosts_in
from drew.environments.plan import Step
from drew.errors import DrewError, Unavailable
from drew.host.room import size_in_bytes
from drew.model.access import Refusal
from drew.model.turns.turn import TurnId
from drew.permissions.grant import Grant
from drew.wording.turns import environments as words
from worker.environments.commits import Planned
from worker.environments.runs import Result, Runs, drews_own_mounts
from worker.environments.store import Scratch, Store, toolchains_mount_point
from worker.gateway.setup_door import SetupAccess
from worker.image.environment.names import INCOMING, environment_name
from worker.sandbox.interface import Launch, Mount
from worker.sandbox.workspace import remove_tree

log = structlog.get_logger()

# Of a turn's variables, those that git needs. The rest are the chat's or its profile's.
_FOR_GIT = ("LANG", "GIT_TERMINAL_PROMPT", "DREW_GIT_NAME", "DREW_GIT_EMAIL")


@dataclass(frozen=True)
class Recipe:
    """All that decides one environment, and the means to make it."""

    planned: Planned
    # The blob of each of the plan's inputs, after the edits.
    contents: Mapping[str, str]
    key: str
    toolchain: str
    settings: Mapping[str, str]
    # With the limits and the image of the turn that asks, in which the result has to run.
    repo: Repo
    # The turn's launch, its profile, and where it has this checkout.
    turn: Launch
    profile: str
    checkout_target: str
    remote: str
    # The turn will have it at another path, as under the process runner.
    will_move: bool
    conditions: str
    # The configured repositories that its clone may read as submodules. They are part of `key`.
    submodule_repos: tuple[str, ...] = ()
    edits: Mapping[str, bytes | None] = field(default_factory=dict)
    # What it must not keep of the default branch's build.
    stale: tuple[str, ...] = ()


class Progress:
    """What one set-up is doing, for all who wait for it."""

    def __init__(self) -> None:
        self.describe: Callable[[], str] = lambda: words.WAITING
        self.refusals: list[Refusal] = []


class Builder:
    """One repository's."""

    def __init__(self, store: Store, runs: Runs, clock: Callable[[], float]) -> None:
        self.store = store
        self._runs = runs
        self._clock = clock
        self._one_at_a_time = asyncio.Lock()
        self._building: dict[str, tuple[asyncio.Task[Build], Progress]] = {}

    async def shared(self, recipe: Recipe, progress: Progress) -> Build:
        """`recipe` must be the default branch's. A build goes on for the others when one who waits is stopped."""
        build = await self.store.find(recipe.key)
        if build and stands(build, recipe.conditions, self._clock()):
            return build
        if recipe.key not in self._building:
            watched = Progress()
            task = asyncio.create_task(self._build(recipe, watched))
            self._building[recipe.key] = task, watched
            task.add_done_callback(lambda _: self._building.pop(recipe.key))
            # Reading the exception keeps asyncio from logging it when nobody waits any more.
            task.add_done_callback(lambda _: task.cancelled() or task.exception())
        task, watched = self._building[recipe.key]
        progress.describe = lambda: watched.describe()
        build = await asyncio.shield(task)
        progress.refusals += watched.refusals
        return build

    async def _build(self, recipe: Recipe, progress: Progress) -> Build:
        with self.store.in_use() as scratch:
            async with self._one_at_a_time:
                earlier = await self.store.find(recipe.key)
                if earlier and stands(earlier, recipe.conditions, self._clock()):
                    return earlier
                log.info("preparing an environment", repo=recipe.repo.name, key=recipe.key)
                try:
                    return await self._build_and_keep(recipe, earlier, progress, scratch)
                except (DrewError, Unavailable, OSError) as error:
                    return await self.store.keep(self._outcome(recipe, Result(str(error)), earlier), None)

    async def _build_and_keep(
        self, recipe: Recipe, earlier: Build | None, progress: Progress, scratch: Scratch
    ) -> Build:
        name, plan = f"build-{digest(recipe.repo.name.lower())}", recipe.planned.plan
        hosts = hosts_in(plan.hosts)
        if recipe.toolchain:
            if not (toolchain := await self.store.find_toolchain(recipe.toolchain)):
                # In a run of its own, so that no package's script ever has the toolchain writable.
                access = _access(recipe, name, hosts, is_sealed=False)
                folder = await self.store.empty_toolchain(recipe.toolchain)
                result, _ = await self._run(
                    recipe, access, plan.toolchain_queries, plan.toolchain, progress, scratch, folder
                )
                if result.error:
                    return await self.store.keep(self._outcome(recipe, result, earlier), None)
                toolchain = await self.store.keep_toolchain(recipe.toolchain, access.hosts)
            hosts = hosts_in((*hosts, *toolchain.hosts))
        access = _access(recipe, name, hosts, is_sealed=False)
        result, files = await self._run(recipe, access, plan.queries, plan.steps, progress, scratch)
        build = replace(
            self._outcome(recipe, result, earlier),
            hosts=access.hosts,
            toolchain=recipe.toolchain,
            has_read_submodule=access.has_read_submodule,
        )
        return await self.store.keep(build, files)

    async def own(
        self, recipe: Recipe, base: Build | None, earlier: Build | None, progress: Progress, scratch: Scratch
    ) -> tuple[Build, Path | None]:
        """For one chat, over a copy of `base`. It reaches the hosts of `base`, whatever its own files name."""
        plan, steps = recipe.planned.plan, recipe.planned.plan.steps
        shares_toolchain = not recipe.toolchain or await self.store.find_toolchain(recipe.toolchain)
        if not shares_toolchain:
            steps = (*plan.toolchain, *steps)
        progress.describe = lambda: words.COPYING
        fits = base and base.has_files and base.toolchain == recipe.toolchain
        seed = await self.store.take_copy(base, scratch) if base and fits else None
        access = _access(recipe, f"{recipe.turn.turn.chat}-setup", base.hosts if base else (), is_sealed=True)
        result, files = await self._run(recipe, access, (), steps, progress, scratch, None, seed, not shares_toolchain)
        if base and fits and not files:
            # It ran out of time or of room. The default branch's is better than none.
            files = await self.store.take_copy(base, scratch)
        build = replace(
            self._outcome(recipe, result, earlier),
            has_files=bool(files),
            toolchain=recipe.toolchain if shares_toolchain else "",
            has_read_submodule=access.has_read_submodule or bool(base and fits and base.has_read_submodule),
        )
        return build, files

    def _outcome(self, recipe: Recipe, result: Result, earlier: Build | None) -> Build:
        failures_before = earlier.failures if earlier and earlier.conditions == recipe.conditions else 0
        return Build(
            key=recipe.key,
            id=uuid.uuid4().hex[:12],
            error=result.error,
            log=result.log if result.error else "",
            failures=failures_before + 1 if result.error else 0,
            ended_at=self._clock(),
            conditions=recipe.conditions,
        )

    async def _run(
        self,
        recipe: Recipe,
        access: SetupAccess,
        queries: Sequence[Step],
        steps: Sequence[Step],
        progress: Progress,
        scratch: Scratch,
        new_toolchain: Path | None = None,
        seed: Path | None = None,
        has_own_toolchain: bool = False,
    ) -> tuple[Result, Path | None]:
        """Also returns a folder with `env` and `files`, if the run got to its end. `seed` is such a folder."""
        work = scratch.new_folder()
        home, checkout, result_folder = work / "home", work / "checkout", work / "result"
        parts = {"env": home / environment_name(recipe.repo.name), "files": checkout / INCOMING}
        for folder in (home, checkout, result_folder):
            folder.mkdir()
        for part, place in parts.items() if seed else ():
            assert seed
            (seed / part).rename(place)
        titles = dict(enumerate(step.title for step in (*queries, *steps)))
        progress.describe = lambda: titles.get(access.step, words.STARTING)
        plan = recipe.planned.plan
        job = {
            "commit": "" if new_toolchain else recipe.planned.commit,
            "edits": recipe.edits,
            "stale": recipe.stale,
            "inputs": plan.inputs,
            "queries": queries,
            "steps": steps,
            "variables": plan.variables,
            "path": plan.path,
            "will_move": recipe.will_move,
        }
        toolchain = self.store.toolchains / recipe.toolchain if recipe.toolchain and not has_own_toolchain else None
        launch = self._launch(recipe, access.grant.turn, work, toolchain, new_toolchain)
        result = await self._runs.run(launch, access, job, work, (work, *filter(None, [new_toolchain])))
        progress.refusals += access.refusals
        if result.error and access.refusals:
            result = replace(result, error=words.with_refusal(result.error, access.refusals[-1]))
        is_usable = result.is_complete and not new_toolchain
        if is_usable and any(place.is_symlink() or not place.is_dir() for place in parts.values()):
            result, is_usable = Result(words.FOLDER_REPLACED, result.log), False
        for part, place in parts.items() if is_usable else ():
            place.rename(result_folder / part)
        progress.describe = lambda: words.COPYING
        for folder in (home, checkout):
            await asyncio.to_thread(remove_tree, folder)
        return result, result_folder if is_usable else None

    def _launch(
        self, recipe: Recipe, name: TurnId, work: Path, toolchain: Path | None, new_toolchain: Path | None
    ) -> Launch:
        """Under Docker each folder has the path that it will have in a turn."""
        toolchains = toolchains_mount_point(recipe.repo.name)
        return Launch(
            turn=name,
            repo=recipe.repo,
            workdir=work / "checkout",
            entrypoint=recipe.turn.entrypoint,
            mounts=(
                *drews_own_mounts(recipe.turn),
                Mount(work / "checkout", recipe.checkout_target, writable=True),
                Mount(work / "home", "/home/drew", writable=True),
                *([Mount(toolchain, f"{toolchains}/{toolchain.name}", bool(new_toolchain))] if toolchain else []),
            ),
            env={
                **recipe.settings,
                **{variable: recipe.turn.env[variable] for variable in _FOR_GIT},
                "DREW_REPO": recipe.repo.name,
                "DREW_REMOTE": recipe.remote,
                "DREW_DISK_BYTES": str(size_in_bytes(recipe.repo.disk)),
            },
            path_env={"HOME": work / "home", **({"DREW_TOOLCHAIN": toolchain} if toolchain else {})},
        )

    async def close(self) -> None:
        tasks = [task for task, _ in self._building.values()]
        for task in tasks:
            task.cancel()
        await asyncio.gather(*tasks, return_exceptions=True)
        await self.store.close()


def _access(recipe: Recipe, name: str, hosts: tuple[str, ...], is_sealed: bool) -> SetupAccess:
    repo = recipe.repo
    grant = Grant(turn=TurnId(name, 0), repo=repo.name, profile=recipe.profile, capability="read", left_usd=0)
    grant = replace(grant, submodule_repos=recipe.submodule_repos)
    return SetupAccess(grant, listed=repo.setup_egress, hosts=hosts, is_sealed=is_sealed)
