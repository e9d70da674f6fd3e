"""What tests take on trust from the memory runner and from the light CLI. Claude Code meets the same contract."""

import shutil

import pytest

from tests.conftest import in_memory, on_runners, with_light_cli
from tests.engine.turns.short_cuts import reap_at_once
from tests.rig.agent import Push
from tests.rig.settings import commit_settings
from tests.standins.model import Fail, Say, bash

ONE_DOLLAR = {"input_tokens": 100_000, "output_tokens": 30_000}


def on_memory_and_process(test):
    return pytest.mark.contract(on_runners("memory", "process")(test))


CLAUDE_CODE = pytest.param("process", id="process")
LIGHT_CLI = pytest.param("process", id="light", marks=with_light_cli)


def on_memory_and_light_cli(test):
    """For what gates 03, 08 and 09 show of Claude Code."""
    return pytest.mark.contract(on_runners("memory", LIGHT_CLI)(test))


@on_memory_and_process
async def test_an_answer_is_posted_and_paid_for_and_the_next_turn_resumes_until_the_budget_ends_it(world):
    await world.start(chat_spend_cap_usd=1.5)
    world.model.script(Say("One.", **ONE_DOLLAR), Say("Two.", **ONE_DOLLAR))
    thread = await world.mention("what is first?")
    await thread.expect("One.")
    await thread.reply("what is second?")
    await thread.expect("Two.")
    await thread.expect("spent $2.00 of its $1.50 cap")
    await thread.expect_silence()

    first, second = world.model.requests
    assert first.session == second.session == thread.chat.session.id and thread.chat.id in first.system
    assert second.prompt.endswith(world.turns[1].message) and "what is first?" not in second.prompt
    assert "what is first?" in second.conversation and "One." in second.conversation
    assert [(turn.record.cost_usd, turn.record.cost_estimated) for turn in world.turns] == [(1, False)] * 2
    assert not thread.chat.budget.is_estimate and sum(world.state.spend_by_day.values()) == 2
    assert world.containers.list() == {}


@on_memory_and_process
async def test_a_failure_and_a_fallback_are_a_line_each_and_an_outage_is_waited_out_as_the_api_asks(world):
    def answer_with(step):
        world.model.default = lambda _: step

    answer_with(Fail(403, "no", "permission_error"))
    thread = await world.mention("hello")
    await thread.expect("denied the request: no")
    answer_with(Fail(429, "Slow down", "rate_limit_error", {"retry-after": "500"}))
    await thread.reply("and now?")
    await thread.expect("I'll keep trying")
    await world.advance(400)
    assert len(world.turns) == 2
    answer_with("Back.")
    world.model.refused["claude-opus-5-6"] = Fail(404, "model: claude-opus-5-6", "not_found_error")
    await world.advance(100)
    notice, answer = thread.unread
    assert "so I am using `claude-opus-5-5`" in notice and answer == "Back."
    assert [turn.record.result for turn in world.turns] == ["failed", "retried", "answered"]


@on_memory_and_light_cli
async def test_a_turn_can_be_stopped_or_lost_and_its_session_lasts_until_the_checkout_goes(world, monkeypatch):
    reap_at_once(monkeypatch)
    await world.start()
    thread = await world.thread("about the cart")
    for line in ("Stopped.", "went away"):
        held = world.model.hold()
        await thread.reply("what else?")
        await held.reached()
        assert list(world.containers.list().values()) == [thread.chat.id]
        if line == "Stopped.":
            await thread.reply("stop")
        else:
            world.containers.destroy()
        await thread.expect(line)
        await world.settle()
        world.model.forget_script()
    assert [turn.record.outcome.ending for turn in world.turns] == ["stopped", "lost"]

    shutil.rmtree(world.workspace(thread.chat.id) / "checkout")
    await world.run(thread=thread)
    *warm, cold = (request.session for request in world.model.requests)
    assert len(set(warm)) == 1 and cold not in warm


@on_memory_and_light_cli
async def test_a_turn_outlives_its_engine_and_its_push_is_recorded(world):
    pr = world.open_pr()
    before = pr.head_oid
    await world.start(profiles={"review": {"env": {"CLAUDE_CODE_MAX_RETRIES": "10"}}})
    world.model.script(Push(pr.head))
    held = world.model.hold()
    thread = await world.mention(f"<{pr.url}>")
    await held.reached()
    await world.restart()
    held.release("Pushed.")
    await thread.expect("Pushed.")

    push = thread.chat.work.pushes[pr.head]
    assert (push.replaced, push.oid) == (before, pr.head_oid) and world.repo.read(pr.head, "fix.py") == "fixed"
    assert len(world.turns) == 1


@pytest.mark.contract
@on_runners(CLAUDE_CODE, LIGHT_CLI)
async def test_commands_share_a_folder_get_the_repositorys_variables_and_report_their_output(world):
    commit_settings(world, {"env": {"STAGE": "test"}})
    _, printed = await world.run("mkdir a; cd a", "basename $PWD; echo $STAGE >&2", "echo no; exit 3")
    assert printed == ["(Bash completed with no output)", "a\ntest", "Exit code 3\nno"]
    assert world.turns[0].record.cost_usd == 0.024


@in_memory
@pytest.mark.parametrize("step", [bash("true"), Push("drew/x")], ids=["a shell command", "a push that is refused"])
async def test_a_step_that_it_cannot_play_fails_the_test(world, step):
    world.model.script(step)
    await (await world.mention("what is this?")).expect("")
    with pytest.raises(AssertionError, match="Use a real runner"):
        world.check_clean()
    world.log.clear()
