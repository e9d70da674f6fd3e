"""The top of every screen: where you are, and what the whole engine is doing."""

from functools import partial

from rich.text import Text
from textual.app import ComposeResult
from textual.containers import Horizontal, Vertical
from textual.widgets import Static

from drew.permissions.budgets.spend import daily_cap_usd, day_left_usd
from drew.text import usd
from tui.colours import tinted
from tui.link import Link
from tui.overview import attention

_TABS = ("chats", "watches", "spend", "health", "schedules", "report")


class Tab(Static):
    async def on_click(self) -> None:
        await self.app.run_action(f"show({self.name!r})")


class StatusBar(Vertical):
    def __init__(self, link: Link, tab: str, read_only: bool) -> None:
        super().__init__()
        self._link = link
        self._tab = tab
        self._read_only = read_only

    def compose(self) -> ComposeResult:
        with Horizontal():
            yield Static("DREW", id="brand")
            for number, name in enumerate(_TABS, start=1):
                yield Tab(f"{number} {name.capitalize()}", name=name, classes="current" if name == self._tab else "")
            yield Static(id="connection")
        yield Static(id="summary")

    def redraw(self) -> None:
        link = self._link
        connection = (
            tinted(self.app, "● live", "success") if link.connected else tinted(self.app, "✗ no engine", "error")
        )
        self.query_one("#connection", Static).update(connection, layout=False)
        summary = self.query_one("#summary", Static)
        summary.set_class(not link.connected and bool(link.problem), "away")
        mode = Text("read-only  " if self._read_only else "")
        summary.update(mode + (self._summary() if link.connected else self._why_disconnected()), layout=False)

    def _why_disconnected(self) -> str:
        if self._link.ever_connected:
            return "The engine went away. This is its last state; actions are off. Reconnecting…"
        return self._link.problem or "Connecting…"

    def _summary(self) -> Text:
        link, now = self._link, self._link.now()
        chats = link.state.chats.values()
        needed = sum(1 for chat in chats if attention(chat))
        running = sum(1 for chat in chats if chat.run and chat.run.holds_slot)
        queued = sum(len(chat.pending) for chat in chats)
        cap_usd, left_usd = daily_cap_usd(link.state, link.config, now), day_left_usd(link.state, link.config, now)
        down = [name for name, check in link.checks.items() if check.ok is False]
        tint = partial(tinted, self.app)
        parts = []
        if link.state.paused:
            parts.append(tint("PAUSED", "warning", bold=True))
        if down:
            parts.append(tint(f"✗ {', '.join(down)} down", "error", bold=True))
        if needed:
            verb = "needs" if needed == 1 else "need"
            parts.append(tint(f"! {needed} {verb} a person", "error", bold=True))
        else:
            parts.append(tint("nobody needed", "muted"))
        parts += [
            tint(f"▶ {running}/{link.config.max_running_turns} running", "accent" if running else "muted"),
            tint(f"… {queued} queued", "warning" if queued else "muted"),
            tint(f"{usd(cap_usd - left_usd)} of {usd(cap_usd)} today", "error" if left_usd <= 0 else ""),
        ]
        return Text("  ").join(parts)
