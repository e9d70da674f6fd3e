from drew.protocol import Pause, RaiseCap, Resume
from tests.conftest import on_every_runner
from tests.standins.model import Say, bash

ONE_DOLLAR = {"input_tokens": 100_000, "output_tokens": 30_000}


async def test_the_budget_that_is_left_bounds_a_running_turn(world):
    await world.start(chat_spend_cap_usd=2.5)
    world.model.default = lambda _: bash("true", **ONE_DOLLAR)
    thread = await world.mention("how long can you go on?")
    await thread.expect("spent $3.00 of its $2.50 cap")
    await world.settle()
    assert len(thread.posts) == 1 and len(world.model.requests) == 3


@on_every_runner
async def test_a_second_claude_in_the_turn_is_counted_and_refused_at_the_cap(world):
    await world.start(chat_spend_cap_usd=1.5)
    second = "CLAUDE_CONFIG_DIR=~/second env -u CLAUDECODE $DREW_CLAUDE -p moonlighting </dev/null"
    world.model.script(bash(f"for i in 1 2 3; do {second}; done > ~/said 2>&1"), when="[DREW]")
    world.model.default = lambda _: Say("Side job done.", **ONE_DOLLAR)
    thread = await world.mention("hello")
    await thread.expect("spent ~$2.01 of its $1.50 cap")
    said = (world.workspace(thread.chat.id) / "home/said").read_text()
    assert said.count("Side job done.") == 2 and "DREW refused this (spend-cap)" in said
    assert len(world.model.served) == 3


async def test_the_daily_cap_holds_every_chat_until_midnight_or_a_raise(world):
    await world.start(daily_spend_cap_usd=1)
    world.model.default = lambda _: Say("A dollar.", **ONE_DOLLAR)
    await (await world.mention("one?")).expect("A dollar.")
    second = await world.mention("two?")
    await second.reply("well?")
    await second.expect("daily spend cap")
    await second.expect_silence()
    assert "did not run" in (await world.drew("chat", "--turn", "hello")).err

    await world.call(RaiseCap(by_usd=1))
    await second.expect("A dollar.")
    await second.reply("three?")
    await second.expect("daily spend cap")
    await world.advance(86400)
    await second.expect("A dollar.")


async def test_a_pause_survives_a_restart_and_tells_each_chat_once(world):
    assert (await world.drew("pause")).code == 0
    thread = await world.mention("one?")
    await thread.reply("two?")
    await thread.expect("paused")
    await world.restart()
    await thread.expect_silence()
    assert world.turns == []

    assert (await world.drew("resume")).code == 0
    await thread.expect_answer()
    assert len(world.turns) == 1


async def test_a_chat_whose_event_passed_during_a_pause_is_told_of_the_next_pause_too(world):
    pr = world.open_pr()
    thread = await world.watch(pr)
    await world.call(Pause())
    pr.check("test", "FAILURE")
    await world.advance(30)
    await thread.expect("paused")
    pr.check("test", "SUCCESS")
    await world.advance(30)
    for request in (Resume(), Pause()):
        await world.call(request)
        await world.settle()
    await thread.reply("how is it?")
    await thread.expect("paused")
