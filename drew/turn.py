"""What crosses the runner seam, and what a turn's folder keeps. All of it is serialisable."""

from typing import Literal

from msgspec import Struct

from drew.chat import Message, Refusal
from drew.config import Capability

Ending = Literal["exited", "stopped", "timeout", "lost", "no_checkout", "clone_failed", "unreachable", "not_started"]


class TurnId(Struct, frozen=True):
    chat: str
    number: int


class WorkspaceId(Struct, frozen=True):
    """A chat's workspace, as it is after `turns` turns."""

    chat: str
    repo: str
    turns: int


class TurnSpec(Struct, frozen=True, kw_only=True):
    turn: TurnId
    repo: str
    profile: str
    session_id: str
    resume: bool
    capability: Capability
    frame: str
    message: str
    timeout_s: float
    budget_usd: float
    branch: str = ""
    write_set: str = ""
    attachments: tuple[str, ...] = ()
    rehearsal: bool = False


class Outcome(Struct, frozen=True):
    """How the container ended. What the agent did is in the transcript."""

    ending: Ending
    exit_code: int = 0
    detail: str = ""
    checkout: str = ""
    cloned: bool = False
    setup_error: str = ""
    # What the agent left in its outbox folder: the files that were kept, and the names of the rest.
    files: tuple[str, ...] = ()
    files_left_out: tuple[str, ...] = ()


class TurnRecord(Struct, frozen=True, kw_only=True):
    """outcome.json. `reply` is the agent's Markdown when `verdict` is "answered", else DREW's line, as plain text."""

    number: int
    messages: tuple[Message, ...]
    capability: Capability
    session_id: str
    resumed: bool
    started_at: float
    ended_at: float
    verdict: Literal["answered", "failed", "stopped", "retried"]
    reply: str
    cost_usd: float
    cost_estimated: bool
    refusals: tuple[Refusal, ...]
    outcome: Outcome
