"""A question's buttons, a click on one, and what its message shows afterwards."""

import re

from msgspec import Struct

from drew.model.front_ends.origin import ThreadId
from drew.model.question import Ask, Click, Closing
from drew.slack.outgoing.layout import button, button_row, sections
from drew.slack.values import Json

_ACTION = "ask_"
_VALUE = re.compile(r"([0-9A-Z]{26}):([0-9]{1,9}):([1-9])")
# The id of the block that takes the buttons' place. A ledger from a backup learns of the click from it.
_CLICKED = re.compile(r"clicked:(\w+):([1-9])")


class Clicked(Struct, frozen=True, kw_only=True):
    thread_id: ThreadId
    # Of the question's message.
    ts: str
    chat_id: str
    turn: int
    click: Click
    at_ts: str


def choice_buttons(chat_id: str, turn: int, ask: Ask) -> Json:
    numbered = enumerate(ask.choices, start=1)
    return button_row([button(label, f"{_ACTION}{n}", f"{chat_id}:{turn}:{n}") for n, label in numbered])


def closing_block(mrkdwn: str, closing: Closing) -> Json:
    mark = {"block_id": f"clicked:{closing.by}:{closing.choice}"} if closing.how == "clicked" else {}
    return {**sections(mrkdwn)[0], **mark}


def clicked_in(payload: Json) -> Clicked | None:
    match payload:
        case {
            "type": "block_actions",
            "user": {"id": str(user)},
            "container": {"channel_id": str(channel), "message_ts": str(ts)} as container,
            "actions": [{"action_id": str(action), "value": str(value), "action_ts": str(at_ts)}],
        } if action.startswith(_ACTION) and (found := _VALUE.fullmatch(value)):
            thread_ts = container.get("thread_ts") or (payload.get("message") or {}).get("thread_ts") or ts
            thread_id, click = ThreadId(channel, thread_ts), Click(user, int(found[3]))
            return Clicked(thread_id=thread_id, ts=ts, chat_id=found[1], turn=int(found[2]), click=click, at_ts=at_ts)
    return None


def has_buttons(message: Json) -> bool:
    return bool(_buttons_of(message))


def has_buttons_of(message: Json, chat_id: str, turn: int) -> bool:
    return any(str(one.get("value")).startswith(f"{chat_id}:{turn}:") for one in _buttons_of(message))


def _buttons_of(message: Json) -> list[Json]:
    elements = (element for block in message.get("blocks") or () for element in block.get("elements") or ())
    return [element for element in elements if str(element.get("action_id")).startswith(_ACTION)]


def click_shown_in(message: Json) -> Click | None:
    marks = (_CLICKED.fullmatch(block.get("block_id") or "") for block in message.get("blocks") or ())
    return next((Click(mark[1], int(mark[2])) for mark in marks if mark), None)
