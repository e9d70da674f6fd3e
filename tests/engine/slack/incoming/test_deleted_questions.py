"""A question that is deleted before its answer is not answered."""

import pytest

from drew.control.protocol import Pause, Resume
from tests.conftest import in_memory
from tests.rig.waiting import until
from tests.standins.slack import BOB

pytestmark = [in_memory, pytest.mark.usefixtures("quick_second_look")]


async def test_deleting_a_question_stops_its_turn_and_drops_a_waiting_one(world):
    await world.start()
    thread = await world.thread("the deploy failed")
    held = world.model.hold()
    running = await thread.reply("what is A?")
    await held.reached()
    world.model.forget_script()
    waiting = await thread.reply("what is B?")
    await thread.reply("what is C?")
    await world.slack.delete(thread.channel, waiting)
    await world.slack.delete(thread.channel, running)
    await thread.expect_answer()
    await thread.expect_silence()
    assert [turn.record.result for turn in world.turns] == ["stopped", "answered"]
    assert [message.text for message in world.turns[1].record.messages] == ["what is C?"]
    assert len(thread.posts) == 1


@pytest.mark.parametrize("has_replies", [False, True], ids=["thread gone", "tombstone"])
async def test_an_answer_is_not_posted_if_drew_missed_the_deletion(world, has_replies):
    held = world.model.hold()
    thread = await world.mention("what is in secrets.yml?")
    await held.reached()
    if has_replies:
        await thread.say("wrong channel", BOB)
    await world.stop()
    await world.slack.delete(thread.channel, thread.ts)
    held.release("The staging settings.")
    await world.start()
    await world.settle()
    assert not any("staging" in post["text"] or "thread_ts" not in post for post in world.slack.posts)
    assert not thread.chat.run and not thread.chat.outbox.posts and not thread.chat.outbox.parked


async def test_an_answer_that_waits_in_the_outbox_is_dropped(world):
    world.expect_warnings("will try again")
    world.slack.fault_hook = lambda method: "500" if method == "chat.postMessage" else None
    thread = await world.mention("what is this?")
    await until(lambda: thread.chat.outbox.posts)
    await thread.say("never mind", BOB)
    await world.slack.delete(thread.channel, thread.ts)
    world.slack.fault_hook = None
    await thread.expect_silence()
    assert not thread.chat.outbox.posts


async def test_a_request_that_was_deleted_unseen_while_it_waited_runs_nothing_and_watches_nothing(world):
    pr = world.open_pr()
    await world.start()
    await world.call(Pause())
    thread = await world.mention(f"<{pr.url}>")
    await thread.expect("paused")
    await world.settle()
    await world.slack.delete(thread.channel, thread.ts, deliver=False)
    await world.call(Resume())
    await until(lambda: not thread.chat.pending and not thread.chat.run)
    assert world.model.requests == [] and thread.chat.watches == ()


async def test_a_message_that_arrives_after_its_own_deletion_is_not_taken(world):
    await world.start()
    await world.settle()
    thread = await world.thread(f"<@{world.slack.bot_user}> help", deliver=False)
    message = dict(thread.messages[0])
    await world.slack.delete(thread.channel, thread.ts)
    await world.slack.send_event(message)
    assert world.state.inbox == ()
    await world.settle()
    assert world.slack.posts == []
