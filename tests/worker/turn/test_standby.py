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
async def test_what_the_fetch_brings_is_in_force_and_hooks_run_once_on_it(world):
    thread, _ = await world.run()
    await waiting_container(world, thread)
    files = {"CLAUDE.md": "@docs/rules.md", "docs/rules.md": "Prices are in cents.", "version": "1"}
    commit_settings(world, {"hooks": {"SessionStart": [hook("cat version >> ~/seen")]}}, files)
    assert await reply(world, thread, WAS_WAITING, "cat ~/seen") == (True, ["launched anew", "1"])
    assert "Prices are in cents." in msgspec.json.encode(world.model.requests[-1].body).decode()

    await waiting_container(world, thread, with_claude=False)
    world.repo.commit("main", {"version": "2"})
    assert (await world.run("cat ~/seen", thread=thread))[1] == ["12"]


async def test_a_new_commit_costs_a_second_launch_and_files_that_were_only_touched_do_not(world):
    thread, _ = await world.run("touch -t 202001010000 cart.py")
    assert await reply(world, thread, WAS_WAITING) == (True, ["was waiting"])

    await waiting_container(world, thread)
    world.repo.commit("main", {"docs/rules.md": "Prices are in cents."})
    assert await reply(world, thread, WAS_WAITING) == (True, ["launched anew"])


async def test_one_that_does_not_fit_or_has_died_or_has_written_an_outcome_costs_the_turn_nothing(world):
    thread, _ = await world.run()
    await waiting_container(world, thread)
    await world.call(RaiseCap(40, thread.chat.id))
    order = '[ .git/drew-notes.json -ot "$GH_CONFIG_DIR/env.sh" ] || echo launched before the fetch'
    was_used, [budget, launch] = await reply(world, thread, "echo $DREW_BUDGET_USD", order)
    assert not was_used and float(budget) > 39 and launch == "launched before the fetch"

    await waiting_container(world, thread)
    live(world, thread, "out/exit.json").write_text('{"ending": "timeout"}')
    assert await reply(world, thread) == (False, [])

    await waiting_container(world, thread)
    world.containers.destroy()
    await world.run(thread=thread)
    assert [turn.record.result for turn in world.turns] == ["answered"] * 4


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
