"""Finds out whether turns can work on this machine, by running worker/image/probe.py where a turn would run."""

import asyncio
import contextlib
import re
import secrets

import msgspec

from drew.config.schema import Repo
from drew.errors import DrewError
from drew.host.faults import HostFault
from drew.host.paths import Paths
from drew.model.turns.turn import TurnId
from worker.sandbox.interface import Launch, Mount, Sandbox, wait_for_exit
from worker.sandbox.workspace import Workspace, read_untrusted, remove_tree
from worker.turn.launch import gateway_mount
from worker.turn.runtime import PROGRAMS, open_to_worker, stage_runtime

_NAME = "PROBE"
_TIMEOUT_S = 60
_MOUNT_REFUSED = re.compile(r"mount|bind source|statfs|can't open file", re.IGNORECASE)


async def probe_host(sandbox: Sandbox, paths: Paths, repo: Repo) -> HostFault | None:
    """The gateway must be listening. `repo` gives the limits."""
    workspace = Workspace(paths.root / "probe")
    try:
        await asyncio.to_thread(remove_tree, workspace.path)
        return await _run_probe(sandbox, paths, repo, workspace) or await _delete(workspace)
    finally:
        await sandbox.remove(_NAME)
        with contextlib.suppress(OSError):
            await asyncio.to_thread(remove_tree, workspace.path)


async def _run_probe(sandbox: Sandbox, paths: Paths, repo: Repo, workspace: Workspace) -> HostFault | None:
    inputs, out, runtime = workspace.inputs(0), workspace.out(0), stage_runtime(paths.root)
    for folder in (workspace.checkout, inputs, out):
        folder.mkdir(parents=True)
    content = secrets.token_bytes(16)
    (inputs / "file").write_bytes(content)
    open_to_worker(inputs)
    launch = Launch(
        turn=TurnId(_NAME, 0),
        repo=repo,
        workdir=workspace.checkout,
        entrypoint=runtime / PROGRAMS / "probe.py",
        mounts=(
            Mount(workspace.checkout, "/workspace", writable=True),
            Mount(out, "/drew/out", writable=True),
            Mount(inputs, "/drew/in"),
            Mount(runtime, "/drew/runtime"),
            gateway_mount(paths.gateway),
        ),
        env={},
        path_env={"DREW_PROBE_FILE": inputs / "file", "DREW_OUT_DIR": out, "DREW_GATEWAY_DIR": paths.gateway},
    )
    await sandbox.remove(_NAME)
    try:
        await sandbox.launch(launch)
    except DrewError as refusal:
        return _fault_from(str(refusal))
    await wait_for_exit(sandbox, _NAME, _TIMEOUT_S)
    if not (out / "done").exists():
        if output := await sandbox.exit_reason(_NAME):
            return _fault_from(output)
        return HostFault("share", "nothing that it wrote arrived")
    if not (workspace.checkout / "private").exists():
        return HostFault("share", "what it wrote in its checkout did not arrive")
    if read_untrusted(workspace.checkout / "private/file", 100) != content:
        return HostFault("delete", "it cannot open a file that the turn kept private")
    return None


def _fault_from(output: str) -> HostFault:
    """`output` is the probe's own report or, if the probe never ran, an error of Docker or Python."""
    try:
        return msgspec.json.decode(output, type=HostFault)
    except ValueError:
        return HostFault("share" if _MOUNT_REFUSED.search(output) else "start", output)


async def _delete(workspace: Workspace) -> HostFault | None:
    try:
        await asyncio.to_thread(remove_tree, workspace.path)
    except OSError as error:
        return HostFault("delete", error.strerror or str(error))
    return None
