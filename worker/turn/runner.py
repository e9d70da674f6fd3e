"""What the engine needs from whatever runs its turns. Every call is safe to repeat, which is how a restart recovers."""

from collections.abc import Callable, Collection, Sequence
from pathlib import Path
from typing import Protocol

from drew.claude.correction import Correction
from drew.host.paths import TurnFolder
from drew.model.activity import CleanupScope
from drew.model.health import HealthCheck
from drew.model.turns.turn import Outcome, TurnId
from drew.turns.spec import TurnSpec, WorkspaceId


class Runner(Protocol):
    async def check(self) -> str:
        """Says what runs turns here, or raises `DrewError` with what is missing."""

    def health(self) -> dict[str, HealthCheck]:
        """A line for each machine, beyond this one, that runs turns."""

    def leaving(self) -> Collection[str]:
        """Chats whose workspaces should be discarded as soon as they are idle, because their machine is going."""

    async def stand_by(self, specs: Sequence[TurnSpec]) -> None:
        """From now on a container may wait for each of these expected turns, and for no other. It has no grant.

        `start` uses one that fits its turn, and otherwise replaces it. None outlives the engine that asked for it.
        """

    async def start(self, spec: TurnSpec) -> Outcome | None:
        """Returns an outcome when the turn cannot begin."""

    async def find(self, turn: TurnId) -> bool:
        """Whether the turn ever began. After False, it never will unless `start` is called again.

        It is asked before each `start`, so a runner may then begin to fetch.
        """

    async def follow(self, turn: TurnId, folder: TurnFolder) -> Outcome:
        """Appends the turn's stream-json to the folder's transcript, from where that ends, then copies its files."""

    async def steer(self, turn: TurnId, correction: Correction) -> None:
        """Offers a message to a turn that has been started. An id that the turn has had already changes nothing.

        The turn may be over, or too old to be steered. Only its transcript tells whether it took the message.
        """

    async def stop(self, turn: TurnId) -> None: ...

    async def release(self, turn: TurnId) -> None:
        """Removes what is left of a turn whose outcome is safe in the ledger."""

    async def discard(self, workspace: WorkspaceId, scope: CleanupScope) -> str:
        """Saves the unpushed work, deletes what `scope` names, and returns the saved file's name if there is one.

        That is the first repository's. A turn finds the others' by their names (worker/image/saving/names.py).
        Raises `DrewError`, and deletes nothing, if the work cannot be saved.
        """

    async def export(self, workspace: WorkspaceId, session_id: str, saved: str, folder: Path) -> None:
        """Puts each checkout's bundle and head, and session.jsonl, in `folder`. `saved` names an older bundle."""

    async def sweep(self, is_wanted: Callable[[str], bool]) -> None:
        """Removes this installation's containers, except those of the wanted chats and those that stand by."""
