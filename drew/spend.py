"""Money: what a turn cost, and what is left."""

from collections.abc import Iterable, Mapping
from datetime import date

from msgspec import Struct
from msgspec.structs import replace

from drew.prices import Price, Usage, cost_usd
from drew.state import State
from drew.stream import Summary


class Cost(Struct, frozen=True):
    usd: float
    estimated: bool


def turn_cost(summary: Summary, metered: Iterable[Usage], prices: Mapping[str, Price]) -> Cost:
    """The CLI's figure, plus list prices for the tokens that the gateway saw and no result accounts for.

    Never less than the gateway's own count, because the agent can write a result that says its tokens were free.
    """
    metered_usd = cost_usd(metered, prices)
    unaccounted_usd = max(0.0, metered_usd - cost_usd(summary.reported_usage, prices))
    total = max(summary.reported_usd + unaccounted_usd, metered_usd)
    return Cost(round(total, 6), estimated=total - summary.reported_usd > 1e-6)


def day_of(now: float) -> str:
    return date.fromtimestamp(now).isoformat()


def with_day_spend(state: State, usd: float, now: float) -> State:
    if not usd:
        return state
    day = day_of(now)
    return replace(state, spend_by_day=state.spend_by_day | {day: round(state.spend_by_day.get(day, 0) + usd, 6)})
