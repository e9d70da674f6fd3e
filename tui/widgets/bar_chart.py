"""Spend by day."""

from collections.abc import Mapping
from datetime import date, timedelta

from rich.text import Text
from textual.widget import Widget

from tui.colours import tinted

_EIGHTHS = " ▁▂▃▄▅▆▇█"
_DAY_WIDTH = 7


class BarChart(Widget):
    _by_day: Mapping[str, float] = {}
    _today = date.min

    def show(self, by_day: Mapping[str, float], today: date) -> None:
        self._by_day, self._today = by_day, today
        self.refresh()

    def render(self) -> Text:
        if self._today == date.min:
            return Text()
        days = [self._today - timedelta(days=back) for back in reversed(range(self.size.width // _DAY_WIDTH))]
        amounts = [self._by_day.get(day.isoformat(), 0) for day in days]
        rows, highest = max(1, self.size.height - 2), max(amounts, default=0) or 1
        heights = [max(amount > 0, round(amount / highest * rows * 8)) for amount in amounts]
        bars = ([_EIGHTHS[max(0, min(8, height - row * 8))] * 5 for height in heights] for row in reversed(range(rows)))
        figures = [f"${amount:,.{0 if amount >= 100 else 2}f}" if amount else "·" for amount in amounts]
        labels = ["today" if day == self._today else f"{day:%b} {day.day}" for day in days]
        lines = [*((cells, "primary") for cells in bars), (figures, ""), (labels, "muted")]
        return Text("\n").join(
            tinted(self.app, "".join(c.center(_DAY_WIDTH) for c in cells), colour) for cells, colour in lines
        )
