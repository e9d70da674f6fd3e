from msgspec.structs import replace

from drew.config.schema import Profile
from drew.model.routines.routine import RoutineId
from drew.routines.runs import with_paused
from engine.setup.doctor.routine_checks import check_routines
from tests.drew.factories import CONFIG, state
from tests.drew.schedules.conftest import DAILY
from tests.rig.doctor import Report


def test_each_schedule_gets_a_finding_that_says_what_to_mend():
    schedules = (
        DAILY,
        replace(DAILY, name="elsewhere", channel="#typo"),
        replace(DAILY, name="failing"),
        replace(DAILY, name="greedy", capability="write"),
    )
    config = replace(CONFIG, schedules=schedules, profiles={"review": Profile(max_capability="read")})
    check_routines(report := Report(), config, with_paused(state(), RoutineId("schedule", "failing"), "failures"))
    starts = (
        "ok    Schedule daily: at 09:00 every day, in C1; next on",
        "FAIL  Schedule elsewhere: DREW does not work in #typo",
        "FAIL  Schedule failing: It is paused: its last three runs failed",
        "note  Schedule greedy: It asks for write access",
    )
    assert all(line.startswith(start) for line, start in zip(report.lines, starts, strict=True)), report
