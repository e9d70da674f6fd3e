"""What only remote runners do. The rest is the runner contract: `pytest -m contract`."""

import base64
import re

import pytest
from temporalio.client import Client

from engine.temporal.jobs import Heartbeat, choose
from tests.rig.agent import commit, push_new
from tests.rig.console import open_console
from tests.rig.fleet import Fleet
from tests.rig.waiting import until
from tests.standins.model import bash


@pytest.fixture
def fleet(world, temporal_server):
    world.fleet = Fleet(world, temporal_server, lost_after_s=5)
    return world.fleet


def test_a_chat_stays_on_its_runner_and_a_new_one_goes_where_there_is_room():
    modes = {"a": "open", "b": "open", "c": "draining", "d": "broken"}
    runners = {name: Heartbeat(name=name, slots=2, mode=mode, detail="", jobs=()) for name, mode in modes.items()}
    assert choose(runners, {"b": 1}, {"a": 9}, "") == "a"
    assert choose(runners, {}, {"b": 1}, "") == "a"
    assert choose(runners, {"a": 2, "b": 2}, {}, "") is None
    assert [choose(runners, {"a": 2, "b": 1}, {}, home) for home in "abcd"] == [None, "b", "c", None]


async def test_when_a_runner_dies_mid_turn_the_thread_gets_one_line_and_then_a_cold_turn_on_the_other(world, fleet):
    await world.start()
    await fleet.add()
    thread, _ = await world.run(text="what is first?")
    home = fleet.home_of(thread.chat.id)
    held = world.model.hold()
    await thread.reply("what is second?")
    await held.reached()
    await home.kill()
    await thread.expect(f"the runner {home.name} stopped answering")
    await thread.expect_silence()
    assert len(world.model.requests) == 2

    world.model.forget_script()
    _, [place] = await world.run("pwd", text="what now?", thread=thread)
    [other] = [machine for machine in fleet.machines if machine is not home]
    assert place.startswith(str(other.paths.root)) and "what is first?" in world.model.requests[-1].prompt
    assert f"runner {home.name}" in (await world.drew("status")).out
    assert f"FAIL  Runner {home.name}: not heard from" in (await world.drew("doctor")).out
    async with open_console(world) as operator:
        await operator.press("4")
        await operator.sees(f"Runner {other.name}", "0 of 4 slots in use, 1 chat", "not heard from")

    await home.start()
    await until(lambda: not home.containers.list() and not (home.paths.chat(thread.chat.id) / "checkout").exists())


@pytest.mark.usefixtures("curl")
async def test_a_runner_that_cannot_reach_the_engine_lets_nothing_be_pushed_or_spent(world, fleet):
    ask = 'curl -s $ANTHROPIC_BASE_URL/v1/messages -H "x-api-key: $ANTHROPIC_API_KEY" -d "{}"'
    wait = "touch ~/ready; until [ -e ~/go ]; do sleep 0.05; done"
    world.model.script(
        bash(f"{wait}; ({ask} & {push_new('drew/x')}; wait) > ~/tried 2>&1; mv ~/tried ~/said; sleep 600")
    )
    thread = await world.mention("fix the cart")
    home = world.workspace(thread.chat.id) / "home"
    await until((home / "ready").exists)
    await world.stop()
    (home / "go").touch()
    await until((home / "said").exists)
    assert (home / "said").read_text().count("DREW refused this (cannot-check)") == 2
    assert world.repo.head("drew/x") is None and len(world.model.served) == 1 and world.model.router_requests == []


async def test_a_drained_runner_hands_its_chats_over_with_their_unpushed_work_and_exits(world, fleet):
    thread, _ = await world.run(commit("unpushed.py"))
    first, second = fleet.machines[0], await fleet.add()
    draining = await world.spawn("runner", "--drain", env=first.env)

    async def is_drained():
        await world.tick()
        return draining.returncode is not None

    await until(is_drained)
    assert (draining.returncode, await first.process.wait()) == (0, 0)
    fetch = "git fetch -q $DREW_SAVED_DIR/work-1.bundle 'refs/*:refs/old/*' && git show old/heads/main:unpushed.py"
    assert (await world.run(fetch, thread=thread))[1] == ["fixed"]
    assert fleet.home_of(thread.chat.id) is second


async def test_workflow_history_holds_no_text_and_no_credential(world, fleet, temporal_server):
    await world.run("env; echo private-output", text="what is the private-question?")
    client = await Client.connect(temporal_server.address, namespace=fleet.namespace)

    async def finished():
        return [history async for history in client.list_workflows("ExecutionStatus = 'Completed'").map_histories()]

    [history] = await until(finished)
    payloads = b" ".join(map(base64.b64decode, re.findall(r'"data": "(.*?)"', history.to_json()))).decode()
    assert "exited" in payloads and len(payloads) < 300
    assert not any(word in payloads + history.to_json() for word in ("private", "drewturn_", *world.secrets.values()))


async def test_a_runner_with_another_secret_is_turned_away_with_the_reason(world, fleet):
    await world.start()
    [machine] = fleet.machines
    assert "ok    Link" in (await world.drew("doctor", env=machine.env)).out
    await machine.kill()
    ran = await world.drew("runner", env=machine.env | {"DREW_RUNNER_SECRET": "x" * 40})
    assert ran.code == 1 and "does not know this DREW_RUNNER_SECRET" in ran.err
