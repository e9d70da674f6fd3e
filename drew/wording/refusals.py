"""What the gateway tells an agent that it refuses. These are plain text, not mrkdwn."""

from drew.chat import Refusal
from drew.text import one_line

TURN_OVER = Refusal("turn-token", "this token belongs to no running turn.")
READ_ONLY_PUSH = Refusal(
    "read-only", "this turn has read access, so it cannot push. Someone with write access can ask for the change."
)


def no_door(method: str, path: str) -> Refusal:
    return Refusal("no-door", f"the gateway does not pass {one_line(method, 10)} {one_line(path, 100)}.")


def model_feature(feature: str) -> Refusal:
    return Refusal("model-feature", f"{one_line(feature, 60)} would make the model API reach other hosts or data.")


def unreadable(what: str) -> Refusal:
    return Refusal("unreadable", f"the gateway passes nothing that it cannot read: {one_line(what, 200)}")
