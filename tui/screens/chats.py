"""The chat list. Those that need a person come first."""

from collections.abc import Hashable, Sequence

from rich.text import Text
from textual.binding import Binding

from drew.chat import Chat
from drew.text import count, one_line, usd
from tui import overview
from tui.actions import Selection
from tui.colours import PHASE_COLOURS
from tui.screens.chat_facts import chat_facts
from tui.screens.listing import Listing
from tui.widgets.table import Column


class ChatsScreen(Listing[Chat]):
    TAB = "chats"
    BINDINGS = [Binding("S", "sort", "Sort"), Binding("a", "show_done", "Done")]
    EMPTY = "No active chats.\nMention @DREW in Slack, or press n to start one here.\nPress a to see the done ones."

    _sort = next(iter(overview.SORTS))
    _with_done = False

    def columns(self) -> Sequence[Column[Chat]]:
        tint = self.tint
        return (
            Column("STATE", lambda chat: tint(*overview.activity(chat, self.link.now())), 10),
            Column("Q", lambda chat: tint(f"+{len(chat.pending)}" if chat.pending else "", "warning"), 3),
            Column("TITLE", lambda chat: tint(one_line(chat.title, 200), bold=bool(overview.attention(chat)))),
            Column("REQUESTER", lambda chat: tint(overview.requester(chat)), 9),
            Column("REPOSITORY", lambda chat: tint(chat.repo, "muted"), 14, from_width=105),
            Column("ACCESS", lambda chat: tint(chat.capability, "" if chat.capability == "write" else "muted"), 6, 95),
            Column("PULL REQUESTS", self._prs, 14),
            Column("SPEND/CAP", self._spend, 11, right=True),
        )

    def _prs(self, chat: Chat) -> Text:
        shown = [
            self.tint(f"#{w.pr} {w.phase or 'new'}", PHASE_COLOURS.get(w.phase or "", "")) for w in chat.watches[:1]
        ]
        if more := len(chat.watches[1:]):
            shown[0].truncate(14 - len(f" +{more}"), overflow="ellipsis")
            shown.append(self.tint(f"+{more}", "muted"))
        return Text(" ").join(shown)

    def _spend(self, chat: Chat) -> Text:
        spent = overview.spend_usd(chat, self.link.config)
        colour = "error" if spent >= chat.cap_usd else "warning" if spent >= 0.8 * chat.cap_usd else ""
        return Text.assemble(
            self.tint(usd(spent, chat.spend_estimated), colour), self.tint(f"/{chat.cap_usd:.0f}", "muted")
        )

    def rows(self, typed: str) -> Sequence[Chat]:
        chats = (
            chat for chat in self.link.state.chats.values() if self._with_done or chat.state == "active" or chat.run
        )
        return sorted(
            (chat for chat in chats if overview.matches(typed, chat, chat.watches)), key=overview.SORTS[self._sort]
        )

    def key(self, row: Chat) -> Hashable:
        return row.id

    def selected(self, row: Chat) -> Selection:
        return Selection(row)

    def describe(self, row: Chat) -> list[Text]:
        return chat_facts(self, row)

    def caption(self) -> str:
        return f"{count(len(self.table.rows), 'chat')}{', done ones too' * self._with_done}, by {self._sort}"

    def action_sort(self) -> None:
        names = list(overview.SORTS)
        self._sort = names[(names.index(self._sort) + 1) % len(names)]
        self.redraw()

    def action_show_done(self) -> None:
        self._with_done = not self._with_done
        self.redraw()
