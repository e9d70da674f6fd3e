from tests.conftest import on_both_runners, on_every_runner, with_light_cli
from tests.rig.waiting import until
from tests.standins.model import bash

PATIENT = {"review": {"env": {"CLAUDE_CODE_MAX_RETRIES": "10"}}}


@on_both_runners
@with_light_cli
async def test_with_the_listener_down_the_tick_runs_the_turn(world):
    world.expect_warnings("slack is down", "starting without a check", "will try again")
    world.slack.fail("apps.connections.open", "500", times=1000)
    await world.start(wait_for_slack=False)
    thread = await world.thread(f"<@{world.slack.bot_user}> hello")
    await world.advance(30)
    await thread.expect_answer()
    assert world.slack.connections == 0


@on_every_runner
async def test_a_turn_is_adopted_after_the_engine_is_killed(world):
    await world.start(as_process=True, profiles=PATIENT)
    held = world.model.hold()
    thread = await world.mention("hello")
    await held.reached()
    await world.kill()
    assert len(world.containers.list()) == 1

    await world.start()
    held.release("Still here.")
    await thread.expect("Still here.")
    await thread.expect_silence()
    assert len(world.turns) == 1 and world.containers.list() == {}


@on_both_runners
async def test_after_a_machine_restart_the_turn_is_reported_and_the_chat_goes_on(world, monkeypatch):
    # The container is gone before the second engine starts, so no exit record can be on its way.
    monkeypatch.setattr("worker.turn.local_runner._REAP_GRACE_S", 0)
    monkeypatch.setattr("worker.turn.local_runner._LIVENESS_EVERY_S", 0.1)
    await world.start(as_process=True, profiles=PATIENT)
    world.model.script(bash("echo draft > notes.txt"))
    held = world.model.hold()
    thread = await world.mention("what is first?")
    await held.reached()
    await thread.reply("what is second?")
    await until(lambda: thread.chat.run.was_launched)
    await world.kill()
    world.containers.destroy()

    world.model.forget_script()
    world.model.script(bash("cat notes.txt"))
    await world.start()
    await thread.expect("went away before it finished")
    await thread.expect_answer()
    await thread.expect_silence()
    last = world.model.requests[-1]
    assert last.tool_results[-1] == "draft" and last.session == world.model.requests[0].session
    assert "what is first?" not in last.prompt and len(world.turns) == 2
