"""What the engine and a remote runner say to each other."""

from typing import Literal

from msgspec import Struct

from drew.model.activity import CleanupScope
from drew.model.turns.turn import Outcome, TurnId
from drew.permissions.budgets.model_calls import CallRequest
from drew.permissions.records import Record
from drew.turns.spec import TurnSpec, WorkspaceId

# A draining runner hands its chats over. A closing one keeps them, and starts no new job.
RunnerMode = Literal["open", "draining", "closing", "broken"]


class Job(Struct, frozen=True, kw_only=True):
    """A turn, or work on a workspace. Temporal carries only its key, and the runner gets the rest over the link."""

    kind: Literal["turn", "discard", "export"]
    workspace: WorkspaceId
    spec: TurnSpec | None = None
    session_id: str = ""
    scope: CleanupScope = "workspace"
    # Files of the chat that the runner is to fetch first, by folder and name.
    inputs: tuple[str, ...] = ()


class JobResult(Struct, frozen=True):
    outcome: Outcome
    saved: str = ""


class Heartbeat(Struct, frozen=True, kw_only=True):
    name: str
    slots: int
    mode: RunnerMode
    detail: str
    jobs: tuple[str, ...]


class Assignment(Struct, frozen=True):
    """The answer to a heartbeat: the chats that live on that runner."""

    chats: frozenset[str]
    # The turns for which it is to keep a container waiting, the likeliest first.
    standby: tuple[TurnSpec, ...] = ()


class Reserving(Struct, frozen=True):
    token_hash: str
    call: CallRequest


class Recording(Struct, frozen=True):
    turn: TurnId
    record: Record


def runner_queue(prefix: str, name: str) -> str:
    return f"{prefix}-runner-{name}"
