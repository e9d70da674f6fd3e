"""One run of set-up in a sandbox of its own, with a token of its own, within its limits of time and disk."""

import asyncio
import contextlib
import os
import time
from collections.abc import Callable, Mapping, Sequence
from dataclasses import replace
from pathlib import Path

import msgspec

from drew.errors import Unavailable
from drew.host.room import Share, free_on, overflow_cause, size_in_bytes
from drew.secret_shapes import with_secret_shapes_masked
from drew.wording.turns import environments as words
from worker.gateway.request import run_uncancelled
from worker.gateway.server import Gateway
from worker.gateway.setup_door import SetupAccess
from worker.gateway.tokens import without_tokens
from worker.network.certificates import company_bundle
from worker.sandbox.disk_use import measure
from worker.sandbox.interface import Launch, Mount, Sandbox
from worker.sandbox.workspace import read_untrusted

# Of a turn's mounts, those that hold DREW's own programs and sockets, and nothing of a chat's.
_DREWS_OWN = ("/drew/runtime", "/drew/gateway")
_POLL_S = 0.02
_LOOK_EVERY_S = 0.25
_COUNT_EVERY_S = 2
# The sandbox keeps the time limit, and so can say where it was. This margin is for a script that has frozen it.
_OVERTIME_S = 10


class Result(msgspec.Struct, frozen=True):
    error: str = ""
    log: str = ""
    # It got to its end, if only past steps that failed.
    is_complete: bool = False


def drews_own_mounts(turn: Launch) -> list[Mount]:
    return [mount for mount in turn.mounts if mount.target in _DREWS_OWN]


class Runs:
    def __init__(self, sandbox: Sandbox, gateway: Gateway, timeout_s: float) -> None:
        self._sandbox = sandbox
        self._gateway = gateway
        self._timeout_s = timeout_s
        # The sandboxes that a sweep must leave.
        self.names: set[str] = set()

    async def run(
        self, launch: Launch, access: SetupAccess, job: Mapping[str, object], folder: Path, counted: Sequence[Path]
    ) -> Result:
        """When it returns or is cancelled, nothing of the sandbox runs. `counted` is held to the `disk` setting."""
        name, inputs, out = launch.turn.chat, folder / "in", folder / "out"
        await asyncio.to_thread(_write_inputs, inputs, out, job)
        self.names.add(name)
        try:
            async with self._gateway.admitting(access) as token:
                launch = replace(
                    launch,
                    entrypoint=launch.entrypoint.with_name("set_up.py"),
                    mounts=(*launch.mounts, Mount(inputs, "/drew/in"), Mount(out, "/drew/out", writable=True)),
                    env={**launch.env, "DREW_TURN_TOKEN": token, "DREW_TIMEOUT_S": str(self._timeout_s)},
                    path_env={
                        **launch.path_env,
                        "DREW_JOB_FILE": inputs / "job.json",
                        "DREW_CA_FILE": inputs / "company-ca.pem",
                        "DREW_OUT_DIR": out,
                        "DREW_GATEWAY_DIR": self._gateway.folder,
                    },
                )
                # An engine that was killed may have left one.
                await self._sandbox.remove(name)
                await run_uncancelled(self._sandbox.launch(launch))
                result = await self._wait(name, out, _disk_check(folder, counted, launch.repo.disk))
                if result.error and "memory" in (reason := await self._sandbox.exit_reason(name)):
                    return msgspec.structs.replace(result, error=f"{reason}. {result.error}")
                return result
        finally:
            try:
                await run_uncancelled(self._sandbox.remove(name))
            finally:
                self.names.discard(name)

    async def _wait(self, name: str, out: Path, check_disk: Callable[[bool], str]) -> Result:
        began = looked_at = time.monotonic()
        while not os.path.lexists(out / "result.json"):
            await asyncio.sleep(_POLL_S)
            if time.monotonic() - looked_at < _LOOK_EVERY_S:
                continue
            if time.monotonic() - began > self._timeout_s + _OVERTIME_S:
                return Result(words.OUT_OF_TIME)
            if problem := await asyncio.to_thread(check_disk, False):
                return Result(problem)
            # While Docker does not answer, the set-up may well be running.
            with contextlib.suppress(Unavailable):
                if not await self._sandbox.is_running(name) and not os.path.lexists(out / "result.json"):
                    return Result(words.ended_early(await self._sandbox.exit_reason(name)))
            looked_at = time.monotonic()
        if problem := await asyncio.to_thread(check_disk, True):
            return Result(problem)
        text = with_secret_shapes_masked(without_tokens(read_untrusted(out / "result.json", 2**16) or b""))
        try:
            result = msgspec.json.decode(text, type=Result)
        except ValueError:
            return Result(words.ended_early(""))
        return Result(result.error[:1000], result.log[-3000:], result.is_complete)


def _write_inputs(inputs: Path, out: Path, job: Mapping[str, object]) -> None:
    for folder in (inputs, out):
        folder.mkdir(parents=True)
    inputs.chmod(0o755)
    for name, content in (("job.json", msgspec.json.encode(job)), ("company-ca.pem", company_bundle().encode())):
        (inputs / name).write_bytes(content)
        (inputs / name).chmod(0o644)


def _disk_check(folder: Path, counted: Sequence[Path], disk: str) -> Callable[[bool], str]:
    """By the rules for a turn. Files are counted now and then, when the disk is nearly full, and at the end."""
    share, began_at = Share(size_in_bytes(disk), free_on(folder).room_bytes), folder.stat().st_mtime
    count_at = time.monotonic() + _COUNT_EVERY_S

    def check(is_last: bool) -> str:
        nonlocal count_at
        free, began = free_on(folder), time.monotonic()
        if not (is_last or began >= count_at or free.room_bytes < share.floor_bytes):
            return ""
        used, written = measure(counted, began_at)
        count_at = time.monotonic() + max(_COUNT_EVERY_S, 20 * (time.monotonic() - began))
        causes = {"host": words.DISK_FULL, "limit": words.over_disk_limit(disk), None: ""}
        return causes[overflow_cause(share, used.bytes, written, free)]

    return check
