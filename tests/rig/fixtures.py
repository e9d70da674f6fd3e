"""The suite's fixtures, and what a process does before it runs any test."""

import asyncio
import os
import shutil
import signal
import subprocess
import sys
import tempfile
from pathlib import Path

import pytest
from graphql import build_schema
from hypothesis import settings

from engine.prs.watcher import Watcher
from engine.runtime import tasks
from engine.slack.incoming import intake
from engine.store import disk
from tests.conftest import default_runner, is_ours, require, with_light_cli
from tests.rig import folders, programs
from tests.rig.connectors import running_tracker
from tests.rig.fleet import Fleet
from tests.rig.short_cuts import cut_short_to_github, cut_short_to_slack
from tests.rig.temporal import Drives, TemporalServer
from tests.rig.world import World
from worker.git.mirror import Mirror
from worker.turn.machine import Machine

settings.register_profile("seeded", derandomize=True, deadline=None, database=None)
settings.load_profile("seeded")
programs.forget_machine_settings()
# Turns run `python3`, and a version manager's shim of that name takes ten times as long to start.
os.environ["PATH"] = os.pathsep.join((str(Path(sys.executable).parent), *os.get_exec_path()))
# A shell starts a background job with SIGINT ignored. Children inherit that, but they do not inherit a handler.
if signal.getsignal(signal.SIGINT) is signal.SIG_IGN:
    signal.signal(signal.SIGINT, lambda *_: None)


@pytest.fixture(autouse=True)
def fast_tests_start_no_slow_program(request, monkeypatch):
    def refuse(*_, **__):
        pytest.fail("This test starts Claude Code, Docker, Temporal or the drew command: give it pytest.mark.slow")

    if is_ours(request.node) and not request.node.get_closest_marker("slow"):
        for name in ("claude", "why_no_docker", "why_no_temporal"):
            monkeypatch.setattr(programs, name, refuse)
        monkeypatch.setattr(World, "spawn", refuse)


@pytest.fixture(autouse=True)
def no_precautions_against_a_failing_disk(request, monkeypatch):
    """No test cuts the power, and only one that has a small disk can fill it."""
    if is_ours(request.node) and "small_disk" not in request.fixturenames:
        monkeypatch.setattr(os, "fsync", lambda _: None)
        monkeypatch.setattr(disk, "_PIECES", 2)


@pytest.fixture
def tmp_path(request):
    """In memory, and kept only if the test fails. Docker's tests stay on the disk, which every Docker can mount."""
    if not is_ours(request.node) or uses_docker(request) or not folders.can_use_memory():
        yield request.getfixturevalue("tmp_path")
        return
    folder, failures = tempfile.mkdtemp(prefix="drew-test-", dir=folders.MEMORY), request.session.testsfailed
    yield Path(folder)
    if request.session.testsfailed == failures:
        shutil.rmtree(folder, ignore_errors=True)


def uses_docker(request):
    runner = request.getfixturevalue("runner")
    return (request.getfixturevalue("remote_sandbox") if runner == "remote" else runner) == "docker"


@pytest.fixture
def signed_in(world, request):
    """With either, git goes through GitHub too, so that what the credential may do binds it."""
    if request.param == "app":
        world.use_github_app()
    else:
        world.configure_repo(git_url=None)
    return request.param


@pytest.fixture
def runner(request):
    return default_runner(request.node)


@pytest.fixture
def remote_sandbox(request):
    """Where a remote runner runs its turns."""
    return "docker" if request.node.get_closest_marker("remote_in_docker") else "process"


def leave_mirrors_until_needed(monkeypatch):
    """Saves seven git commands at each start. A turn in memory fetches nothing, and other readers fill the mirror."""
    check_access = Mirror.check_access

    async def check_unless_local(mirror):
        if not Path(mirror.repo.git_url, "HEAD").exists():
            await check_access(mirror)

    monkeypatch.setattr(Mirror, "check_access", check_unless_local)
    monkeypatch.setattr(Machine, "fill_mirrors", lambda _: asyncio.sleep(0))


