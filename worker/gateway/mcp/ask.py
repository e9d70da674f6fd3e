"""The tool `ask`. It only records the question, which is posted when the turn is settled."""

from typing import Annotated

from msgspec import Meta

from drew.errors import DrewError
from drew.model.question import MOST_CHOICES, Ask
from drew.permissions.records import Asking
from drew.text import printable
from drew.wording.turns import questions as wording
from worker.gateway.mcp.tool import Arguments, Tool, ToolCall

# The most that Slack puts on a button.
_Choice = Annotated[str, Meta(max_length=75)]


class AskArguments(Arguments, frozen=True, kw_only=True):
    question: Annotated[str, Meta(max_length=1000, description="Write what leads up to it before you call.")]
    choices: Annotated[list[_Choice], Meta(max_length=MOST_CHOICES, description="Short, plain and unnumbered.")] = []


async def ask(call: ToolCall, arguments: AskArguments) -> str:
    text = printable(arguments.question.replace("\r\n", "\n")).strip()
    choices = tuple(printable(" ".join(choice.split())) for choice in arguments.choices)
    if not text:
        raise DrewError(wording.EMPTY_QUESTION)
    if not all(choices) or len({choice.casefold() for choice in choices}) < len(choices):
        raise DrewError(wording.UNCLEAR_CHOICES)
    await call.request.record(Asking(Ask(text, choices)))
    # Of two calls at once, only the ledger knows which came first.
    is_first = (await call.request.fresh_grant()).ask == Ask(text, choices)
    return wording.ASKED if is_first else wording.ALREADY_ASKED


ASK = Tool(
    "ask",
    "read",
    AskArguments,
    ask,
    "Asks the requester to decide something, and ends your turn. Call it last, once, and never as a subagent. "
    "A picked choice gives you no more access: to offer changes that you may not make yet, give no choices, and ask "
    'for the reply "go ahead".',
    ends_turn=True,
)
