"""A backup is put back, with no flag and no other step."""

import shutil

import pytest

from drew.control.protocol import Pause, Resume, Send
from tests.conftest import in_memory
from tests.rig.waiting import until

pytestmark = in_memory

both_ways = pytest.mark.parametrize(
    "whole",
    [pytest.param(False, id="the ledger alone"), pytest.param(True, id="the whole folder", marks=pytest.mark.slow)],
)


class Backup:
    """A copy that is taken from the running engine."""

    def __init__(self, world):
        self.world = world
        self.folder = world.folder / "backup"
        shutil.copytree(world.paths.root, self.folder, ignore=shutil.ignore_patterns("*.sock", "reserve", "mirrors"))

    async def put_back(self, whole):
        await self.world.settle()
        await self.world.stop()
        if whole:
            shutil.rmtree(self.world.paths.root)
            shutil.copytree(self.folder, self.world.paths.root)
        else:
            shutil.copy(self.folder / "chats.json", self.world.paths.ledger)

    async def restore(self, whole):
        """Fails if DREW then says or runs anything."""
        await self.put_back(whole)
        before = len(self.world.slack.posts), len(self.world.model.requests)
        await start(self.world)
        assert [post["text"] for post in self.world.slack.posts[before[0] :]] == []
        assert len(self.world.model.requests) == before[1]


async def start(world):
    await world.start()
    await world.advance(90, every_s=30)


def files_of_turns(world):
    return {path: path.read_bytes() for path in world.paths.root.glob("chats/*/turns/*/*.*")}


def spend(world):
    chats = {chat.id: round(chat.budget.spent_usd, 5) for chat in world.state.chats.values()}
    return chats, round(sum(world.state.spend_by_day.values()), 5)


@both_ways
async def test_what_was_answered_stays_answered_and_what_was_not_is_answered_once(world, whole):
    thread, _ = await world.run(text="first?")
    backup = Backup(world)
    world.model.script("Second answer.")
    await thread.reply("second?")
    await thread.expect("Second answer.")
    await thread.reply("status")
    await backup.put_back(whole)
    kept = files_of_turns(world)
    thread.skip()

    await thread.say(f"<@{world.slack.bot_user}> third?")
    world.model.script("Third answer.")
    await start(world)
    assert thread.unread == ["Third answer."] and len(world.model.requests) == 3
    assert "Second answer." in str(world.model.requests[-1].body["messages"])
    assert kept.items() <= files_of_turns(world).items() and thread.chat.turns == 3


@both_ways
async def test_spend_since_the_backup_is_counted_once(world, whole):
    thread, _ = await world.run()
    backup = Backup(world)
    await world.run(thread=thread)
    await world.run()
    chats, _ = spend(world)
    await backup.restore(whole)
    await world.restart()
    await world.tick()
    assert spend(world)[0] == chats and spend(world)[1] >= sum(chats.values()) - 1e-4


@both_ways
async def test_a_turn_that_was_running_and_a_message_that_waited_are_not_run_again(world, whole):
    held = world.model.hold()
    thread = await world.mention("first?")
    await held.reached()
    await thread.reply("second?")
    backup = Backup(world)
    held.release("First answer.")
    await thread.expect_answer()
    await world.settle()
    kept, spent = files_of_turns(world), spend(world)[0]
    await backup.restore(whole)
    assert whole or spend(world)[0] == spent
    assert whole or files_of_turns(world) == kept
    await world.run(thread=thread)


async def test_an_answer_that_only_the_folder_has_is_posted_without_a_second_turn(world):
    world.expect_warnings("will try again")
    held = world.model.hold()
    thread = await world.mention("first?")
    await held.reached()
    backup = Backup(world)
    world.slack.fail("chat.postMessage", "500", times=99)
    held.release("First answer.")
    await until(lambda: thread.chat.outbox.posts and not world.containers.list())
    await world.stop()
    world.slack.forget_faults()
    shutil.copy(backup.folder / "chats.json", world.paths.ledger)
    await start(world)
    assert thread.posts == ["First answer."] and len(world.model.requests) == 1


@pytest.mark.parametrize("messages", [3, 6])
async def test_queued_posts_that_have_gone_out_since_are_not_sent_again(world, messages):
    world.expect_warnings("Slack refuses posts")
    world.slack.fault_hook = lambda method: "is_archived" if method == "chat.postMessage" else None
    world.model.script("\n\n".join(letter * 3000 for letter in "abcdef"[:messages]))
    thread = await world.mention("everything?")
    await world.settle()
    backup = Backup(world)
    world.slack.fault_hook = None
    await world.tick()
    await backup.restore(whole=True)
    assert not thread.chat.outbox.posts and len(world.slack.uploads) == (messages == 6)


