"""The schedules and triggers of one channel, which are all that a command typed there can see."""

from drew.config.schema import Config, Trigger
from drew.model.routines.routine import RoutineId
from drew.model.routines.schedule import Schedule
from drew.model.state import State
from drew.routines.starting import channel_id
from drew.schedules.in_force import all_schedules, routine_of


def schedules_in(state: State, config: Config, channel: str) -> dict[str, Schedule]:
    """By name."""
    every = sorted(all_schedules(state, config).items())
    return {name: one for name, one in every if one.channel and channel_id(state, one.channel) == channel}


def triggers_in(state: State, config: Config, channel: str) -> dict[str, Trigger]:
    """By name."""
    every = sorted(config.triggers, key=lambda one: one.name)
    return {one.name: one for one in every if one.channel and channel_id(state, one.channel) == channel}


def routines_in(state: State, config: Config, channel: str) -> list[RoutineId]:
    triggers = (RoutineId("trigger", name) for name in triggers_in(state, config, channel))
    return [*map(routine_of, schedules_in(state, config, channel)), *triggers]
