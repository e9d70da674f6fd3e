import pytest

from drew.control.protocol import Pause, Rebuild
from drew.slack.outgoing.posts import CARD_ID, delivery_id
from tests.conftest import in_memory
from tests.engine.slack.recovery.test_restore import Backup
from tests.rig.waiting import until

pytestmark = [in_memory, pytest.mark.slow]


@pytest.fixture
async def watched(world):
    pr = world.open_pr(title="<!channel> & @here")
    pr.status("test", "PENDING")
    thread = await world.watch(pr)
    await thread.expect_card("to finish")
    await world.settle()
    return pr, thread


def card_in(thread):
    [card] = (message for message in thread.messages if delivery_id(message).startswith(CARD_ID))
    return card


async def go_on_to_review(world, pr):
    pr.status("test", "SUCCESS")
    pr.request_review("bob")
    await world.advance(120)


async def test_a_card_is_edited_only_when_it_changes_pings_nobody_and_is_no_context(world, watched):
    pr, thread = watched
    before = dict(card_in(thread))
    assert "Title: &lt;!channel&gt; &amp; @here\nChecks: 1 running" in before["text"]
    assert before["blocks"][1]["elements"][0]["verbatim"]
    await world.restart()
    await world.advance(120, every_s=60)
    assert card_in(thread) == before

    await go_on_to_review(world, pr)
    assert "<@" not in await thread.expect_card("review from bob")
    assert card_in(thread)["ts"] == before["ts"]
    await thread.expect_silence()

    await world.stop()
    world.paths.ledger.unlink()
    await world.start()
    await world.call(Rebuild())
    await world.run(thread=thread)
    assert "DREW" in world.turns[-1].message and "Title:" not in world.turns[-1].message
    assert card_in(thread)["ts"] == before["ts"]


@pytest.mark.parametrize("is_heard", [True, False])
async def test_a_deleted_card_is_posted_again_until_it_is_deleted_a_third_time(world, watched, is_heard):
    pr, thread = watched
    for left in (1, 1, 0):
        await world.slack.delete(thread.channel, card_in(thread)["ts"], deliver=is_heard)
        pr.check(f"lint {len(world.slack.posts)}", "SUCCESS")
        await world.advance(60)
        assert len(thread.cards) == left


async def test_no_card_is_posted_into_a_deleted_thread(world, quick_second_look, watched):
    pr, thread = watched
    posted = len(world.slack.posts)
    for message in reversed(thread.messages):
        await world.slack.delete(thread.channel, message["ts"], deliver=False)
    await go_on_to_review(world, pr)
    assert len(world.slack.posts) == posted and thread.chat.state == "done"


async def test_a_card_that_can_no_longer_be_edited_is_replaced_only_for_a_new_phase_line(world, watched):
    pr, thread = watched
    first = card_in(thread)["ts"]
    world.slack.fail("chat.update", "edit_window_closed")
    pr.check("lint", "SUCCESS")
    await world.advance(30)
    assert card_in(thread)["ts"] == first
    await go_on_to_review(world, pr)
    assert card_in(thread)["ts"] != first and "review from bob" in card_in(thread)["text"]


async def test_a_card_that_slack_refuses_goes_as_plain_text(world, watched):
    pr, thread = watched
    world.slack.fail("chat.update", "msg_too_long", times=2)
    await go_on_to_review(world, pr)
    await thread.expect_card(f"#{pr.number} is waiting for a review")
    assert "blocks" not in card_in(thread) and "<!" not in card_in(thread)["text"]


async def test_a_dropped_watchs_card_says_so_and_is_used_again(world, watched):
    pr, thread = watched
    await thread.reply("stop watching")
    await thread.expect_card("is no longer watched")
    await thread.reply(f"fix <{pr.url}>")
    await thread.expect_card("to finish")
    pr.close()
    await world.advance(60)
    await world.settle()
    assert "was closed without merging" in card_in(thread)["text"]


async def test_a_channel_that_is_shared_unheard_is_shown_nothing_more(world, watched):
    pr, thread = watched
    await world.slack.share(thread.channel, deliver=False)
    await go_on_to_review(world, pr)
    await until(lambda: thread.cards == ["This chat is on hold, so this card shows nothing for now."])
    assert "receipt" not in card_in(thread)["metadata"]["event_payload"]
    await world.slack.unshare(thread.channel)
    await world.advance(120)
    await thread.expect_card("review from bob")


async def test_a_watch_that_only_its_card_shows_survives_a_restore(world, watched):
    first, thread = watched
    await world.call(Pause())
    backup = Backup(world)
    second = world.open_pr("alice/second")
    await thread.reply(f"fix <{second.url}>")
    await world.advance(30)
    await thread.expect_card(f"#{second.number}>")
    await go_on_to_review(world, first)
    await thread.expect_card("review from bob")
    for message in thread.messages[1:]:
        if not delivery_id(message).startswith(CARD_ID):
            world.slack.remove(message)

    await backup.restore(whole=False)
    assert [watch.pr for watch in thread.chat.watches] == [first.number, second.number]
    assert len(thread.cards) == 2


async def test_rebuild_goes_by_a_card_that_was_edited_after_the_last_post(world, watched):
    pr, thread = watched
    await thread.reply("status")
    await thread.expect("Spent")
    thread.messages[-1]["text"] = f"Before the watch.\ndrew: chat={thread.chat.id} prs="
    await go_on_to_review(world, pr)
    await world.stop()
    world.paths.ledger.unlink()
    world.skip(5)
    await world.start()
    await world.call(Rebuild())
    await world.advance(30)
    assert thread.phases == ["review"] and len(thread.cards) == 1
