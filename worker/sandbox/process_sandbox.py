"""A turn as a child process. It isolates nothing: the agent can do whatever the engine's user can."""

import asyncio
import contextlib
import fcntl
import os
import platform
import shutil
import signal
import subprocess
import sys
import time
from collections.abc import Callable
from pathlib import Path

from drew.config.schema import Repo
from drew.errors import DrewError
from worker.sandbox.interface import Launch
from worker.sandbox.ownership import mark_as_roots

_EXIT_GRACE_S = 3


class ProcessSandbox:
    """Each chat has a file with its entrypoint's pid and output. The entrypoint holds a lock on it until it exits.

    A later engine can test that lock. A pid alone would not do, as it may have passed to another process.
    """

    def __init__(self, audit_dir: Path, claude_path: str) -> None:
        self._folder = audit_dir / "processes"
        self._claude_path = claude_path
        self._children: dict[str, subprocess.Popen[bytes]] = {}

    def _claude(self) -> str:
        if found := shutil.which(self._claude_path):
            return found
        raise DrewError(
            f"`claude_path` is {self._claude_path}, but there is no such program. "
            "Install Claude Code, or give its full path."
        )

    async def check(self) -> str:
        return f"child processes with no isolation, {self._claude()}"

    async def system(self, repo: Repo) -> str:
        """The machine's own programs do the installing."""
        python = Path(shutil.which("python3") or "python3").resolve()
        return f"{platform.system()} {platform.machine()} {python}"

    async def launch(self, launch: Launch) -> None:
        chat_id = launch.turn.chat
        self._folder.mkdir(exist_ok=True)
        env = {
            "PATH": os.environ.get("PATH", os.defpath),
            # Without this the CLI refuses to skip permission prompts for root.
            "IS_SANDBOX": "1",
            **launch.env,
            **{name: str(path) for name, path in launch.path_env.items()},
            "DREW_CLAUDE": self._claude(),
        }
        await self.remove(chat_id)
        mark_as_roots(launch)
        with (self._folder / chat_id).open("wb") as lock:
            fcntl.flock(lock, fcntl.LOCK_EX)
            # The child writes its own pid, so that an engine killed right here leaves no process without one.
            # Nothing may come before the pid, and a shell whose folder has just been deleted complains as it starts.
            self._children[chat_id] = subprocess.Popen(
                ["/bin/sh", "-c", 'echo $$; exec "$@" 2>&1', "sh", sys.executable, "-I", "-S", launch.entrypoint],
                cwd=launch.workdir,
                env=env,
                stdin=subprocess.DEVNULL,
                stdout=lock,
                stderr=subprocess.DEVNULL,
                start_new_session=True,
            )

    async def is_running(self, chat_id: str) -> bool:
        try:
            with (self._folder / chat_id).open("rb") as lock:
                fcntl.flock(lock, fcntl.LOCK_SH | fcntl.LOCK_NB)
        except BlockingIOError:
            return True
        except FileNotFoundError:
            # Something may have deleted the file under a turn.
            return chat_id in self._children and self._children[chat_id].poll() is None
        return False

    def _output(self, chat_id: str) -> list[str]:
        try:
            return (self._folder / chat_id).read_text(errors="replace").splitlines()
        except FileNotFoundError:
            return []

    async def _signal(self, chat_id: str, signum: int) -> None:
        while await self.is_running(chat_id):
            output = self._output(chat_id)
            if output or not (self._folder / chat_id).exists():
                with contextlib.suppress(ProcessLookupError, KeyError):
                    os.kill(int(output[0]) if output else self._children[chat_id].pid, signum)
                return
            await asyncio.sleep(0.005)

    async def interrupt(self, chat_id: str) -> None:
        await self._signal(chat_id, signal.SIGTERM)

    async def exit_reason(self, chat_id: str) -> str:
        # The first line is the pid.
        printed = self._output(chat_id)[1:]
        return printed[-1] if printed else ""

    async def remove(self, chat_id: str) -> None:
        # SIGTERM first, because only the entrypoint can end the processes that it started.
        await self.interrupt(chat_id)
        kill_at = time.monotonic() + _EXIT_GRACE_S
        while await self.is_running(chat_id):
            if time.monotonic() > kill_at:
                await self._signal(chat_id, signal.SIGKILL)
            await asyncio.sleep(0.005)
        (self._folder / chat_id).unlink(missing_ok=True)
        if child := self._children.pop(chat_id, None):
            await asyncio.to_thread(child.wait)

    async def sweep(self, is_wanted: Callable[[str], bool]) -> None:
        for lock in list(self._folder.glob("*")):
            if not is_wanted(lock.name):
                await self.remove(lock.name)
