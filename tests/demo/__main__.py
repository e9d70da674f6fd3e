"""`make demo`: the real engine and the real Claude Code, among the stand-ins."""

import asyncio
import tempfile
from pathlib import Path

from tests.demo.printing import print_thread_as_it_unfolds
from tests.demo.story import play
from tests.rig import programs
from tests.rig.world import World


async def main():
    programs.forget_machine_settings()
    no_docker = programs.why_no_docker()
    print(
        f"Turns use the process runner, which isolates nothing ({no_docker})." if no_docker else "Turns run in Docker."
    )
    print("The engine, Claude Code and git are real. Slack and GitHub are stand-ins, and the model is scripted.")
    with tempfile.TemporaryDirectory(prefix="drew-demo-") as folder:
        async with World(Path(folder), "process" if no_docker else "docker") as world:
            print_thread_as_it_unfolds(world)
            await play(world)
        world.check_clean()


asyncio.run(main())
