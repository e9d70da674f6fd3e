"""The marks that say what a test needs, and the order of the tests. The fixtures are in tests/rig/fixtures.py."""

import gc
import os
from pathlib import Path

import pytest

TESTS = Path(__file__).parent
# The garbage collector gives a ResourceWarning in whichever test runs then, and a turn may outlive its engine.
_WARNINGS_ARE_ERRORS = pytest.mark.filterwarnings("error", "ignore::ResourceWarning")
_REAL_PROGRAMS = {"curl", "gh", "temporal_server", "tracker"}


def is_ours(item):
    """This file also serves as a plugin for tests elsewhere, which do not know the suite's stricter rules."""
    return item.path.is_relative_to(TESTS)


def default_runner(item):
    return "memory" if item.get_closest_marker("in_memory") else "process"


def parameters_of(item):
    return item.callspec.params if hasattr(item, "callspec") else {}


def runs_real_programs(item):
    runner = parameters_of(item).get("runner", default_runner(item))
    return ("world" in item.fixturenames and runner != "memory") or not _REAL_PROGRAMS.isdisjoint(item.fixturenames)


def needs_temporal(item):
    parameters = parameters_of(item)
    is_chosen = parameters.get("runner") == "remote" or parameters.get("clocks", "tick") != "tick"
    return is_chosen or "temporal_server" in item.fixturenames


def place_in_run(item):
    """xdist gives each process one stretch of the list, and an idle process takes the end of another's.

    So Temporal's tests go first, where they share one server. The longest follow, so that none is left for the end.
    """
    return not needs_temporal(item), not item.get_closest_marker("timeout")


@pytest.hookimpl(tryfirst=True)
def pytest_collection_modifyitems(items):
    for item in filter(is_ours, items):
        item.add_marker(_WARNINGS_ARE_ERRORS, append=False)
        if runs_real_programs(item):
            item.add_marker("slow")
    items.sort(key=place_in_run)


def pytest_configure():
    # At the default of 700 new objects, collecting garbage takes a tenth of the tests' time.
    gc.set_threshold(30_000)


def pytest_sessionstart(session):
    # xdist's first process only hands out the tests, and no other starts until it has imported all that it needs.
    if not session.config.pluginmanager.has_plugin("dsession"):
        session.config.pluginmanager.import_plugin("tests.rig.fixtures")


def pytest_collection_finish():
    # The modules and the collected tests stay to the end, and each full collection of garbage would walk them all.
    gc.freeze()


def pytest_terminal_summary():
    # Likewise the reports, which pytest and then Python would walk several times on their way out.
    gc.freeze()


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
on_process_runner = on_runners("process")
# A remote runner's turns are child processes, so it shows the process sandbox as well as the link.
on_remote_runner = on_runners("remote")
in_docker_and_remote = on_runners("docker", "remote")
remote_in_docker = pytest.mark.remote_in_docker
# A mark, so that a module can have it and one of its tests can still name other runners.
in_memory = pytest.mark.in_memory
# For turns that only run commands. It applies to turns that are child processes: a container always has Claude Code.
with_light_cli = pytest.mark.cli("light")
with_claude_code = pytest.mark.cli("claude")

with_token_and_app = pytest.mark.parametrize("signed_in", ["token", "app"], indirect=True)


def with_each_clock(test):
    """The clocks know nothing of the CLI or the credential, so each of those is met once."""
    cases = [
        ("tick", "app"),
        pytest.param("temporal", "token", marks=with_light_cli),
        pytest.param("both", "token", marks=with_light_cli),
    ]
    return pytest.mark.parametrize(("clocks", "signed_in"), cases, indirect=["signed_in"])(test)
