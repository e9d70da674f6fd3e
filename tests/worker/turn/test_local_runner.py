"""The local runner's rules, over a sandbox that runs nothing."""

import asyncio
import os
import shutil
from pathlib import Path
from types import SimpleNamespace

import pytest
from msgspec.structs import replace

from drew.config.schema import DEFAULT_PROFILE
from drew.host.paths import Paths
from drew.model.turns.turn import TurnId
from drew.turns.standby import without_message
from engine.setup.doctor.turn_checks import trial_spec
from tests.rig.clouds import config_with
from tests.rig.fake_sandbox import FakeSandbox, runner_over
from tests.rig.waiting import until
from worker.sandbox.workspace import Workspace


@pytest.fixture
def host(tmp_path, monkeypatch):
    config, sandbox = config_with(tmp_path), FakeSandbox()
    runner = runner_over(sandbox, config, tmp_path, monkeypatch)
    spec = trial_spec(config, config.repos[0], DEFAULT_PROFILE, probe="")
    paths = Paths(tmp_path / "state")
    workspace = Workspace(paths.chat(spec.turn.chat))
    (workspace.checkout / ".git").mkdir(parents=True)
    return SimpleNamespace(sandbox=sandbox, runner=runner, spec=spec, paths=paths, workspace=workspace)


async def stand_by(host):
    await host.runner.stand_by([without_message(host.spec)])
    await until(lambda: host.sandbox.log)


@pytest.mark.parametrize(("image", "then"), [("sha256:old", []), ("sha256:new", ["remove", "launch sha256:new"])])
async def test_a_waiting_container_is_replaced_only_if_its_image_has_changed(host, image, then):
    """A tag can be moved to another image while a container waits, with no change to the config."""
    await stand_by(host)
    host.sandbox.image = image
    assert await host.runner.start(host.spec) is None
    assert host.sandbox.log == ["launch sha256:old", *then]
    assert host.workspace.message(1).read_text() == host.spec.message


async def test_a_waiting_container_that_has_written_an_outcome_is_replaced_and_its_outcome_is_gone(host):
    await stand_by(host)
    outcome = host.workspace.out(1) / "exit.json"
    outcome.write_text('{"ending": "timeout"}')
    assert await host.runner.start(host.spec) is None
    assert host.sandbox.log == ["launch sha256:old", "remove", "launch sha256:old"] and not outcome.exists()


@pytest.mark.parametrize("then", ["is released", "has had its time"])
async def test_no_container_is_launched_to_wait_while_another_chats_turn_is_starting(host, monkeypatch, then):
    monkeypatch.setattr("worker.turn.standby._LIVENESS_EVERY_S", 0)
    monkeypatch.setattr("worker.turn.standby._TURN_STARTS_IN_S", 3600)
    other = replace(host.spec, turn=TurnId("OTHER", 1))
    await host.runner.start(other)
    await host.runner.stand_by([without_message(host.spec)])
    await asyncio.sleep(0.05)
    assert not host.workspace.live.exists()
    if then == "is released":
        await host.runner.release(other.turn)
    else:
        monkeypatch.setattr("worker.turn.standby._TURN_STARTS_IN_S", 0)
    await until(lambda: host.sandbox.is_running(host.spec.turn.chat))


async def test_a_waiting_container_that_has_died_is_replaced(host, monkeypatch):
    monkeypatch.setattr("worker.turn.standby._LIVENESS_EVERY_S", 0)
    host.sandbox.dies_of = "a signal"
    await stand_by(host)
    host.sandbox.dies_of = None
    assert await host.runner.start(host.spec) is None
    assert host.sandbox.log == ["launch sha256:old"] * 2 and await host.sandbox.is_running(host.spec.turn.chat)


async def test_a_container_whose_gateway_folder_is_deleted_is_removed_and_the_cause_is_named(host):
    await host.runner.start(host.spec)
    following = asyncio.create_task(host.runner.follow(host.spec.turn, host.paths.turn(host.spec.turn.chat, 1)))
    await until((host.workspace.out(1) / "started").exists)
    host.runner._gateway.times_folder_was_deleted += 1
    outcome = await following
    assert outcome.ending == "lost" and "something deleted" in outcome.detail and host.sandbox.log[-1] == "remove"


def delete_as_it_is_listed(folder, monkeypatch):
    """What another task does at the worst moment."""
    scandir = os.scandir

    def delete_and_list(path):
        if not isinstance(path, int) and Path(path) == folder:
            monkeypatch.setattr(os, "scandir", scandir)
            shutil.rmtree(folder)
        return scandir(path)

    monkeypatch.setattr(os, "scandir", delete_and_list)


async def test_a_sweep_goes_on_when_a_turn_is_released_under_it(host, monkeypatch):
    left_by_a_crash = Workspace(host.paths.chat("other")).copy(1).path
    for folder in (host.workspace.out(1), left_by_a_crash):
        folder.mkdir(parents=True)
    delete_as_it_is_listed(host.workspace.live, monkeypatch)
    await host.runner.sweep(lambda _: False)
    assert not host.workspace.live.exists() and not left_by_a_crash.exists()


async def test_a_release_goes_on_when_its_folder_is_deleted_under_it(host, monkeypatch):
    host.workspace.copy(1).path.mkdir(parents=True)
    delete_as_it_is_listed(host.workspace.live, monkeypatch)
    await host.runner.release(host.spec.turn)
    assert not host.workspace.live.exists()
