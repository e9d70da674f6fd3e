"""The chat list. Those that need a person come first."""

from collections.abc import Hashable, Sequence

from rich.text import Text
from textual.app import ComposeResult
from textual.binding import Binding

from drew.model.chat import Chat
from drew.model.turns.turn import TurnId
from drew.prs.subject import shown_title
from drew.text import count, one_line, usd
from tui import overview
from tui.actions import Selection
from tui.colours import PHASE_COLOURS, spend_colour
from tui.screens.chat_facts import chat_facts
from tui.screens.listing import Listing
from tui.widgets.latest_turn import LatestTurn
from tui.widgets.table import Column

_PRS_WIDTH = 14
# The status bar, the table's header and the footer.
_FIXED_LINES = 4
_LEAST_TALL_PREVIEW = 10


class ChatsScreen(Listing[Chat]):
    TAB = "chats"
    BINDINGS = [Binding("S", "sort", "Sort"), Binding("a", "show_done", "Done")]
    EMPTY = (
        "No active chats.\nAsk DREW in Slack or on GitHub, or press n to start one here.\nPress a to see the done ones."
    )

    _sort = next(iter(overview.SORTS))
    _with_done = False

    def body(self) -> ComposeResult:
        yield from super().body()
        self.latest_turn = LatestTurn(self.link)
        yield self.latest_turn

    def draw_preview(self) -> None:
        """The lines that the list does not need go to the preview, which then shows the chat's latest turn too."""
        chat, rows = self.table.current, len(self.table.rows)
        spare = self.app.size.height - _FIXED_LINES - int(self.filter.display) - rows
        is_roomy = chat is not None and spare >= _LEAST_TALL_PREVIEW
        self.set_class(is_roomy, "roomy")
        # Clearing a height lays the whole screen out again, even if none was set.
        if is_roomy or self.table.styles.inline.has_rule("height"):
            self.table.styles.height = rows + 1 if is_roomy else None
        super().draw_preview()
        is_seen = is_roomy and self.is_current and self.link.connected
        self.latest_turn.follow(TurnId(chat.id, chat.turns) if is_seen and chat and chat.turns else None)

    def on_resize(self) -> None:
        self.draw_preview()

    def on_screen_suspend(self) -> None:
        self.draw_preview()

    def columns(self) -> Sequence[Column[Chat]]:
        tint = self.tint
        return (
            Column("STATE", lambda chat: tint(*overview.activity(chat, self.link.now())), 10),
            Column("Q", lambda chat: tint(f"+{len(chat.pending)}" if chat.pending else "", "warning"), 3),
            Column("TITLE", lambda chat: tint(one_line(shown_title(chat), 200), bold=bool(overview.attention(chat)))),
            Column("REQUESTER", lambda chat: tint(overview.requester(chat)), 9),
            Column("REPOSITORY", lambda chat: tint(overview.repos(chat), "muted"), 14, from_width=105),
            Column("ACCESS", lambda chat: tint(chat.capability, "muted" if chat.capability == "read" else ""), 7, 95),
            Column("PULL REQUESTS", self._prs, _PRS_WIDTH),
            Column("SPEND/CAP", self._spend, 11, right=True),
        )

    def _prs(self, chat: Chat) -> Text:
        if not chat.watches:
            return Text()
        first, *others = chat.watches
        shown = self.tint(
            f"{overview.short_label(first)} {first.phase or 'new'}", PHASE_COLOURS.get(first.phase or "", "")
        )
        if not others:
            return shown
        more = f"+{len(others)}"
        shown.truncate(_PRS_WIDTH - len(more) - 1, overflow="ellipsis")
        return Text(" ").join([shown, self.tint(more, "muted")])

    def _spend(self, chat: Chat) -> Text:
        spent_usd, budget = overview.spend_usd(chat, self.link.config), chat.budget
        spent = self.tint(usd(spent_usd, budget.is_estimate), spend_colour(spent_usd, budget.cap_usd))
        return Text.assemble(spent, self.tint(f"/{budget.cap_usd:.0f}", "muted"))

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
        done = ", done ones too" if self._with_done else ""
        return f"{count(len(self.table.rows), 'chat')}{done}, by {self._sort}"

    def action_sort(self) -> None:
        names = list(overview.SORTS)
        self._sort = names[(names.index(self._sort) + 1) % len(names)]
        self.redraw()

    def action_show_done(self) -> None:
        self._with_done = not self._with_done
        self.redraw()
