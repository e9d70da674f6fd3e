"""Sessions, failures and cost, with the real CLI."""

import pytest

from drew.protocol import Send
from tests.bench.latency import unchanged_share
from tests.conftest import on_both_runners, on_every_runner
from tests.rig.waiting import until
from tests.standins.model import Fail, Say, Use, bash

ONE_DOLLAR = {"input_tokens": 100_000, "output_tokens": 30_000}


async def answered_thread(world):
    world.model.script("First answer.")
    thread = await world.mention("what is the first question?")
    await thread.expect("First answer.")
    await world.settle()
    return thread


def session_file(world, thread):
    [file] = world.paths.chat(thread.chat.id).glob(f"claude/projects/*/{thread.chat.session_id}.jsonl")
    return file


@pytest.mark.parametrize("content", [None, "", "garbage\n", '{"type":"api-request-route"}\n'])
async def test_a_session_that_cannot_be_resumed_gives_a_cold_turn(world, content):
    thread = await answered_thread(world)
    old = thread.chat.session_id
    file = session_file(world, thread)
    file.unlink() if content is None else file.write_text(content)

    await thread.reply("and the second?")
    await thread.expect_answer()
    assert len(thread.posts) == 2
    assert "what is the first question?" in world.model.requests[-1].prompt
    assert thread.chat.session_id != old


async def test_a_first_turn_stopped_at_once_is_followed_by_a_cold_one(world):
    world.model.hold(when="never mind")
    thread = await world.mention("never mind?")
    await thread.reply("stop")
    await thread.expect("Stopped.")
    await world.settle()
    world.model.forget_script()
    await thread.reply("what did I ask?")
    await thread.expect_answer()
    assert "never mind?" in world.model.requests[-1].conversation


async def test_a_session_that_the_api_rejects_is_replaced_once_and_the_thread_is_told(world):
    thread = await answered_thread(world)
    old = thread.chat.session_id
    rejection = Fail(400, "messages.1: tool_use ids must be unique", "invalid_request_error")
    world.model.default = lambda request: rejection if request.session == old else "Fresh answer."
    await thread.reply("and the second?")
    await thread.expect("started a new one")
    await thread.expect("Fresh answer.")
    await thread.expect_silence()
    assert thread.chat.session_id == world.model.requests[-1].session != old


async def test_an_empty_account_costs_no_session(world):
    thread = await answered_thread(world)
    old = thread.chat.session_id
    world.model.default = lambda _: Fail(400, "Your credit balance is too low", "invalid_request_error")
    await thread.reply("and the second?")
    await thread.expect("out of credit")
    await thread.expect_silence()
    assert len(thread.posts) == 2 and len(world.turns) == 3

    world.model.default = lambda _: "Topped up."
    await thread.reply("and now?")
    await thread.expect("Topped up.")
    assert world.model.requests[-1].session == old


@pytest.mark.parametrize(
    ("step", "line"),
    [
        (Fail(401, "invalid x-api-key", "authentication_error"), "rejected DREW's key"),
        (Fail(403, "no access to <!channel>", "permission_error"), "denied the request"),
        (Fail(429, "slow down", "rate_limit_error"), "rate-limiting"),
        (Fail(500), "overloaded or down (500)"),
        (Fail(529, "Overloaded", "overloaded_error"), "overloaded or down (529)"),
        (
            Fail(400, "prompt is too long: 2000000 tokens > 1000000 maximum", "invalid_request_error"),
            "can read at once",
        ),
        (Say(""), "without an answer"),
        (Say("No.", stop_reason="refusal"), "The turn failed"),
        (Say("And then", stop_reason="max_tokens"), "The turn failed"),
    ],
)
async def test_a_failure_is_one_line_and_never_an_answer(world, step, line):
    world.model.default = lambda _: step
    await world.start()
    reply = await world.call(Send(text="hello"))
    assert not reply["ok"] and line in reply["reply"]
    assert "\n" not in reply["reply"] and "127.0.0.1" not in reply["reply"]


@on_every_runner
async def test_a_turn_past_its_time_limit_is_ended_and_can_be_continued(world):
    await world.start(chat_read_timeout_s=3)
    world.model.script(bash("sleep 600"))
    thread = await world.mention("how long does it take?")
    await thread.expect("time limit of 3s")
    await world.restart(chat_read_timeout_s=600)
    world.model.forget_script()
    await thread.reply("so?")
    await thread.expect_answer()
    assert "how long does it take?" in world.model.requests[-1].conversation


