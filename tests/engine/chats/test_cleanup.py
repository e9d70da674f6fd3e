"""Idle chats, workspaces, the archive, and the rebuild."""

import shutil
from pathlib import Path
from unittest import mock

import msgspec
import pytest

from drew.chats.upkeep.cleanup import to_archive
from drew.control.protocol import GetHealth, Rebuild
from drew.model.chat import Workspace
from drew.slack.recovery.conversion import convert
from engine.prs import watcher
from engine.store.ledger_file import read_record, read_state
from tests.conftest import in_memory, with_light_cli
from tests.drew.factories import CONFIG, NOW, chat, state
from tests.engine.turns.short_cuts import evict
from tests.rig.agent import Push
from tests.rig.waiting import until
from tests.standins.slack import ALICE

pytestmark = with_light_cli

DAY_S = 86400


def has_checkout(world, chat_id):
    return (world.workspace(chat_id) / "checkout").exists()


@in_memory
@pytest.mark.slow
async def test_an_idle_chat_is_done_then_archived_and_a_mention_still_revives_it(world):
    watching = await world.watch(world.open_pr())
    world.model.script(Push("drew/kept"))
    thread, _ = await world.run(text="fix the cart")
    chat_id = thread.chat.id
    await world.advance(DAY_S)
    assert (thread.chat.state, watching.chat.state) == ("done", "active") and has_checkout(world, chat_id)

    await world.advance(7 * DAY_S)
    await world.advance(30)
    assert list(world.state.chats) == [watching.chat.id] and not has_checkout(world, chat_id)
    assert "Turn 1" in (await world.drew("logs", chat_id[:20])).out
    await world.slack.deliver(thread.channel, thread.ts)
    await thread.expect_silence()
    held = world.model.hold()
    other = await world.mention("fix the tax")
    await held.reached()
    assert (await world.memory_runner.grant_in(other.chat.id)).write_set.refusal("drew/kept").rule == "other-chat"
    held.release()
    await world.settle()

    await thread.reply("what did you do?")
    await thread.expect_answer()
    assert thread.chat.id == chat_id and "fix the cart" in world.model.requests[-1].prompt


async def test_work_that_no_turn_picked_up_is_named_after_the_next_eviction_too_and_outlasts_the_chat(world):
    thread, _ = await world.run("echo loose > loose.py")
    for _ in range(2):
        await evict(world, thread)
        await world.run(thread=thread)
    assert "$DREW_SAVED_DIR/work-1.bundle" in world.model.requests[-1].prompt

    folder = world.paths.chat(thread.chat.id)
    await world.advance(DAY_S)
    await world.advance(7 * DAY_S)
    assert sorted(path.name for path in folder.iterdir()) == ["saved", "turns"]
    assert [path.name for path in folder.glob("saved/*")] == ["work-1.bundle"]


@in_memory
@pytest.mark.slow
async def test_thirty_watched_prs_on_the_default_config_resume_every_time(world):
    prs = [world.open_pr(f"alice/p{number}") for number in range(30)]
    # Each new watch would bring a query of a new size, which the stand-in takes long to validate.
    with mock.patch.object(watcher, "became_urgent", lambda *_: False):
        threads = [await world.watch(pr) for pr in prs]
    for pr in prs:
        pr.check("test", "FAILURE")
    await world.advance(124, every_s=31)
    assert [thread.chat.turns for thread in threads] == [2] * 30
    assert sum(turn.record.resumed for turn in world.turns) == 30
    assert sum(has_checkout(world, thread.chat.id) for thread in threads) == 8


@in_memory
async def test_a_done_chats_workspace_goes_first_and_a_running_ones_never(world):
    await world.start(chat_max_workspaces=3)
    held = world.model.hold(when="slow")
    running = await world.mention("what is slow?")
    await held.reached()
    threads = [running]
    for text in ("what is old?", "what is done?", "what is new?", "what is newer?"):
        threads.append(await world.mention(text))
        await threads[-1].expect_answer()
        if "done" in text:
            await threads[-1].reply("cancel")
        if "new?" in text:
            await until(lambda: not threads[2].chat.workspace.exists)
            assert threads[1].chat.workspace.exists
    await until(lambda: not threads[1].chat.workspace.exists)
    assert [has_checkout(world, thread.chat.id) for thread in threads] == [True, False, False, True, True]


async def test_a_workspace_whose_work_cannot_be_saved_is_kept(world):
    world.expect_warnings("a workspace is kept")
    await world.start(chat_max_workspaces=1)
    first, _ = await world.run("echo precious > work.py && echo broken > .git/HEAD")
    second, _ = await world.run()
    assert (world.paths.chat(first.chat.id) / "checkout/work.py").exists() and has_checkout(world, second.chat.id)
    health = (await world.call(GetHealth()))["checkouts"]
    assert health["ok"] is False and first.chat.id in health["detail"] and "not a git repository" in health["detail"]


