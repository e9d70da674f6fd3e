"""What health says of a repository whose turns cannot start, and of a config that the engine has not read."""

import asyncio

import pytest
from typer.testing import CliRunner

from drew.config.loading import load_config
from drew.control.protocol import GetHealth
from drew.metrics.levels import services_up
from drew.model.health import HealthCheck
from drew.model.turns.turn import Outcome
from engine.cli.app import app
from engine.setup.doctor.run import _check_engine
from tests.conftest import in_memory
from tests.rig.doctor import Report
from tests.rig.memory_runner import MemoryRunner

pytestmark = in_memory


async def health(world):
    return {name: HealthCheck(**check) for name, check in (await world.call(GetHealth())).items()}


async def status(world):
    arguments = ["status", "--config", str(world.config_file)]
    return (await asyncio.to_thread(CliRunner().invoke, app, arguments, catch_exceptions=False)).output


@pytest.mark.parametrize("ending", ["not_started", "clone_failed"])
async def test_a_repository_is_down_from_a_turn_that_cannot_start_until_one_does(world, monkeypatch, ending):
    async def fail(*_):
        return Outcome(ending, detail="Its image has no git.")

    earlier = world.model.hold()
    await world.mention("what is a shop?")
    await earlier.reached()
    with monkeypatch.context() as patched:
        patched.setattr(MemoryRunner, "start", fail)
        thread = await world.mention("what is a cart?")
        await thread.expect("has no git")
    # Neither a turn that had started before nor a restart shows that the cause is gone.
    earlier.release()
    await world.settle()
    await world.restart()
    checks = await health(world)
    assert checks["repository acme/shop"].ok is False and "has no git" in checks["repository acme/shop"].detail
    assert services_up(checks)["repositories"] is False

    hold = world.model.hold()
    await thread.reply("and now?")
    await hold.reached()
    assert services_up(await health(world))["repositories"] is True
    hold.release()
    await world.settle()
    assert "repository acme/shop" not in await health(world)


async def test_status_and_the_doctor_say_that_the_config_has_changed_until_the_engine_is_restarted(world):
    await world.start()
    world.config_file.write_text(f"# A comment changes nothing.\n{world.config_file.read_text()}")
    assert "Restart" not in await status(world)
    world.configure_repo(image="python:3.12")
    world.configure(profiles={"review": {"env": {"KEY": "hunter22"}}})
    shown = await status(world)
    assert "differs from the file in `repos`, `profiles`. Restart" in shown and "hunter22" not in shown
    await _check_engine(doctor := Report(), load_config(world.config_file))
    assert "differs from the file in `repos`" in doctor.starting("note")[0] and not doctor.failures
    await world.restart()
    assert "Restart" not in await status(world)