@on_both_runners
async def test_a_cold_turn_takes_a_200_kb_thread(world):
    await world.start()
    thread = await world.thread("logs follow")
    for number in range(60):
        await thread.say(f"log {number}: " + "é" * 3500, deliver=False)
    await thread.reply("what do the logs say?")
    await thread.expect_answer()
    assert world.model.requests[0].prompt.count("é") == 60 * 3500


@on_every_runner
async def test_a_5_mb_line_reaches_the_transcript_whole(world):
    make = "python3 -c \"print('needle'); [print('é' * 49) for _ in range(52000)]\" > big.txt"
    file = {"file_path": "big.txt"}
    edit = Use("Edit", file | {"old_string": "needle", "new_string": "pin"})
    world.model.script(bash(make), Use("Read", file | {"limit": 1}), edit, "Edited.")
    await (await world.mention("what is in it?")).expect("Edited.")
    longest = max(world.turns[0].transcript.split("\n"), key=len)
    assert len(longest.encode()) > 5_000_000 and "\ufffd" not in longest


async def test_a_cli_that_never_exits_after_its_result_is_a_success(world, tmp_path):
    lingering = tmp_path / "lingering-claude"
    lingering.write_text(f'#!/bin/sh\n"{world.config["claude_path"]}" "$@"\nexec sleep 600\n')
    lingering.chmod(0o755)
    await world.start(claude_path=str(lingering))
    thread = await world.mention("hello")
    await thread.expect_answer()
    await thread.expect_silence()
    assert world.turns[0].record.verdict == "answered" and world.containers.list() == {}


async def test_a_cli_that_dies_is_one_line_and_its_message_is_not_forgotten(world, tmp_path):
    thread = await answered_thread(world)
    broken = tmp_path / "broken-claude"
    broken.write_text("#!/bin/sh\necho 'cannot load <!here>' >&2\nexit 7\n")
    broken.chmod(0o755)
    real = world.config["claude_path"]
    await world.restart(claude_path=str(broken))
    await thread.reply("what about tax?")
    await thread.expect("exited with code 7 and no answer: cannot load &lt;!here&gt;")

    await world.restart(claude_path=real)
    await thread.reply("how about now?")
    await thread.expect_answer()
    assert "what about tax?" in world.model.requests[-1].prompt


async def test_a_persons_text_is_no_cli_command_and_no_file_reference(world):
    thread = await answered_thread(world)
    await thread.reply("/clear what is in @cart.py?")
    await thread.expect_answer()
    request = world.model.requests[-1]
    assert request.prompt.endswith("/clear what is in @cart.py?")
    assert "sum(prices)" not in request.conversation and "First answer." in request.conversation


async def test_spend_is_the_sum_of_each_turns_own_cost(world):
    world.model.default = lambda _: Say("A dollar.", **ONE_DOLLAR)
    thread = await world.mention("what is one?")
    for question in ("what is two?", "what is three?"):
        await thread.expect("A dollar.")
        await thread.reply(question)
    await thread.expect("A dollar.")
    assert (thread.chat.spend_usd, thread.chat.spend_estimated) == (3, False)
    assert sum(world.state.spend_by_day.values()) == 3


@on_every_runner
async def test_a_turn_killed_before_any_result_still_costs_its_tokens(world):
    world.model.script(bash("kill -9 $PPID", **ONE_DOLLAR))
    thread = await world.mention("hello")
    await thread.expect("was killed")
    assert (thread.chat.spend_usd, thread.chat.spend_estimated) == (1, True)


@on_every_runner
async def test_a_turn_whose_container_is_gone_is_reaped_and_the_session_resumes(world):
    thread = await answered_thread(world)
    held = world.model.hold()
    await thread.reply("and the second?")
    await held.reached()
    await until(lambda: thread.chat.run.started)
    world.containers.destroy()
    await thread.expect("went away before it finished")

    world.model.forget_script()
    await thread.reply("so?")
    await thread.expect_answer()
    assert len({request.session for request in world.model.requests}) == 1


async def test_each_turns_request_begins_with_the_whole_of_the_last_so_the_prompt_cache_holds(world):
    assert await unchanged_share(world) == 1
