"""The console, as an operator at the keyboard sees it."""

import contextlib

from tests.rig.waiting import until
from tui.app import Console
from tui.link import Link


class Operator:
    def __init__(self, pilot):
        self.pilot = pilot
        self.app = pilot.app
        self.press = pilot.press

    @property
    def text(self):
        return "\n".join(strip.text for strip in self.app.screen._compositor.render_strips())

    async def sees(self, *texts):
        await until(lambda: all(text in self.text for text in texts), lambda: f"{texts} in:\n{self.text}")

    async def sees_no(self, text):
        await until(lambda: text not in self.text, lambda: f"{text!r} to go from:\n{self.text}")

    async def confirms(self, key, question):
        await self.press(key)
        await self.sees(question)
        await self.press("y")


@contextlib.asynccontextmanager
async def open_console(world, read_only=False, size=(120, 40)):
    app = Console(Link(world.paths.control_socket), read_only)
    async with app.run_test(size=size, notifications=True) as pilot:
        yield Operator(pilot)
