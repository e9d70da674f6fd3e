"""Gate 1 shows on every runner that a reply is answered by the process that waited. These are the other cases."""

import aiohttp
import msgspec
import pytest

from drew.control.protocol import Export, RaiseCap
from drew.host.paths import socket_address
from tests.conftest import with_claude_code, with_light_cli
from tests.rig.connectors import SECRET, OddServer, serving
from tests.rig.settings import commit_settings, hook
from tests.rig.standby import WAS_WAITING, waiting_container
from tests.rig.waiting import until
from worker.gateway.tokens import mint_token

pytestmark = with_light_cli


@pytest.fixture(autouse=True)
def containers_wait_as_by_default(world):
    world.configure(standby_turns=None)


def live(world, thread, name):
    return world.workspace(thread.chat.id) / f"live/{thread.chat.turns + 1}" / name


async def reply(world, thread, *commands):
    """Whether it ran in the container that waited, and what the commands printed."""
    waited, ran_in = await waiting_container(world, thread), set()
    world.model.on_request = lambda: ran_in.update(world.containers.list())
    _, printed = await world.run(*commands, thread=thread)
    return ran_in == {waited}, printed


@pytest.fixture
async def connector_url():
    async with serving(OddServer().handle) as url:
        yield url


@with_claude_code
async def test_it_reaches_nothing_and_leaves_no_trace_in_the_session_or_in_the_turn(world, connector_url, monkeypatch):
    tokens = []
    monkeypatch.setattr("worker.turn.standby.mint_token", lambda: tokens.append(mint_token()) or tokens[-1])
    world.secrets["TRACKER_TOKEN"] = SECRET
    connector = {"url": connector_url, "secret": "TRACKER_TOKEN", "tools": ["look"]}
    await world.start(connectors={"tracker": connector}, profiles={"review": {"connectors": ["tracker"]}})
    thread, _ = await world.run()
    [session] = world.workspace(thread.chat.id).glob("claude/projects/*/*.jsonl")
    before, tools = session.read_bytes(), world.model.requests[-1].body["tools"]
    await waiting_container(world, thread)

    with socket_address(world.paths.gateway / "gateway.sock") as address:
        gateway = aiohttp.ClientSession(connector=aiohttp.UnixConnector(address), headers={"x-api-key": tokens[-1]})
        async with gateway:
            for method, path, tool in [
                ("POST", "/v1/messages", ""),
                ("GET", "/acme/shop.git/info/refs?service=git-upload-pack", ""),
                ("POST", "/acme/shop.git/up-to-date", ""),
                ("GET", "/repos/acme/shop", ""),
                ("POST", "/setup", ""),
                ("POST", "/mcp", "pr_dossier"),
                ("POST", "/connectors/tracker", "look"),
            ]:
                call = {"id": 1, "method": "tools/call", "params": {"name": tool}}
                async with gateway.request(method, f"http://gateway{path}", json=call) as response:
                    assert "has not begun" in await response.text(), path
    assert session.read_bytes() == before

    assert await reply(world, thread, WAS_WAITING) == (True, ["was waiting"])
    assert world.model.requests[-1].body["tools"] == tools and "mcp__tracker__look" in str(tools)
    assert not world.turns[-1].record.refusals

    before = session.read_bytes()
    await waiting_container(world, thread)
    await world.call(Export(thread.chat.id))
    assert not world.containers.list() and session.read_bytes() == before


@with_claude_code
async def test_a_session_start_hook_runs_once_on_what_the_fetch_brings_though_it_rewrites_the_lock_file(world):
    rewriting = hook("cat yarn.lock >> ~/seen; echo rewritten | tee -a yarn.lock > ran")
    commit_settings(world, {"hooks": {"SessionStart": [rewriting]}}, {"yarn.lock": "1"})
    thread, [changes] = await world.run("git status --short")
    assert changes == "?? ran"

    await waiting_container(world, thread, with_claude=False)
    files = {"CLAUDE.md": "@docs/rules.md", "docs/rules.md": "Prices are in cents.", "yarn.lock": "2"}
    world.repo.commit("main", files)
    assert (await world.run("cat ~/seen", "cat yarn.lock", thread=thread))[1] == ["12", "2"]
    assert "Prices are in cents." in msgspec.json.encode(world.model.requests[-1].body).decode()


async def test_touched_files_cost_nothing_a_new_commit_a_second_launch_and_a_new_budget_the_container(world):
    thread, _ = await world.run("touch -t 202001010000 cart.py")
    assert await reply(world, thread, WAS_WAITING) == (True, ["was waiting"])

    await waiting_container(world, thread)
    commit_settings(world, {"env": {"STAGE": "new"}})
    assert await reply(world, thread, WAS_WAITING, "echo $STAGE") == (True, ["launched anew", "new"])

    await waiting_container(world, thread)
    await world.call(RaiseCap(40, thread.chat.id))
    order = '[ .git/drew-notes.json -ot "$GH_CONFIG_DIR/env.sh" ] || echo launched before the fetch'
    was_used, [budget, launch] = await reply(world, thread, "echo $DREW_BUDGET_USD", order)
    assert not was_used and float(budget) > 39 and launch == "launched before the fetch"


async def test_its_time_begins_with_the_message_and_it_ends_with_its_engine(world):
    await world.start(as_process=True)
    thread, _ = await world.run()
    # The shell's prefix holds the deadline.
    command = '[ "$DREW_MESSAGE_FILE" -nt "$GH_CONFIG_DIR/shell" ] || echo counted from the message'
    assert await reply(world, thread, f"{WAS_WAITING}; {command}") == (True, ["was waiting\ncounted from the message"])

    await waiting_container(world, thread)
    out = live(world, thread, "out")
    await world.kill()
    await until(lambda: not world.containers.list(), "the container to end by itself")
    assert not list(out.iterdir())
