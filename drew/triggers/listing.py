"""Triggers as `drew schedules` and the console list them."""

from drew.config.schema import Config
from drew.model.routines.trigger import BranchCursor, PrCursor
from drew.model.state import State
from drew.routines.listing import RoutineRow
from drew.triggers.marks import cursor_of, id_of
from drew.wording.routines.triggers import describe


def trigger_rows(state: State, config: Config) -> list[RoutineRow]:
    rows = []
    for trigger in config.triggers:
        cursor = cursor_of(state, trigger)
        waiting = len(cursor.waiting) if isinstance(cursor, PrCursor | BranchCursor) else 0
        rows.append(
            RoutineRow(
                id=id_of(trigger),
                rule=describe(trigger.on, trigger.sender, trigger.match) + (f" ({waiting} waiting)" if waiting else ""),
                channel=trigger.channel,
                repo=trigger.repo,
                prompt=trigger.prompt,
                capability=trigger.capability,
                cap_usd=trigger.cap_usd or 0,
            )
        )
    return rows
