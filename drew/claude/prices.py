"""What tokens cost. The figures are the pinned Claude Code's, and test_model_contract.py compares the two."""

import re
from collections.abc import Iterable, Mapping
from typing import Annotated

from msgspec import Meta, Struct

from drew.claude.model_names import model_id
from drew.model.turns.usage import Usage

UsdPerMillion = Annotated[float, Meta(ge=0, le=1e6)]


class Price(Struct, frozen=True):
    input: UsdPerMillion
    output: UsdPerMillion
    cache_read: UsdPerMillion | None = None
    cache_write: UsdPerMillion | None = None
    cache_write_1h: UsdPerMillion | None = None


DEFAULT_PRICES = {
    "claude-fable-5-2": Price(8, 40, cache_read=0.2),
    "claude-fable-5-1": Price(10, 50, cache_read=0.25),
    "claude-fable-5": Price(10, 50),
    "claude-mythos-5-2": Price(8, 40, cache_read=0.2),
    "claude-mythos-5-1": Price(10, 50, cache_read=0.25),
    "claude-mythos-5": Price(10, 50),
    "claude-opus-5-6": Price(4, 20, cache_read=0.2),
    "claude-opus-5-5": Price(4, 20, cache_read=0.2),
    "claude-opus-5": Price(5, 25),
    "claude-opus-4-8": Price(5, 25),
    "claude-opus-4-7": Price(5, 25),
    "claude-opus-4-6": Price(5, 25),
    "claude-opus-4-5": Price(5, 25),
    "claude-opus-4-1": Price(15, 75),
    "claude-opus-4": Price(15, 75),
    "claude-sonnet-5-6": Price(2, 10, cache_read=0.1),
    "claude-sonnet-5-5": Price(2, 10, cache_read=0.1),
    "claude-sonnet-5": Price(2, 10),
    "claude-sonnet-4-6": Price(3, 15),
    "claude-sonnet-4-5": Price(3, 15),
    "claude-sonnet-4": Price(3, 15),
    "claude-3-7-sonnet": Price(3, 15),
    "claude-3-5-sonnet": Price(3, 15),
    "claude-haiku-5-5": Price(0.1, 0.5),
    "claude-haiku-4-5": Price(1, 5),
    "claude-3-5-haiku": Price(0.8, 4),
}
_FAST_MODE_FACTOR = {
    "claude-fable-5-2": 2,
    "claude-mythos-5-2": 2,
    "claude-opus-5-6": 2,
    "claude-opus-5-5": 2,
    "claude-opus-5": 2,
    "claude-opus-4-8": 2,
    "claude-opus-4-7": 6,
    "claude-opus-4-6": 6,
}
_LONG_PROMPT_FACTOR = {"claude-haiku-5-5": 5}
_LONG_PROMPT_TOKENS = 100_000
SEARCH_USD = 0.01
_REGIONAL_FACTOR = 1.1
# The clouds' premium for a regional endpoint began with the models after these.
_ONE_PRICE_EVERYWHERE = (
    "claude-opus-4-1",
    "claude-opus-4",
    "claude-sonnet-4",
    "claude-3-7-sonnet",
    "claude-3-5-sonnet",
    "claude-3-5-haiku",
)
# A version is one or two digits, which tells it from the date that may follow it.
_MODEL_IN_ID = re.compile(r"claude-(?:[a-z]+-\d{1,2}(?:-[1-9]\d?)?(?!\d)|\d-\d-[a-z]+)")


def price_of(model: str, configured: Mapping[str, Price]) -> Price:
    """A model that has no price gets the highest."""
    if known := known_price(model, configured):
        return known
    return max((*DEFAULT_PRICES.values(), *configured.values()), key=lambda price: price.output)


def known_price(model: str, configured: Mapping[str, Price]) -> Price | None:
    """A configured name covers every id that starts with it, unless a longer name is known."""
    if not configured:
        return DEFAULT_PRICES.get(listed_name(model))
    own = {model_id(name): price for name, price in configured.items()}
    table, listed = DEFAULT_PRICES | own, listed_name(model)
    names = [name for name in own if model_id(model).startswith(name)]
    if listed in table:
        names.append(listed)
    return table[max(names, key=len)] if names else None


def listed_name(model: str) -> str:
    """Without the date, and without what a cloud or a gateway puts around it: `us.anthropic.claude-…-v1:0`."""
    if model in DEFAULT_PRICES:
        return model
    found = _MODEL_IN_ID.search(model.lower().replace(".", "-"))
    return found[0] if found else ""


def cost_usd(calls: Iterable[Usage], configured: Mapping[str, Price]) -> float:
    """Each usage is that of one call, because the length of a call's prompt can change its rate."""
    return sum(
        _token_cost_usd(call, price_of(call.model, configured)) * _rate_factor(call) + call.searches * SEARCH_USD
        for call in calls
    )


def base_cost_usd(usages: Iterable[Usage], configured: Mapping[str, Price]) -> float:
    """With no surcharge of any kind, so that totals and single calls can be compared."""
    plain = (Usage(one.model, one.input, one.output, one.cache_read, one.cache_write) for one in usages)
    return sum(_token_cost_usd(usage, price_of(usage.model, configured)) for usage in plain)


def _token_cost_usd(usage: Usage, price: Price) -> float:
    cache_read = price.input / 10 if price.cache_read is None else price.cache_read
    cache_write = price.input * 1.25 if price.cache_write is None else price.cache_write
    cache_write_1h = price.input * 2 if price.cache_write_1h is None else price.cache_write_1h
    written_for_5m = max(0, usage.cache_write - usage.cache_write_1h)
    fresh = usage.input * price.input + usage.output * price.output
    cached = usage.cache_read * cache_read + written_for_5m * cache_write + usage.cache_write_1h * cache_write_1h
    return (fresh + cached) / 1e6


def _rate_factor(call: Usage) -> float:
    model, factor = listed_name(call.model), 1.0
    if call.fast:
        factor *= _FAST_MODE_FACTOR.get(model, 1)
    if call.prompt > _LONG_PROMPT_TOKENS:
        factor *= _LONG_PROMPT_FACTOR.get(model, 1)
    if call.us_only or (call.regional and model not in _ONE_PRICE_EVERYWHERE):
        factor *= _REGIONAL_FACTOR
    return factor
