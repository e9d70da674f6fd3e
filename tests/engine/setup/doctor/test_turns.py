"""The doctor's real turn, and its checks of the engine's own set-up."""

import json
import socket
import sys
from unittest.mock import AsyncMock

import pytest

from engine.store import disk
from tests.conftest import in_memory, with_light_cli
from tests.engine.setup.doctor.machines import report_on_a_turn
from tests.rig import programs
from tests.rig.doctor import run_doctor
from tests.standins.model import Fail

# The least that is an MCP server.
MCP_SERVER = """
import json, sys
for request in map(json.loads, sys.stdin):
    hello = {"protocolVersion": "2025-03-26", "capabilities": {}, "serverInfo": {"name": "x", "version": "1"}}
    if "id" in request:
        print(json.dumps({"jsonrpc": "2.0", "id": request["id"], "result": hello}), flush=True)
"""


@pytest.fixture(autouse=True)
def no_slack(world):
    world.configure(slack=None)


def with_mcp_config(world, text):
    (world.folder / "mcp.json").write_text(text)
    world.configure(profiles={"review": {"mcp_config": "mcp.json"}})


def with_mcp_server(world, **server):
    with_mcp_config(world, json.dumps({"mcpServers": {"tickets": server}}))


def audit_dir_is_a_file(world):
    (world.folder / "file").touch()
    world.configure(audit_dir=str(world.folder / "file/state"))


def damaged_ledger(world):
    world.paths.root.mkdir()
    world.paths.ledger.write_text("{")


@pytest.fixture
def no_repository_checks(monkeypatch):
    monkeypatch.setattr("engine.setup.doctor.run._check_repositories", AsyncMock())


async def failures_of_a_turn(world):
    return (await report_on_a_turn(world)).starting("FAIL")


@with_light_cli
async def test_a_model_that_gives_no_answer(world):
    world.model.default = lambda _: ""
    [failure] = await failures_of_a_turn(world)
    assert "gave no answer" in failure and "without an answer" in failure


@pytest.mark.usefixtures("curl", "gh")
async def test_a_turn_names_the_cause_and_the_fix_for_its_setup_its_gh_and_an_mcp_server(world):
    world.configure_repo(setup="curl -sS https://a.invalid/")
    world.github.fault_hook = lambda text: "502" if "PullRequestList" in text else None
    with_mcp_server(world, command="no-such")
    setup, gh, server = await failures_of_a_turn(world)
    assert "a.invalid is not allowed" in setup and "`egress`" in setup
    assert "`gh pr list" in gh and "GitHub credentials" in gh
    assert "tickets did not" in server and "must be in the image" in server


@in_memory
@pytest.mark.parametrize(
    ("text", "cause", "fix"),
    [
        ("{'a': 1}", "is no MCP config", "mcpServers"),
        ('{"servers": {}}', "is no MCP config", "mcpServers"),
        ('{"mcpServers": {"drew": {"command": "true"}}}', "a server called drew", "Rename it"),
    ],
)
async def test_an_mcp_config_that_cannot_be_used(world, text, cause, fix):
    with_mcp_config(world, text)
    [failure] = await failures_of_a_turn(world)
    assert cause in failure and fix in failure


async def test_it_names_each_of_several_faults_that_have_nothing_to_do_with_each_other(world):
    damaged_ledger(world)
    world.configure(github={"webhook_listen": "127.0.0.1:0"}, profiles={"review": {"mounts": {"docs": "gone"}}})
    ledger, webhooks, mount = (await run_doctor(world)).starting("FAIL")
    assert "cannot be read" in ledger and "Restore it" in ledger
    assert "needs GITHUB_WEBHOOK_SECRET" in webhooks and "Set both" in webhooks
    assert "gone does not exist" in mount and "take it out of the profile" in mount


async def test_an_audit_dir_that_cannot_be_made(world):
    audit_dir_is_a_file(world)
    assert "Choose a folder" in (await run_doctor(world)).starting("FAIL")[-1]


async def test_a_full_disk_and_what_the_running_engine_says_of_it(world, monkeypatch):
    world.expect_warnings("disk is down")
    await world.start()
    monkeypatch.setattr(disk.Disk, "free_bytes", lambda _: 0)
    await world.tick()
    reported, found = (await run_doctor(world)).starting("FAIL")
    assert "The running engine's disk" in reported and "no turn would start. Make room" in found


@in_memory
async def test_a_port_that_is_taken(world, no_repository_checks):
    world.secrets["GITHUB_WEBHOOK_SECRET"] = "secret"
    with socket.create_server(("127.0.0.1", 0)) as taken:
        address = f"127.0.0.1:{taken.getsockname()[1]}"
        world.configure(github={"webhook_listen": address}, metrics_listen=address)
        webhooks, metrics = (await run_doctor(world)).starting("FAIL")
    assert "Cannot listen on `github.webhook_listen`" in webhooks and "Cannot listen on `metrics_listen`" in metrics


async def test_each_profile_gets_a_turn_with_its_own_model_and_mcp_servers(world):
    with_mcp_server(world, command=sys.executable, args=["-c", MCP_SERVER])
    world.configure(profiles={"incident": {"model": "sonnet", "env": {"CLAUDE_CODE_MAX_RETRIES": "0"}}})
    world.model.default = lambda request: Fail(500) if "sonnet" in request.body["model"] else "ok"
    report = await run_doctor(world)
    [failure] = report.starting("FAIL")
    assert "A turn with the profile incident" in failure and "gave no answer" in failure and "(500)" in failure
    assert report.starting("ok    A turn in acme/shop")


@with_light_cli
async def test_it_runs_beside_a_working_engine_and_leaves_nothing_behind(world):
    world.configure(slack={"channels": [world.slack.channel], "api_url": world.slack.api_url})
    world.configure_repo(setup="test -e cart.py")
    held = world.model.hold(when="hello")
    thread = await world.mention("hello")
    await held.reached()
    refs = world.repo.refs()
    # Only the doctor's turn needs Claude Code.
    world.configure(claude_path=programs.claude())
    ran = await world.drew("doctor")
    assert ran.code == 0 and "ran `setup`, and got an answer" in ran.out and "No check failed." in ran.out
    assert not list(world.paths.root.glob("doctor-*")) and world.repo.refs() == refs and not world.github.writes
    held.release("Undisturbed.")
    await thread.expect("Undisturbed.")
