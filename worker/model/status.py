"""What this process's calls have shown of the model API. It is kept in memory, for health and the metrics."""

import time
from collections.abc import Mapping

from drew.claude.api_errors import OUTAGES
from drew.claude.rate_limits import RateLimit, rate_limits_in, tightest
from drew.model.health import HealthCheck
from drew.model.turns.api_error import ModelError
from drew.wording.turns import models


class ApiStatus:
    def __init__(self) -> None:
        self._check = HealthCheck(True, "not called yet")
        self._limits: dict[tuple[str, str], RateLimit] = {}

    def note_answer(self) -> None:
        self._check = HealthCheck(True, "the last call was answered")

    def note_error(self, error: ModelError) -> None:
        """An error of one request or one model says nothing of the API, and a turn can cause one at will."""
        if error.cause in OUTAGES:
            self._check = HealthCheck(False, f"The last call failed. {models.explain(error)}")

    def note_limits(self, model: str, headers: Mapping[str, str]) -> None:
        if limits := rate_limits_in(headers):
            # A turn chooses its model's name, so the names must not pile up.
            in_use = {key: one for key, one in self._limits.items() if time.time() < one.full_at}
            self._limits = in_use | {(model, one.resource): one for one in limits}

    def health(self) -> dict[str, HealthCheck]:
        return {"model": self._check}

    def budgets(self) -> dict[str, tuple[int, int]]:
        return tightest(self._limits.values(), time.time())
