"""What tokens cost."""

from collections.abc import Iterable, Mapping
from typing import Annotated

from msgspec import Meta, Struct

API_VERSION = "2023-06-01"

UsdPerMillion = Annotated[float, Meta(ge=0, le=1e6)]


class Price(Struct, frozen=True):
    input: UsdPerMillion
    output: UsdPerMillion
    cache_read: UsdPerMillion | None = None
    cache_write: UsdPerMillion | None = None


class Usage(Struct, frozen=True, omit_defaults=True):
    model: str
    input: int = 0
    output: int = 0
    cache_read: int = 0
    cache_write: int = 0


# As the pinned Claude Code prices them; tests/worker/test_claude_contract.py compares the two.
DEFAULT_PRICES = {
    "claude-fable-5-2": Price(8, 40, cache_read=0.2),
    "claude-opus-5-6": Price(4, 20, cache_read=0.2),
    "claude-sonnet-5-6": Price(2, 10, cache_read=0.1),
    "claude-haiku-5-5": Price(0.1, 0.5),
    "claude-opus-4-6": Price(5, 25),
    "claude-opus-4-5": Price(5, 25),
    "claude-sonnet-4-6": Price(3, 15),
    "claude-sonnet-4-5": Price(3, 15),
    "claude-haiku-4-5": Price(1, 5),
}
MODEL_ALIASES = {
    "fable": "claude-fable-5-2",
    "opus": "claude-opus-5-6",
    "sonnet": "claude-sonnet-5-6",
    "haiku": "claude-haiku-5-5",
}


def model_id(name: str) -> str:
    """The API knows none of the short names that Claude Code accepts."""
    return MODEL_ALIASES.get(name.lower(), name)


def price_of(model: str, configured: Mapping[str, Price]) -> Price:
    table = DEFAULT_PRICES | {model_id(name): price for name, price in configured.items()}
    known = [name for name in table if model.startswith(name)]
    return table[max(known, key=len)] if known else max(table.values(), key=lambda price: price.output)


def cost_usd(usages: Iterable[Usage], configured: Mapping[str, Price]) -> float:
    return sum(_cost_usd(usage, price_of(usage.model, configured)) for usage in usages)


def _cost_usd(usage: Usage, price: Price) -> float:
    cache_read = price.input / 10 if price.cache_read is None else price.cache_read
    cache_write = price.input * 1.25 if price.cache_write is None else price.cache_write
    fresh = usage.input * price.input + usage.output * price.output
    return (fresh + usage.cache_read * cache_read + usage.cache_write * cache_write) / 1e6
