import pytest

from tests.rig.console import operating
from tests.tui.pictures import console_for
from tui.screens.chats import ChatsScreen


@pytest.mark.slow
async def test_a_redraw_that_falls_due_while_the_console_closes_is_dropped(monkeypatch):
    """A screen is unmounted after its widgets, and before it leaves the stack."""
    redrawn = []
    monkeypatch.setattr(ChatsScreen, "on_unmount", lambda screen: redrawn.append(screen.redraw()), raising=False)
    async with operating(console_for("empty")) as operator:
        await operator.pilot.pause()
    assert redrawn
