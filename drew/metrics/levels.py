"""What the gauges show, read from the state at the time of a scrape."""

from collections.abc import Mapping
from typing import get_args

from drew.model.activity import BackingOff, Running, Waiting, WaitReason
from drew.model.chat import Chat
from drew.model.health import HealthCheck
from drew.model.prs.watch import FINAL, Phase
from drew.model.state import State
from drew.prs.watch_turns import due_watch

_QUEUE_REASONS = (*get_args(WaitReason), "busy", "outage", "parked")
# A check's name can hold that of a channel, a repository or a machine. Those that begin alike become one service.
_SERVICES_BY_START = {
    "slack ": "slack_channels",
    "runner ": "runner_machines",
    "repository ": "repositories",
    "schedule ": "schedules",
    "trigger ": "triggers",
    "tick": "tick",
}
_SERVICES = (
    *("model", "slack", "github", "github commands", "github comments", "temporal"),
    *("docker", "process", "link", "runners", "disk", "checkouts", "outbox"),
)
# Health has a line for these only while they fail. A series that comes and goes is hard to alert on.
_UP_UNLESS_LISTED = ("disk", "checkouts", "repositories")


def queue_depths(state: State) -> dict[str, int]:
    """The messages and pull request events that wait for a turn, by what they wait for."""
    depths = dict.fromkeys(_QUEUE_REASONS, 0)
    for chat in state.chats.values():
        put_back = chat.run.messages if chat.run and chat.run.put_back else ()
        if waiting := len(put_back) + len(chat.pending) + bool(due_watch(chat)):
            depths[_queue_reason(chat)] += waiting
    return depths


def _queue_reason(chat: Chat) -> str:
    if chat.outbox.parked:
        return "parked"
    match chat.activity:
        case Waiting(reason) | Running(put_back=Waiting(reason)):
            return reason
        case BackingOff(told=told):
            return told or "outage"
    # An event that waits for a slot or at the chat's cap leaves its chat idle.
    return "busy" if chat.run else "cap" if chat.budget.is_used_up else "slot"


def longest_wait_s(state: State, now: float) -> float:
    """A chat at its own cap, or whose thread is gone, can wait for good. It would hide every other."""
    chats = (chat for chat in state.chats.values() if chat.pending and _queue_reason(chat) not in ("cap", "parked"))
    return max([0.0, *(now - message.at for chat in chats for message in chat.pending)])


def watches_by_phase(state: State) -> dict[str, int]:
    phases = [watch.phase for chat in state.chats.values() for watch in chat.watches]
    return {phase: phases.count(phase) for phase in get_args(Phase) if phase not in FINAL}


def services_up(checks: Mapping[str, HealthCheck]) -> dict[str, bool]:
    """A service that is turned off is left out."""
    up = dict.fromkeys(_UP_UNLESS_LISTED, True)
    for name, check in checks.items():
        if check.ok is not None and name != "turn slots":
            service = _service_of(name)
            up[service] = up.get(service, True) and check.ok
    return up


def _service_of(name: str) -> str:
    if name in _SERVICES:
        return name.replace(" ", "_")
    return next((service for start, service in _SERVICES_BY_START.items() if name.startswith(start)), "other")
