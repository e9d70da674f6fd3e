"""A turn that goes without something is told so."""

import pytest

from tests.conftest import in_memory
from tests.standins.slack import BOB

pytestmark = in_memory


@pytest.fixture(autouse=True)
def no_pauses(world, monkeypatch):
    world.expect_warnings("will try again", "the turn goes without")
    monkeypatch.setattr("engine.runtime.tasks.pause_after", lambda *_: 0)


async def test_the_agent_and_the_thread_hear_that_the_thread_could_not_be_read(world):
    await world.run()
    thread = await world.thread("round half up")
    world.slack.fail("conversations.replies", "500", times=6)
    await thread.reply("what about the above?")
    await thread.expect("could not get what was said earlier in this thread")
    await thread.expect_answer()
    assert "[DREW] The thread could not be read" in world.model.requests[-1].prompt
    await world.run(thread=thread)
    assert "round half up" in world.model.requests[-1].prompt


@pytest.mark.parametrize(("failures", "is_named"), [(2, True), (99, False)])
async def test_a_name_is_asked_for_again_and_then_marked_as_missing(world, failures, is_named):
    await world.run()
    world.slack.fail("users.info", "500", times=failures)
    await world.run(text=f"what did <@{BOB}> change?")
    assert (f"@{BOB} (Slack gave no name)" not in world.turns[-1].message) == is_named
    assert (f"@{BOB}" not in world.turns[-1].message) == is_named


async def test_the_agent_hears_of_a_pull_request_that_github_did_not_describe(world):
    pr = world.open_pr()
    await world.run(text=f"what does <{pr.url}9> do?")
    assert f"GitHub gave no title, base or head for #{pr.number}9" in world.turns[-1].message
