"""The watch board: every watched pull request, and what its drive does next."""

from collections.abc import Hashable, Sequence
from typing import NamedTuple

from rich.text import Text

from drew.model.chat import Chat
from drew.model.prs.watch import FIXING, Watch
from drew.prs.subject import shown_title
from drew.text import duration, one_line
from tui import overview
from tui.actions import Selection
from tui.colours import PHASE_COLOURS
from tui.screens.listing import Listing
from tui.widgets.table import Column


class Row(NamedTuple):
    chat: Chat
    watch: Watch


class WatchesScreen(Listing[Row]):
    TAB = "watches"
    EMPTY = "No pull request is watched.\nSend @DREW a link to one, or ask it for a change."

    def columns(self) -> Sequence[Column[Row]]:
        tint, link = self.tint, self.link
        return (
            Column("PR", lambda row: tint(f"{'!' if row.watch.needs_person else ' '} #{row.watch.pr}", bold=True), 8),
            Column("PHASE", lambda row: self._phase(row.watch), 9),
            Column("REASON", lambda row: self._reason(row.watch)),
            Column("CHAT", lambda row: tint(one_line(shown_title(row.chat), 60), "muted"), 24, from_width=110),
            Column("FOR", lambda row: tint(self._time_in_phase(row.watch)), 7, right=True),
            Column("WAKES", lambda row: tint(f"{row.watch.drive.wakes}/{link.config.drive.max_wakes}"), 5, right=True),
            Column(" DRIVE", lambda row: tint(" " + overview.next_drive_step(*row, link.config, link.now())), 16),
        )

    def _reason(self, watch: Watch) -> Text:
        repo = f"{watch.repo} · " if watch.in_further_repo else ""
        return Text.assemble(self.tint(repo, "muted"), self.tint(overview.reason(watch)))

    def _phase(self, watch: Watch) -> Text:
        name = (watch.phase or "new").replace("changes_requested", "changes")
        return self.tint(name, PHASE_COLOURS.get(watch.phase or "", ""))

    def _time_in_phase(self, watch: Watch) -> str:
        return duration(self.link.now() - (watch.phase_since or watch.armed_at))

    def rows(self, typed: str) -> Sequence[Row]:
        rows = [Row(chat, watch) for chat in self.link.state.chats.values() for watch in chat.watches]
        return sorted((row for row in rows if overview.matches(typed, row.chat, [row.watch])), key=_urgency)

    def key(self, row: Row) -> Hashable:
        return row.chat.id, row.watch.key

    def selected(self, row: Row) -> Selection:
        return Selection(row.chat, row.watch)

    def describe(self, row: Row) -> list[Text]:
        chat, watch = row
        fixes = f" · fixes #{watch.source_pr}" if watch.source_pr else ""
        return [
            Text.assemble(
                self.tint(f"{chat.repos[watch.repo].name}#{watch.pr} ", bold=True), self.tint(overview.reason(watch))
            ),
            self.tint(f"{watch.branch} at {watch.head.oid[:7] or '?'}{fixes} · {watch.url}", "muted"),
            self.tint(f"{overview.requester(chat)}: {one_line(shown_title(chat), 200)}"),
        ]

    def caption(self) -> str:
        return f"{len(self.table.rows)} watched"


def _urgency(row: Row) -> tuple[object, ...]:
    watch = row.watch
    return not watch.needs_person, watch.phase == "ready", watch.phase not in FIXING, watch.phase_since
