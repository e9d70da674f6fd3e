"""Things that are deleted, moved or changed under an engine."""

import os
import shutil
import threading

import pytest

from engine.store.lock import Locked, holding_lock
from tests.conftest import in_docker, in_memory, with_claude_code, with_light_cli
from tests.rig.repository import git
from tests.rig.waiting import until
from tests.standins.model import bash
from worker.image.build import image_tag
from worker.sandbox import docker_sandbox, image_keeper
from worker.sandbox.docker_sandbox import CHAT_LABEL, INSTALLATION_LABEL
from worker.sandbox.earlier import end_earlier_sandboxes

pytestmark = with_light_cli


@in_memory
async def test_a_deleted_lock_file_lets_no_second_engine_in_and_comes_back_with_the_sockets(world, eager_watch):
    await world.start()
    own = [world.paths.lock, world.paths.control_socket, *world.paths.gateway.iterdir()]
    for file in own:
        file.unlink()
    with pytest.raises(Locked), holding_lock(world.paths, "a second engine"):
        pass
    await until(lambda: all(file.exists() for file in own) and "drew engine" in world.paths.lock.read_text())
    await world.tick()


async def test_an_engine_stops_when_a_backup_takes_the_place_of_its_folder(world):
    world.configure(slack=None)
    engine = await world.spawn("engine")
    while b"engine ready" not in (line := await engine.stderr.readline()):
        assert line
    assert (await world.drew("status", "--check")).code == 0
    old = world.paths.root.rename(world.folder / "old")
    shutil.copytree(old, world.paths.root, ignore=shutil.ignore_patterns("*.sock", "reserve*"), dirs_exist_ok=True)
    await until(lambda: engine.returncode is not None, "the engine to stop")
    assert engine.returncode == 1 and b"Another folder has taken the place of" in await engine.stderr.read()


@in_docker
async def test_only_the_folder_that_started_a_container_ends_it(world, tmp_path):
    await world.start()
    await world.settle()
    await world.stop()
    labels = {INSTALLATION_LABEL: world.paths.installation, CHAT_LABEL: "A"}
    world.containers.client.containers.create(image_tag(), "true", labels=labels, network_mode="none")

    (copy := tmp_path / "copy").mkdir()
    shutil.copy(world.paths.root / "docker-roots", copy)
    assert await end_earlier_sandboxes(copy, "docker") and len(world.containers.list()) == 1

    assert await end_earlier_sandboxes(world.paths.root.rename(tmp_path / "moved"), "docker")
    assert world.containers.list() == {}


async def test_turns_go_on_when_all_that_can_be_rebuilt_is_deleted(world):
    thread, _ = await world.run()
    for name in ("runtime", "gateway", "mirrors", "processes", "chats"):
        shutil.rmtree(world.paths.root / name, ignore_errors=True)
    _, [listing] = await world.run("ls", thread=thread)
    assert "cart.py" in listing
    # By this count the runner knows that a container has lost its mount.
    assert world.running.engine.ports.runner._gateway.times_folder_was_deleted


async def test_a_turn_whose_folder_is_deleted_under_it_ends_in_a_line_and_the_next_one_works(world, eager_watch):
    world.expect_warnings("will try again")
    deleted = world.folder / "deleted"
    world.model.script(bash(f"until test -e {deleted}; do sleep 0.05; done"), "Done.")
    thread = await world.mention("what is this?")
    await until(lambda: world.model.requests)
    world.workspace(thread.chat.id).rename(deleted)
    await thread.expect("went away")
    await world.run("ls", thread=thread)


@pytest.fixture
def strict_umask():
    before = os.umask(0o077)
    yield
    os.umask(before)


@in_docker
async def test_a_chat_keeps_its_session_and_can_write_its_files_through_changes_of_runner(world, strict_umask):
    write = "mkdir -p d ~/d $CLAUDE_CONFIG_DIR/d && echo x >> d/f && echo x >> ~/d/f"
    work = f"{write} && git add d && git commit -qm work && touch loose && cat d/f ~/d/f | wc -l"
    thread = None
    for turn, runner in enumerate(("docker", "process", "docker"), start=1):
        await world.restart(runner=runner)
        thread, [lines] = await world.run(work, thread=thread)
        assert lines == str(2 * turn)
    assert len({request.session for request in world.model.requests}) == 1

    # The engine's user can read and delete what the container's has written.
    assert git(world.paths.chat(thread.chat.id) / "checkout", "status", "--short") == "?? loose"
    shutil.rmtree(world.paths.chat(thread.chat.id))


@in_docker
async def test_a_container_that_docker_stops_is_named_as_the_cause(world):
    world.model.script(bash("sleep 100"))
    thread = await world.mention("what is this?")
    await until(lambda: world.model.requests)
    [container] = world.containers.list()
    world.containers.client.api.kill(container, "SIGTERM")
    await thread.expect("as a restart of Docker does")


@in_docker
async def test_a_pruned_image_and_a_deleted_mount_are_made_again_while_the_turn_waits_with_a_line(world, monkeypatch):
    await world.start()
    shutil.rmtree(world.paths.gateway)
    world.expect_warnings("building the worker image again", "will try again")
    may_end, tags = threading.Event(), [f"drew-test-pruned-{os.getpid()}:none"]
    monkeypatch.setattr(docker_sandbox, "image_tag", lambda: tags[-1])
    monkeypatch.setattr(image_keeper, "has_image", lambda _: len(tags) > 1)
    monkeypatch.setattr(image_keeper, "build_image", lambda *_: may_end.wait(60) and tags.append(image_tag()))
    thread = await world.mention("what is this?")
    await thread.expect("The worker image was removed")
    may_end.set()
    await thread.expect_answer()
    assert len(tags) == 2


@with_claude_code
async def test_a_session_that_a_power_cut_tore_resumes(world):
    thread, _ = await world.run(text="what is the first question?")
    config_dir = world.workspace(thread.chat.id) / "claude"
    [file] = config_dir.glob("projects/*/*.jsonl")
    file.write_bytes(file.read_bytes()[:-20] + bytes(4096))
    (config_dir / ".claude.json").write_bytes(bytes(100))
    for question in ("and the second?", "and the third?"):
        await world.run(text=question, thread=thread)
    assert all(turn.record.resumed for turn in world.turns[1:])
    assert all(words in world.model.requests[-1].conversation for words in ("the first question", "the second"))
