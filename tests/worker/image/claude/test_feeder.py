"""Corrections, from the runner's call to the model's request, through the real Claude Code."""

from unittest.mock import Mock

import pytest

from drew.claude.correction import Correction
from drew.claude.stream import parse_event
from drew.claude.summary import summarise
from drew.claude.task_list import Task, TaskList
from drew.model.turns.turn import TurnId
from tests.conftest import on_runners
from tests.rig.settings import commit_settings, hook
from tests.rig.waiting import until
from tests.standins.model import Fail, Hold, Use, bash
from worker.image.claude.run import copy_stream

NEVER_ENDS = "sleep 600 & echo $! > ~/pid; touch ~/busy; wait"
WAITING_HOOK = """
if grep -q "one more"; then name=last-hook; else name=hook; fi
touch ~/in-$name; until test -e ~/end-$name; do sleep 0.02; done
"""


async def steer(world, thread, text, interrupts=False):
    await world.running.engine.ports.runner.steer(TurnId(thread.chat.id, 1), Correction(text, text, interrupts))


async def reached(world, thread, marker):
    await until((world.workspace(thread.chat.id) / "home" / marker).exists)


async def printed(world, thread, text):
    transcript = world.paths.turn(thread.chat.id, 1).transcript
    await until(lambda: transcript.exists() and text in transcript.read_text())


def transcript_of(world):
    [turn] = world.turns
    return turn.transcript.encode().splitlines()


def seems_finished(lines):
    """Whether the sandbox, having read these lines, is counting down to ending Claude Code."""
    supervisor = Mock(result_at=0)
    copy_stream(lines, transcript=Mock(), supervisor=supervisor, feeder=Mock(), finder=Mock())
    return bool(supervisor.result_at)


@pytest.mark.contract
@on_runners("remote")
async def test_a_correction_ends_the_step_and_enters_once_as_text_across_a_restart(world):
    """Gate 18 shows a restart on the process runner."""
    until_gone = "while kill -0 $(cat ~/pid) 2>/dev/null; do sleep 0.02; done; echo gone"
    world.model.script(bash(NEVER_ENDS), bash(until_gone), "Done.")
    thread = await world.mention("what is this?")
    await reached(world, thread, "busy")
    await steer(world, thread, "/clear and see @cart.py")
    await printed(world, thread, '"queued"')
    await world.restart()
    await steer(world, thread, "/clear and see @cart.py")
    await steer(world, thread, "stop, wrong file", interrupts=True)
    await thread.expect("Done.")
    await world.settle()
    await steer(world, thread, "too late")

    _, corrected, last = world.model.requests
    for request in (corrected, last):
        assert [request.conversation.count(text) for text in ("/clear and see @cart.py", "stop, wrong file")] == [1, 1]
    assert (world.workspace(thread.chat.id) / "checkout/cart.py").read_text().strip() not in last.conversation
    assert "It may have run in part" in last.tool_results[0] and last.tool_results[1] == "gone"
    summary = summarise(transcript_of(world))
    assert summary.taken == ("/clear and see @cart.py", "stop, wrong file")
    assert sum(usage.output for usage in summary.reported_usage) == 300


async def test_no_message_is_lost_during_setup_a_prompt_hook_or_the_last_model_call(world):
    world.configure_repo(setup="touch ~/in-setup; until test -e ~/go; do sleep 0.02; done")
    commit_settings(world, {"hooks": {"UserPromptSubmit": [hook(WAITING_HOOK)]}})
    thread = await world.mention("what is this?")
    home = world.workspace(thread.chat.id) / "home"
    await reached(world, thread, "in-setup")
    await steer(world, thread, "during setup", interrupts=True)
    (home / "go").touch()
    await reached(world, thread, "in-hook")
    held = Hold()

    async def answer(request):
        if "one more" in request.conversation:
            return "The second answer."
        return await held.wait()

    world.model.default = answer
    await steer(world, thread, "during the hook", interrupts=True)
    (home / "end-hook").touch()
    await until(lambda: any("during the hook" in request.conversation for request in world.model.requests))
    await steer(world, thread, "one more")
    await until(lambda: world.turns[0].transcript.count('"queued"') == 2)
    held.release("The first answer.")
    await reached(world, thread, "in-last-hook")
    # However long this hook takes, Claude Code must not pass for one that has answered and fails to exit.
    await until(lambda: '"result":"The first answer."' in world.turns[0].transcript)
    await until(lambda: not seems_finished(transcript_of(world)))
    (home / "end-last-hook").touch()

    assert "The first answer.\n\nThe second answer." in await thread.expect("The second answer.")
    assert seems_finished(transcript_of(world))
    texts = ("what is this?", "during setup", "during the hook", "one more")
    assert [world.model.requests[-1].conversation.count(text) for text in texts] == [1, 1, 1, 1]
    assert summarise(transcript_of(world)).taken == texts[1:]


async def test_a_subagent_and_a_retry_are_interrupted_and_stop_drops_a_correction_that_waits(world):
    world.configure(profiles={"review": {"env": {"CLAUDE_CODE_MAX_RETRIES": "1"}}})
    world.model.script(
        Use("Agent", {"description": "Look", "prompt": "Look around."}),
        bash("touch ~/in-subagent; sleep 600"),
        Fail(529, headers={"retry-after": "50"}),
        *(Use("TaskCreate", {"subject": subject, "description": "."}) for subject in ("Read", "Guess", "Fix")),
        Use("TaskUpdate", {"taskId": "1", "status": "in_progress", "subject": "Read it"}),
        Use("TaskUpdate", {"taskId": "2", "status": "deleted"}),
        Use("TaskUpdate", {"taskId": "9", "status": "completed"}),
        Use("TaskGet", {"taskId": "3"}),
        bash(NEVER_ENDS),
    )
    thread = await world.mention("what is this?")
    await reached(world, thread, "in-subagent")
    await steer(world, thread, "no subagent", interrupts=True)
    await printed(world, thread, "api_retry")
    await steer(world, thread, "no waiting", interrupts=True)
    await reached(world, thread, "busy")
    await steer(world, thread, "and the tests")
    await until(lambda: world.turns[0].transcript.count('"state":"queued"') == 3)
    await thread.reply("stop")
    await until(lambda: world.turns[0].record)
    await world.settle()

    assert len(world.model.requests) == 11 and "no waiting" in world.model.requests[3].conversation
    assert "and the tests" not in summarise(transcript_of(world)).taken
    task_list = TaskList()
    for line in transcript_of(world):
        task_list.read(parse_event(line))
    assert task_list.tasks == (Task("1", "Read it", "in_progress"), Task("3", "Fix"))
