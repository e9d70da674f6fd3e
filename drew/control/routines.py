"""Schedules and triggers as the operator sees them, in `drew schedules`, the console and the doctor."""

import difflib

from msgspec.structs import asdict

from drew.config.schema import Config
from drew.errors import DrewError
from drew.model.routines.routine import Routine
from drew.model.state import State
from drew.routines.listing import RoutineRow
from drew.schedules.listing import schedule_rows
from drew.text import duration
from drew.triggers.listing import trigger_rows
from drew.wording.routines.runs import PAUSE_REASONS


def all_routines(state: State, config: Config, now: float) -> list[RoutineRow]:
    return schedule_rows(state, config, now) + trigger_rows(state, config)


def find_routine(rows: list[RoutineRow], typed: str) -> RoutineRow:
    """By its name, or by `kind:name` where a schedule and a trigger share one."""
    wanted = "-".join(typed.lower().split())
    found = [row for row in rows if wanted in (row.id.name.lower(), row.id.key)]
    if len(found) > 1:
        raise DrewError(f'"{typed}" fits two. Say {found[0].id.key} or {found[1].id.key}.')
    if not found:
        close = difflib.get_close_matches(wanted, [row.id.name for row in rows], n=1)
        advice = f'The nearest is "{close[0]}".' if close else "`drew schedules` lists them."
        raise DrewError(f'No schedule or trigger is named "{typed}". {advice}')
    return found[0]


def place_words(state: State, row: RoutineRow) -> str:
    named = (f"#{one.name}" for one in state.known_channels.values() if one.id == row.channel and one.name)
    return next(named, row.channel or "terminal")


def standing_words(state: State, row: RoutineRow) -> str:
    if state.routines.runs_of(row.id):
        return "running"
    return "paused" if state.routines.of(row.id).paused else "on"


def next_words(row: RoutineRow, now: float) -> str:
    return "-" if row.next_at is None else f"in {_roughly(row.next_at - now)}"


def last_words(routine: Routine, now: float) -> str:
    last = routine.last
    return f"{last.result or 'began'} {_roughly(now - last.at)} ago" if last else "never"


def _roughly(seconds: float) -> str:
    return duration(seconds).split()[0]


def trouble_with(routine: Routine) -> str:
    """Why it needs someone: it has paused itself, or its last run got no turn."""
    cause = f"Its last run could not start. {routine.last.cause}" if routine.last and routine.last.cause else ""
    if routine.paused in ("operator", "person"):
        return ""
    return f"It is paused: {PAUSE_REASONS[routine.paused]}. {cause}".strip() if routine.paused else cause


def routines_as_json(state: State, config: Config, now: float) -> list[dict[str, object]]:
    return [_as_json(state, row) for row in all_routines(state, config, now)]


def _as_json(state: State, row: RoutineRow) -> dict[str, object]:
    routine, last = state.routines.of(row.id), state.routines.of(row.id).last
    return {
        "kind": row.id.kind,
        "name": row.id.name,
        "rule": row.rule,
        "timezone": row.timezone or None,
        "channel": row.channel or None,
        "repo": row.repo,
        "prompt": row.prompt,
        "capability": row.capability,
        "cap_usd": row.cap_usd or None,
        "maker": row.maker or None,
        "paused": routine.paused,
        "running": bool(state.routines.runs_of(row.id)),
        "next_at": row.next_at,
        "runs": routine.runs,
        "failures": routine.failures,
        "spend_usd": routine.spent_usd,
        "last": last and asdict(last),
    }
