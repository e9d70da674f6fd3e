"""A turn's share of the disk, with real turns."""

import os
import shutil

import pytest

from drew.control.protocol import GetHealth
from tests.conftest import in_docker, on_runners, with_light_cli
from tests.rig.agent import commit
from tests.rig.repository import git
from tests.rig.waiting import until
from tests.standins.model import bash

pytestmark = [with_light_cli, pytest.mark.usefixtures("eager_watch")]

WAIT = "sleep 60"


async def stopped_while(world, command, thread=None):
    world.model.script(bash(f"{command}; {WAIT}"))
    if thread:
        await thread.reply("and now?")
    else:
        thread = await world.mention("how big is it?")
    line = await thread.expect("This turn was stopped")
    await world.settle()
    return thread, line


@pytest.mark.contract
@on_runners("remote")
async def test_past_its_disk_a_turn_is_stopped_and_the_next_can_delete_things(world):
    world.configure_repo(disk="20 MB")
    each = "head -c 6M /dev/zero >"
    thread, _ = await stopped_while(world, f"{each} a; {each} ~/b; {each} $CLAUDE_CONFIG_DIR/c; {each} d; {each} e")
    assert "it may use 20 MB (`disk` in the config" in thread.posts[-1]

    _, [left] = await world.run("rm a ~/b d && ls e", thread=thread)
    assert left == "e" and "First delete what is not needed" in world.model.requests[-1].prompt
    assert len({request.session for request in world.model.requests}) == 1
    assert not thread.chat.workspace.overflowed


@pytest.mark.contract
@in_docker
async def test_a_file_that_is_deleted_but_open_counts_and_so_does_a_containers_tmp(world):
    world.configure_repo(disk="20m")
    await stopped_while(world, "exec 3> gone; rm gone; head -c 12M /dev/zero >&3; head -c 12M /dev/zero > /tmp/rest")


async def test_cancel_frees_a_hogs_space_at_once_and_keeps_its_small_work(world):
    world.configure_repo(disk="20m")
    thread, _ = await stopped_while(world, f"{commit()}; echo idea > notes.md; head -c 30M /dev/urandom > dump.bin")
    await thread.reply("cancel")
    await world.settle()
    folder = world.paths.chat(thread.chat.id)
    assert sum(path.stat().st_size for path in folder.rglob("*")) < 2**20

    git(world.repo.path, "fetch", "-q", folder / "saved/work-1.bundle", "refs/*:refs/old/*")
    kept = git(world.repo.path, "show", "old/saved/head:fix.py", "old/saved/uncommitted:notes.md")
    assert kept.split() == ["fixed", "idea"]


async def test_a_turn_that_fills_the_machines_disk_or_its_inodes_costs_no_other_chat_a_turn(
    small_disk, world, monkeypatch
):
    monkeypatch.setattr("worker.turn.disk_guard._LAST_WORDS_S", 0.1)
    held = world.model.hold(when="is it slow")
    innocent = await world.mention("is it slow?")
    await held.reached()
    hog = await world.thread("The disk is small.")
    floods = {"dump.bin": "cat /dev/zero > dump.bin", "many": f"mkdir many; seq 9999 | (cd many; xargs touch); {WAIT}"}
    for name, flood in floods.items():
        world.model.script(bash(f"echo idea >> notes.md; {flood}"))
        await hog.reply("how big is it?")
        await hog.expect(f"had just written: `{name}`")
    held.release("Not at all.")
    await innocent.expect("Not at all.")
    await world.settle()

    checkout = world.paths.chat(hog.chat.id) / "checkout"
    assert (checkout / "notes.md").read_text() == "idea\nidea\n" and (checkout / "cart.py").exists()
    assert shutil.disk_usage(small_disk).free > 64 * 2**20 and os.statvfs(small_disk).f_favail > 256
    await world.tick()
    assert "disk" not in await world.call(GetHealth())


@in_docker
async def test_with_no_engine_a_command_that_fills_the_disk_is_killed(small_disk, world):
    slow_writer = "import sys, time\nwhile True: sys.stdout.write('x' * 2**22); time.sleep(0.05)"
    flood = f'python3 -c "{slow_writer}" > dump.bin; echo $? > code.tmp; mv code.tmp code'
    world.model.script(bash(f"touch ready; until [ -e go ]; do sleep 0.05; done; {flood}; {WAIT}"))
    thread = await world.mention("how big is it?")
    checkout = world.paths.chat(thread.chat.id) / "checkout"
    await until((checkout / "ready").exists)
    await world.stop()
    (checkout / "go").touch()
    await until((checkout / "code").exists)
    assert (checkout / "code").read_text() == "137\n" and shutil.disk_usage(small_disk).free > 0
