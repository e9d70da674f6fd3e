"""The console, as an operator at the keyboard sees it."""

import asyncio
import contextlib

import pytest
from textual._compositor import Compositor
from textual.css.stylesheet import Stylesheet

from tests.rig.waiting import until
from tui.app import Console
from tui.link import Link

_DELAYS = ("tui.app._REDRAW_S", "tui.widgets.conversation._FLUSH_S", "tui.widgets.latest_turn._REST_S")
_SHORT_DELAY_S = 0.01
_parse_rules = Stylesheet._parse_rules
_parsed_rules = {}
_render_update = Compositor.render_update


def _parse_rules_once(stylesheet, css, **options):
    """Textual's own cache lasts only as long as one stylesheet, and each console makes several."""
    key = (css, *options.items(), *stylesheet._variables.items())
    if key not in _parsed_rules:
        _parsed_rules[key] = _parse_rules(stylesheet, css, **options)
    return _parsed_rules[key]


def _render_only_screenshots(compositor, full=False, **options):
    """With no terminal, Textual would render each frame and throw it away. `Operator.text` renders for itself."""
    if full:
        return _render_update(compositor, full, **options)
    compositor._dirty_regions.clear()
    return None


async def _run_what_is_ready():
    await asyncio.sleep(0)
    while asyncio.get_running_loop()._ready:
        await asyncio.sleep(0)


async def _until_laid_out(app):
    """Handles every message, and does at once each update that the screen has put off until its next frame."""
    await _run_what_is_ready()
    while app.is_running and app.screen._update_timer._active.is_set():
        app.screen._on_timer_update()
        await _run_what_is_ready()


@contextlib.contextmanager
def without_waits(app):
    """Textual's pilot sleeps after each key until the process uses no CPU. Here it waits only for the work itself."""
    app.animation_level = "none"
    with pytest.MonkeyPatch.context() as patch:
        for module in ("textual.app", "textual.pilot"):
            patch.setattr(f"{module}.wait_for_idle", lambda *_: _until_laid_out(app))
        for delay in _DELAYS:
            patch.setattr(delay, _SHORT_DELAY_S)
        patch.setattr(Stylesheet, "_parse_rules", _parse_rules_once)
        patch.setattr(Compositor, "render_update", _render_only_screenshots)
        yield app


class Operator:
    def __init__(self, pilot):
        self.pilot = pilot
        self.app = pilot.app
        self.press = pilot.press

    @property
    def text(self):
        return "\n".join(strip.text for strip in self.app.screen._compositor.render_strips())

    async def sees(self, *texts):
        def shows_all():
            shown = self.text
            return all(text in shown for text in texts)

        await until(shows_all, lambda: f"{texts} in:\n{self.text}")

    async def sees_no(self, text):
        await until(lambda: text not in self.text, lambda: f"{text!r} to go from:\n{self.text}")

    async def confirms(self, key, question):
        await self.press(key)
        await self.sees(question)
        await self.press("y")


@contextlib.asynccontextmanager
async def operating(app, size=(80, 24)):
    with without_waits(app):
        async with app.run_test(size=size, notifications=True) as pilot:
            yield Operator(pilot)


def open_console(world, read_only=False, size=(120, 40)):
    return operating(Console(Link(world.paths.control_socket, retry_s=0.05), read_only), size)
