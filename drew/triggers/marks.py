"""Each trigger's mark in the ledger, and its limit of runs in an hour."""

from msgspec.structs import replace

from drew.config.schema import Config, Trigger
from drew.model.access import lowest
from drew.model.posts.post import Line
from drew.model.posts.triggers import TriggerAtLimit
from drew.model.routines.routine import RoutineId, RoutineRun
from drew.model.routines.trigger import AlertCursor, BranchCursor, PrCursor, TriggerMark
from drew.model.state import State
from drew.routines.runs import with_notice, with_run_changed, with_run_queued, without_routine
from drew.text import text_digest

HOUR_S = 3600


def id_of(trigger: Trigger) -> RoutineId:
    return RoutineId("trigger", trigger.name)


def _source_of(trigger: Trigger) -> str:
    """A channel has several spellings, so an alert trigger's cursor has its id instead."""
    watched = (trigger.sender, trigger.match) if trigger.on == "slack_message" else (trigger.repo,)
    return text_digest(repr((trigger.on, *watched)).lower())


def with_triggers_in_force(state: State, config: Config) -> State:
    """At a start. A trigger that is new, or now looks at something else, knows nothing of what came before."""
    sources = {trigger.name: _source_of(trigger) for trigger in config.triggers}
    for name, mark in state.triggers.items():
        if sources.get(name) != mark.source:
            state = without_trigger(state, name)
    for trigger in config.triggers:
        for run in state.routines.runs_of(id_of(trigger)):
            if not run.chat_id:
                state = with_run_changed(state, _as_trigger_says(run, trigger))
    return state


def _as_trigger_says(run: RoutineRun, trigger: Trigger) -> RoutineRun:
    """Its capability is never raised, since it may have been lowered for what fired it."""
    capability = lowest(run.capability, trigger.capability)
    return replace(run, channel=trigger.channel, capability=capability, cap_usd=trigger.cap_usd or 0)


def without_trigger(state: State, name: str) -> State:
    marks = {other: mark for other, mark in state.triggers.items() if other != name}
    return replace(without_routine(state, RoutineId("trigger", name)), triggers=marks)


def cursor_of(state: State, trigger: Trigger) -> PrCursor | BranchCursor | AlertCursor | None:
    mark = state.triggers.get(trigger.name)
    return mark.cursor if mark and mark.source == _source_of(trigger) else None


def with_cursor(state: State, trigger: Trigger, cursor: PrCursor | BranchCursor | AlertCursor) -> State:
    if cursor_of(state, trigger) is None:
        mark = TriggerMark(source=_source_of(trigger), cursor=cursor)
        return replace(state, triggers=state.triggers | {trigger.name: mark})
    return _with_mark(state, trigger, cursor=cursor)


def _with_mark(state: State, trigger: Trigger, **changes: object) -> State:
    return replace(state, triggers=state.triggers | {trigger.name: replace(state.triggers[trigger.name], **changes)})


def is_paused(state: State, trigger: Trigger) -> bool:
    return state.routines.of(id_of(trigger)).paused is not None


def _recent_runs(state: State, trigger: Trigger, now: float) -> list[float]:
    # A clock that is set back must not shut the trigger until it has caught up.
    return [at for at in state.triggers[trigger.name].fired_at if abs(now - at) < HOUR_S]


def is_at_limit(state: State, trigger: Trigger, now: float) -> bool:
    return len(_recent_runs(state, trigger, now)) >= trigger.max_per_hour


def may_fire(state: State, trigger: Trigger, now: float) -> bool:
    return not is_paused(state, trigger) and not is_at_limit(state, trigger, now)


def run_for(trigger: Trigger, cause_id: str, due_at: float, heading: Line, quoted: str) -> RoutineRun:
    """What it may do, where and on which repository come from the config alone."""
    return RoutineRun(
        id=f"{id_of(trigger).key}:{cause_id}",
        routine=id_of(trigger),
        due_at=due_at,
        channel=trigger.channel,
        heading=heading,
        repo=trigger.repo,
        prompt=trigger.prompt,
        quoted=quoted,
        capability=trigger.capability,
        cap_usd=trigger.cap_usd or 0,
    )


def with_fired(state: State, trigger: Trigger, run: RoutineRun, now: float) -> State:
    state = _with_mark(state, trigger, fired_at=(*_recent_runs(state, trigger, now), now))
    return with_run_queued(state, run, now)


def with_backlog_told(state: State, trigger: Trigger, first_id: str, due_at: float, now: float) -> State:
    """`first_id` names the first of those that wait, and is empty if none does. A backlog has one line."""
    if not first_id:
        return _with_mark(state, trigger, limited_at=0)
    if state.triggers[trigger.name].limited_at or is_paused(state, trigger) or not is_at_limit(state, trigger, now):
        return state
    return _with_limit_told(_with_mark(state, trigger, limited_at=now), trigger, first_id, due_at)


def with_storm_told(state: State, trigger: Trigger, alert_id: str, due_at: float, now: float) -> State:
    """A storm has one line. It is over when no alert has been passed over for an hour."""
    is_new = abs(now - state.triggers[trigger.name].limited_at) >= HOUR_S
    state = _with_mark(state, trigger, limited_at=now)
    return _with_limit_told(state, trigger, alert_id, due_at) if is_new else state


def _with_limit_told(state: State, trigger: Trigger, cause_id: str, due_at: float) -> State:
    is_queued = trigger.on != "slack_message"
    line = TriggerAtLimit(trigger=trigger.name, max_per_hour=trigger.max_per_hour, is_queued=is_queued)
    return with_notice(state, f"{id_of(trigger).key}:limit:{cause_id}", trigger.channel, line, due_at)
