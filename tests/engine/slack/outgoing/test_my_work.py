"""`status` outside a chat, and the Home tab."""

import json
from datetime import datetime

from tests.conftest import in_memory
from tests.standins.slack import ALICE, BOB, GUEST

SECRET, DIRECT = "C0000000002", "D0000000001"


async def two_chats(world, **settings):
    world.slack.add_channel(SECRET, "layoffs", is_private=True)
    await world.start(slack={"channels": [world.slack.channel, SECRET]}, **settings)
    await world.mention("why is checkout slow?")
    await world.mention("who is on the list?", channel=SECRET)
    await world.settle()


async def home_of(world, user=ALICE):
    await world.slack.open_home(user)
    await world.settle()
    return json.dumps(world.slack.homes.pop(user), ensure_ascii=False)


async def status_in_private(world):
    thread = await world.thread("status", channel=DIRECT)
    await world.settle()
    [reply] = thread.posts
    return reply


@in_memory
async def test_a_channel_sees_only_its_own_chats_and_a_direct_message_all_even_with_dms_off(world):
    await two_chats(world)
    reply = await (await world.mention("Status")).expect("checkout slow")
    assert "on the list" not in reply and SECRET not in reply and "Home tab" in reply
    await (await world.mention("status", BOB)).expect("no open chat or pull request of yours in this channel")
    reply = await status_in_private(world)
    assert "checkout slow" in reply and "on the list" in reply
    await (await world.thread("hello", channel=DIRECT)).expect("I don't take direct messages")


@in_memory
async def test_a_channels_chats_are_hidden_from_who_has_left_and_while_its_members_cannot_be_read(world):
    await two_chats(world)
    assert "on the list" in await home_of(world)
    world.slack.members[SECRET].remove(ALICE)
    for shown in (await home_of(world), await status_in_private(world)):
        assert "checkout slow" in shown and "on the list" not in shown and "left out" not in shown
    for fault in ("missing_scope", "500"):
        world.slack.forget_faults()
        world.slack.fail("conversations.members", fault, times=4)
        for shown in (await home_of(world), await status_in_private(world)):
            assert "checkout slow" not in shown and "left out" in shown


@in_memory
async def test_a_reviewer_sees_what_waits_for_them_and_a_guest_nothing(world):
    await world.start(people={BOB: "bob", GUEST: "bob"})
    pr = world.open_pr()
    pr.request_review("bob")
    await world.watch(pr)
    await world.advance(120)
    assert "waits for your review" in await home_of(world, BOB)
    assert "waits for a review" in await home_of(world, ALICE)
    world.slack.members[world.slack.channel].append(GUEST)
    assert pr.url not in await home_of(world, GUEST)
    await world.slack.open_home(BOB, tab="messages")
    await world.settle()
    assert not world.slack.homes


@in_memory
async def test_a_reminder_is_not_made_again_after_a_restored_backup(world):
    # To a Monday, whatever the day.
    world.skip((7 - datetime.fromtimestamp(world.clock()).weekday()) * 86400)
    await world.start(people={BOB: "bob"}, drive={"remind_after_s": 600})
    pr = world.open_pr()
    pr.request_review("bob")
    thread = await world.watch(pr)
    await world.advance(120)
    backup = world.paths.ledger.read_bytes()
    await world.advance(1200, every_s=600)
    await world.stop()
    world.paths.ledger.write_bytes(backup)
    await world.start()
    await world.advance(3000, every_s=600)
    reminders = [post for post in thread.posts if post.startswith("Reminder")]
    assert [post[:10] for post in reminders] == ["Reminder 1", "Reminder 2", "Reminder 3"]
    assert f"<@{BOB}>" in reminders[0]
