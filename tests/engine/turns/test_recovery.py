"""Restarts and outages."""

import asyncio
import contextlib
import itertools
import json
import os
import shutil
import signal
import subprocess
import sys
from pathlib import Path

import msgspec
import pytest
from msgspec.structs import replace

from drew.control.protocol import GetHealth, Pause
from drew.host.paths import Paths
from drew.model.activity import Idle
from drew.turns.claiming import claim_or_wait
from engine.store.ledger_file import read_state
from tests.conftest import in_docker, in_memory, with_claude_code, with_light_cli
from tests.drew import factories
from tests.rig.agent import commit, push_new
from tests.rig.ledgers import force_chat
from tests.rig.waiting import until
from tests.standins.model import Fail, bash
from worker.gateway.git import guard as git_guard

pytestmark = with_light_cli


@in_docker
async def test_a_clean_shutdown_leaves_the_turn_running_and_it_ends_while_the_engine_is_away(world):
    await world.start(as_process=True)
    # An answer would need the gateway, so the turn ends by killing Claude Code.
    command = "touch began; until [ -e may-end ]; do sleep 0.05; done; kill -9 $PPID"
    world.model.script(bash(command, input_tokens=100_000, output_tokens=30_000))
    thread = await world.mention("hello")
    folder = world.paths.chat(thread.chat.id)
    await until((folder / "checkout/began").exists)
    await world.stop()
    assert len(world.containers.list()) == 1

    (folder / "checkout/may-end").touch()
    await until((folder / "live/1/out/exit.json").exists)
    await world.start()
    await thread.expect("was killed")
    await thread.expect_silence()
    assert (thread.chat.budget.spent_usd, thread.chat.budget.is_estimate) == (1, True)


async def test_a_turn_that_was_claimed_and_never_started_is_simply_started(world):
    await world.start()
    await world.call(Pause())
    thread = await world.mention("hello")
    await thread.expect("paused")
    await world.stop()
    claimed = claim_or_wait(replace(world.state, paused=False), factories.CONFIG, world.clock(), (), None, 2**40)
    world.paths.ledger.write_bytes(msgspec.json.encode(claimed))
    (world.paths.chat(thread.chat.id) / "live/1/out").mkdir(parents=True)

    await world.start()
    await thread.expect_answer()
    assert len(world.turns) == len(world.model.requests) == 1


@with_claude_code
async def test_a_turn_that_failed_only_because_the_engine_was_away_is_resumed_once(world):
    await world.start(as_process=True)
    world.model.script(bash("echo once >> ~/effects"))
    held = world.model.hold()
    thread = await world.mention("hello")
    await held.reached()
    await world.kill()
    await until((world.paths.chat(thread.chat.id) / "live/1/out/exit.json").exists, timeout_s=100)

    held.release("Finished after all.")
    await world.start()
    await thread.expect("Finished after all.")
    assert thread.posts == ["Finished after all."] and "cut short your work" in world.turns[1].message
    assert (world.paths.chat(thread.chat.id) / "home/effects").read_text() == "once\n"


@in_memory
async def test_a_model_outage_is_said_once_backed_off_from_and_recovered_from(world):
    world.model.default = lambda _: Fail(529, "Overloaded", "overloaded_error")
    thread = await world.mention("hello")
    await thread.expect("I'll keep trying")
    await world.advance(600, every_s=30)
    assert 3 <= len(world.turns) <= 7

    world.model.default = lambda _: "Back."
    await world.advance(600)
    assert thread.unread == ["Back."] and thread.chat.activity == Idle()


@in_memory
async def test_a_model_outage_that_does_not_end_is_given_up_with_a_line(world):
    world.model.default = lambda _: Fail(500)
    thread = await world.mention("hello")
    await thread.expect("I'll keep trying")
    await world.advance(8 * 3600, every_s=4 * 3600)
    await thread.expect("Mention me again")
    await world.advance(3600)
    await thread.expect_silence()


