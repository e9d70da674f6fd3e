"""Which Messages requests may go upstream, and what their responses used."""

import re
from collections.abc import Iterator, Mapping
from typing import Any

import msgspec
from msgspec.structs import replace

from drew.prices import Usage

_REACHING_KEYS = ("mcp_servers", "container")
# Sources that the API fetches, and tools that it runs itself: their types end in a date.
_REACHING_TYPE = re.compile(r"url|file|container_upload|mcp_.*|.*_\d{8}")
_FREE_FORM_KEYS = ("input", "input_schema")
_USAGE_KEYS = {
    "input_tokens": "input",
    "output_tokens": "output",
    "cache_read_input_tokens": "cache_read",
    "cache_creation_input_tokens": "cache_write",
}
_CHARS_PER_TOKEN = 4


def reaching_feature(body: Mapping[str, Any]) -> str | None:
    """The first part of the request that would give a turn a network through the API, or another user's files."""
    if key := next((key for key in _REACHING_KEYS if body.get(key)), None):
        return key
    tools = body.get("tools")
    for tool in tools if isinstance(tools, list) else ():
        if isinstance(tool, dict) and tool.get("type") not in (None, "custom"):
            return f"the tool {tool['type']}"
    kinds = _types([body.get("system"), body.get("messages")])
    return next((f"content of type {kind}" for kind in kinds if _REACHING_TYPE.fullmatch(kind)), None)


def _types(root: object) -> Iterator[str]:
    stack = [root]
    while stack:
        match stack.pop():
            case dict(node):
                if isinstance(node.get("type"), str):
                    yield node["type"]
                stack += (value for key, value in node.items() if key not in _FREE_FORM_KEYS)
            case list(nodes):
                stack += nodes


class Meter:
    """Reads the token counts from a response as it passes."""

    def __init__(self) -> None:
        self._usage: Usage | None = None
        self._partial_line = b""
        self._uncounted_chars = 0

    @property
    def usage(self) -> Usage | None:
        """The output count comes last, so that of a response that was cut off is guessed from its text."""
        return self._usage and replace(
            self._usage, output=self._usage.output + self._uncounted_chars // _CHARS_PER_TOKEN
        )

    def feed_stream(self, chunk: bytes) -> None:
        *lines, self._partial_line = (self._partial_line + chunk).split(b"\n")
        for line in lines:
            if line.startswith(b"data:"):
                self.feed_json(line[5:])

    def feed_json(self, data: bytes) -> None:
        try:
            event = msgspec.json.decode(data)
        except ValueError:
            return
        match event:
            case {"type": "message", "model": str(model), "usage": dict(counts)} | {
                "type": "message_start",
                "message": {"model": str(model), "usage": dict(counts)},
            }:
                self._usage = _updated(Usage(model), counts)
            case {"type": "content_block_delta", "delta": dict(delta)}:
                self._uncounted_chars += sum(len(delta.get(key) or "") for key in ("text", "thinking", "partial_json"))
            case {"type": "message_delta", "usage": dict(counts)} if self._usage:
                self._usage, self._uncounted_chars = _updated(self._usage, counts), 0


def _updated(usage: Usage, counts: Mapping[str, Any]) -> Usage:
    return replace(usage, **{ours: counts[key] for key, ours in _USAGE_KEYS.items() if counts.get(key)})
