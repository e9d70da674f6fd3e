import asyncio
import os
import shutil
from pathlib import Path

import pytest
from hypothesis import settings

from engine.github.watcher import Watcher
from tests.rig import programs
from tests.rig.fleet import Fleet
from tests.rig.temporal import Drives, TemporalServer
from tests.rig.world import World

settings.register_profile("seeded", derandomize=True, deadline=None, database=None)
settings.load_profile("seeded")
programs.forget_machine_settings()


def require(why_not):
    """Skips, with the reason and the fix. In CI nothing may be missing."""
    if why_not:
        (pytest.fail if os.environ.get("DREW_TESTS_MUST_RUN") else pytest.skip)(why_not)


def on_runners(*runners):
    return pytest.mark.parametrize("runner", runners)


on_both_runners = on_runners("process", "docker")


def on_every_runner(test):
    """The runner contract: `pytest -m contract`."""
    return pytest.mark.contract(on_runners("process", "docker", "remote")(test))


in_docker = on_runners("docker")


@pytest.fixture
def runner():
    return "process"


@pytest.fixture
async def world(tmp_path, runner, request):
    require(runner != "process" and programs.why_no_docker())
    async with World(tmp_path, "process" if runner == "process" else "docker") as world:
        if runner == "remote":
            world.fleet = Fleet(world, request.getfixturevalue("temporal_server"))
        yield world
    world.check_clean()


@pytest.fixture(scope="session")
def temporal_server(tmp_path_factory):
    require(programs.why_no_temporal())
    with TemporalServer(tmp_path_factory.mktemp("temporal")) as server:
        yield server


with_each_clock = pytest.mark.parametrize(
    ("runner", "clocks"), [("process", "tick"), ("docker", "tick"), ("process", "temporal"), ("process", "both")]
)


@pytest.fixture
def driven(world, clocks, request, monkeypatch):
    """Chooses what keeps the drive's time. With "temporal", nothing else ever looks at a pull request."""
    if clocks != "tick":
        world.drives = Drives(world, request.getfixturevalue("temporal_server"), longest_sleep_s=0.1)
    if clocks == "temporal":
        monkeypatch.setattr(Watcher, "_each_repo", lambda *_, **__: asyncio.sleep(0))


@pytest.fixture
def curl(runner):
    require(runner == "process" and not shutil.which("curl") and "curl is not on PATH: install it")


@pytest.fixture
def gh(runner):
    require(runner == "process" and programs.why_no_gh())


@pytest.fixture(scope="session")
def recorded():
    """Recorded Slack and GitHub payloads and GitHub's schema. They are other people's, and not in this repository."""
    folder = Path(os.environ.get("DREW_TEST_DATA") or Path(__file__).parents[2] / "shared" / "data")
    if not folder.is_dir():
        pytest.skip("the recorded payloads are absent: set DREW_TEST_DATA to their folder")
    return folder
