"""Schedules as they are listed."""

from drew.config.schema import Config
from drew.model.message import OPERATOR
from drew.model.routines.schedule import Schedule
from drew.model.state import State
from drew.routines.listing import RoutineRow
from drew.schedules.in_force import all_schedules, routine_of
from drew.schedules.timetable import next_time, timetable_for


def schedule_rows(state: State, config: Config, now: float) -> list[RoutineRow]:
    return [
        RoutineRow(
            id=routine_of(name),
            rule=schedule.cron,
            timezone=schedule.timezone,
            channel=schedule.channel,
            repo=schedule.repo,
            prompt=schedule.prompt,
            capability=schedule.capability,
            cap_usd=schedule.cap_usd,
            maker="" if schedule.maker == OPERATOR else schedule.maker_name or schedule.maker,
            next_at=next_run_at(state, schedule, now),
        )
        for name, schedule in sorted(all_schedules(state, config).items())
    ]


def next_run_at(state: State, schedule: Schedule, now: float) -> float | None:
    if state.routines.of(routine_of(schedule.name)).paused:
        return None
    return next_time(timetable_for(schedule, state.schedules.timetables.get(schedule.name), now), now)
