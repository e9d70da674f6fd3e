"""Answers a turn that asks for its repository's set-up. The turn is running by then, and waits.

So it can be stopped, shows its progress, and is adopted like any other. After a restart it simply asks again.
"""

import asyncio
import contextlib
import hashlib
import uuid
from collections.abc import Callable
from dataclasses import dataclass, replace
from pathlib import Path

import msgspec
import structlog
from aiohttp import web

from drew.config.schema import Config, Repo
from drew.environments.builds import (
    Build,
    digest,
    environment_key,
    retry_at,
    settings_for,
    stale_folders,
    stands,
    toolchain_key,
)
from drew.environments.logins import logins_in
from drew.environments.messages import Done, Reply, Request, SendEdits, Working
from drew.environments.plan import AUTO
from drew.environments.planning import new_dependency_files
from drew.errors import DrewError, Unavailable, cause_of
from drew.host.room import size_in_bytes
from drew.model.turns.turn import TurnId
from drew.permissions.grant import Grant
from drew.wording.turns import environments as words
from worker.environments.builder import Builder, Progress, Recipe
from worker.environments.commits import Commits, Planned, changes_inputs, is_on_no_branch
from worker.environments.runs import Runs
from worker.environments.store import Scratch, Store, toolchains_mount_point
from worker.environments.written import checkout_of, run_written_setup
from worker.gateway.request import GatewayRequest, run_uncancelled
from worker.gateway.server import Gateway
from worker.git.command import GitFailed
from worker.image.environment.names import INCOMING
from worker.sandbox.interface import Launch, Sandbox

log = structlog.get_logger()

_REPLY_WITHIN_S = 0.5
_MOST_REQUESTS = 50


@dataclass
class _Job:
    id: str
    task: asyncio.Task[Reply]
    progress: Progress
    number: int


