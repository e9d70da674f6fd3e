"""The schedules that there are, held to the config in force."""

from itertools import count
from typing import TypeVar

from msgspec.structs import asdict, replace

from drew.config.schema import Config, ConfiguredSchedule
from drew.model.message import OPERATOR
from drew.model.posts.routines import PauseReason, ScheduleRenamed
from drew.model.routines.routine import RoutineId
from drew.model.routines.schedule import Schedule
from drew.model.state import State
from drew.permissions.in_force import channel_refusal, is_slack_writer
from drew.permissions.proposals import PROPOSAL_LASTS_S
from drew.permissions.reach import last_known, repos_of_channel
from drew.routines.runs import pause_line, with_notice, with_paused, without_routine
from drew.routines.starting import channel_id
from drew.schedules.timetable import timetable_for

_Item = TypeVar("_Item")


def routine_of(name: str) -> RoutineId:
    return RoutineId("schedule", name)


def all_schedules(state: State, config: Config) -> dict[str, Schedule]:
    """By name."""
    return state.schedules.made | {one.name: _from_config(one) for one in config.schedules}


def _from_config(configured: ConfiguredSchedule) -> Schedule:
    return Schedule(**asdict(replace(configured, cap_usd=configured.cap_usd or 0)))


def with_schedules_conformed(state: State, config: Config, now: float) -> State:
    for configured in config.schedules:
        if made := state.schedules.made.get(configured.name):
            state = _renamed(state, made, config, now)
    schedules = all_schedules(state, config)
    for name in state.schedules.timetables.keys() - schedules.keys():
        state = without_routine(state, routine_of(name))
    timetables = {
        name: timetable_for(one, state.schedules.timetables.get(name), now) for name, one in schedules.items()
    }
    proposals = tuple(one for one in state.schedules.proposals if abs(now - one.at) <= PROPOSAL_LASTS_S)
    state = state.with_schedules(timetables=timetables, proposals=proposals)
    for schedule in state.schedules.made.values():
        routine = routine_of(schedule.name)
        if not state.routines.of(routine).paused and (reason := why_it_may_not_run(state, schedule, config)):
            # The id is the same in a ledger from a backup, and a resume, which moves `since`, makes another.
            since = timetables[schedule.name].since
            notice_id, line = f"{routine.key}:{since:.0f}:{reason}", pause_line(routine, reason, schedule.maker)
            state = with_notice(with_paused(state, routine, reason), notice_id, schedule.channel, line, since)
    return state


def why_it_may_not_run(state: State, schedule: Schedule, config: Config) -> PauseReason | None:
    """What its maker has lost since making it. A channel that DREW does not serve makes its runs fail instead."""
    if schedule.maker == OPERATOR:
        return None
    if not is_slack_writer(state, config, schedule.maker):
        return "no_writer"
    repo, channel = config.find_repo(schedule.repo), channel_id(state, schedule.channel)
    if repo is None:
        return "no_repo"
    # Until Slack has said which channels the config's names mean, nothing is known to be lost.
    is_known = all(last_known(state, typed) for typed in repo.channels) and not channel_refusal(state, config, channel)
    return "no_repo" if is_known and repo not in repos_of_channel(state, config, channel) else None


def without_schedule(state: State, name: str) -> State:
    made = {key: one for key, one in state.schedules.made.items() if key != name}
    timetables = {key: one for key, one in state.schedules.timetables.items() if key != name}
    return without_routine(state, routine_of(name)).with_schedules(made=made, timetables=timetables)


def with_repo_followed(state: State, old: str, new: str) -> State:
    """The repository has a new name. `old` is in lower case."""
    made = state.schedules.made
    moved = {name: replace(one, repo=new) for name, one in made.items() if one.repo.lower() == old}
    return state.with_schedules(made=made | moved)


def _renamed(state: State, made: Schedule, config: Config, now: float) -> State:
    """The config has taken its name. It keeps all that it had under a new one."""
    taken = all_schedules(state, config)
    name = next(name for number in count(2) if (name := f"{made.name[:36]}-{number}") not in taken)
    old, new = routine_of(made.name), routine_of(name)
    state = state.with_schedules(
        made=_with_key_changed(state.schedules.made, made.name, name) | {name: replace(made, name=name)},
        timetables=_with_key_changed(state.schedules.timetables, made.name, name),
    ).with_routines(
        known=_with_key_changed(state.routines.known, old.key, new.key),
        runs=tuple(replace(run, routine=new) if run.routine == old else run for run in state.routines.runs),
    )
    line = ScheduleRenamed(old=made.name, new=name)
    return with_notice(state, f"{old.key}:{made.proposal}:renamed", made.channel, line, now)


def _with_key_changed(items: dict[str, _Item], old: str, new: str) -> dict[str, _Item]:
    return {new if key == old else key: item for key, item in items.items()}
