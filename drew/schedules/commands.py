"""The commands about schedules and triggers. Each sees only those of the channel in which it is typed."""

from msgspec.structs import replace

from drew.config.schema import Config, Trigger
from drew.cron import local_time
from drew.model.message import OPERATOR
from drew.model.posts.routines import CommandedChange
from drew.model.posts.schedules import (
    Action,
    Change,
    ScheduleChanged,
    ScheduleLine,
    ScheduleShown,
    SchedulesListed,
    ScheduleUnchanged,
    TriggerShown,
    WhichRoutine,
)
from drew.model.routines.routine import RoutineId
from drew.model.routines.schedule import Schedule
from drew.model.state import State
from drew.permissions.proposals import shown
from drew.permissions.reach import repos_of_channel
from drew.routines.runs import with_paused, with_resumed
from drew.schedules.confirming import Asker
from drew.schedules.firing import with_schedule_resumed
from drew.schedules.here import schedules_in, triggers_in
from drew.schedules.in_force import all_schedules, routine_of, why_it_may_not_run, without_schedule
from drew.schedules.listing import next_run_at
from drew.schedules.phrases import RoutineCommand
from drew.schedules.restore import stamp_of, with_command_noted
from drew.text import one_line

_MOST_SHOWN = 10
_PROMPT_CHARS = 120


def run_routine_command(
    state: State, command: RoutineCommand, channel: str, ts: str, asker: Asker, config: Config, now: float
) -> tuple[State, ScheduleLine]:
    if command.action == "list":
        return state, _list(state, channel, config, now)
    if command.routine is None:
        schedules, triggers = schedules_in(state, config, channel), triggers_in(state, config, channel)
        return state, WhichRoutine(command.action, tuple(schedules), tuple(triggers))
    after, line = _carried_out(state, command.action, command.routine, asker, config, now)
    if isinstance(line, ScheduleChanged):
        change: CommandedChange = "resumed" if line.change == "taken_over" else line.change
        stamp = stamp_of(state, command.routine, config)
        after = with_command_noted(after, command.routine, stamp, change, channel, ts, asker.name)
    return after, line


def _carried_out(
    state: State, action: Action, routine: RoutineId, asker: Asker, config: Config, now: float
) -> tuple[State, ScheduleLine]:
    name, kind, paused = routine.name, routine.kind, state.routines.of(routine).paused
    schedule = all_schedules(state, config)[name] if kind == "schedule" else None
    if not asker.is_writer:
        return state, ScheduleUnchanged(name, "not_a_writer", kind)
    if action == "remove":
        if schedule is None or schedule.maker == OPERATOR:
            return state, ScheduleUnchanged(name, "in_config", kind)
        return without_schedule(state, name), ScheduleChanged(name, "removed")
    if action == "pause":
        # An earlier reason stands, or a pause and a resume would undo the operator's pause.
        return with_paused(state, routine, paused or "person"), ScheduleChanged(name, "paused", kind=kind)
    if paused in (None, "operator"):
        return state, ScheduleUnchanged(name, "operators_pause" if paused else "not_paused", kind)
    if schedule is None:
        return with_resumed(state, routine), ScheduleChanged(name, "resumed", kind=kind)
    return _resume(state, schedule, asker, config, now)


def _resume(state: State, schedule: Schedule, asker: Asker, config: Config, now: float) -> tuple[State, ScheduleLine]:
    name = schedule.name
    paused = state.routines.of(routine_of(name)).paused
    change: Change = "resumed"
    has_no_maker = paused == "left_channel" or why_it_may_not_run(state, schedule, config) == "no_writer"
    if has_no_maker and schedule.maker != asker.id:
        schedule, change = replace(schedule, maker=asker.id, maker_name=asker.name), "taken_over"
    if why_it_may_not_run(state, schedule, config):
        return state, ScheduleUnchanged(name, "no_repo")
    if change == "taken_over":
        state = state.with_schedules(made=state.schedules.made | {name: schedule})
    state = with_schedule_resumed(state, name, now)
    return state, ScheduleChanged(name, change, "".join(_next_times(state, schedule, now)))


def _list(state: State, channel: str, config: Config, now: float) -> SchedulesListed:
    schedules, triggers = schedules_in(state, config, channel), triggers_in(state, config, channel)
    return SchedulesListed(
        tuple(_listed(state, one, channel, config, now) for one in list(schedules.values())[:_MOST_SHOWN]),
        (*list(schedules)[_MOST_SHOWN:], *list(triggers)[_MOST_SHOWN:]),
        tuple(_listed_trigger(state, one, channel, config) for one in list(triggers.values())[:_MOST_SHOWN]),
    )


def _listed_trigger(state: State, trigger: Trigger, channel: str, config: Config) -> TriggerShown:
    is_in_reach = config.find_repo(trigger.repo) in repos_of_channel(state, config, channel)
    return TriggerShown(
        name=trigger.name,
        on=trigger.on,
        sender=trigger.sender,
        match=one_line(trigger.match, _PROMPT_CHARS),
        max_per_hour=trigger.max_per_hour,
        repo=trigger.repo if is_in_reach else "",
        prompt=one_line(trigger.prompt, _PROMPT_CHARS) if is_in_reach else "",
        capability=trigger.capability,
        cap_usd=trigger.cap_usd or config.chat_spend_cap_usd,
        paused=state.routines.of(RoutineId("trigger", trigger.name)).paused,
    )


def _listed(state: State, schedule: Schedule, channel: str, config: Config, now: float) -> ScheduleShown:
    is_in_reach = config.find_repo(schedule.repo) in repos_of_channel(state, config, channel)
    return replace(
        shown(schedule, config, now),
        repo=schedule.repo if is_in_reach else "",
        prompt=one_line(schedule.prompt, _PROMPT_CHARS) if is_in_reach else "",
        next_times=_next_times(state, schedule, now),
        paused=state.routines.of(routine_of(schedule.name)).paused,
    )


def _next_times(state: State, schedule: Schedule, now: float) -> tuple[str, ...]:
    time = next_run_at(state, schedule, now)
    return () if time is None else (local_time(time, schedule.timezone),)
