from tests.conftest import on_every_runner, remote_in_docker
from tests.rig.waiting import until
from tests.standins.model import bash


@on_every_runner
@remote_in_docker
async def test_stop_removes_the_container_and_keeps_the_session(world):
    world.model.script(bash("touch began; sleep 600"))
    thread = await world.mention("why are the tests slow?")
    await until((world.workspace(thread.chat.id) / "checkout/began").exists)
    await thread.reply("and the build?")

    await thread.reply("stop")
    await thread.expect("Stopped. Dropped 1 waiting message.")
    await until(lambda: not world.containers.list(), "the container to go", timeout_s=10)
    await thread.expect_silence()

    await thread.reply("what did you find so far?")
    await thread.expect_answer()
    first, last = world.model.requests[0], world.model.requests[-1]
    assert last.session == first.session
    assert "sleep 600" in str(last.body["messages"]) and "cut short" in last.prompt
    assert "and the build?" not in last.conversation
    assert [turn.record.result for turn in world.turns] == ["stopped", "answered"]
