import pytest

from drew.protocol import GetHealth
from tests.rig.waiting import until


@pytest.mark.parametrize("fault", ["drop_after", "drop_before", "500", "429", "internal_error"])
async def test_a_post_arrives_once_and_in_order_whatever_happens_to_the_call(world, fault):
    world.slack.fail("chat.postMessage", fault)
    thread = await world.mention("help")
    await thread.reply("status")
    await world.settle()
    assert [post[:9] for post in thread.posts] == ["*I'm DREW", "There is "]


async def test_a_post_that_slack_stored_just_before_the_engine_stopped_is_not_sent_again(world):
    world.slack.fail("chat.postMessage", "drop_after")
    await world.start()
    await world.settle()
    world.slack.fail("conversations.replies", "500", times=50)
    thread = await world.mention("help")
    await thread.expect("I'm DREW")
    await world.stop()
    assert world.state.loose_posts

    world.slack.forget_faults()
    await world.start()
    await thread.expect_silence()
    assert not world.state.loose_posts


async def test_a_long_answer_is_split_in_order(world):
    paragraphs = [f"Part {number}. " + "word " * 400 for number in range(4)]
    world.model.script("\n\n".join(paragraphs))
    thread = await world.mention("tell me everything?")
    await thread.expect("Part 3.")
    assert [post[:6] for post in thread.posts] == [f"Part {number}" for number in range(4)]


async def test_an_archived_channel_parks_the_chat_until_it_is_back(world):
    held = world.model.hold()
    thread = await world.mention("hello")
    await held.reached()
    await thread.reply("and then?")
    world.slack.archive(thread.channel)
    await thread.reply("status")
    await until(lambda: thread.chat.parked)
    held.release("Hi.")
    await world.advance(30)
    assert "is_archived" in (await world.call(GetHealth()))["outbox"]["detail"]
    assert len(world.turns) == 1

    world.slack.unarchive(thread.channel)
    await world.advance(30)
    await thread.expect("Hi.")
    await thread.expect_answer()
