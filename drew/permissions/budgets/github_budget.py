"""Turns and the watcher draw on one hourly budget at GitHub. No turn may spend what the others need."""

from collections.abc import Iterable, Mapping
from typing import Literal

from msgspec import Struct

_TURNS_SHARE = 0.2
_ENGINES_RESERVE = 0.1


class HourlyBudget(Struct, frozen=True):
    """As GitHub's last answer gave it."""

    limit: int
    remaining: int
    reset_at: float


def budget_in(headers: Mapping[str, str]) -> tuple[str, HourlyBudget] | None:
    """The resource that an answer drew on, and its budget. An Enterprise Server has no rate limit by default."""
    figures = [headers.get(f"x-ratelimit-{name}", "") for name in ("limit", "remaining", "reset")]
    if not all(figure.isdecimal() for figure in figures):
        return None
    return headers.get("x-ratelimit-resource", "core"), HourlyBudget(*map(int, figures))


def lowest_budget(budgets: Iterable[HourlyBudget], now: float) -> HourlyBudget:
    """Each installation of an App has its own. One whose hour is over is full again."""
    current = (one if now < one.reset_at else HourlyBudget(one.limit, one.limit, one.reset_at) for one in budgets)
    return min(current, key=lambda one: one.remaining)


def budget_objection(budget: HourlyBudget, spent_by_turn: int, now: float) -> Literal["share", "reserve"] | None:
    if now >= budget.reset_at:
        return None
    if spent_by_turn >= budget.limit * _TURNS_SHARE:
        return "share"
    return "reserve" if budget.remaining < budget.limit * _ENGINES_RESERVE else None
