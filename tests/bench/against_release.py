"""Today's engine beside that of release 0.1.0, interleaved, so that the machine's speed is the same for both."""

import contextlib
import os
import subprocess
import sys
import tempfile
from pathlib import Path
from unittest.mock import patch

from drew.control import protocol
from tests.bench.latency import answered_burst, commit_many_files, compare, quiet, time_answer
from tests.bench.measure import REPEATS, Samples, new_world, row
from tests.rig import release
from worker.image.build import has_image

_SETTINGS = {"as_process": True, "chat_max_workspaces": 100}
_BURSTS = 8


@contextlib.asynccontextmanager
async def both_engines(old_drew, prepare=lambda world: None, cpus=None, **todays_settings):
    async with new_world() as today, new_world() as old:
        prepare(today)
        prepare(old)
        today.configure_repo(cpus=cpus)
        await today.start(**_SETTINGS, **todays_settings)
        old.command, old.github.scopes = old_drew, release.GITHUB_SCOPES
        with patch.object(protocol, "VERSION", release.PROTOCOL_VERSION):
            await old.start(**_SETTINGS)
        yield today, old


def taking_turns(pair, round_number):
    """Whichever goes second meets what the first has left, such as files that the disk is still writing."""
    return reversed(pair) if round_number % 2 else pair


async def compare_answers(measure, worlds, replies=False):
    """The first answer of each, which fills the mirror, is not timed."""
    threads = [await time_answer(world, Samples()) for world in worlds]
    times = Samples(), Samples()
    for number in range(REPEATS):
        for world, thread, samples in taking_turns(list(zip(worlds, threads, times, strict=True)), number):
            await time_answer(world, samples, thread if replies else None)
    compare(f"{measure}, against release 0.1.0", *times, limit=1)


async def compare_bursts(old_drew):
    times = Samples(), Samples()
    for number in range(_BURSTS):
        async with both_engines(old_drew) as worlds:
            for world, samples in taking_turns(list(zip(worlds, times, strict=True)), number):
                with samples.timing():
                    await answered_burst(world, 20, 5)
                await quiet(world)
    compare("A burst of 100 mentions in 20 threads, against release 0.1.0", *times, limit=1)


async def _has_its_image(old_drew):
    ask = [sys.executable, "-c", "from worker.image.build import image_tag; print(image_tag())"]
    tag = subprocess.check_output(ask, cwd=old_drew.parent, text=True).strip()
    async with new_world() as world:
        return has_image(world.containers.client.api, tag)


async def against_release():
    with tempfile.TemporaryDirectory() as folder:
        old_drew = release.export_release(Path(folder))
        if not await _has_its_image(old_drew):
            row("Against release 0.1.0", "not measured: its worker image is missing (see docs/performance.md)")
            return
        async with both_engines(old_drew) as worlds:
            await compare_answers("A reply", worlds, replies=True)
        async with both_engines(old_drew, standby_turns=0) as worlds:
            await compare_answers("A reply with no container waiting", worlds, replies=True)
            await compare_answers("A first mention", worlds)
        async with both_engines(old_drew, commit_many_files, standby_turns=0) as worlds:
            await compare_answers("A first turn on 10,000 files", worlds)
        async with both_engines(old_drew, commit_many_files, cpus=os.cpu_count(), standby_turns=0) as worlds:
            await compare_answers("The same with `cpus` set to every core", worlds)
        await compare_bursts(old_drew)
