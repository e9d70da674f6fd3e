"""Sessions, failures and cost. test_cli_endings.py shows that Claude Code fails as these turns do."""

import subprocess
import threading
from unittest.mock import Mock

import pytest

from drew.control.protocol import Send
from tests.bench.latency import unchanged_share
from tests.conftest import in_memory, on_remote_runner, with_light_cli
from tests.rig.agent import Push
from tests.rig.waiting import until
from tests.standins.model import TOO_LARGE, Fail, Say, Use, bash
from worker.image import supervisor
from worker.image.claude.run import copy_stream
from worker.turn import local_runner

ONE_DOLLAR = {"input_tokens": 100_000, "output_tokens": 30_000}


async def answered_thread(world):
    world.model.script("First answer.")
    thread = await world.mention("what is the first question?")
    await thread.expect("First answer.")
    await world.settle()
    return thread


@with_light_cli
async def test_a_session_that_cannot_be_resumed_gives_a_cold_turn(world):
    thread = await answered_thread(world)
    old = thread.chat.session.id
    [file] = world.paths.chat(thread.chat.id).glob(f"claude/projects/*/{old}.jsonl")
    file.unlink()

    await world.run(text="and the next?", thread=thread)
    assert len(thread.posts) == 2 and thread.chat.session.id != old
    assert "what is the first question?" in world.model.requests[-1].prompt


@with_light_cli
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


@in_memory
async def test_a_session_that_the_api_rejects_is_replaced_once_and_the_thread_is_told(world):
    thread = await answered_thread(world)
    old = thread.chat.session.id
    rejection = Fail(400, "messages.1: tool_use ids must be unique", "invalid_request_error")
    world.model.default = lambda request: rejection if request.session == old else "Fresh answer."
    await thread.reply("and the second?")
    await thread.expect("started a new one")
    await thread.expect("Fresh answer.")
    await thread.expect_silence()
    assert thread.chat.session.id == world.model.requests[-1].session != old


@in_memory
async def test_an_empty_account_costs_no_session(world):
    thread = await answered_thread(world)
    old = thread.chat.session.id
    world.model.default = lambda _: Fail(400, "Your credit balance is too low", "invalid_request_error")
    await thread.reply("and the second?")
    await thread.expect("out of credit")
    await thread.expect_silence()
    assert len(thread.posts) == 2 and len(world.turns) == 2

    world.model.default = lambda _: "Topped up."
    await thread.reply("and now?")
    await thread.expect("Topped up.")
    assert world.model.requests[-1].session == old


@in_memory
async def test_a_session_that_grew_too_large_is_replaced_at_the_next_message(world):
    """anthropics/claude-code#9269: after one 413 the session failed for good."""
    world.model.script(Push("drew/x"))
    world.model.default = lambda request: TOO_LARGE if request.tool_results else "Fresh answer."
    thread = await world.mention("fix the cart")
    await thread.expect("too large for the model API")
    await thread.reply("and now?")
    await thread.expect("started a new one")
    await thread.expect("Fresh answer.")


@in_memory
async def test_a_writer_is_told_when_the_router_fails_and_can_still_get_the_change(world):
    world.expect_warnings("the router's model failed")
    world.model.route = lambda _: Fail(404, "model: claude-haiku-5-5", "not_found_error")
    thread = await world.mention("the cart needs some love")
    assert "`model.router`" in await thread.expect("treating it as a question")
    await thread.expect_answer()
    await thread.reply("go ahead")
    await thread.expect_answer()
    assert thread.chat.capability == "write"


@in_memory
@pytest.mark.parametrize(("step", "line"), [(Fail(500), "overloaded or down (500)"), (Say(""), "without an answer")])
async def test_a_failure_is_one_line_and_never_an_answer(world, step, line):
    world.model.default = lambda _: step
    await world.start()
    reply = await world.call(Send(text="hello"))
    assert not reply["ok"] and line in reply["reply"]
    assert "\n" not in reply["reply"]


