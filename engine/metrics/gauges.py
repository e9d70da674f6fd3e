"""The gauges, worked out at each scrape from values that no longer change."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass

from prometheus_client.core import GaugeMetricFamily
from prometheus_client.registry import Collector

from drew.config.schema import Config
from drew.metrics import levels
from drew.model.health import HealthCheck
from drew.model.state import State
from drew.permissions.budgets.spend import daily_cap_usd, day_left_usd


@dataclass(frozen=True)
class Reading:
    state: State
    checks: Mapping[str, HealthCheck]
    # What is left and the limit, by service and resource.
    rate_budgets: Mapping[tuple[str, str], tuple[int, int]]
    now: float


class Gauges(Collector):
    def __init__(self, config: Config, reading: Reading) -> None:
        self._config = config
        self.reading = reading

    def collect(self) -> Iterator[GaugeMetricFamily]:
        reading, config = self.reading, self._config
        state, now = reading.state, reading.now
        chats, cap_usd = state.chats.values(), daily_cap_usd(state, config, now)
        posts = len(state.loose_posts) + len(state.github.loose_posts) + sum(len(chat.outbox.posts) for chat in chats)
        for name, text, value in (
            ("drew_queue_longest_wait_seconds", "The age of the oldest message.", levels.longest_wait_s(state, now)),
            ("drew_running_turns", "Turns that run now.", sum(1 for chat in chats if chat.run and chat.run.holds_slot)),
            ("drew_turn_slots", "The most turns that may run at once.", config.max_running_turns),
            ("drew_paused", "1 while the operator has paused DREW.", state.paused),
            ("drew_outbox_posts", "Posts that wait to be delivered.", posts),
            ("drew_daily_spend_usd", "US dollars spent today.", round(cap_usd - day_left_usd(state, config, now), 6)),
            ("drew_daily_spend_cap_usd", "Today's cap in US dollars.", cap_usd),
        ):
            yield GaugeMetricFamily(name, text, value)
        for name, text, label, values in (
            ("drew_queue_depth", "Messages and events that wait for a turn.", "reason", levels.queue_depths(state)),
            ("drew_watches", "Pull requests that are watched.", "phase", levels.watches_by_phase(state)),
            ("drew_service_up", "1 if the service works, else 0.", "service", levels.services_up(reading.checks)),
        ):
            family = GaugeMetricFamily(name, text, labels=[label])
            for key, amount in values.items():
                family.add_metric([key], amount)
            yield family
        labels = ["service", "resource"]
        left = GaugeMetricFamily("drew_rate_budget_remaining", "Requests or points that are left.", labels=labels)
        limit = GaugeMetricFamily("drew_rate_budget_limit", "Requests or points in a full budget.", labels=labels)
        for budget, (remaining, most) in reading.rate_budgets.items():
            left.add_metric(budget, remaining)
            limit.add_metric(budget, most)
        yield from (left, limit)
