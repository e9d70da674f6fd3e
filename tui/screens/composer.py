"""Writes a local turn."""

from dataclasses import dataclass

from rich.text import Text
from textual.app import ComposeResult
from textual.binding import Binding
from textual.containers import Horizontal, Vertical
from textual.screen import ModalScreen
from textual.widgets import Button, Select, Static, TextArea


@dataclass(frozen=True)
class Draft:
    text: str
    repo: str
    send: bool


class Composer(ModalScreen[Draft]):
    AUTO_FOCUS = "TextArea"
    BINDINGS = [Binding("ctrl+s", "close(True)", "Send"), Binding("escape", "close(False)", "Close", priority=True)]

    def __init__(self, heading: str, text: str, repos: list[str]) -> None:
        super().__init__()
        self._heading = heading
        self._editor = TextArea(text, compact=True, placeholder="Enter starts a new line.", highlight_cursor_line=False)
        self._repo = Select.from_values(repos, prompt="Repository: by link, else the first", compact=True)
        self._repo.display = len(repos) > 1

    def compose(self) -> ComposeResult:
        with Vertical(classes="dialog"):
            yield Static(Text(self._heading), classes="question")
            yield from (self._editor, self._repo)
            with Horizontal(classes="buttons"):
                yield Button("Keep for later (esc)", action="screen.close(False)", compact=True)
                yield Button("Send (ctrl+s)", action="screen.close(True)", compact=True)

    def on_mount(self) -> None:
        self._editor.move_cursor(self._editor.document.end)

    def action_close(self, send: bool) -> None:
        if self._editor.text.strip() or not send:
            self.dismiss(Draft(self._editor.text, self._repo.selection or "", send))
