"""What the tool `schedule` tells the agent."""

from drew.model.access import Capability, Refusal
from drew.model.routines.schedule import MOST_SCHEDULES

_RULE = "schedule"

NOT_IN_SLACK = Refusal(
    _RULE, "A schedule can be made only from Slack. The operator can add [[schedules]] to the config and restart DREW."
)
NOT_ASKED_BY_WRITER = Refusal(
    _RULE, "Only a turn that a writer asked for, on code that is trusted, can propose a schedule."
)
TOO_MANY = Refusal(_RULE, f"There are {MOST_SCHEDULES} schedules, which is the most. A writer must remove one first.")
TOO_MANY_OPEN = "This chat has proposed too many schedules that nobody has confirmed. Propose no more in this turn."
EMPTY_PROMPT = "The prompt is empty. Say what each run is to do."
NO_ZONE = "Slack does not give the asker's time zone. Ask for it, and pass it as timezone."
PROPOSED = (
    "The thread now shows it with its next three times and a Confirm button. Nothing is scheduled until a writer "
    "clicks that, so say so, and do not do the task now unless you were asked to. To correct it, call again with the "
    "same name. People manage schedules by saying `schedules`, `pause NAME` or `unschedule NAME` to you."
)


def name_taken(name: str) -> str:
    return f"A schedule named {name} exists. Choose another name, or have a writer say `unschedule {name}` first."


def over_limit(limit: Capability) -> str:
    return f"This channel allows no more than {limit} access."


def over_cap(cap_usd: float) -> str:
    return f"cap_usd can be at most {cap_usd:g}."
