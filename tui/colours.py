"""Colours. Text from people and agents only ever goes into a `Text`, so that it is never parsed as markup."""

from typing import Any

from rich.text import Text
from textual.app import App
from textual.color import Color

from drew.model.prs.watch import FIXING, WAITS_FOR_PERSON
from drew.text import printable

# A phase in which someone has to act is an error, unless a later row says otherwise.
PHASE_COLOURS: dict[str, str] = {
    **dict.fromkeys((*FIXING, *WAITS_FOR_PERSON), "error"),
    **dict.fromkeys(("comments", "ci"), "warning"),
    **dict.fromkeys(("ready", "queue"), "success"),
}


def spend_colour(spent_usd: float, cap_usd: float) -> str:
    """Empty while the cap is far off."""
    if spent_usd >= cap_usd:
        return "error"
    return "warning" if spent_usd >= 0.8 * cap_usd else ""


def tinted(app: App[Any], text: str, colour: str = "", bold: bool = False) -> Text:
    """`colour` is one of the theme's, or "muted"."""
    style = ""
    if colour == "muted":
        style = "dim"
    elif colour:
        style = Color.parse(app.theme_variables[f"text-{colour}"]).rich_color.name
    return Text(printable(text), style=f"{style} bold".strip() if bold else style, end="")
