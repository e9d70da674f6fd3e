"""A machine that can run the doctor's trials, with none of its other checks."""

import contextlib
import time

from drew.config.loading import load_config
from drew.config.secrets import secrets_for
from engine.setup.doctor.turn_checks import TrialAuthority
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
