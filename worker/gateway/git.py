"""Runs git on the host. Only ever in a mirror: a checkout's config can run commands."""

import asyncio
import contextlib
import os
import signal
from collections.abc import AsyncIterator, Callable, Mapping
from pathlib import Path

from drew.errors import DrewError

_LOCATING = ("GIT_DIR", "GIT_WORK_TREE", "GIT_INDEX_FILE", "GIT_OBJECT_DIRECTORY", "GIT_NAMESPACE")
_TIMEOUT_S = 1800


OnProgress = Callable[[str], None]


class GitFailed(Exception):
    """Its message is what git said."""


@contextlib.asynccontextmanager
async def git_process(
    git_dir: Path, *args: str, env: Mapping[str, str] | None = None
) -> AsyncIterator[asyncio.subprocess.Process]:
    # The operator's own environment stays, so that their ssh agent and certificates serve a `git_url` that needs them.
    inherited = {name: value for name, value in os.environ.items() if name not in _LOCATING}
    try:
        process = await asyncio.create_subprocess_exec(
            *("git", f"--git-dir={git_dir}", "-c", "core.hooksPath=/dev/null", *args),
            env=inherited | {"GIT_TERMINAL_PROMPT": "0", "GIT_NO_REPLACE_OBJECTS": "1", "LC_ALL": "C", **(env or {})},
            stdin=asyncio.subprocess.PIPE,
            stdout=asyncio.subprocess.PIPE,
            stderr=asyncio.subprocess.PIPE,
            start_new_session=True,
        )
    except FileNotFoundError:
        raise DrewError("git is not installed.") from None
    try:
        yield process
    finally:
        if process.returncode is None:
            # SIGTERM lets git remove its lock files.
            with contextlib.suppress(ProcessLookupError):
                os.killpg(process.pid, signal.SIGTERM)
            await process.communicate()


async def git(
    git_dir: Path,
    *args: str,
    env: Mapping[str, str] | None = None,
    timeout_s: float = _TIMEOUT_S,
    on_progress: OnProgress | None = None,
) -> bytes:
    async with git_process(git_dir, *args, env=env) as process:
        assert process.stderr
        said = b""
        try:
            async with asyncio.timeout(timeout_s):
                while on_progress and (chunk := await process.stderr.read(4096)):
                    on_progress(chunk.decode(errors="replace"))
                    said = (said + chunk)[-4096:]
                output, errors = await process.communicate(b"")
        except TimeoutError:
            raise GitFailed(f"git {args[0]} timed out") from None
    if process.returncode:
        raise GitFailed((said + errors + output).decode(errors="replace").strip())
    return output
