"""A machine that can run the doctor's trials, with none of its other checks."""

import contextlib
import time

from drew.config.loading import load_config
from drew.config.schema import DEFAULT_PROFILE
from drew.config.secrets import secrets_for
from engine.setup.doctor.turn_checks import TrialAuthority, check_turn
from tests.rig.doctor import Report
from worker.network.http import open_session
from worker.turn.machine import Machine


@contextlib.asynccontextmanager
async def running_machine(world):
    world.paths.root.mkdir(parents=True, exist_ok=True)
    config, authority = load_config(world.config_file), TrialAuthority()
    async with open_session() as http:
        machine = Machine(config, secrets_for(config, world.secrets), authority, http, time.time)
        async with machine.running():
            yield config, machine, authority


async def report_on_a_turn(world):
    async with running_machine(world) as (config, machine, authority):
        await check_turn(report := Report(), config, machine, authority, config.repos[0], DEFAULT_PROFILE)
    return report
