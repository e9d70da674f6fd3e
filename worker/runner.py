"""The runner seam. Every call may be repeated, because recovery is the normal path run again."""

from collections.abc import Callable, Collection
from pathlib import Path
from typing import Protocol

from drew.paths import TurnFolder
from drew.protocol import Check
from drew.turn import Outcome, TurnId, TurnSpec, WorkspaceId


class Runner(Protocol):
    async def check(self) -> str:
        """Says what runs turns here, or raises `DrewError` with what is missing."""

    def health(self) -> dict[str, Check]:
        """A line for each machine, beyond this one, that runs turns."""

    def leaving(self) -> Collection[str]:
        """Chats whose workspaces should be discarded as soon as they are idle, because their machine is going."""

    async def start(self, spec: TurnSpec) -> Outcome | None:
        """Returns an outcome when the turn cannot begin."""

    async def find(self, turn: TurnId) -> bool:
        """Whether the turn ever began. After False, it never will unless `start` is called again."""

    async def follow(self, turn: TurnId, folder: TurnFolder) -> Outcome:
        """Appends the turn's stream-json to the folder's transcript, from where that ends, then copies its files."""

    async def stop(self, turn: TurnId) -> None: ...

    async def release(self, turn: TurnId) -> None:
        """Removes what is left of a turn whose outcome is safe in the ledger."""

    async def discard(self, workspace: WorkspaceId) -> str:
        """Saves the unpushed work, deletes the workspace, and returns the saved file's name if there is one.

        Raises `DrewError`, and deletes nothing, if the work cannot be saved.
        """

    async def export(self, workspace: WorkspaceId, session_id: str, saved: str, folder: Path) -> None:
        """Puts work.bundle, head and session.jsonl in `folder`, as far as there are any. `saved` is an older bundle."""

    async def sweep(self, is_wanted: Callable[[str], bool]) -> None:
        """Removes this installation's containers, but for those of the wanted chats."""