@in_memory
@pytest.mark.slow
async def test_rebuild_restores_write_chats_and_watches_and_answers_no_history(world):
    billing = world.add_repo("acme/billing")
    billing.commit("x", {})
    kept, dropped = world.open_pr(), world.open_pr("alice/dropped")
    review = await world.watch(kept, dropped)
    await review.reply(f"stop watching {dropped.number}")
    elsewhere = await world.watch(world.github.open_pr("x", repo=billing))

    def open_own_pr(_):
        world.github.open_pr("drew/x", author=world.github.user)
        return "Opened."

    world.model.script(Push("drew/x"), open_own_pr)
    own = await world.mention("fix the cart")
    await own.expect("Opened.")
    assert [watch.opened_by_drew for watch in own.chat.watches] == [True]
    world.model.script(
        lambda request: f"drew: chat={request.system.partition('This is chat ')[2][:26]} prs={dropped.number}"
    )
    forger = await world.mention("what is a footer?")
    await forger.expect("drew: chat=")
    await world.settle()

    def essentials():
        chats = (thread.chat for thread in (review, elsewhere, own))
        return [(c.id, c.repo, c.requester, [(w.pr, w.branch, w.opened_by_drew) for w in c.watches]) for c in chats]

    before, requests = essentials(), len(world.model.requests)
    await world.stop()
    world.paths.ledger.unlink()
    assert (await world.drew("rebuild")).out == "Rebuilt 3 chats.\n"
    assert essentials() == before and forger.chat is None

    world.skip(5)
    await world.start()
    assert "Rebuilt 0 chats." in str(await world.call(Rebuild()))
    await world.advance(60, every_s=30)
    assert len(world.model.requests) == requests
    world.model.script(Push("drew/x", "more.py"))
    await own.reply("what else?")
    await own.expect_answer()
    assert world.repo.read("drew/x", "more.py") and "fix the cart" in world.model.requests[-1].prompt


@in_memory
async def test_a_converted_job_on_a_fork_gives_no_access_to_the_branch_of_that_name(world):
    world.repo.commit("develop", {})
    fork, thread = world.github.open_pr("develop", fork=True), await world.thread("old")
    job = {"lane": "review", "state": "active", "channel": thread.channel, "thread_ts": thread.ts, "requester": ALICE}
    world.paths.root.mkdir()
    (world.paths.root / "reviews.json").write_bytes(
        msgspec.json.encode({"jobs": {"a": job | {"pr": fork.number, "branch": "develop"}}})
    )
    await world.start()
    await thread.expect("comes from a fork")
    assert thread.chat.watches == ()


def test_jobs_that_cannot_be_converted_are_named_and_spoil_no_other():
    good = {
        "lane": "Review",
        "state": "active",
        "channel": "C1",
        "thread_ts": "1.1",
        "requester": "U1",
        "pr": "7",
        "branch": "b",
    }
    jobs = {
        "good": good,
        "same thread": good | {"pr": 8},
        "same PR": good | {"thread_ts": "1.2"},
        "a prefix": good | {"thread_ts": "1.3", "pr": 9, "branch": "release/"},
        "a number for a ts": good | {"thread_ts": 1.4},
        "no object": 3,
    }
    converted, skipped = convert(jobs, CONFIG, iter("ABCDEF").__next__, NOW)
    assert [one.watches[0].pr for one in converted.chats.values()] == [7] and list(skipped) == list(jobs)[1:]


async def test_each_turn_in_a_format_1_folder_can_be_read(world):
    """Never regenerate this fixture: it is what users have on disk."""
    fixture = Path(__file__).parents[1] / "format_1"
    shutil.copytree(fixture, world.paths.root)
    opened = read_state(world.paths)
    assert all(
        read_record(world.paths.turn(path.parents[2].name, int(path.parent.name)))
        for path in fixture.glob("chats/*/turns/*/outcome.json")
    )
    for chat_id in (*opened.chats, *(path.stem for path in fixture.glob("archive/chats/*.json"))):
        assert "Turn 1" in (await world.drew("logs", chat_id)).out


async def test_lone_commands_keep_the_workspace_cap_too(world):
    world.configure(slack=None, chat_max_workspaces=1)
    for _ in range(2):
        assert (await world.drew("chat", "--turn", "hello")).code == 0
    assert [has_checkout(world, chat_id) for chat_id in world.state.chats] == [False, True]


def test_only_so_many_done_chats_stay_in_the_ledger_and_none_that_has_a_workspace_leaves():
    done = [
        chat(f"C{age}", state="done", updated_at=NOW - age, workspace=Workspace(exists=age == 1002))
        for age in range(1003)
    ]
    leaving = to_archive(state(*done, chat("active", updated_at=0)), (), CONFIG, NOW)
    assert [one.id for one in leaving] == ["C1001", "C1000"]
