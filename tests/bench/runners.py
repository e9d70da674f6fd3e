"""Turns a minute on one, two and three runners. The model is slow, so that slots are the limit, not cores."""

import asyncio
import time

from tests.bench.measure import new_world, row
from tests.rig import programs
from tests.rig.fleet import Fleet
from tests.rig.temporal import TemporalServer

SLOTS, MODEL_S, TURNS_PER_THREAD = 2, 15, 3


async def turns_a_minute(count):
    """With a thread for each slot, which replies as soon as it is answered."""
    async with new_world() as world:
        with TemporalServer(world.folder) as server:
            world.fleet = Fleet(world, server)
            await world.start(as_process=True, max_running_turns=SLOTS, chat_max_workspaces=100)
            for _ in range(count - 1):
                await world.fleet.add()
            await world.restart(as_process=True, max_running_turns=SLOTS * count)
            await asyncio.sleep(2)
            world.model.pause_s = MODEL_S

            async def converse():
                thread = await world.mention("why is that?")
                for _ in range(TURNS_PER_THREAD - 1):
                    await thread.expect_answer()
                    await thread.reply("why is that?")
                await thread.expect_answer()

            began = time.perf_counter()
            await asyncio.gather(*(converse() for _ in range(SLOTS * count)))
            rate = SLOTS * count * TURNS_PER_THREAD / (time.perf_counter() - began) * 60
            await world.stop()
            await world.fleet.close()
            return rate


async def runners():
    if why_not := programs.why_no_temporal():
        row("Remote runners", f"not measured: {why_not}")
        return
    rates = [await turns_a_minute(count) for count in (1, 2, 3)]
    figure = f"{', '.join(f'{rate:.1f}' for rate in rates)} turns a minute: **{rates[2] / rates[0]:.2f}×** on three"
    row(
        f"One, two and three runners of {SLOTS} slots, on a {MODEL_S} s model",
        figure,
        "2.5×",
        rates[2] >= 2.5 * rates[0],
    )
