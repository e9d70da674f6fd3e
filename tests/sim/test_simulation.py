"""The fixed seeds that run with the suite, and the simulation's own promises: it replays, shrinks and can fail."""

import asyncio
import os
import subprocess
import sys
from pathlib import Path

import pytest

from tests.sim.campaign import report, run_seeds
from tests.sim.plants import PLANTS, Plant, PlantDoesNotApply, catch, planted
from tests.sim.run import run
from tests.sim.script import steps_for
from tests.sim.shrink import describe, kind_of, shrink

# The first seeds run in the test that replays them.
SEEDS, REPLAYED, PER_TEST = 200, 8, 24


def simulate(*args, hash_seed):
    command = [sys.executable, "-m", "tests.sim", *args]
    env = os.environ | {"PYTHONHASHSEED": str(hash_seed)}
    return subprocess.run(command, cwd=Path(__file__).parents[2], env=env, capture_output=True, text=True)


@pytest.mark.slow
@pytest.mark.parametrize("first", range(REPLAYED, SEEDS, PER_TEST))
def test_no_promise_is_broken(first):
    totals = run_seeds(range(first, first + PER_TEST))
    assert not totals.failed_seeds, describe(*shrink(run(totals.failed_seeds[0])))
    assert totals.recovered_crashes > PER_TEST and totals.struck.total() > 10 * PER_TEST, report(totals)


# What each shows, for as long as the scripts are drawn as they are now.
RARE_CASES = {
    "a restore comes between a local chat's answer and its copy on GitHub": 799760319,
    "a ban on pushes cannot be read again after a restore": 212566192,
    "a restore comes between an answer in Slack and the question that ends it on GitHub": 589073544,
}


@pytest.mark.slow
@pytest.mark.parametrize("case", RARE_CASES)
def test_no_promise_is_broken_in_a_rare_case(case):
    assert not run(RARE_CASES[case]).failure


@pytest.mark.slow
def test_a_seed_replays_exactly_in_another_process_with_another_order_of_sets():
    seeds = range(REPLAYED)
    code = f"from tests.sim.run import run; print(ascii([run(seed).trace for seed in {seeds!r}]))"
    env = os.environ | {"PYTHONHASHSEED": "1" if os.environ.get("PYTHONHASHSEED") != "1" else "2"}
    there = subprocess.check_output([sys.executable, "-c", code], cwd=Path(__file__).parents[2], env=env, text=True)
    results = [run(seed) for seed in reversed(seeds)][::-1]
    for result in results:
        assert not result.failure, describe(*shrink(result))
    traces = [result.trace for result in results]
    assert there.strip() == ascii(traces)
    assert len(set(map(tuple, traces))) == len(seeds)


@pytest.mark.slow
def test_a_planted_fault_is_caught_and_shrinks_to_the_steps_that_it_needs_which_the_printed_command_replays():
    """How many it needs depends on the script, which changes with every new action. So no number is asked for."""
    name = "call-not-reserved"
    found = catch(PLANTS[name])
    with planted(PLANTS[name]):
        result, kept = shrink(found)
        assert all(kind_of(run(found.seed, set(kept) - {step}).failure) != kind_of(found.failure) for step in kept)
    assert kind_of(result.failure) == kind_of(found.failure) and len(kept) < len(steps_for(found.seed))

    command = describe(result, kept, f"--plant {name} ").rpartition("python -m tests.sim ")[2]
    replay = simulate(*command.split(), hash_seed=7)
    assert replay.returncode == 1 and replay.stdout.endswith(f"{result.failure}\n")


def test_an_error_in_a_check_fails_its_seed_and_leaves_no_task_behind(monkeypatch):
    worlds = []

    def crash(world):
        worlds.append(world)
        raise KeyError("no such chat")

    monkeypatch.setattr("tests.sim.run._NEVER_FALSE", [crash])
    result = run(0, only=set())
    assert result.failure == "the simulation met a bug: KeyError('no such chat')" and "in crash" in result.traceback
    assert not asyncio.all_tasks(worlds[0].loop)


def test_every_plant_still_applies_and_one_that_does_not_says_so():
    for plant in PLANTS.values():
        with planted(plant):
            pass
    with pytest.raises(PlantDoesNotApply), planted(Plant("drew.prs.drive:drive", "no such code", "", "")):
        pass


def test_the_report_names_what_was_never_reached():
    words = " ".join(report(run_seeds([])).split())
    assert "Stages: 0 of 3. Never reached: Claimed, Launched, Stopping." in words
