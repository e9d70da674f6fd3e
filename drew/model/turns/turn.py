"""How a turn ended, as its runner reports it and as its folder keeps it."""

from typing import Literal

from msgspec import Struct, field

from drew.model.access import Capability, Refusal
from drew.model.message import Message
from drew.model.prs.watch import Push
from drew.model.question import Ask
from drew.model.turns.connector_call import ConnectorCall
from drew.model.turns.overflow import Overflow
from drew.model.turns.usage import Usage
from drew.model.turns.veto import Veto

Ending = Literal[
    "exited", "stopped", "timeout", "lost", "no_checkout", "clone_failed", "unreachable", "not_started", "given_up"
]
ResultName = Literal["answered", "failed", "stopped", "retried"]


class TurnId(Struct, frozen=True):
    chat: str
    number: int


class ServiceFault(Struct, frozen=True):
    name: str
    # It completes a sentence that starts with the name.
    cause: str
    log: str = ""


class Outcome(Struct, frozen=True):
    """How the container ended. What the agent did is in the transcript."""

    ending: Ending
    exit_code: int = 0
    detail: str = ""
    checkout: str = ""
    cloned: bool = False
    setup_error: str = ""
    # What the agent was told of its prepared environment.
    environment: str = ""
    # And of its services.
    services: str = ""
    service_faults: tuple[ServiceFault, ...] = ()
    # What the agent left in its outbox folder: the files that were kept, and the names of the rest.
    files: tuple[str, ...] = ()
    files_left_out: tuple[str, ...] = ()
    probe_error: str = ""
    # What the repository's deny rules and hooks stopped.
    vetoes: tuple[Veto, ...] = ()
    overflow: Overflow | None = None
    # The chat has a copy of a prepared environment.
    has_environment: bool = False


class TurnRecord(Struct, frozen=True, kw_only=True):
    """outcome.json. `reply` is the agent's Markdown as far as it got, and then, if it failed, DREW's line."""

    number: int
    messages: tuple[Message, ...]
    capability: Capability
    session_id: str
    resumed: bool
    started_at: float
    ended_at: float
    result: ResultName = field(name="verdict")
    reply: str
    # `reply` ends with it.
    ask: Ask | None = None
    cost_usd: float
    cost_estimated: bool
    # As the gateway counted them.
    model_calls: tuple[Usage, ...] = ()
    connector_calls: tuple[ConnectorCall, ...] = ()
    # By repository, in lower case, and then by branch.
    pushes: dict[str, dict[str, Push]] = {}
    refusals: tuple[Refusal, ...]
    outcome: Outcome
