"""Counts what each turn spends of GitHub's hourly budgets, from the headers of GitHub's answers."""

from collections import Counter
from collections.abc import Mapping
from dataclasses import dataclass, field

from drew.model.turns.turn import TurnId
from drew.permissions.budgets.github_budget import HourlyBudget, budget_in, budget_objection
from drew.permissions.grant import Grant
from drew.wording.agent import refusals
from worker.gateway.request import Refuse

# GitHub does not say what one query cost, and the drop since its last answer includes what others spent.
_MOST_POINTS_PER_QUERY = 10


@dataclass
class _Hour:
    budget: HourlyBudget
    spent: Counter[TurnId] = field(default_factory=Counter)


class RateMeter:
    def __init__(self) -> None:
        self._hours: dict[tuple[str, str], _Hour] = {}

    def check(self, grant: Grant, resource: str, now: float) -> None:
        if not (hour := self._hours.get((grant.repo.lower(), resource))):
            return
        # Repositories under one token or installation share a budget, which shows in the time at which it is reset.
        hours = filter(None, (self._hours.get((repo.lower(), resource)) for repo in grant.repos))
        spent = sum(other.spent[grant.turn] for other in hours if other.budget.reset_at == hour.budget.reset_at)
        if objection := budget_objection(hour.budget, spent, now):
            raise Refuse(refusals.github_budget(objection, hour.budget.reset_at - now))

    def note(self, grant: Grant, headers: Mapping[str, str]) -> None:
        if not (found := budget_in(headers)):
            return
        resource, budget = found
        key = grant.repo.lower(), resource
        if key not in self._hours or budget.reset_at > self._hours[key].budget.reset_at:
            self._hours[key] = _Hour(budget)
        hour = self._hours[key]
        drop = hour.budget.remaining - budget.remaining if resource == "graphql" else 1
        hour.spent[grant.turn] += min(max(drop, 1), _MOST_POINTS_PER_QUERY)
        hour.budget = budget
