"""Starts the run of each schedule whose time has come."""

from drew.config.schema import Config
from drew.cron import local_time
from drew.model.message import OPERATOR
from drew.model.posts.routines import ScheduledRun
from drew.model.routines.routine import RoutineRun
from drew.model.routines.schedule import Schedule
from drew.model.state import State
from drew.routines.runs import with_resumed, with_run_changed, with_run_queued
from drew.schedules.in_force import all_schedules, routine_of, with_schedules_conformed
from drew.schedules.timetable import begun_again, due_time, with_fired
from drew.text import one_line

_LATE_AFTER_S = 300
_SHOWN_CHARS = 300


def with_due_schedules_fired(state: State, config: Config, now: float) -> State:
    """A time that comes during a run stays due, so it fires when that run has ended."""
    state = with_schedules_conformed(state, config, now)
    for name, schedule in all_schedules(state, config).items():
        routine, timetable = routine_of(name), state.schedules.timetables[name]
        if state.routines.of(routine).paused or state.routines.runs_of(routine):
            continue
        if (time := due_time(timetable, now)) is not None:
            state = state.with_schedules(timetables=state.schedules.timetables | {name: with_fired(timetable, time)})
            run = _run_of(schedule, f"{routine.key}:{time:.0f}", time, config, is_late=now - time > _LATE_AFTER_S)
            state = with_run_queued(state, run, now)
    return state


def with_run_now(state: State, schedule: Schedule, config: Config, now: float) -> State:
    """One more run, which changes nothing about the schedule's own times."""
    run_id = f"{routine_of(schedule.name).key}:by-hand:{now:.3f}"
    return with_run_queued(state, _run_of(schedule, run_id, now, config, is_by_hand=True), now)


def with_schedule_resumed(state: State, name: str, now: float) -> State:
    """The times that passed during the pause are not caught up."""
    routine, timetables = routine_of(name), state.schedules.timetables
    if state.routines.of(routine).paused and name in timetables:
        state = state.with_schedules(timetables=timetables | {name: begun_again(timetables[name], now)})
    return with_resumed(state, routine)


def with_config_taken_up(state: State, config: Config, now: float) -> State:
    """For a starting engine. A run that has no chat yet does what its schedule says today."""
    state = with_schedules_conformed(state, config, now)
    schedules = all_schedules(state, config)
    for run in state.routines.runs:
        if run.routine.kind == "schedule" and not run.chat_id and (schedule := schedules.get(run.routine.name)):
            assert isinstance(run.heading, ScheduledRun)
            is_late = not run.heading.is_by_hand and now - run.due_at > _LATE_AFTER_S
            again = _run_of(schedule, run.id, run.due_at, config, is_late, run.heading.is_by_hand)
            state = with_run_changed(state, again)
    return state


def _run_of(
    schedule: Schedule, run_id: str, time: float, config: Config, is_late: bool = False, is_by_hand: bool = False
) -> RoutineRun:
    heading = ScheduledRun(
        name=schedule.name,
        prompt=one_line(schedule.prompt, _SHOWN_CHARS),
        due=local_time(time, schedule.timezone),
        is_late=is_late,
        is_by_hand=is_by_hand,
    )
    is_configured = schedule.maker == OPERATOR
    return RoutineRun(
        id=run_id,
        routine=routine_of(schedule.name),
        due_at=time,
        channel=schedule.channel,
        heading=heading,
        repo=schedule.repo,
        prompt=schedule.prompt,
        capability=schedule.capability,
        cap_usd=schedule.cap_usd if is_configured else min(schedule.cap_usd, config.chat_spend_cap_usd),
        author=schedule.maker,
        author_name=schedule.maker_name,
    )
