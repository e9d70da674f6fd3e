"""Schedules and triggers: when each runs, how its last run went, and what it has cost."""

from collections.abc import Hashable, Sequence

from rich.text import Text

from drew.control.routines import all_routines, last_words, next_words, place_words, standing_words, trouble_with
from drew.cron import in_words, local_time
from drew.model.routines.routine import Routine
from drew.routines.listing import RoutineRow
from drew.text import count, one_line, usd
from drew.wording.routines.runs import PAUSE_REASONS
from tui.actions import Selection
from tui.screens.listing import Listing
from tui.widgets.table import Column

_STANDING_COLOURS = {"running": "accent", "paused": "warning", "on": "success"}


class RoutinesScreen(Listing[RoutineRow]):
    TAB = "schedules"
    EMPTY = "There is no schedule or trigger.\nAsk @DREW for a schedule, or add one to the config."

    def columns(self) -> Sequence[Column[RoutineRow]]:
        tint, link = self.tint, self.link
        return (
            Column("  NAME", self._name_cell, 18),
            Column("STATE", self._standing, 7),
            Column("WHEN", lambda row: tint(one_line(f"{row.rule} {row.timezone}", 80))),
            Column("WHERE", lambda row: tint(place_words(link.state, row), "muted"), 14, from_width=110),
            Column("ACCESS", lambda row: tint(row.capability, "muted"), 7, from_width=110),
            Column("NEXT", lambda row: tint(next_words(row, link.now())), 7),
            Column("LAST", self._last, 17),
            Column("SPENT", lambda row: tint(usd(self._routine(row).spent_usd)), 8, right=True),
        )

    def _routine(self, row: RoutineRow) -> Routine:
        return self.link.state.routines.of(row.id)

    def _name_cell(self, row: RoutineRow) -> Text:
        return self.tint(f"{'!' if trouble_with(self._routine(row)) else ' '} {row.id.name}", bold=True)

    def _standing(self, row: RoutineRow) -> Text:
        standing = standing_words(self.link.state, row)
        return self.tint(standing, _STANDING_COLOURS[standing])

    def _last(self, row: RoutineRow) -> Text:
        routine = self._routine(row)
        has_failed = routine.last is not None and routine.last.result == "failed"
        return self.tint(last_words(routine, self.link.now()), "error" if has_failed else "")

    def rows(self, typed: str) -> Sequence[RoutineRow]:
        def matches(row: RoutineRow) -> bool:
            facts = (
                row.id.key,
                row.rule,
                place_words(self.link.state, row),
                row.repo,
                row.prompt,
                standing_words(self.link.state, row),
            )
            return all(word in " ".join(facts).casefold() for word in typed.casefold().split())

        return list(filter(matches, all_routines(self.link.state, self.link.config, self.link.now())))

    def key(self, row: RoutineRow) -> Hashable:
        return row.id.key

    def selected(self, row: RoutineRow) -> Selection:
        last = self._routine(row).last
        return Selection(chat=self.link.state.chats.get(last.chat_id) if last else None, routine=row.id)

    def describe(self, row: RoutineRow) -> list[Text]:
        routine = self._routine(row)
        when = f"{in_words(row.rule)}, {row.timezone}" if row.id.kind == "schedule" else row.rule
        facts = [place_words(self.link.state, row), row.repo, row.capability, f"by {row.maker or 'the config'}"]
        facts += [count(routine.runs, "run"), *([f"last {usd(routine.last.cost_usd)}"] if routine.last else [])]
        return [
            Text.assemble(self.tint(f"{row.id.name} ", bold=True), self._outlook(row, routine, when)),
            self.tint(one_line(" · ".join(facts), 200), "muted"),
            self.tint(one_line(row.prompt, 400)),
        ]

    def _outlook(self, row: RoutineRow, routine: Routine, when: str) -> Text:
        if trouble := trouble_with(routine):
            return self.tint(one_line(trouble, 300), "error")
        if routine.paused:
            return self.tint(f"is paused: {PAUSE_REASONS[routine.paused]}.", "warning")
        return self.tint(
            one_line(f"runs next on {local_time(row.next_at, row.timezone)}; {when}" if row.next_at else when, 300)
        )

    def caption(self) -> str:
        kinds = [row.id.kind for row in self.table.rows]
        return f"{count(kinds.count('schedule'), 'schedule')}, {count(kinds.count('trigger'), 'trigger')}"
