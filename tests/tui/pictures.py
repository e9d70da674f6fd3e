"""Each screen, and how to get to it. `make screenshot` runs this to draw the README's picture."""

import asyncio
import re
import sys
from pathlib import Path

from tests.rig.waiting import until
from tests.tui.scene import StagedLink
from tui.app import Console
from tui.widgets.tool_call import ToolCall

KEYS = {
    "chats": [],
    "filtered": ["slash", *"alice", "enter"],
    "chat": ["j", "j", "j", "enter"],
    "watches": ["2"],
    "spend": ["3"],
    "health": ["4"],
    "help": ["question_mark"],
    "confirm": ["j", "c"],
    "composer": ["r", *"why"],
    "empty": [],
    "no_engine": [],
}


def console_for(name):
    return Console(StagedLink(connected=name != "no_engine", **({"chats": []} if name == "empty" else {})))


async def go_to(name, pilot):
    await pilot.pause()
    await pilot.press(*KEYS[name])
    if name == "chat":
        await until(lambda: len(pilot.app.screen.query(ToolCall)) == 7)
        pilot.app.screen.query(ToolCall)[1].action_flip()
        await pilot.pause()
        await pilot.press("G")
    for editor in pilot.app.screen.query("TextArea"):
        editor.cursor_blink = False
    await pilot.pause()
    next(screen for screen in reversed(pilot.app.screen_stack) if hasattr(screen, "redraw")).redraw()
    await pilot.pause()


async def picture(name, size):
    async with console_for(name).run_test(size=size) as pilot:
        await go_to(name, pilot)
        return pilot.app.export_screenshot(title="drew-console", simplify=True)


if __name__ == "__main__":
    # An image in a page may not load fonts anyway.
    Path(sys.argv[1]).write_text(
        re.sub(r"@font-face \{.*?\}", "", asyncio.run(picture("chats", (120, 19))), flags=re.S)
    )