@in_memory
async def test_through_a_slack_outage_the_answer_waits_and_a_starting_engine_does_not_give_up(world):
    world.expect_warnings("will try again", "starting without a check", "slack is down", "tick: ")
    held = world.model.hold()
    thread = await world.mention("hello")
    await held.reached()
    world.slack.down = True
    held.release("Worth the wait.")
    await until(lambda: thread.chat.outbox.posts)
    await world.restart()
    await until(lambda: any(entry["event"] == "slack is down" for entry in world.log))
    missed = await world.thread(f"<@{world.slack.bot_user}> anyone?")

    world.slack.down = False
    await thread.expect("Worth the wait.")
    await missed.expect_answer()


async def test_through_a_github_outage_requests_wait_and_stop_still_works(world):
    world.expect_warnings("will try again", "starting without a check", "github is down", "tick: ")
    world.configure_repo(git_url=None)
    pr, other = world.open_pr(), world.open_pr("alice/other")
    world.github.down = True
    await world.start()
    review, regretted = [await world.thread(f"<@{world.slack.bot_user}> <{one.url}>") for one in (pr, other)]
    question = await world.thread(f"<@{world.slack.bot_user}> hello")
    for thread in (review, regretted, question):
        await thread.expect("I'll keep trying")
    await regretted.say(f"<@{world.slack.bot_user}> stop")
    await regretted.expect("Dropped")

    world.github.down = False
    await review.expect_answer()
    await world.advance(60)
    await question.expect_answer()
    assert [watch.pr for watch in review.chat.watches] == [pr.number] and regretted.chat is None
    assert sum("keep trying" in post for post in review.posts + question.posts) == 2


@contextlib.asynccontextmanager
async def docker_through(path):
    """A way to the real Docker that the test can cut."""
    real = os.environ.get("REAL_DOCKER_HOST", "unix:///var/run/docker.sock").removeprefix("unix://")
    writers = []

    async def pump(reader, writer):
        with contextlib.closing(writer), contextlib.suppress(OSError):
            while data := await reader.read(2**16):
                writer.write(data)

    async def join(near_reader, near_writer):
        far_reader, far_writer = await asyncio.open_unix_connection(real)
        writers.extend((near_writer, far_writer))
        await asyncio.gather(pump(near_reader, far_writer), pump(far_reader, near_writer))

    with contextlib.closing(await asyncio.start_unix_server(join, path)):
        yield
    for writer in writers:
        writer.close()


@in_docker
async def test_a_docker_outage_is_said_once_and_recovered_from(world, monkeypatch, tmp_path_factory):
    world.expect_warnings("will try again", "docker is down")
    socket = tmp_path_factory.mktemp("d") / "s"
    if host := os.environ.get("DOCKER_HOST"):
        monkeypatch.setenv("REAL_DOCKER_HOST", host)
    monkeypatch.setenv("DOCKER_HOST", f"unix://{socket}")
    async with docker_through(socket):
        await world.start()
        await world.settle()
    thread = await world.mention("hello")
    await thread.expect("Docker does not answer. I'll keep trying")
    async with docker_through(socket):
        await thread.expect_answer()
        await thread.expect_silence()
    assert len(thread.posts) == 2 and len(world.model.requests) == 1


@in_memory
async def test_on_a_full_disk_a_message_is_kept_told_why_and_answered_when_there_is_room(small_disk, world):
    world.expect_warnings("will try again", "disk is down")
    thread, _ = await world.run()
    with contextlib.suppress(OSError):
        (small_disk / "filler").write_bytes(bytes(100 * 2**20))
    assert shutil.disk_usage(small_disk).free == 0

    await thread.reply("still there?")
    await thread.expect("disk is full")
    await world.advance(30)
    assert (await world.call(GetHealth()))["disk"]["ok"] is False
    (small_disk / "filler").unlink()
    await world.advance(30)
    await thread.expect_answer()
    assert (small_disk / "reserve").exists()


