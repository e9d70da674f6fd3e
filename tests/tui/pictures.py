"""Each screen, and how to get to it. `make screenshot` runs this to draw the README's picture."""

import asyncio
import re
import sys
from pathlib import Path

from tests.rig.waiting import until
from tests.tui.scene import NOON, StagedLink
from tui.app import Console
from tui.widgets.latest_turn import LatestTurn
from tui.widgets.tool_call import ToolCall

KEYS = {
    "chats": [],
    "filtered": ["slash", *"alice", "enter"],
    "chat": ["j", "j", "j", "enter"],
    "watches": ["2"],
    "spend": ["3"],
    "health": ["4"],
    "schedules": ["5", "j"],
    "report": ["6", "b"],
    "help": ["question_mark"],
    "confirm": ["j", "c"],
    "composer": ["r", *"why"],
    "empty": [],
    "no_engine": [],
}


def console_for(name):
    changes = {"no_engine": {"connected": False}, "empty": {"chats": []}, "schedules": {"now": NOON}}
    return Console(StagedLink(**changes.get(name, {})))


async def go_to(name, pilot):
    await settle(pilot)
    for key in KEYS[name]:
        await pilot.press(key)
        await settle(pilot)
    if name == "chat":
        await until(lambda: len(pilot.app.screen.query(ToolCall)) == 7)
        pilot.app.screen.query(ToolCall)[1].action_flip()
        await pilot.pause()
        await pilot.press("G")
    for editor in pilot.app.screen.query("TextArea"):
        editor.cursor_blink = False
    await pilot.pause()
    next(screen for screen in reversed(pilot.app.screen_stack) if hasattr(screen, "redraw")).redraw()
    await settle(pilot)


async def settle(pilot):
    """A screen that is covered is not laid out any more, so each must be complete before the next key."""
    await pilot.pause()
    await until(lambda: not pilot.app._redraw_is_due)
    await pilot.pause()
    for latest_turn in pilot.app.screen.query(LatestTurn):
        await until(lambda view=latest_turn: all(worker.is_finished for worker in view.workers if worker.node is view))
        await until(lambda view=latest_turn: not view._unmounted)
        await pilot.pause()
        await pilot.wait_for_scheduled_animations()
        await pilot.pause()
        latest_turn.scroll_end(animate=False, immediate=True)
    await pilot.pause()


async def picture(name, size):
    async with console_for(name).run_test(size=size) as pilot:
        await go_to(name, pilot)
        return pilot.app.export_screenshot(title="drew-console", simplify=True)


if __name__ == "__main__":
    svg = asyncio.run(picture("chats", (120, 25)))
    # An image in a page may not load fonts anyway. Some viewers drop a span's leading spaces unless told not to.
    svg = re.sub(r"@font-face \{.*?\}", "", svg, flags=re.S).replace("<text ", '<text xml:space="preserve" ')
    Path(sys.argv[1]).write_text(svg)
