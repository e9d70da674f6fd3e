"""Makes the start of Claude Code's prompt shorter, and the same for every chat. No option of its own does either.

The result depends on nothing but the request, because any difference between two calls would discard the cache.
"""

from collections.abc import Mapping
from typing import Any

from drew.turns.prompt.frame import CHAT_HEADING
from drew.wording.agent.builtin_tools import BUILTIN_TOOLS

# Claude Code's bound for a whole number that has none.
_NO_MAXIMUM = 2**53 - 1


def with_lean_prefix(body: Mapping[str, Any]) -> dict[str, Any]:
    """The body may be invalid in any way. A part of an unexpected shape stays as it is."""
    lean = dict(body)
    if isinstance(tools := body.get("tools"), list):
        lean["tools"] = [_reworded(tool) for tool in tools]
    if isinstance(system := body.get("system"), list):
        lean["system"] = [part for block in system for part in _split_before_chat(block)]
    return lean


def _reworded(tool: Any) -> Any:
    match tool:
        case {"name": str(name), "input_schema": {"properties": dict(arguments)} as schema} if name in BUILTIN_TOOLS:
            wording, required = BUILTIN_TOOLS[name], schema.get("required")
            kept = {
                key: _described(argument, wording.arguments.get(key))
                for key, argument in arguments.items()
                if key not in wording.unused or (isinstance(required, list) and key in required)
            }
            schema = {key: value for key, value in schema.items() if key != "$schema"} | {"properties": kept}
            return {**_described(tool, wording.description or None), "input_schema": schema}
    return tool


def _described(part: Any, description: str | None) -> Any:
    if description is None or not isinstance(part, dict):
        return part
    rest = {key: value for key, value in part.items() if key != "description" and value != _NO_MAXIMUM}
    return rest | {"description": description} if description else rest


def _split_before_chat(block: Any) -> list[Any]:
    """The API caches only up to a marked block. So the mark moves to the end of what all chats have in common."""
    match block:
        case {"type": "text", "text": str(text), "cache_control": dict()}:
            shared, heading, own = text.rpartition(CHAT_HEADING)
            if shared.strip():
                return [{**block, "text": shared}, {"type": "text", "text": heading + own}]
    return [block]
