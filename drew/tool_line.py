"""A tool call in one line, as the CLI, the console and the progress message show it."""

from drew.stream import Assistant, Block, Event
from drew.text import one_line

_TELLING_INPUTS = ("command", "file_path", "pattern", "skill", "description", "url", "query")


def tool_line(call: Block, width: int = 120) -> str:
    subject = next((str(call.input[key]) for key in _TELLING_INPUTS if call.input.get(key)), "")
    return one_line(f"{call.name} {subject.removeprefix('/workspace/')}", width)


def tool_calls(event: Event | None) -> list[Block]:
    return [block for block in event.message.blocks if block.type == "tool_use"] if isinstance(event, Assistant) else []
