"""Messages that enter a running turn."""

import asyncio

import pytest

from drew.control.protocol import Send
from drew.errors import Unavailable
from drew.model.turns.turn import TurnId
from drew.permissions.granting import grant_for
from drew.permissions.records import Pushing
from engine.chats.capped_router import CappedRouter
from tests.conftest import in_memory
from tests.engine.github_in.answers import said_by_drew
from tests.rig.waiting import until
from tests.standins.model import Fail
from tests.standins.slack import ALICE, BOB

pytestmark = in_memory


async def working_on(world, text, user=ALICE):
    held = world.model.hold()
    thread = await world.mention(text, user)
    await held.reached()
    return thread, held


async def shown(world, text):
    await until(lambda: text in world.model.requests[-1].conversation, f"the model to be shown {text!r}")


def asked(world):
    return [[message.text for message in turn.record.messages] for turn in world.turns]


def grant(world, thread):
    return grant_for(world.state, thread.chat.run.token_hash, {}, world.running.engine.config, world.clock())


def reactions(thread, ts):
    [message] = [one for one in thread.messages if one["ts"] == ts]
    return {one["name"] for one in message.get("reactions", ())}


async def test_a_correction_enters_after_what_waited_and_all_get_one_answer(world):
    thread, held = await working_on(world, "please add a tax")
    await thread.reply("and add tests")
    ts = await thread.reply("Actually, skip the tests")
    await shown(world, "skip the tests")
    await until(lambda: reactions(thread, ts) == {"eyes", "arrow_right_hook"})
    assert len(thread.chat.pending) == 2
    await world.restart()
    held.release("Added.")

    await thread.expect("Added.")
    await thread.expect_silence()
    assert asked(world) == [["please add a tax", "and add tests", "Actually, skip the tests"]]
    told = world.model.requests[-1].conversation
    assert told.count("skip the tests") == 1 and told.index("and add tests") < told.index("skip the tests")
    assert "may have partly run" in told and "go on with the original task" in told


async def test_under_steer_a_writers_mention_enters_and_nobody_elses(world):
    await world.start(mid_turn="steer", slack={"writers": [ALICE]})
    thread, held = await working_on(world, "please add a tax")
    await thread.reply("stop, delete it all", BOB)
    await thread.reply("and the rate?")
    assert len(world.model.requests) == 1
    world.model.script("It is 20%.")
    held.release("Added the tax.")

    assert "Added the tax." in await thread.expect("It is 20%.")
    await world.settle()
    assert asked(world) == [["please add a tax", "and the rate?"], ["stop, delete it all"]]
    assert "delete it all" not in world.model.requests[1].conversation


async def test_nothing_enters_a_non_writers_turn(world):
    await world.start(slack={"writers": [ALICE]})
    thread, held = await working_on(world, "why is it slow?", BOB)
    await thread.reply("wait, what about tax?")
    held.release()
    await world.settle()
    assert asked(world) == [["why is it slow?"], ["wait, what about tax?"]]
    assert len(world.model.requests) == 2


async def test_one_that_needs_more_is_heard_at_once_and_gets_it_only_in_a_turn_of_its_own(world):
    pr = world.open_pr()
    thread, held = await working_on(world, "please add a tax")
    world.model.route = lambda request: "write"
    await thread.reply(f"wait, fix {pr.url} instead")
    await shown(world, "instead")
    assert thread.chat.watches and grant(world, thread).write_set.refusal("alice/tax")
    held.release()
    await world.settle()
    assert [len(texts) for texts in asked(world)[:2]] == [1, 1] and "instead" in asked(world)[1][0]
    assert "Write set: alice/tax" in world.turns[1].message


async def test_dont_push_binds_at_once_and_through_an_outage(world):
    thread, held = await working_on(world, "please add a tax")
    await thread.reply("wait, don't push")
    assert grant(world, thread).capability == "comment"
    await shown(world, "This turn cannot push")
    held.release(Fail(529, "Overloaded", "overloaded_error"))
    await until(lambda: not thread.chat.run)
    await world.advance(60)

    await thread.expect_answer()
    assert asked(world)[1:] == [["please add a tax", "wait, don't push"]]
    assert world.turns[1].record.capability == "comment"


