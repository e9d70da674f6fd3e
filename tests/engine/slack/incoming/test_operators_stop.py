import pytest

from drew.control.protocol import Cancel, Stop
from tests.conftest import in_memory
from tests.rig.waiting import until
from tests.standins.slack import BOB


@in_memory
@pytest.mark.parametrize("command", [Stop, Cancel])
async def test_the_operator_catches_a_request_that_has_not_reached_its_chat(world, command):
    world.expect_warnings("will try again")
    thread, _ = await world.run()
    world.slack.fail("users.info", "500", times=99)
    for text in ("what about tax?", "status"):
        await thread.say(f"<@{world.slack.bot_user}> {text}", BOB)
    await until(lambda: len(world.state.inbox) == 2)
    assert "1 request" in await world.call(command(chat=thread.chat.id))
    world.slack.forget_faults()
    await world.tick()
    assert len(world.turns) == 1 and thread.chat.id in thread.posts[-1]
