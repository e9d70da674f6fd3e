"""The counters and histograms. They start from zero with each engine, which Prometheus takes for a reset."""

from typing import get_args

from prometheus_client import CollectorRegistry, Counter, Histogram

from drew.config.schema import Config
from drew.events.apply import Event
from drew.metrics.measurements import TOKEN_KINDS, Measure, Measurer, Stage
from drew.model.access import Capability
from drew.model.state import State
from drew.model.turns.turn import ResultName

_BUCKETS_S = (0.1, 0.25, 0.5, 1, 2.5, 5, 10, 30, 60, 120, 300, 600, 1200, 2400, 7200)


class Counters:
    def __init__(self, registry: CollectorRegistry, config: Config) -> None:
        self._measurer = Measurer(config)

        def counter(name: str, text: str, label: str) -> Counter:
            return Counter(name, text, [label], registry=registry)

        def histogram(name: str, text: str, *labels: str) -> Histogram:
            return Histogram(name, text, labels, registry=registry, buckets=_BUCKETS_S)

        self._metrics: dict[Measure, Counter | Histogram] = {
            "spend": counter("drew_spend_usd_total", "US dollars spent on the model.", "source"),
            "tokens": counter("drew_model_tokens_total", "Tokens of turns' model calls.", "kind"),
            "model_calls": counter("drew_model_calls_total", "Turns' model calls that have ended.", "result"),
            "refusals": counter("drew_refusals_total", "Requests that the gateway refused.", "rule"),
            "turns": counter("drew_turns_total", "Turns that have ended.", "result"),
            "queue_wait": histogram("drew_queue_wait_seconds", "From a message to the start of its turn."),
            "turn_duration": histogram("drew_turn_duration_seconds", "From a turn's start to its end.", "capability"),
            "turn_stage": histogram("drew_turn_stage_duration_seconds", "The time in each stage of a turn.", "stage"),
        }
        # Prometheus sees no increase in a series that first appears above zero.
        known_labels: dict[Measure, tuple[str, ...]] = {
            "spend": ("turn", "router"),
            "tokens": TOKEN_KINDS,
            "model_calls": ("answered", "broken", "failed"),
            "turns": get_args(ResultName),
            "turn_duration": get_args(Capability),
            "turn_stage": get_args(Stage),
        }
        for measure, labels in known_labels.items():
            for label in labels:
                self._metrics[measure].labels(label)

    def observe(self, event: Event, before: State, after: State, now: float) -> None:
        for measure, amount, label in self._measurer.measure(event, before, after, now):
            metric = self._metrics[measure].labels(label) if label else self._metrics[measure]
            # A clock can go back, and a price can be lowered under a running turn.
            amount = max(round(amount, 6), 0)
            if isinstance(metric, Counter):
                metric.inc(amount)
            else:
                metric.observe(amount)
