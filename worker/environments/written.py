"""A `setup` command that the operator wrote. It works on the chat's own folders, from a sandbox beside the turn's."""

import asyncio
import contextlib
import json
import uuid
from dataclasses import replace
from pathlib import Path

from msgspec import structs

from drew.config.schema import Config
from drew.environments.logins import manager_settings
from drew.environments.messages import Done
from drew.host.paths import Paths
from drew.model.turns.turn import TurnId
from drew.permissions.grant import Grant
from drew.wording.turns import environments as words
from worker.environments.builder import Progress
from worker.environments.runs import Runs, drews_own_mounts
from worker.gateway.request import GatewayRequest, run_uncancelled
from worker.gateway.setup_door import SetupAccess
from worker.sandbox.interface import Launch, Mount
from worker.sandbox.workspace import Workspace, remove_tree

# Not the session, the message, attachments, the outbox or saved work. A copy borrows its original's git objects.
_SHARED = ("/workspace", "/repos/", "/home/drew", "/mnt/", "/drew/original/checkout", "/drew/original/repos/")


def checkout_of(turn: Launch, repo: str) -> Mount:
    target = "/workspace" if repo.lower() == turn.repo.name.lower() else f"/repos/{repo.lower()}"
    return next(mount for mount in turn.mounts if mount.target == target)


async def run_written_setup(
    runs: Runs, config: Config, request: GatewayRequest, turn: Launch, progress: Progress
) -> Done:
    grant, repo = request.grant, config.repo(request.grant.repo)
    if not repo.setup or grant.is_on_fork or grant.is_isolated:
        return Done()
    name = TurnId(f"{grant.turn.chat}-setup", 0)
    shared = [mount for mount in turn.mounts if mount.target.startswith(_SHARED)]
    own_variables = [one for one in json.loads(turn.env["DREW_FURTHER"]) if one["DREW_REPO"] == repo.name]
    # A turn that answers in public has no `env`, and private packages' names must not go to the public registries.
    registries = manager_settings(config.profile(grant.profile).env)
    launch = replace(
        turn,
        turn=name,
        workdir=checkout_of(turn, repo.name).source,
        mounts=(*drews_own_mounts(turn), *shared),
        env={**registries, **turn.env, **(own_variables[0] if own_variables else {})},
        path_env={key: path for key, path in turn.path_env.items() if any(path == one.source for one in shared)},
    )
    access = SetupAccess(_for_reading(grant, name), record_submodule_read=request.record_submodule_read)
    progress.describe, progress.refusals = lambda: words.RUNNING_COMMAND, access.refusals
    folder = Workspace(Paths(Path(config.audit_dir)).chat(grant.turn.chat)).live / f"setup-{uuid.uuid4().hex[:8]}"
    try:
        # What it writes is in the turn's folders, and the turn's own guard counts that.
        result = await runs.run(launch, access, {"command": repo.setup}, folder, counted=())
    finally:
        # What is left goes with the turn's other folders.
        with contextlib.suppress(OSError):
            await run_uncancelled(asyncio.to_thread(remove_tree, folder))
    return Done(error=result.error, log=result.log)


def _for_reading(grant: Grant, name: TurnId) -> Grant:
    further = tuple(_for_reading(other, name) for other in grant.further)
    return structs.replace(grant, turn=name, capability="read", further=further)
