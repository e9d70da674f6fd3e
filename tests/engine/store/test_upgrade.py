"""Today's engine and commands, on folders that release 0.1.0 wrote."""

import json
import shutil

import pytest

from drew.control.protocol import Resume
from drew.model.activity import Idle
from drew.model.front_ends.origin import SlackThread
from engine.store.ledger_file import local_posts, read_record
from tests.conftest import in_memory
from tests.engine.store.folders import BUSY, QUIET, old_ledger, titled
from tests.rig.thread import Thread
from tests.rig.waiting import until
from tests.standins.slack import ALICE

COPIED_AT = 1799456009


def install(world, *titles):
    """The busy folder with only these chats, at its own time, and the messages that its Slack held."""
    ledger = old_ledger(BUSY)
    ledger["chats"] = {key: chat for key, chat in ledger["chats"].items() if any(t in chat["title"] for t in titles)}
    del ledger["inbox"]
    shutil.copytree(BUSY, world.paths.root)
    world.paths.ledger.write_text(json.dumps(ledger))
    world.skip(COPIED_AT - world.clock())
    for loose in world.state.loose_posts:
        put_message(world, loose.thread_id.thread_ts, loose.thread_id.thread_ts)
    for chat in world.state.chats.values():
        if isinstance(chat.origin, SlackThread):
            for ts in chat.origin.accepted:
                put_message(world, ts, chat.origin.id.thread_ts)


def put_message(world, ts, thread_ts):
    world.slack.store(world.slack.channel, ts=ts, thread_ts=thread_ts, user=ALICE, text="Earlier words.")


def thread_titled(world, words):
    thread_id = titled(world.state, words).origin.id
    return Thread(world, thread_id.channel, thread_id.thread_ts)


async def test_a_turn_that_ended_during_the_upgrade_is_answered_once_and_counted(world):
    install(world, "finishing")
    spent_before = sum(world.state.spend_by_day.values())
    await world.start()
    thread = thread_titled(world, "finishing")
    await thread.expect("Finished during the upgrade.")
    await world.restart()
    await thread.expect_silence()

    chat = thread.chat
    assert len(thread.posts) == 1 and not world.model.requests and chat.activity == Idle()
    assert chat.session.exists and chat.session.id == old_ledger(BUSY)["chats"][chat.id]["run"]["session_id"]
    assert (chat.budget.spent_usd, chat.budget.is_estimate) == (pytest.approx(0.012), False)
    assert sum(world.state.spend_by_day.values()) == pytest.approx(spent_before + 0.012)
    assert [refusal.rule for refusal in read_record(world.paths.turn(chat.id, 1)).refusals] == ["read-only"]


@in_memory
async def test_waiting_posts_arrive_and_one_that_was_already_sent_is_not_doubled(world):
    install(world, "fix it", "a < b")
    thread = thread_titled(world, "fix it")
    sent, waiting = old_ledger(BUSY)["chats"][thread.chat.id]["posts"]
    metadata = {"event_type": "drew_post", "event_payload": {"delivery": sent["id"]}}
    as_drew = {"user": world.slack.bot_user, "bot_id": world.slack.bot_id}
    world.slack.store(thread.channel, thread_ts=thread.ts, text=sent["text"], metadata=metadata, **as_drew)

    await world.start()
    await world.settle()
    assert thread.posts == [sent["text"], waiting["text"]]
    for loose in old_ledger(BUSY)["loose_posts"]:
        assert Thread(world, thread.channel, loose["binding"]["thread_ts"]).posts == [loose["post"]["text"]]
    assert [line for _, line in local_posts(world.paths, titled(world.state, "a < b").id)] == [waiting["text"]]


@in_memory
@pytest.mark.parametrize("can_upload", [True, False])
async def test_a_waiting_long_answer_arrives_whole_as_a_file_or_in_words(world, can_upload):
    install(world, "long")
    if not can_upload:
        world.slack.scopes.remove("files:write")
    await world.start()
    await world.settle()

    thread = thread_titled(world, "long")
    answer = (BUSY / "chats" / thread.chat.id / "turns/0001/answer.md").read_bytes()
    parts = [post[:6] for post in thread.posts if post.startswith("Part")]
    if can_upload:
        assert parts == ["Part 0"] and [one["content"] for one in world.slack.uploads] == [answer, b"a,b\n"]
    else:
        assert parts == [f"Part {number}" for number in range(7)] and "report.csv" in thread.posts[-1]


@in_memory
async def test_claimed_delayed_and_waiting_messages_are_each_answered_once(world):
    titles = ("claimed", "outage", "fix it")
    install(world, *titles, "stopping", "cleaning")
    await world.start()
    await world.call(Resume())
    for title in titles:
        await thread_titled(world, title).expect_answer()
    await until(lambda: not titled(world.state, "cleaning").workspace.exists)
    await world.advance(30)
    assert len(world.model.requests) == 3 and thread_titled(world, "stopping").posts == ["Stopped."]
    assert all(chat.activity == Idle() and not chat.pending for chat in world.state.chats.values())


async def test_status_and_logs_need_no_engine_and_leave_the_folder_in_format_1(world):
    shutil.copytree(QUIET, world.paths.root)
    old = old_ledger(QUIET)["chats"]
    listed = json.loads((await world.drew("status", "--json")).out)["chats"]
    assert {chat["id"] for chat in listed} == old.keys()
    for chat in listed:
        stored = ("title", "repo", "state", "capability", "session_id", "spend_usd", "cap_usd", "binding")
        assert {key: chat[key] for key in stored} == {key: old[chat["id"]][key] for key in stored}
    for chat_id in (*old, *(path.stem for path in QUIET.glob("archive/chats/*.json"))):
        assert "Turn 1" in (await world.drew("logs", chat_id)).out
    assert world.paths.ledger.read_bytes() == (QUIET / "chats.json").read_bytes()
