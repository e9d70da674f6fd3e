"""The way from a schedule's time to a chat, through what Slack and the machine can do to it."""

import json

import pytest

from drew.control import protocol
from drew.errors import DrewError
from drew.model.routines.routine import RoutineId
from drew.model.routines.schedule import Schedule
from drew.slack.outgoing.posts import delivery_id
from engine.store.ledger_file import read_state
from tests.conftest import in_memory
from tests.rig.thread import Thread
from tests.standins.model import Fail, Say
from tests.standins.slack import ALICE, BOB

pytestmark = in_memory

# Far from its next time, so that no real minute which passes during a test can fire it.
YEAR_S = 366 * 86400
YEARLY = {"name": "Yearly", "cron": "17 4 3 7 *", "prompt": "Fix it <!here>."}


def standing(world):
    return world.state.routines.of(RoutineId("schedule", "yearly"))


def top_level(world):
    return [post for post in world.slack.posts if delivery_id(post).startswith("schedule:")]


def threads(world):
    return [Thread(world, post["channel"], post["ts"]) for post in top_level(world)]


async def run_now(world):
    await world.call(protocol.RunSchedule(name="YEARLY"))
    await world.settle()


async def test_a_run_has_its_own_capability_and_cap_whatever_its_prompt_and_profile_say(world):
    await world.start(schedules=[YEARLY | {"cap_usd": 1}], profiles={"review": {"capability": "write"}})
    world.model.script(Say("Costly.", output_tokens=100_000))
    await world.advance(YEAR_S)
    (thread,) = threads(world)
    await thread.expect("$1.00")
    assert "&lt;!here&gt;" in top_level(world)[0]["text"]
    assert (thread.chat.capability, world.turns[0].record.capability) == ("read", "read")
    assert standing(world).spent_usd == standing(world).last.cost_usd == thread.chat.budget.spent_usd > 1

    await world.restart(chat_spend_cap_usd=20)
    assert thread.chat.budget.cap_usd == 1
    await thread.reply("why is that?", BOB)
    await thread.expect_answer()
    await world.settle()
    assert standing(world).spent_usd == thread.chat.budget.spent_usd


async def test_a_run_with_a_tiny_cap_says_what_it_is_and_who_can_raise_it(world):
    await world.start(schedules=[YEARLY | {"cap_usd": 0.001}])
    world.model.script(Say("Costly.", output_tokens=1000))
    await run_now(world)
    said = "\n".join(threads(world)[0].posts)
    assert "its cap is $0.001," in said and "raise `cap_usd` of the schedule yearly" in said
    assert "Operator:" not in said and "$0.00 " not in said


@pytest.mark.parametrize("slack", [{}, {"slack": None}], ids=["in Slack", "with no Slack"])
async def test_a_restored_backup_does_not_run_a_time_again(world, slack):
    await world.start(schedules=[YEARLY | {"capability": "write", "cap_usd": 5}], **slack)
    await world.tick()
    backup = world.paths.ledger.read_bytes()
    await world.advance(YEAR_S)
    (chat,) = world.state.chats.values()
    assert (chat.capability, standing(world).last.result) == ("write", "answered")
    await world.stop()
    world.paths.ledger.write_bytes(backup)
    await world.start()
    await world.tick()
    assert len(world.turns) == 1 and len(top_level(world)) == (0 if slack else 1)
    assert standing(world).last.chat_id == chat.id and not world.state.routines.runs
    assert standing(world).spent_usd == chat.budget.spent_usd
    assert (world.state.chats[chat.id].routine, world.state.chats[chat.id].budget.cap_usd) == ("schedule:yearly", 5)


async def test_a_heading_whose_reply_is_lost_is_posted_once(world):
    world.expect_warnings("will try again")
    await world.start(schedules=[YEARLY])
    world.slack.fail("chat.postMessage", "drop_after")
    await run_now(world)
    (thread,) = threads(world)
    await thread.expect_answer()


async def test_three_failed_turns_pause_it_with_a_line_in_its_channel(world):
    await world.start(schedules=[YEARLY])
    for _ in range(3):
        world.model.script(Fail(403, "No.", "permission_error"))
        await run_now(world)
    assert "I have paused the schedule *yearly*: its last three runs failed" in top_level(world)[3]["text"]
    await world.advance(YEAR_S)
    assert len(top_level(world)) == 4
    await (await world.mention("resume schedule yearly")).expect("is resumed")


