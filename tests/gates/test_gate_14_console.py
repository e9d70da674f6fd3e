import pytest

from tests.conftest import with_light_cli
from tests.rig.console import open_console
from tests.standins.model import bash


@pytest.mark.contract
@pytest.mark.parametrize("runner", ["process", pytest.param("remote", marks=with_light_cli)])
async def test_the_console_shows_a_live_turn_stops_it_and_runs_a_local_turn(world):
    world.model.script(bash("sleep 600", input_tokens=100_000, output_tokens=30_000))
    thread = await world.mention("why are the tests slow?")
    async with open_console(world) as operator:
        await operator.sees("why are the tests slow?", "1/4 running", "$1.00/25")
        await operator.press("enter")
        await operator.sees("… Bash sleep 600", "$1.00 of $25.00")

        await operator.confirms("s", "Stop “why are the tests slow?”?")
        await operator.sees("Stopped.", "stopped · read")
        await thread.expect("Stopped. (By the operator.)")
        await world.settle()
        assert world.containers.list() == {}

        world.model.script("It **sleeps**.")
        await operator.press("r", *"why?", "enter", *"briefly", "ctrl+s")
        await operator.sees("Turn 2", "It sleeps.")
    assert world.model.requests[-1].prompt.endswith("why?\nbriefly")
    await thread.expect("It *sleeps*.")