async def test_a_message_that_was_stopped_after_the_backup_does_not_run(world):
    thread, _ = await world.run()
    await world.call(Pause())
    await thread.reply("drop the table?")
    await world.settle()
    backup = Backup(world)
    await thread.reply("stop")
    await backup.restore(whole=True)
    await world.call(Resume())
    await world.settle()
    assert len(world.turns) == 1 and not thread.chat.pending


@pytest.mark.parametrize("command", ["cancel", "stop watching"])
async def test_a_watch_that_was_dropped_after_the_backup_stays_dropped_and_passes_to_its_new_chat(world, command):
    pr = world.open_pr()
    old = await world.watch(pr)
    backup = Backup(world)
    await old.reply(command)
    new = await world.watch(pr)
    await world.advance(90)
    await backup.restore(whole=True)
    assert not old.chat.watches and (old.chat.state == "done") == (command == "cancel")
    assert [watch.pr for watch in new.chat.watches] == [pr.number]


@both_ways
async def test_a_chat_from_after_the_backup_comes_back_with_its_watch(world, whole):
    await world.run()
    backup = Backup(world)
    pr = world.open_pr()
    thread = await world.watch(pr)
    refused = await world.mention(f"<{pr.url}>")
    await world.advance(90)
    chat = thread.chat
    await backup.restore(whole)
    assert (thread.chat.id, thread.chat.title, thread.chat.capability) == (chat.id, chat.title, "write")
    assert refused.chat is None
    pr.check("test", "FAILURE")
    await world.advance(62, every_s=31)
    await thread.expect_answer()


async def test_a_chat_from_after_the_backup_comes_back_suspended_if_its_repository_has_left_the_config(world):
    world.add_repo("acme/docs")
    await world.run()
    backup = Backup(world)
    thread, _ = await world.run()
    chat = thread.chat
    await backup.put_back(whole=False)
    await world.start(repos=world.config["repos"][1:])
    await until(lambda: thread.chat)
    assert (thread.chat.id, thread.chat.repo) == (chat.id, chat.repo) and thread.chat.restriction.is_suspension


@both_ways
async def test_a_pull_requests_events_are_not_told_or_worked_on_again(world, whole):
    pr = world.open_pr()
    thread = await world.watch(pr)
    backup = Backup(world)
    pr.check("test", "FAILURE")
    await world.advance(62, every_s=31)
    await thread.expect_answer()
    await backup.restore(whole)
    assert thread.phases == ["red"]


async def test_a_check_mark_that_was_used_is_not_used_again(world):
    await world.start(drive={"merge": "on_approval"})
    pr = world.open_pr()
    pr.check("test", "SUCCESS")
    thread = await world.watch(pr)
    await world.advance(600, every_s=300)
    [watch] = thread.chat.watches
    backup = Backup(world)
    await world.restart(drive={"merge": "never"})
    await world.slack.react(thread.channel, watch.offer.post_ref, "white_check_mark")
    await until(lambda: not thread.chat.watches[0].offer)
    world.configure(drive={"merge": "on_approval"})
    await backup.restore(whole=True)
    assert thread.phases == ["ready"] and not thread.chat.watches[0].offer


async def test_a_long_thread_is_not_answered_again(world):
    thread, _ = await world.run()
    backup = Backup(world)
    await world.call(Pause())
    for number in range(25):
        await thread.reply(f"question {number}?")
    await world.call(Resume())
    await thread.expect_answer()
    await backup.restore(whole=True)


async def test_posts_without_receipts_still_keep_their_questions_from_a_second_answer(world):
    def refuse(method):
        return "metadata_too_large" if "receipt" in str(world.slack.calls[-1][1].get("metadata")) else None

    world.slack.fault_hook = refuse
    thread, _ = await world.run()
    backup = Backup(world)
    await world.run(thread=thread)
    await world.run()
    await backup.restore(whole=True)
    await world.run(thread=thread)


async def test_local_chats_come_back_from_their_folders(world):
    await world.start()
    known = (await world.call(Send(text="first?")))["chat"]
    backup = Backup(world)
    await world.call(Send(text="second?", chat=known))
    lost = (await world.call(Send(text="another?")))["chat"]
    chats, kept = spend(world)[0], files_of_turns(world)
    await backup.restore(whole=False)
    assert spend(world)[0] == chats
    for chat in (known, lost):
        world.model.script(f"New for {chat}.")
        assert (await world.call(Send(text="next?", chat=chat)))["reply"] == f"New for {chat}."
    assert kept.items() <= files_of_turns(world).items()
    assert len({request.session for request in world.model.requests}) == 2


async def test_a_new_thread_costs_no_comparison(world):
    await world.run()
    world.slack.calls.clear()
    await (await world.mention("help")).expect("I'm DREW")
    reads = [args for method, args, _ in world.slack.calls if method == "conversations.replies"]
    assert all(args.get("oldest") for args in reads)
