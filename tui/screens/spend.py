"""Spend: today, by day, and by chat, person and repository."""

from collections.abc import Callable
from datetime import date

from rich.table import Table
from rich.text import Text
from textual.app import ComposeResult
from textual.binding import Binding
from textual.containers import Horizontal
from textual.widgets import Static

from drew.model.chat import Chat
from drew.permissions.budgets.spend import daily_cap_usd, day_left_usd, day_of
from drew.prs.subject import shown_title
from drew.text import one_line, usd
from tui import overview
from tui.colours import spend_colour
from tui.screens.base import NO_ENGINE, LiveScreen
from tui.widgets.bar_chart import BarChart

_MOST_TOTALS = 50
_GROUPS: dict[str, Callable[[Chat], str]] = {
    "chat": lambda chat: chat.id,
    "person": overview.requester,
    "repository": lambda chat: chat.repo,
}


class SpendScreen(LiveScreen):
    TAB = "spend"
    BINDINGS = [
        Binding("escape", "app.show('chats')", "Back"),
        Binding("C", "app.raise_daily_cap", "Raise today's cap"),
    ]

    def body(self) -> ComposeResult:
        yield _titled(Static(id="today", classes="panel"), "Today")
        yield _titled(BarChart(classes="panel"), "By day")
        with Horizontal(id="totals"):
            for group in _GROUPS:
                yield _titled(Static(id=f"by-{group}", classes="panel"), f"By {group}")

    def on_resize(self) -> None:
        self.redraw()

    def draw(self) -> None:
        state, config, now = self.link.state, self.link.config, self.link.now()
        if not self.link.ever_connected:
            self.query_one("#today", Static).update(" ".join(NO_ENGINE.splitlines()[:2]))
            return
        cap_usd = daily_cap_usd(state, config, now)
        spent_usd = cap_usd - day_left_usd(state, config, now)
        self.query_one("#today", Static).update(self._gauge(spent_usd, cap_usd))
        self.query_one(BarChart).show(state.spend_by_day | {day_of(now): spent_usd}, date.fromtimestamp(now))
        for group, key in _GROUPS.items():
            table = Table.grid(expand=True, padding=(0, 0, 0, 1))
            table.add_column(ratio=1, no_wrap=True, overflow="ellipsis")
            table.add_column(justify="right", no_wrap=True)
            for name, amount in overview.totals(state.chats.values(), key, config)[:_MOST_TOTALS]:
                table.add_row(
                    Text(one_line(shown_title(state.chats[name]) if group == "chat" else name, 80)), usd(amount)
                )
            self.query_one(f"#by-{group}", Static).update(table if table.rows else self.tint("Nothing yet.", "muted"))

    def _gauge(self, spent_usd: float, cap_usd: float) -> Text:
        share = spent_usd / cap_usd
        figures = f" {usd(spent_usd)} of {usd(cap_usd)} ({share:.0%})"
        width = max(10, self.size.width - 4 - len(figures))
        filled = min(width, round(share * width))
        colour = spend_colour(spent_usd, cap_usd) or "success"
        return Text.assemble(self.tint("█" * filled, colour), self.tint("░" * (width - filled), "muted"), figures)


def _titled(widget: Static | BarChart, title: str) -> Static | BarChart:
    widget.border_title = title
    return widget
