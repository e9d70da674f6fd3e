"""What the engine and a remote runner say to each other, and where a new chat goes."""

from collections.abc import Mapping
from typing import Literal

from msgspec import Struct

from drew.grant import Record
from drew.turn import Outcome, TurnId, TurnSpec, WorkspaceId


class Job(Struct, frozen=True, kw_only=True):
    """A turn, or an errand on a workspace. Temporal carries only its key; the runner claims the rest over the link."""

    kind: Literal["turn", "discard", "export"]
    workspace: WorkspaceId
    spec: TurnSpec | None = None
    session_id: str = ""
    # Files of the chat that the runner is to fetch first, by folder and name.
    inputs: tuple[str, ...] = ()


class JobResult(Struct, frozen=True):
    outcome: Outcome
    saved: str = ""


class Heartbeat(Struct, frozen=True, kw_only=True):
    name: str
    slots: int
    # "draining" hands its chats over. "closing" keeps them, and only takes no new one.
    mode: Literal["open", "draining", "closing", "broken"]
    detail: str
    jobs: tuple[str, ...]


class Assignment(Struct, frozen=True):
    """The answer to a heartbeat: the chats that live on that runner."""

    chats: frozenset[str]


class Recording(Struct, frozen=True):
    turn: TurnId
    record: Record


def runner_queue(prefix: str, name: str) -> str:
    return f"{prefix}-runner-{name}"


def choose(
    runners: Mapping[str, Heartbeat], busy: Mapping[str, int], homes: Mapping[str, int], home: str
) -> str | None:
    """`runners` are the live ones. A chat waits for its own; a new one takes the freest, or else waits too."""
    free = {name: runner.slots - busy.get(name, 0) for name, runner in runners.items()}
    if home in runners:
        return home if free[home] > 0 and runners[home].mode in ("open", "draining") else None
    open_ones = [name for name, runner in runners.items() if runner.mode == "open" and free[name] > 0]
    return max(open_ones, key=lambda name: (free[name], -homes.get(name, 0), name), default=None)