class SetupDesk:
    def __init__(
        self,
        config: Config,
        sandbox: Sandbox,
        gateway: Gateway,
        launch_of: Callable[[TurnId], Launch],
        clock: Callable[[], float],
    ) -> None:
        self._config = config
        self._root = Path(config.audit_dir)
        self._sandbox = sandbox
        self._gateway = gateway
        self._launch_of = launch_of
        self._clock = clock
        self._runs = Runs(sandbox, gateway, config.worker_timeout_s)
        self._commits = Commits()
        self._builders: dict[str, Builder] = {}
        # A turn has one at a time.
        self._jobs: dict[TurnId, _Job] = {}

    def has_sandbox(self, name: str) -> bool:
        return name in self._runs.names

    async def serve(self, request: GatewayRequest) -> web.Response:
        try:
            asked = msgspec.json.decode(await request.http.read(), type=Request)
        except ValueError as error:
            return web.Response(status=400, text=str(error))
        reply = await self._reply(request.about(asked.repo), asked)
        return web.Response(body=msgspec.json.encode(reply), content_type="application/json")

    async def _reply(self, request: GatewayRequest, asked: Request) -> Reply:
        turn = request.grant.turn
        job = self._jobs.get(turn)
        if asked.gives_up:
            await _end(job)
            return Done()
        if job is None or job.id != asked.id:
            number = job.number + 1 if job else 1
            if number > _MOST_REQUESTS:
                return Done(error=words.ASKED_TOO_OFTEN)
            progress = Progress()
            task = asyncio.create_task(self._set_up(request, asked, progress, job))
            job = self._jobs[turn] = _Job(asked.id, task, progress, number)
        await asyncio.wait([job.task], timeout=_REPLY_WITHIN_S)
        if not job.task.done():
            return Working(words.progress(request.grant.repo, job.progress.describe()))
        return Done(error=words.ended_early("")) if job.task.cancelled() else job.task.result()

    async def _set_up(self, request: GatewayRequest, asked: Request, progress: Progress, earlier: _Job | None) -> Reply:
        # This job may be ended in its turn. The next would then meet the earlier one's sandbox, under the same name.
        await run_uncancelled(_end(earlier))
        grant, repo = request.grant, self._config.repo(request.grant.repo)
        try:
            turn = self._launch_of(grant.turn)
            if repo.setup == AUTO:
                with self._builder(repo.name).store.in_use() as scratch:
                    reply = await self._provide(request, turn, asked, progress, scratch)
            else:
                reply = await run_written_setup(self._runs, self._config, request, turn, progress)
            for refusal in progress.refusals:
                await request.record_refusal(refusal)
        except Exception as error:
            # A failed set-up stops no turn.
            if not isinstance(error, DrewError | Unavailable | OSError | GitFailed):
                log.exception("set-up failed", chat=grant.turn.chat)
            return Done(error=cause_of(error))
        return reply

    def _builder(self, repo: str) -> Builder:
        if repo.lower() not in self._builders:
            self._builders[repo.lower()] = Builder(Store(self._root, repo, self._clock), self._runs, self._clock)
        return self._builders[repo.lower()]

    async def _provide(
        self, request: GatewayRequest, turn: Launch, asked: Request, progress: Progress, scratch: Scratch
    ) -> Reply:
        grant = request.grant
        mirror = self._gateway.mirrors[grant.repo.lower()]
        system, of_default = await asyncio.gather(
            self._sandbox.system(turn.repo), self._commits.of_default_branch(mirror)
        )
        default = self._recipe(grant, turn, system, of_default, {})
        is_strangers = grant.is_on_fork or grant.is_isolated
        # The edits go to a sandbox that reaches the package hosts. A write turn could get them there by a push too.
        takes_edits = grant.capability == "write"
        if is_strangers or await is_on_no_branch(mirror, asked.commit):
            # Such a commit is not even planned: anyone may have written it, and planning reads it on the host.
            recipe, takes_edits = default, False
            differs = await changes_inputs(mirror, of_default, asked.commit)
            declined = words.FROM_DEFAULT_BRANCH if differs else words.OUTSIDERS_CHECKOUT if asked.insists else ""
        else:
            planned = await self._commits.of(mirror, asked.commit) or of_default
            edited = sorted(set(planned.plan.inputs).intersection(asked.changed))
            added = new_dependency_files(asked.added)
            declined = words.not_pushed(added) if added else ""
            if (edited or added) and not takes_edits:
                edited, declined = [], words.EDITS_LEFT_OUT
            if not asked.edits.keys() >= set(edited):
                return SendEdits(tuple(edited))
            recipe = self._recipe(grant, turn, system, planned, {path: asked.edits[path] for path in edited})
        plan, remarks = recipe.planned.plan, []
        if not (plan.steps or plan.toolchain):
            return Done(has_nothing_to_install=True, declined=declined, sentences=plan.doubts)
        if logins := logins_in(self._config.profile(grant.profile).env):
            remarks.append(words.logins_left_out(logins))
        insists = asked.insists and not declined
        build, files = await self._obtain(recipe, default, asked.has, insists, progress, scratch)
        if build.has_read_submodule:
            await request.record_submodule_read()
        self._builder(grant.repo).store.note_use(build)
        if build.error:
            remarks.append(words.not_tried_again_for(max(retry_at(build) - self._clock(), 1)))
        if build.has_files:
            remarks += [words.OWN_COPY, words.HOW_TO_INSTALL if takes_edits else words.CANNOT_INSTALL]
        elif not (is_strangers or declined):
            remarks.append(words.HOW_TO_RETRY)
        return Done(
            declined=declined,
            error=build.error,
            log=build.log,
            build=build,
            incoming=_deliver(files, turn, grant.repo) if files else "",
            toolchain=self._toolchain_path(grant.repo, build),
            variables=plan.variables | plan.turn_variables,
            path=plan.path,
            sentences=(*(() if build.error else plan.installed), *plan.doubts, *remarks),
        )

    async def _obtain(
        self, recipe: Recipe, default: Recipe, has: Build | None, insists: bool, progress: Progress, scratch: Scratch
    ) -> tuple[Build, Path | None]:
        """The build that the chat is to have, and its own copy of the files unless it has them already."""
        builder = self._builder(recipe.repo.name)
        store = builder.store
        if has and (has.key != recipe.key or (has.toolchain and not await store.find_toolchain(has.toolchain))):
            has = None
        if has and not (has.error or insists):
            return has, None
        cached = await store.find(recipe.key)
        if not cached or cached.error:
            has_steps = default.planned.plan.steps or default.planned.plan.toolchain
            is_default = recipe.key == default.key
            if has and not (insists or is_default) and stands(has, recipe.conditions, self._clock()):
                return has, None
            cached = await builder.shared(default, progress) if has_steps else None
            if cached is None or not is_default or (insists and cached.error):
                stale = stale_folders(default.planned.plan, default.contents, recipe.planned.plan, recipe.contents)
                return await builder.own(replace(recipe, stale=stale), cached, has, progress, scratch)
            if has and cached.error and has.ended_at >= cached.ended_at:
                return has, None
        progress.describe = lambda: words.COPYING
        return cached, await store.take_copy(cached, scratch) if cached.has_files else None

    def _recipe(
        self, grant: Grant, turn: Launch, system: str, planned: Planned, edits: dict[str, bytes | None]
    ) -> Recipe:
        config, plan, checkout = self._config, planned.plan, checkout_of(turn, grant.repo)
        repo = msgspec.structs.replace(
            config.repo(grant.repo), image=turn.repo.image, memory=turn.repo.memory, disk=turn.repo.disk
        )
        # Not from the turn, which may have no `env`: private packages' names would then go to the public registries.
        settings = settings_for(plan, config.profile(grant.profile).env)
        contents = {**planned.contents, **{path: _blob_id(content) for path, content in edits.items()}}
        # Installed files hold the path of their checkout, and under the process runner that of their toolchain.
        system += "" if config.runner == "docker" else config.audit_dir
        limits = repo.memory, repo.disk, config.worker_timeout_s
        # What is installed from a private submodule must reach no turn that may not read it.
        readable = tuple(sorted({*grant.repos, *grant.submodule_repos})) if planned.submodules else ()
        place = checkout.target + (digest(planned.submodules, readable) if readable else "")
        return Recipe(
            planned=planned,
            contents=contents,
            key=environment_key(plan, contents, system + place, settings),
            toolchain=toolchain_key(plan, system, settings),
            settings=settings,
            repo=repo,
            turn=turn,
            profile=grant.profile,
            checkout_target=checkout.target,
            remote=f"{config.github.web_url}/{repo.name}.git",
            will_move=config.runner != "docker",
            conditions=digest(limits, repo.egress, repo.setup_egress, [one.egress for one in config.profiles.values()]),
            submodule_repos=readable,
            edits=edits,
        )

    def _toolchain_path(self, repo: str, build: Build) -> str:
        on_host = self._builder(repo).store.toolchains
        folder = toolchains_mount_point(repo) if self._config.runner == "docker" else on_host
        return f"{folder}/{build.toolchain}" if build.toolchain else ""

    async def end_turn(self, turn: TurnId) -> None:
        await _end(self._jobs.pop(turn, None))

    async def prune(self) -> None:
        """Also those of repositories that have left the config."""
        for folder in list(self._root.glob("environments/*/*")):
            name = f"{folder.parent.name}/{folder.name}"
            repo = self._config.find_repo(name) or Repo(name=name)
            # The next pruning tries again.
            with contextlib.suppress(OSError):
                await self._builder(name).store.prune(self._config.chat_ttl_s, size_in_bytes(repo.disk))

    async def close(self) -> None:
        for turn in list(self._jobs):
            await self.end_turn(turn)
        for builder in self._builders.values():
            await builder.close()
        # A one-shot command has no tick to do it. One that set nothing up need not.
        if self._builders:
            await self.prune()


async def _end(job: _Job | None) -> None:
    if job:
        job.task.cancel()
        await asyncio.wait([job.task])


def _blob_id(content: bytes | None) -> str:
    """git's own, so that committing and pushing an edit does not make it a new environment."""
    return "" if content is None else hashlib.sha1(b"blob %d\0%s" % (len(content), content)).hexdigest()


def _deliver(files: Path, turn: Launch, repo: str) -> str:
    """Each goes directly into a mounted folder, so no link that the agent has made can lead it elsewhere."""
    name = f"{INCOMING}-{uuid.uuid4().hex[:8]}"
    (files / "env").rename(turn.path_env["HOME"] / name)
    (files / "files").rename(checkout_of(turn, repo).source / name)
    return name
