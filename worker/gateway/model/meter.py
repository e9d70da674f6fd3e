"""What a model call has used, read from its response as it passes."""

from collections.abc import Mapping
from typing import Any

import msgspec
from msgspec.structs import replace

from drew.claude.prices import listed_name
from drew.model.turns.usage import Usage
from worker.gateway.model.bounds import CallBounds, tokens_read

_USAGE_KEYS = {
    "input_tokens": "input",
    "output_tokens": "output",
    "cache_read_input_tokens": "cache_read",
    "cache_creation_input_tokens": "cache_write",
    "ephemeral_1h_input_tokens": "cache_write_1h",
    "web_search_requests": "searches",
}
_BYTES_PER_TOKEN = 2
# Set well above a model's usual pace, so that an estimate made from it is not too low.
_TOKENS_PER_S = 250
# A stream has pings while the model thinks. After a longer silence it has stalled.
_LONGEST_SILENCE_S = 30


class Meter:
    """A response gives its output count last. Until then, the usage is an estimate that errs on the high side."""

    def __init__(self, bounds: CallBounds) -> None:
        # The API sent an error before any message, which it does not bill.
        self.failed_at_once = False
        self._bounds = bounds
        self._counted: Usage | None = None
        self._is_complete = False
        self._partial_line = b""
        self._output_bytes = 0
        self._searches_begun = 0
        # The API bills all of the thinking and sends a summary of it at most, so thinking is measured in time.
        self._is_thinking = False
        self._thinking_s = 0.0
        self._fed_at = 0.0

    @property
    def has_counted_prompt(self) -> bool:
        return self._counted is not None

    def usage(self, now: float, ahead_s: float = 0) -> Usage:
        """With `ahead_s`, it includes what the model could write in that many more seconds."""
        if self._counted and self._is_complete:
            return self._counted
        known, most_output = self._counted or self._bounds.prompt, self._bounds.worst.output
        most_searches = self._bounds.worst.searches
        if searches := min(self._searches_begun, most_searches) if self._bounds.is_streamed else most_searches:
            read_again = tokens_read(known.prompt, searches) - known.prompt
            known = replace(known, input=known.input + read_again, searches=searches)
        if not self._bounds.is_streamed:
            # Hanging up does not stop such a call, and nothing tells how far it got.
            return replace(known, output=most_output, estimated=True)
        unseen_s = self._thinking_s_until(now) + ahead_s
        output = known.output + self._output_bytes // _BYTES_PER_TOKEN + round(unseen_s * _TOKENS_PER_S)
        return replace(known, output=min(output, most_output), estimated=True)

    def feed_stream(self, chunk: bytes, now: float) -> None:
        self._thinking_s, self._fed_at = self._thinking_s_until(now), now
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
            case {"type": "message", "model": str(model), "usage": dict(counts)}:
                self._counted, self._is_complete = _updated(self._unused(model), counts), True
            case {"type": "message_start", "message": {"model": str(model), "usage": dict(counts)}}:
                self._counted = _updated(self._unused(model), counts)
            case {"type": "content_block_start", "content_block": {"type": kind}}:
                self._is_thinking = kind in ("thinking", "redacted_thinking")
                self._searches_begun += kind == "server_tool_use"
            case {"type": "content_block_delta", "delta": dict(delta)}:
                texts = (delta.get(key) for key in ("text", "thinking", "partial_json"))
                self._output_bytes += sum(len(text.encode()) for text in texts if isinstance(text, str))
            case {"type": "content_block_stop"}:
                self._is_thinking = False
            case {"type": "message_delta", "usage": dict(counts)}:
                # Some LLM gateways give all of their counts only here.
                counted = self._counted or self._unused(self._bounds.sent_as)
                self._counted, self._is_complete = _updated(counted, counts), True
            case {"error": _} if self._counted is None and not self._output_bytes:
                self.failed_at_once = True

    def _unused(self, answered: str) -> Usage:
        """A reply may name the model by the provider's id for it, which has no price."""
        asked = self._bounds.worst
        is_opaque = answered == self._bounds.sent_as and not listed_name(answered)
        return Usage(asked.model if is_opaque else answered, regional=asked.regional)

    def _thinking_s_until(self, now: float) -> float:
        return self._thinking_s + (min(now - self._fed_at, _LONGEST_SILENCE_S) if self._is_thinking else 0)


def _updated(usage: Usage, counts: Mapping[str, Any]) -> Usage:
    """A later event repeats some fields, and may give the others as zero or null."""
    flat = dict(counts)
    for table in (counts.get("cache_creation"), counts.get("server_tool_use")):
        flat |= table if isinstance(table, dict) else {}
    tokens = {ours: flat[key] for key, ours in _USAGE_KEYS.items() if isinstance(flat.get(key), int) and flat[key] > 0}
    return replace(
        usage,
        fast=usage.fast or counts.get("speed") == "fast",
        us_only=usage.us_only or counts.get("inference_geo") == "us",
        **tokens,
    )
