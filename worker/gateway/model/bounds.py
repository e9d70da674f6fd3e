"""The most that a Messages request can use, judged before it is sent."""

from collections.abc import Mapping
from typing import Any

from msgspec import Struct

from drew.model.turns.usage import Usage
from worker.gateway.model.rules import objects_in
from worker.gateway.model.web_search import RESULT_TOKENS, most_searches
from worker.model.providers.provider import Target

# The API refuses a longer prompt, and a refusal is free.
_CONTEXT_WINDOW_TOKENS = 1_000_000
# What the API adds to a prompt, such as its instructions for tools.
_ADDED_TOKENS = 1000
# The API scales a large image down to less than this.
_IMAGE_TOKENS = 5000
# A hundred pages, each as text and as a picture. The size of a file does not tell how many it has.
_LONG_PDF_TOKENS = 300_000
# No token is shorter than a byte. Prose and code take three or four.
_DENSE_BYTES_PER_TOKEN = 2
_LONGEST_NAME_CHARS = 200


class CallBounds(Struct, frozen=True):
    # What is reserved.
    worst: Usage
    # A high estimate of the prompt, for a call that ends before the API has given its count.
    prompt: Usage
    is_streamed: bool
    # The provider's id for the model that was asked for.
    sent_as: str = ""


def bounds_of(body: Mapping[str, Any], size_bytes: int, target: Target | None = None) -> CallBounds:
    """The body may be invalid in any way. The API then refuses it, and the bounds do not matter."""
    parts = list(objects_in([dict(body)]))
    files = [part for part in parts if part.get("type") == "base64" and isinstance(part.get("data"), str)]
    images = sum(str(file.get("media_type")).startswith("image/") for file in files)
    pdfs = len(files) - images
    text_bytes = max(0, size_bytes - sum(len(file["data"]) for file in files))
    other_tokens = _ADDED_TOKENS + images * _IMAGE_TOKENS
    worst_tokens = _CONTEXT_WINDOW_TOKENS if pdfs else text_bytes + other_tokens
    likely_tokens = text_bytes // _DENSE_BYTES_PER_TOKEN + other_tokens + pdfs * _LONG_PDF_TOKENS
    lifetimes = [part["cache_control"].get("ttl") for part in parts if isinstance(part.get("cache_control"), dict)]

    def at_highest_rate(first_tokens: int, output_tokens: int, searches: int = 0) -> Usage:
        prompt_tokens = tokens_read(first_tokens, searches)
        return Usage(
            str(body.get("model"))[:_LONGEST_NAME_CHARS],
            input=0 if lifetimes else prompt_tokens,
            output=output_tokens,
            cache_write=prompt_tokens if lifetimes else 0,
            cache_write_1h=prompt_tokens if "1h" in lifetimes else 0,
            searches=searches,
            fast=body.get("speed") == "fast",
            # A workspace can have this as its default, which the request does not show.
            us_only=body.get("inference_geo") != "global",
            regional=bool(target and target.regional),
        )

    return CallBounds(
        worst=at_highest_rate(worst_tokens, _most_output(body.get("max_tokens")), most_searches(body)),
        prompt=at_highest_rate(likely_tokens, 0),
        is_streamed=body.get("stream") is True,
        sent_as=target.id if target else "",
    )


def tokens_read(prompt_tokens: int, searches: int) -> int:
    """After each search the model reads the prompt again, with all the results so far."""
    return sum(min(prompt_tokens + done * RESULT_TOKENS, _CONTEXT_WINDOW_TOKENS) for done in range(searches + 1))


def _most_output(max_tokens: object) -> int:
    """The API requires the field. An LLM gateway may supply a value of its own."""
    if isinstance(max_tokens, int) and 0 <= max_tokens <= _CONTEXT_WINDOW_TOKENS:
        return max_tokens
    return _CONTEXT_WINDOW_TOKENS
