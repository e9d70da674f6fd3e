import json

import pytest

from drew.control.protocol import Pause, RaiseCap, Resume
from tests.conftest import in_memory, on_process_runner, on_remote_runner, with_light_cli
from tests.rig import programs
from tests.rig.waiting import until
from tests.standins.model import Say, bash

pytestmark = in_memory

ONE_DOLLAR = {"input_tokens": 100_000, "output_tokens": 30_000}


@on_process_runner
async def test_the_budget_that_is_left_bounds_a_running_turn(world):
    await world.start(chat_spend_cap_usd=2.5)
    world.model.default = lambda _: bash("true", **ONE_DOLLAR)
    thread = await world.mention("how long can you go on?")
    await thread.expect("spent $3.00 of its $2.50 cap")
    await world.settle()
    assert len(thread.posts) == 1 and len(world.model.requests) == 3


@on_process_runner
@with_light_cli
async def test_a_second_claude_in_the_turn_is_counted_and_refused_at_the_cap(world):
    await world.start(chat_spend_cap_usd=0.5)
    second = f"CLAUDE_CONFIG_DIR=~/second {programs.claude()} -p moonlighting </dev/null"
    world.model.script(bash(f"for i in 1 2; do {second}; done > ~/said 2>&1"), when="[DREW]")
    world.model.default = lambda _: Say("Side job done.", **ONE_DOLLAR)
    thread = await world.mention("hello")
    await thread.expect("spent ~$1.01 of its $0.50 cap")
    said = (world.workspace(thread.chat.id) / "home/said").read_text()
    assert said.count("Side job done.") == 1 and "DREW refused this (spend-cap)" in said
    assert len(world.model.served) == 2


@pytest.mark.contract
@on_remote_runner
@pytest.mark.usefixtures("curl")
@with_light_cli
async def test_calls_in_parallel_pass_the_cap_by_one_call_at_most(world):
    await world.start(chat_spend_cap_usd=1.5)
    request = {"model": "claude-opus-5-6", "max_tokens": 50_000, "stream": True}
    body = json.dumps(request | {"messages": [{"role": "user", "content": "side job"}]})
    headers = '-H "x-api-key: $ANTHROPIC_API_KEY" -H "anthropic-version: 2023-06-01"'
    ask = f"curl -s $ANTHROPIC_BASE_URL/v1/messages {headers} -d '{body}'"
    world.model.script(bash(f"for i in 1 2 3 4 5 6; do {ask} > ~/said-$i & done; wait"), when="[DREW]")
    held = world.model.hold("side job")
    thread = await world.mention("hello")
    await until(lambda: len(world.model.requests) >= 3)
    held.release(Say("Side job done.", input_tokens=0, output_tokens=50_000))
    await thread.expect("spent ~$2.01 of its $1.50 cap")
    said = [path.read_text() for path in (world.workspace(thread.chat.id) / "home").glob("said-*")]
    assert sum("Side job done." in text for text in said) == 2 and sum("(spend-cap)" in text for text in said) == 4


async def test_a_chat_waits_for_what_another_has_reserved_of_the_day_and_is_then_answered(world):
    await world.start(daily_spend_cap_usd=0.5)
    held = world.model.hold("first")
    first = await world.mention("what is first?")
    await held.reached()
    second = await world.mention("what is second?")
    await until(lambda: world.turns[-1].transcript and len(world.turns) == 2)
    assert len(world.model.requests) == 1
    held.release("The first.")
    await first.expect("The first.")
    await second.expect_answer()


@on_process_runner
async def test_a_call_that_a_kill_of_the_engine_cuts_is_counted_as_a_small_estimate(world):
    world.configure(profiles={"review": {"env": {"CLAUDE_CODE_MAX_RETRIES": "10"}}})
    # Less than the lost call had reserved, so the turn goes on only if that is freed.
    await world.start(as_process=True, chat_spend_cap_usd=1)
    held = world.model.hold()
    thread = await world.mention("hello")
    await held.reached()
    await world.kill()
    held.release("After the kill.")
    await world.start()
    await thread.expect("After the kill.")
    calls = [call for turn in world.turns for call in turn.record.model_calls]
    assert [call.estimated for call in calls] == [True, False]
    assert thread.chat.budget.is_estimate and 0.012 < thread.chat.budget.spent_usd < 0.5


async def test_the_router_is_reserved_counted_and_not_asked_past_the_daily_cap(world):
    await world.start(daily_spend_cap_usd=1)
    reserved = []
    world.model.route = lambda _: reserved.extend(world.state.router_reservations.values()) or "read"
    world.model.script(Say("A dollar.", **ONE_DOLLAR))
    await (await world.mention("the cart needs some love")).expect("A dollar.")
    assert sum(world.state.spend_by_day.values()) == pytest.approx(1.00015)
    assert reserved[0].worst_usd > 0.00015 and not world.state.router_reservations

    thread = await world.mention("the tax needs some love")
    await thread.expect("queued until midnight")
    await thread.expect_silence()
    await world.advance(86400)
    await thread.expect("treating it as a question. The daily spend cap left no room")
    await thread.expect_answer()
    assert len(world.model.router_requests) == 1


@pytest.mark.slow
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


@pytest.mark.slow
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