def retry_sooner(monkeypatch):
    monkeypatch.setattr(tasks, "_FIRST_PAUSE_S", 0.02)
    monkeypatch.setattr(intake, "_FIRST_PAUSE_S", 0.05)


@pytest.fixture
async def world(tmp_path, runner, remote_sandbox, request, monkeypatch):
    sandbox = remote_sandbox if runner == "remote" else runner
    require(sandbox == "docker" and programs.why_no_docker())
    if runner == "memory":
        leave_mirrors_until_needed(monkeypatch)
        if is_ours(request.node):
            retry_sooner(monkeypatch)
    async with World(tmp_path, sandbox) as world:
        world.may_fork = is_ours(request.node)
        # Most tests end after one turn, and a container that waited for another would only cost them time.
        world.configure(standby_turns=0)
        if runner == "memory":
            cut_short_to_slack(world.slack, monkeypatch)
            cut_short_to_github(world.github, monkeypatch)
        if sandbox == "process" and request.node.get_closest_marker("cli") == with_light_cli.mark:
            world.configure(claude_path=programs.light_cli(world.folder))
        if runner == "remote":
            world.fleet = Fleet(world, request.getfixturevalue("temporal_server"))
        yield world
    world.check_clean()
    if is_ours(request.node):
        world.check_warnings()


@pytest.fixture(scope="session")
def temporal_server(tmp_path_factory):
    require(programs.why_no_temporal())
    with TemporalServer(tmp_path_factory.mktemp("temporal"), is_frugal=True) as server:
        yield server


@pytest.fixture(scope="session")
def tracker():
    """The address of a real MCP server."""
    with running_tracker() as url:
        yield url


@pytest.fixture
def driven(world, clocks, request, monkeypatch):
    """Chooses what keeps the drive's time. With "temporal", nothing else ever looks at a pull request."""
    if clocks != "tick":
        world.drives = Drives(world, request.getfixturevalue("temporal_server"), longest_sleep_s=0.1)
    if clocks == "temporal":
        monkeypatch.setattr(Watcher, "_each_repo", lambda *_, **__: asyncio.sleep(0))


@pytest.fixture
def quick_second_look(monkeypatch):
    """For a test in which what Slack's history lacks is really gone, so that waiting for it to appear is in vain."""
    monkeypatch.setattr("engine.slack.adapter.workspace._SECOND_LOOK_AFTER_S", 0)


@pytest.fixture
def curl(runner):
    require(runner == "process" and not shutil.which("curl") and "curl is not on PATH: install it")


@pytest.fixture
def gh(runner):
    require(runner == "process" and programs.why_no_gh())


@pytest.fixture(scope="session")
def recorded():
    """Recorded Slack and GitHub payloads and GitHub's schema. They are other people's, and not in this repository."""
    folder = Path(os.environ.get("DREW_TEST_DATA") or Path(__file__).parents[3] / "shared" / "data")
    if not folder.is_dir():
        pytest.skip("the recorded payloads are absent: set DREW_TEST_DATA to their folder")
    return folder


@pytest.fixture(scope="session")
def real_schema(recorded):
    """GitHub's own, which takes seconds to read."""
    return build_schema((recorded / "github/schema.graphql").read_text(), assume_valid=True, no_location=True)


@pytest.fixture
def small_disk(tmp_path):
    folder = tmp_path / "audit"
    folder.mkdir()
    mount = ["mount", "-t", "tmpfs", "-o", "size=100m,nr_inodes=3000", "tmpfs", folder]
    is_mounted = shutil.which("mount") and subprocess.run(mount, capture_output=True).returncode == 0
    require(not is_mounted and "a small disk cannot be mounted: run as root on Linux")
    yield folder
    subprocess.run(["umount", "--lazy", folder], check=True)
