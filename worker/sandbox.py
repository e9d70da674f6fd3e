"""The little that differs between a container and a child process."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Protocol

from drew.config import Repo
from drew.turn import TurnId


@dataclass(frozen=True)
class Mount:
    source: Path
    target: str
    writable: bool = False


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
    """A chat has at most one. Any call may raise `Unavailable`."""

    async def check(self) -> str: ...

    async def launch(self, launch: Launch) -> None: ...

    async def is_running(self, chat_id: str) -> bool: ...

    async def interrupt(self, chat_id: str) -> None:
        """Asks the entrypoint to end the turn."""

    async def post_mortem(self, chat_id: str) -> str:
        """What is known of why it ended with no exit record."""

    async def remove(self, chat_id: str) -> None: ...

    async def sweep(self, is_wanted: Callable[[str], bool]) -> None: ...
