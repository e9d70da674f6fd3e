"""Claude Code's stream-json. The agent can write to its own transcript, so a line may hold anything."""

from collections.abc import Iterable
from typing import Annotated, Any

import msgspec
from msgspec import Meta, Struct, field

from drew.prices import Usage

Tokens = Annotated[int, Meta(ge=0, le=10**12)]


class Block(Struct, frozen=True):
    type: str
    text: str = ""
    id: str = ""
    name: str = ""
    input: dict[str, Any] = {}
    tool_use_id: str = ""
    content: "str | list[Block]" = ""
    is_error: bool | None = False

    @property
    def output(self) -> str:
        if isinstance(self.content, str):
            return self.content
        return "\n".join(part.text or f"[{part.type}]" for part in self.content)


class Body(Struct, frozen=True):
    model: str = ""
    content: str | list[Block] = ""

    @property
    def blocks(self) -> list[Block]:
        return [Block("text", self.content)] if isinstance(self.content, str) else self.content


class System(Struct, frozen=True, tag="system"):
    subtype: str = ""


class Assistant(Struct, frozen=True, tag="assistant"):
    message: Body
    parent_tool_use_id: str | None = None

    @property
    def from_model(self) -> bool:
        """The CLI words its own errors as assistant messages too."""
        return self.message.model != "<synthetic>"


class User(Struct, frozen=True, tag="user"):
    message: Body


class ModelUsage(Struct, frozen=True, rename="camel"):
    input_tokens: Tokens = 0
    output_tokens: Tokens = 0
    cache_read_input_tokens: Tokens = 0
    cache_creation_input_tokens: Tokens = 0
    cost_usd: Annotated[float, Meta(ge=0, le=1e6)] = field(name="costUSD", default=0)


class Result(Struct, frozen=True, tag="result"):
    subtype: str = ""
    is_error: bool = False
    result: str | None = None
    errors: list[str] = []
    terminal_reason: str | None = None
    api_error_status: int | None = None
    # `total_cost_usd` counts the whole session, earlier turns included.
    model_usage_since_last_result: dict[str, ModelUsage] = {}


Event = System | Assistant | User | Result
_decoder = msgspec.json.Decoder(Event)


def parse_event(line: bytes | str) -> Event | None:
    try:
        event: Event = _decoder.decode(line)
    except (ValueError, RecursionError):
        return None
    return event


class Summary(Struct, frozen=True):
    """What a transcript says about its turn."""

    session_opened: bool = False
    model_answered: bool = False
    # The text of the newest assistant message, if that message called no tool.
    closing_text: str = ""
    result: Result | None = None
    reported_usd: float = 0
    reported_usage: tuple[Usage, ...] = ()


def summarise(lines: Iterable[bytes]) -> Summary:
    opened = answered = False
    closing = ""
    result: Result | None = None
    reported: list[tuple[str, ModelUsage]] = []
    for event in map(parse_event, lines):
        match event:
            case System(subtype="init"):
                opened = True
            case Assistant(parent_tool_use_id=None) if event.from_model:
                # A result before this message was an interim one.
                answered, result = True, None
                for block in event.message.blocks:
                    closing = "" if block.type == "tool_use" else closing + block.text
            case Result():
                result = event
                reported += event.model_usage_since_last_result.items()
    usage = tuple(
        Usage(
            model, used.input_tokens, used.output_tokens, used.cache_read_input_tokens, used.cache_creation_input_tokens
        )
        for model, used in reported
    )
    return Summary(opened, answered, closing, result, sum(used.cost_usd for _, used in reported), usage)
