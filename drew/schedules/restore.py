"""Keeps a backup from undoing a command that removed, paused or resumed a schedule or a trigger.

The command can be in any thread, however old. So each gets a notice in the channel itself, whose id says what was done.
"""

import math
import re
from collections.abc import Iterable
from decimal import Decimal

from drew.config.schema import Config
from drew.model.posts.routines import CommandedChange, ScheduleCommanded, ScheduledRun
from drew.model.routines.routine import RoutineId, RoutineRun
from drew.model.state import State
from drew.routines.runs import with_notice, with_paused, with_resumed, with_routine
from drew.schedules.firing import with_schedule_resumed
from drew.schedules.here import routines_in
from drew.schedules.in_force import all_schedules, without_schedule

_TRIGGER = "trigger"
_NOTICE_ID = re.compile(r"commanded:(removed|paused|resumed):([0-9]+\.[0-9]+):([^:]+):(.*)")


def stamp_of(state: State, routine: RoutineId, config: Config) -> str:
    """Tells it from a namesake: a trigger, or a later schedule that has been given the name of one that was removed."""
    return _TRIGGER if routine.kind == "trigger" else all_schedules(state, config)[routine.name].proposal


def with_command_noted(
    state: State, routine: RoutineId, stamp: str, change: CommandedChange, channel: str, ts: str, user_name: str
) -> State:
    """`ts` is that of the command, which `state` has carried out."""
    if change != "removed":
        state = with_routine(state, routine, commanded_ts=ts)
    line = ScheduleCommanded(name=routine.name, change=change, user_name=user_name, kind=routine.kind)
    return with_notice(state, f"commanded:{change}:{ts}:{routine.name}:{stamp}", channel, line, float(ts))


def with_commands_found(state: State, channel: str, post_ids: Iterable[str], config: Config, now: float) -> State:
    """Takes the ids of DREW's posts in the channel. They change the ledger only if it came from a backup."""
    notices = [found.groups() for post_id in post_ids if (found := _NOTICE_ID.fullmatch(post_id))]
    for change, ts, name, stamp in sorted(notices, key=lambda notice: Decimal(notice[1])):
        routine = RoutineId("trigger" if stamp == _TRIGGER else "schedule", name)
        if routine not in routines_in(state, config, channel) or stamp_of(state, routine, config) != stamp:
            continue
        if change == "removed":
            state = without_schedule(state, name)
        elif Decimal(ts) > Decimal(state.routines.of(routine).commanded_ts or 0):
            if change == "paused":
                resumes = (float(one[1]) for one in notices if (one[0], *one[2:]) == ("resumed", name, stamp))
                until = min((at for at in resumes if at > float(ts)), default=math.inf)
                state = _paused_between(state, routine, float(ts), until)
            else:
                state = _resumed(state, routine, min(float(ts), now))
            state = with_routine(state, routine, commanded_ts=ts)
    return state


def _paused_between(state: State, routine: RoutineId, since: float, until: float) -> State:
    """The restored ledger may have fired it meanwhile. A run that was due before the pause may have its heading."""
    runs = state.routines.runs_of(routine)
    if routine.kind == "schedule":
        wrong = [run for run in runs if _is_unstarted_time(run) and since < run.due_at < until]
    else:
        # What a trigger held back has had its run if the pause is over. If not, a pull request keeps its place.
        wrong = [run for run in runs if not run.chat_id and since < run.due_at and until == math.inf]
        held = (run.new_pr for run in wrong if run.new_pr)
        state = with_routine(state, routine, unstarted=(*state.routines.of(routine).unstarted, *held))
    state = state.with_routines(runs=tuple(run for run in state.routines.runs if run not in wrong))
    return with_paused(state, routine, state.routines.of(routine).paused or "person")


def _is_unstarted_time(run: RoutineRun) -> bool:
    return not run.chat_id and isinstance(run.heading, ScheduledRun) and not run.heading.is_by_hand


def _resumed(state: State, routine: RoutineId, at: float) -> State:
    """Any other pause needs more than a resume to end it, such as a new maker."""
    if state.routines.of(routine).paused not in ("person", "failures"):
        return state
    return with_resumed(state, routine) if routine.kind == "trigger" else with_schedule_resumed(state, routine.name, at)