@pytest.mark.parametrize(("flag", "cause"), [("is_archived", "is_archived"), ("is_ext_shared", "another organisation")])
async def test_a_channel_that_cannot_take_a_run_fails_it_and_health_says_why(world, flag, cause):
    world.expect_warnings("a routine's run could not start", "slack channel")
    await world.start(schedules=[YEARLY])
    await world.settle()
    world.slack.channels[world.slack.channel][flag] = True
    await run_now(world)
    assert not world.slack.posts and not world.turns and standing(world).failures == 1
    assert cause in (await world.call(protocol.GetHealth()))["schedule yearly"]["detail"]


@pytest.mark.parametrize("then", ["reopened", "resumed", "a day passes"])
async def test_a_line_that_the_channel_refuses_is_posted_later_if_it_still_matters(world, then):
    world.expect_warnings("a routine's run could not start", "slack channel", "a routine needs attention")
    await world.start(schedules=[YEARLY])
    await world.settle()
    world.slack.channels[world.slack.channel]["is_archived"] = True
    for _ in range(3):
        await run_now(world)
    await world.advance(3600)
    assert standing(world).paused and not world.slack.posts

    if then == "resumed":
        await world.call(protocol.ResumeRoutine(name="yearly"))
    if then == "a day passes":
        await world.advance(86400)
    world.slack.channels[world.slack.channel]["is_archived"] = False
    await world.advance(60)
    assert ["I have paused" in post["text"] for post in world.slack.posts] == ([True] if then == "reopened" else [])
    assert not world.state.routines.notices


async def test_it_pauses_when_its_maker_has_left_its_private_channel(world):
    await world.start()
    await world.settle()
    made = Schedule(
        **YEARLY | {"name": "yearly"}, timezone="UTC", channel=world.slack.channel, repo="acme/shop", maker=ALICE
    )
    ledger = world.running.engine.ledger
    ledger._commit(ledger.state.with_schedules(made={"yearly": made}))
    await world.tick()
    world.slack.channels[world.slack.channel]["is_private"] = True
    world.slack.members[world.slack.channel] = {BOB}
    await world.advance(YEAR_S)
    (line,) = top_level(world)
    assert "has left its private channel" in line["text"] and not world.turns
    await (await world.mention("resume schedule yearly", BOB)).expect("You are now its maker")
    await run_now(world)
    assert world.turns[0].record.messages[0].author == BOB
    assert "is removed" in await world.call(protocol.RemoveSchedule(name="yearly"))
    with pytest.raises(DrewError, match='named "YEARLY"'):
        await run_now(world)


@pytest.mark.slow
async def test_the_command_lists_and_pauses_with_no_engine(world):
    await world.start(schedules=[YEARLY | {"timezone": "Europe/Berlin"}])
    await run_now(world)
    await world.stop()
    assert "is paused" in (await world.drew("schedules", "pause", "Yearly")).out
    (listed,) = json.loads((await world.drew("schedules", "--json")).out)
    assert (listed["paused"], listed["next_at"], listed["last"]["result"]) == ("operator", None, "answered")
    assert listed["spend_usd"] == next(iter(read_state(world.paths).chats.values())).budget.spent_usd > 0
    assert "17 4 3 7 * Europe/Berlin" in (await world.drew("schedules")).out


async def test_a_restored_backup_does_not_run_a_schedule_that_was_paused_since(world):
    await world.start(schedules=[YEARLY])
    await world.tick()
    backup = world.paths.ledger.read_bytes()
    thread = await world.mention("pause schedule yearly")
    await thread.expect("is paused")
    await world.settle()
    [notice] = [post["text"] for post in world.slack.posts if not post.get("thread_ts")]
    assert notice.endswith(" has paused the schedule *yearly*.")
    await world.stop()
    world.paths.ledger.write_bytes(backup)
    await world.start()
    await world.advance(YEAR_S)
    assert standing(world).paused == "person" and not top_level(world) and not world.turns
