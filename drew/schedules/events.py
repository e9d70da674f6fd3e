"""What happens to schedules outside Slack, and what the operator does to a routine."""

from msgspec import Struct

from drew.config.schema import Config
from drew.errors import DrewError
from drew.model.message import OPERATOR
from drew.model.routines.routine import RoutineId
from drew.model.state import State
from drew.routines.runs import with_paused, with_resumed
from drew.schedules.firing import with_due_schedules_fired, with_run_now, with_schedule_resumed
from drew.schedules.in_force import all_schedules, routine_of, why_it_may_not_run, without_schedule
from drew.schedules.restore import with_commands_found
from drew.wording.routines.runs import PAUSE_REASONS


class SchedulesChecked(Struct, frozen=True):
    pass


class RoutinePauseSet(Struct, frozen=True):
    routine: RoutineId
    paused: bool


class RunAskedFor(Struct, frozen=True):
    name: str


class ScheduleRemoved(Struct, frozen=True):
    name: str


class SchedulesCompared(Struct, frozen=True):
    """`post_ids` are those of DREW's posts in the channel since the ledger last read it."""

    channel: str
    post_ids: tuple[str, ...]


ScheduleEvent = SchedulesChecked | RoutinePauseSet | RunAskedFor | ScheduleRemoved | SchedulesCompared


def apply_schedule_event(state: State, event: ScheduleEvent, config: Config, now: float) -> State:
    """Raises `DrewError` with what to tell the operator."""
    match event:
        case SchedulesChecked():
            return with_due_schedules_fired(state, config, now)
        case SchedulesCompared(channel, post_ids):
            return with_commands_found(state, channel, post_ids, config, now)
        case RoutinePauseSet(routine, paused=True):
            return with_paused(state, routine, "operator")
        case RoutinePauseSet(RoutineId("schedule", name)):
            _require_may_run(state, name, config)
            return with_schedule_resumed(state, name, now)
        case RoutinePauseSet():
            return with_resumed(state, event.routine)
        case RunAskedFor(name):
            _require_may_run(state, name, config)
            if state.routines.runs_of(routine_of(name)):
                raise DrewError(f"{name} is running now, and its runs never overlap.")
            return with_run_now(state, all_schedules(state, config)[name], config, now)
        case ScheduleRemoved(name):
            if all_schedules(state, config)[name].maker == OPERATOR:
                raise DrewError(f"{name} is in the config. Take it out there, or pause it.")
            return without_schedule(state, name)


def _require_may_run(state: State, name: str, config: Config) -> None:
    if reason := why_it_may_not_run(state, all_schedules(state, config)[name], config):
        advice = " A writer who resumes it in its channel becomes its maker." if reason == "no_writer" else ""
        raise DrewError(f"{name} cannot run: {PAUSE_REASONS[reason]}.{advice}")
