"""A proposed schedule's Confirm button, and a click on it."""

from msgspec import Struct

from drew.model.front_ends.origin import ThreadId
from drew.slack.outgoing.layout import button, button_row
from drew.slack.values import Json
from drew.wording.routines.schedules import CONFIRM

CONFIRM_ACTION = "confirm_schedule"
_VALUE_PREFIX = "proposal:"


class ConfirmClick(Struct, frozen=True, kw_only=True):
    thread_id: ThreadId
    # Of the proposal's message.
    ts: str
    proposal: str
    user: str


def confirm_button(proposal: str) -> Json:
    return button_row([button(CONFIRM, CONFIRM_ACTION, _VALUE_PREFIX + proposal, "primary")])


def confirm_click_in(payload: Json) -> ConfirmClick | None:
    match payload:
        case {
            "type": "block_actions",
            "user": {"id": str(user)},
            "container": {"channel_id": str(channel), "message_ts": str(ts)} as container,
            "actions": [{"action_id": action, "value": str(value)}],
        } if action == CONFIRM_ACTION:
            thread_ts = container.get("thread_ts") or (payload.get("message") or {}).get("thread_ts") or ts
            proposal = value.removeprefix(_VALUE_PREFIX)
            return ConfirmClick(thread_id=ThreadId(channel, thread_ts), ts=ts, proposal=proposal, user=user)
    return None
