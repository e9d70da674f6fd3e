"""What only remote runners do. The rest is the runner contract: `pytest -m contract`."""

import base64
import re
import signal
import time
from types import MappingProxyType, SimpleNamespace
from unittest.mock import AsyncMock

import pytest
from temporalio.client import Client

from drew.config.loading import load_config
from drew.config.secrets import secrets_for
from drew.model.activity import Waiting
from engine.setup.doctor.run import doctor
from tests.conftest import with_light_cli
from tests.rig import toml
from tests.rig.agent import commit, push_new
from tests.rig.console import open_console
from tests.rig.doctor import Report, run_doctor
from tests.rig.fleet import Fleet, RunnerMachine
from tests.rig.waiting import until
from tests.standins.model import bash

pytestmark = with_light_cli

QUICK_RUNNER = """
from engine.temporal import link_client, runner_service
link_client._GRANT_PATIENCE_S, runner_service._BEAT_EVERY_S = 0, 0.1
"""


class QuickFleet(Fleet):
    """Its runners beat more often than real ones, and do not wait for an engine that is away."""

    runner_settings = MappingProxyType({})

    async def add(self):
        world = self._world
        (world.folder / "sitecustomize.py").write_text(QUICK_RUNNER)
        self.machines.append(machine := RunnerMachine(world, f"r{len(self.machines) + 1}"))
        machine.env["PYTHONPATH"] = str(world.folder)
        await machine.start(**self.runner_settings)
        return machine


@pytest.fixture
def fleet(world, temporal_server):
    world.fleet = QuickFleet(world, temporal_server)
    return world.fleet


@pytest.fixture
def link_clock(monkeypatch):
    """The clock by which the engine judges how long a runner has been silent."""
    skips = []
    clock = SimpleNamespace(skip=skips.append, monotonic=lambda: time.monotonic() + sum(skips))
    for module in ("fleet", "remote_runner"):
        monkeypatch.setattr(f"engine.temporal.{module}.time", clock)
    return clock


async def test_a_chat_waits_for_its_own_runner_without_a_slot_and_runs_once(world, fleet, monkeypatch):
    fleet.runner_settings = {"max_running_turns": 1}
    await world.start(max_running_turns=2)
    first, _ = await world.run(text="what is first?")
    home, held = fleet.machines[0], world.model.hold()
    blocker = await world.mention("what blocks?")
    await held.reached()
    world.model.forget_script()
    await first.reply("what is second?")
    await until(lambda: isinstance(first.chat.activity, Waiting) and first.chat.activity.reason == "runner_full")
    other = await fleet.add()
    newcomer = await world.mention("what is new?")
    await newcomer.expect_answer()
    assert fleet.home_of(newcomer.chat.id) is other and first.chat.turns == 1
    held.release()
    await blocker.expect("Released.")
    await first.expect_answer()

    # The runner freezes while it still counts as alive, so the turn is claimed for it and then put back.
    with monkeypatch.context() as patch:
        patch.setattr("engine.temporal.remote_runner._PATIENCE_S", 0.1)
        patch.setattr("engine.temporal.fleet._PASSED_OVER_S", 0.5)
        patch.setattr("engine.temporal.fleet._AWAY_AFTER_S", 60)
        await until(lambda: world.running.engine.ports.runner_pool.capacity().may_start(first.chat.id, home.name))
        home.process.send_signal(signal.SIGSTOP)
        await first.reply("what is third?")
        await until(lambda: first.chat.run and first.chat.run.put_back)
    home.process.send_signal(signal.SIGCONT)
    await first.expect(f"The runner {home.name} did not take the turn")
    await first.expect_answer()
    assert first.chat.turns == 3 and len(world.model.requests) == 5


async def test_when_a_runner_dies_mid_turn_the_thread_gets_one_line_and_then_a_cold_turn_on_the_other(
    world, fleet, link_clock
):
    await world.start()
    await fleet.add()
    thread, _ = await world.run(text="what is first?")
    home = fleet.home_of(thread.chat.id)
    held = world.model.hold()
    await thread.reply("what is second?")
    await held.reached()
    await home.kill()
    # Its last requests may still be on their way, and each would count as a sign of life.
    await until(lambda: not thread.chat.run or link_clock.skip(60))
    await thread.expect(f"the runner {home.name} stopped answering")
    await thread.expect_silence()
    assert len(world.model.requests) == 2
    assert [call.estimated for call in world.turns[1].record.model_calls] == [True] and thread.chat.budget.is_estimate

    world.model.forget_script()
    _, [place] = await world.run("pwd", text="what now?", thread=thread)
    [other] = [machine for machine in fleet.machines if machine is not home]
    assert place.startswith(str(other.paths.root)) and "what is first?" in world.model.requests[-1].prompt
    assert f"runner {home.name}" in (await world.drew("status")).out
    assert f"FAIL  Runner {home.name}: not heard from" in str(await run_doctor(world))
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


async def test_the_text_of_a_turn_and_the_files_of_its_export_cross_the_link_and_stay_out_of_workflow_history(
    world, fleet, temporal_server, tmp_path
):
    thread, _ = await world.run("env; echo private-output | tee loose.py", text="what is the private-question?")
    assert "claude --resume" in (await world.drew("export", thread.chat.id, "out")).out
    assert (tmp_path / "out/checkout/loose.py").read_text() == "private-output\n"
    assert any("private-question" in file.read_text() for file in (tmp_path / "out").rglob("*.jsonl"))
    client = await Client.connect(temporal_server.address, namespace=fleet.namespace)

    async def of_both_jobs():
        found = [history async for history in client.list_workflows("ExecutionStatus = 'Completed'").map_histories()]
        return len(found) == 2 and [history.to_json() for history in found]

    for history in await until(of_both_jobs):
        payloads = b" ".join(map(base64.b64decode, re.findall(r'"data": "(.*?)"', history))).decode()
        assert "exited" in payloads and len(payloads) < 300
        assert not any(word in payloads + history for word in ("private", "drewturn_", *world.secrets.values()))


async def test_a_runner_with_another_secret_is_turned_away_with_the_reason(world, fleet, monkeypatch):
    monkeypatch.setattr("engine.setup.doctor.run._check_repositories", AsyncMock())
    monkeypatch.setattr(fleet, "add", AsyncMock())
    await world.start()
    own = {"audit_dir": "runner", "slack": None, "runners": {"engine": world.config["runners"]["listen"]}}
    (config_file := world.folder / "runner.toml").write_text(toml.dumps(world.config | own))
    config = load_config(config_file)
    await doctor(report := Report(), config, secrets_for(config, world.secrets))
    assert report.starting("ok    Link")
    ran = await world.drew("runner", env={"DREW_CONFIG": str(config_file), "DREW_RUNNER_SECRET": "x" * 40})
    assert ran.code == 1 and "does not know this DREW_RUNNER_SECRET" in ran.err