@pytest.mark.contract
@on_remote_runner
@with_light_cli
async def test_a_turn_that_is_out_of_time_lost_or_killed_is_a_line_and_can_be_continued(world):
    """A runner that reports a loss keeps the chat. Gate 09 shows a loss among an engine's own containers."""
    # On a busy machine the limit comes before the command, which must give the same.
    await world.start(chat_read_timeout_s=1)
    world.model.script(bash("sleep 600"))
    thread = await world.mention("how long does it take?")
    await thread.expect("time limit of 1s")

    world.model.forget_script()
    # A request for a change has a limit of its own.
    held = world.model.hold("fix it")
    await thread.reply("fix it")
    await held.reached()
    lost = world.model.requests[-1]
    assert "how long does it take?" in lost.conversation
    await until(lambda: thread.chat.run.was_launched and world.turns[-1].transcript)
    world.containers.destroy()
    await thread.expect("went away before it finished")

    world.model.forget_script()
    world.model.script(bash("kill -9 $PPID", **ONE_DOLLAR))
    spent_usd = thread.chat.budget.spent_usd
    await thread.reply("so?")
    await thread.expect("was killed")
    assert world.model.requests[-1].session == lost.session
    assert thread.chat.budget.spent_usd == pytest.approx(spent_usd + 1) and world.turns[-1].record.cost_estimated


@with_light_cli
async def test_the_sandbox_keeps_the_time_limit_without_the_engine(world, monkeypatch):
    monkeypatch.setattr(local_runner, "_OVERTIME_S", 3600)
    await world.start(chat_read_timeout_s=0.01)
    world.model.script(bash("sleep 600"))
    await (await world.mention("how long does it take?")).expect("time limit")


async def test_a_persons_text_reaches_the_model_whole_and_is_no_cli_command_and_no_file_reference(world):
    await world.start()
    thread = await world.thread("logs follow")
    for number in range(60):
        await thread.say(f"log {number}: " + "é" * 3500, deliver=False)
    await world.run(text="/clear what is in @cart.py?", thread=thread)
    [request] = world.model.requests
    assert request.prompt.count("é") == 60 * 3500 and request.prompt.endswith("/clear what is in @cart.py?")
    assert "sum(prices)" not in request.conversation


@pytest.mark.contract
@on_remote_runner
async def test_a_5_mb_line_reaches_the_transcript_whole(world):
    make = "python3 -c \"print('needle'); [print('é' * 49) for _ in range(52000)]\" > big.txt"
    file = {"file_path": "big.txt"}
    edit = Use("Edit", file | {"old_string": "needle", "new_string": "pin"})
    world.model.script(bash(make), Use("Read", file | {"limit": 1}), edit, "Edited.")
    await (await world.mention("what is in it?")).expect("Edited.")
    longest = max(world.turns[0].transcript.split("\n"), key=len)
    assert len(longest.encode()) > 5_000_000 and "\ufffd" not in longest


@pytest.mark.slow
def test_a_cli_that_never_exits_after_its_result_is_ended_as_if_it_had(monkeypatch):
    monkeypatch.setenv("DREW_TIMEOUT_S", "60")
    monkeypatch.setattr(supervisor, "LINGER_AFTER_RESULT_S", 0)
    watching = supervisor.Supervisor(stop_signals=())
    lingering = ["sh", "-c", """echo '{"type": "result"}'; exec sleep 600"""]
    with subprocess.Popen(lingering, stdout=subprocess.PIPE, start_new_session=True) as cli:
        copier = threading.Thread(target=copy_stream, args=(cli.stdout, Mock(), watching, Mock(), Mock()))
        copier.start()
        try:
            with pytest.raises(supervisor.CannotGoOn) as ended:
                watching.wait(cli)
        finally:
            cli.kill()
            copier.join()
    assert ended.value.ending == "exited"


@with_light_cli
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


async def test_each_turns_request_begins_with_the_whole_of_the_last_so_the_prompt_cache_holds(world):
    assert await unchanged_share(world) == 1