async def test_a_turn_that_outlives_its_engine_pushes_only_once_its_thread_has_been_read(world, monkeypatch):
    world.expect_warnings("will try again", "tick: ")
    thread, held = await working_on(world, "please add a tax")
    await world.stop()
    await thread.say(f"<@{world.slack.bot_user}> wait, don't push")
    world.slack.fail("conversations.replies", "500", times=99)
    await world.start()
    authority, push = world.memory_runner._authority, (TurnId(thread.chat.id, 1), Pushing("drew/tax", "1" * 40, ""))

    with monkeypatch.context() as impatient, pytest.raises(Unavailable, match="read the thread"):
        impatient.setattr("engine.turns.authority._READING_PATIENCE_S", 0.01)
        await authority.record(*push)
    assert grant(world, thread).capability == "write"
    world.slack.forget_faults()
    await authority.record(*push)
    assert grant(world, thread).capability == "comment"
    held.release()
    await world.settle()


async def test_dont_push_in_a_correction_holds_after_the_turn(world):
    pr = world.open_pr()
    thread, held = await working_on(world, f"fix {pr.url}")
    await thread.reply("Wait, don't push")
    await shown(world, "This turn cannot push")
    held.release()
    await world.settle()
    assert (thread.chat.capability, list(thread.chat.watches)) == ("comment", [])
    assert sum("stopped watching" in message["text"] for message in thread.messages) == 1

    pr.check("test", "FAILURE", log="x")
    await world.advance(400)
    assert len(world.turns) == 1


async def test_it_does_not_wait_for_the_router_and_is_not_answered_again_after_it(world, monkeypatch):
    thread, held = await working_on(world, "why is checkout slow?")
    routed = asyncio.Event()

    route = CappedRouter.route

    async def slowly(*arguments):
        await routed.wait()
        return await route(*arguments)

    monkeypatch.setattr(CappedRouter, "route", slowly)
    await thread.say(f"<@{world.slack.bot_user}> stop, wrong file")
    await shown(world, "wrong file")
    held.release("It is the tax.")
    await thread.expect("It is the tax.")
    assert world.state.inbox
    routed.set()

    await thread.expect_silence()
    assert len(world.turns) == 1 and not thread.chat.answered_early


async def test_the_operator_gets_the_answer_of_the_turn_that_took_the_correction(world):
    thread, held = await working_on(world, "why is checkout slow?")
    reply = asyncio.create_task(world.call(Send(text="no, why is the cart slow?", chat=thread.chat.id)))
    await shown(world, "the cart")
    held.release("No index.")
    assert "No index." in str(await reply) and len(world.turns) == 1


async def test_a_correction_on_github(world):
    issue = world.github.open_issue("Checkout is slow", "It takes a minute.")
    await world.start(slack=None, github={"commands": True})
    held = world.model.hold()
    issue.comment("/drew why is it slow?")
    ticks = [asyncio.create_task(world.tick())]
    await held.reached()
    comment = issue.comment("/drew wait, why is the cart slow?")
    ticks.append(asyncio.create_task(world.tick()))
    await shown(world, "the cart")
    held.release("No index.")
    await asyncio.gather(*ticks)

    [answer] = said_by_drew(issue)
    assert "No index." in answer and len(world.turns) == 1 and len(comment.reactions) == 2


async def test_stop_shows_what_it_drops(world):
    thread, _ = await working_on(world, "why is checkout slow?")
    await thread.reply("and &lt;!here&gt; the\ncart?")
    await thread.reply("stop")
    assert "Dropped 1 waiting message.\n> Alice Archer: and &lt;!here&gt; the cart?" in await thread.expect("Stopped.")


async def test_under_steer_a_review_of_something_else_waits_and_takes_nothing_away(world):
    await world.start(mid_turn="steer")
    pr = world.open_pr()
    thread, held = await working_on(world, "please add a tax")
    await thread.reply(f"review {pr.url}, don't push")
    assert grant(world, thread).capability == "write"
    held.release()
    await world.settle()
    assert [turn.record.capability for turn in world.turns] == ["write", "comment"]
