"""A ledger with a clock, on which a test plays the engine's part by hand."""

import msgspec
import pytest
from msgspec.structs import replace

from drew.config.schema import ConfiguredSchedule
from drew.events.turns import EngineStarted
from drew.model.routines.routine import RoutineId
from drew.model.state import State
from drew.routines.runs import with_run_ended
from drew.schedules.events import SchedulesChecked
from tests.drew.factories import CONFIG, NOW, after, state

# It is 08:00 in UTC at NOW.
NINE = NOW + 3600
HOUR, DAY = 3600, 86400
DAILY = ConfiguredSchedule(name="daily", cron="0 9 * * *", channel="C1", repo="acme/shop", prompt="Look.")


class Ledger:
    def __init__(self):
        self.state, self.config, self.now = state(), CONFIG, NOW

    def apply(self, *events):
        self.state = after(self.state, *events, now=self.now, config=self.config)

    def start(self, *schedules, **changes):
        self.config = replace(self.config, **({"schedules": schedules} if schedules else {}) | changes)
        self.state = msgspec.json.decode(msgspec.json.encode(self.state), type=State)
        self.apply(EngineStarted())

    def tick(self, now, result="answered"):
        """The times that fire. With no `result`, their runs go on."""
        self.now, before = now, self.state.routines.runs
        self.apply(SchedulesChecked())
        fired = [run.due_at for run in self.state.routines.runs if run not in before]
        if result:
            self.end_runs(result)
        return fired

    def end_runs(self, result="answered"):
        for run in self.state.routines.runs:
            self.state = with_run_ended(self.state, run, result)

    def routine(self, name="daily"):
        return self.state.routines.of(RoutineId("schedule", name))


@pytest.fixture
def ledger():
    return Ledger()
