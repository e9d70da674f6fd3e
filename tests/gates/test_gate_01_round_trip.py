from tests.conftest import on_every_runner, remote_in_docker
from tests.rig.standby import WAS_WAITING, waiting_container
from tests.rig.waiting import until
from tests.standins.model import bash


@on_every_runner
@remote_in_docker
async def test_a_reply_resumes_the_session_in_the_same_checkout(world):
    world.model.script(bash("cat cart.py; touch left-behind"), "It **sums** the prices.")
    thread = await world.mention("what does total do?")
    await thread.expect("It *sums* the prices.")
    assert "return sum(prices)" in world.model.requests[-1].tool_results[0]

    waited = await waiting_container(world, thread)
    world.model.script(bash(f"ls; {WAS_WAITING}"), "Tax is not included.")
    await thread.reply("and tax?")
    await thread.expect("Tax is not included.")

    first, last = world.model.requests[0], world.model.requests[-1]
    assert "what does total do?" in last.conversation and "It **sums** the prices." in last.conversation
    assert last.session == first.session == thread.chat.session.id
    assert "left-behind" in last.tool_results[-1] and "was waiting" in last.tool_results[-1]
    assert [turn.record.outcome.cloned for turn in world.turns] == [True, False]
    await thread.expect_silence()
    assert waited not in world.containers.list(), "a container serves one turn"
    await world.stop()
    await until(lambda: not world.containers.list(), "the container that waited for a third turn to go")
