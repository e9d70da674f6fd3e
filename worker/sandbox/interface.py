"""What a runner needs from a sandbox, whether that is a container or a child process."""

import asyncio
import time
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Protocol

from drew.config.schema import Repo
from drew.model.turns.turn import TurnId


@dataclass(frozen=True)
class Mount:
    source: Path
    target: str
    writable: bool = False
    # It is read-only here, but earlier turns wrote it, so only their user can read all of it.
    from_turns: bool = False


@dataclass(frozen=True)
class Launch:
    """Paths in `workdir`, `entrypoint` and `path_env` are the host's. The sandbox turns them into its own."""

    turn: TurnId
    repo: Repo
    workdir: Path
    entrypoint: Path
    mounts: tuple[Mount, ...]
    env: Mapping[str, str]
    path_env: Mapping[str, Path]


class Sandbox(Protocol):
    """A chat has at most one sandbox at a time. Any call may raise `Unavailable`."""

    async def check(self) -> str:
        """Describes the sandbox, or raises `DrewError` with what is missing."""

    async def system(self, repo: Repo) -> str:
        """Changes whenever what was installed in one of this repository's sandboxes might not run in the next."""

    async def launch(self, launch: Launch) -> None: ...

    async def is_running(self, chat_id: str) -> bool: ...

    async def interrupt(self, chat_id: str) -> None:
        """Asks the entrypoint to end the turn."""

    async def exit_reason(self, chat_id: str) -> str:
        """Why a sandbox that left no exit record ended, as far as that is known."""

    async def remove(self, chat_id: str) -> None: ...

    async def sweep(self, is_wanted: Callable[[str], bool]) -> None: ...


async def wait_for_exit(sandbox: Sandbox, chat_id: str, timeout_s: float) -> None:
    """Returns when the sandbox has exited, or when the time is up."""
    give_up_at = time.monotonic() + timeout_s
    while await sandbox.is_running(chat_id) and time.monotonic() < give_up_at:
        await asyncio.sleep(0.05)