@in_memory
@pytest.mark.parametrize("lacking", ["bytes", "inodes"])
async def test_a_turn_that_ends_on_a_full_disk_is_answered(small_disk, world, lacking):
    world.expect_warnings("will try again", "disk is down")
    await world.start()
    await world.tick()
    held = world.model.hold()
    thread = await world.mention("what is this?")
    await held.reached()
    with contextlib.suppress(OSError):
        for number in itertools.count():
            (small_disk / f"filler-{number}").write_bytes(bytes(100 * 2**20 if lacking == "bytes" else 0))
    held.release("A cart.")
    await thread.expect("A cart.")
    assert world.turns[0].record.reply == "A cart."


@pytest.mark.parametrize("jump_s", [20 * 3600, -20 * 3600])
@in_memory
async def test_a_clock_that_jumps_gives_one_wake_and_one_escalation_all_the_same(world, jump_s):
    pr = world.open_pr()
    pr.check("test", "FAILURE")
    thread = await world.watch(pr)
    await world.advance(jump_s)
    assert not any("stuck" in post for post in thread.posts)
    await world.advance(2400, every_s=300)
    assert [turn.record.messages[0].cause.kind for turn in world.turns[1:]] == ["event", "wake"]
    assert sum("stuck" in post for post in thread.posts) == 1


async def test_commands_that_race_each_other_and_a_starting_engine_lose_no_update(world):
    world.configure(slack=None)
    prs = [world.open_pr(f"alice/p{number}") for number in range(5)]
    chat = json.loads((await world.drew("chat", "--json", "--turn", "hello")).out)["chat"]
    commands = [world.drew("watch", "add", chat, str(pr.number)) for pr in prs]
    *ran, _ = await asyncio.gather(*commands, world.drew("chat", "--turn", "hi"), world.start(as_process=True))
    assert [one.err for one in ran if one.code or "drew:" in one.err] == []
    assert sorted(watch.pr for watch in world.state.chats[chat].watches) == [pr.number for pr in prs]
    assert len(world.state.chats) == 2


@pytest.mark.slow
async def test_a_kill_during_a_write_leaves_a_whole_ledger(tmp_path):
    program = """
import itertools, pathlib, sys
from drew.host.paths import Paths
from tests.drew.factories import chat
from tests.rig.ledgers import force_chat, open_ledger
with open_ledger(Paths(pathlib.Path(sys.argv[1]))) as ledger:
    for number in itertools.count():
        force_chat(ledger, chat(title=str(number % 10) * 8_000_000))
"""
    paths = Paths(tmp_path / "audit")
    writer = subprocess.Popen([sys.executable, "-c", program, paths.root], cwd=Path(__file__).parents[3])

    def freeze_if_writing():
        writer.send_signal(signal.SIGSTOP)
        os.waitpid(writer.pid, os.WUNTRACED)
        is_writing = (paths.root / "chats.json.tmp").exists()
        if not is_writing:
            writer.send_signal(signal.SIGCONT)
        return is_writing

    try:
        await until(paths.ledger.exists)
        await until(freeze_if_writing)
    finally:
        writer.kill()
        writer.wait()
    title = read_state(paths).chats["A"].title
    assert title == title[0] * 8_000_000


@in_memory
async def test_the_hundred_and_first_waiting_message_is_refused_and_the_rest_are_kept(world):
    await world.start()
    await world.call(Pause())
    thread = await world.mention("what is 0?")
    await thread.expect("paused")
    [first] = thread.chat.inbox
    waiting = [replace(first, id=str(number), text=f"what is {number}?") for number in range(1, 99)]
    force_chat(world.running.engine.ledger, replace(thread.chat, inbox=(first, *waiting)))
    for number in (99, 100):
        await thread.reply(f"what is {number}?")
    await thread.expect("100 messages are already waiting")
    assert [message.text for message in thread.chat.pending] == [f"what is {number}?" for number in range(100)]


async def test_a_push_over_the_limit_is_refused(world, monkeypatch):
    monkeypatch.setattr(git_guard, "LARGEST_PUSH_BYTES", 2_000_000)
    big = f"head -c 3000000 /dev/urandom > big && {commit()} && git push origin drew/x"
    _, (_, output) = await world.run(push_new("drew/x", "small"), big, text="fix the cart")
    assert "(push-size)" in output and "big" not in world.repo.read("drew/x", "")
