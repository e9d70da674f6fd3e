"""The real `drew-console`, in a pseudo-terminal, timed from outside by what it writes."""

import asyncio
import contextlib
import json

from tests.bench.measure import Samples, memory_mb, new_world, row, store_chats
from tests.rig.terminal import Terminal
from tests.tui.scene import tool


def events(numbers):
    pairs = (tool("Bash", {"command": f"step-{number}-done"}, "some output\n" * 20) for number in numbers)
    return "".join(json.dumps(event) + "\n" for pair in pairs for event in pair)


async def console():
    async with new_world("process") as world:
        store_chats(world, 1000)
        await world.start(as_process=True, slack=None)
        paint, keys = Samples(), Samples()
        for _ in range(5):
            with paint.timing():
                terminal = Terminal(world.command.with_name("drew-console"), world)
                await terminal.shows("export job number 9")
            await asyncio.sleep(0.5)
            for number in range(1, 21):
                with keys.timing():
                    terminal.press(b"j")
                    await terminal.shows(f"01KB{number:022}")
                await asyncio.sleep(0.06)
            terminal.close()
        row("Console: launch to a list of 1,000 chats", paint, "1 s", paint.median <= 1)
        row("Console: key press to redraw, 1,000 chats", keys, "50 ms", keys.p95 <= 0.05)
        await _long_transcript(world)


async def _long_transcript(world):
    held = world.model.hold()
    command = await world.spawn("chat", "--turn", "what takes so long?")
    draining = asyncio.create_task(command.communicate())
    await held.reached()
    [live] = world.paths.root.glob("chats/*/live/1/out/transcript.jsonl")
    with (
        live.open("a") as file,
        contextlib.closing(Terminal(world.command.with_name("drew-console"), world)) as terminal,
    ):
        print(events(range(5000)), end="", file=file, flush=True)
        await terminal.shows("what takes so long?")
        await asyncio.sleep(2)
        opening = Samples()
        for _ in range(5):
            with opening.timing():
                terminal.press(b"\r")
                await terminal.shows("step-4999-done")
            terminal.press(b"1")
            await asyncio.sleep(0.5)
        row("Console: open a transcript of 10,000 events", opening, "1 s", opening.p95 <= 1)

        terminal.press(b"\r")
        memory = []
        for start in range(5000, 15000, 50):
            print(events(range(start, start + 50)), end="", file=file, flush=True)
            await terminal.shows(f"step-{start + 49}-done")
            memory.append(memory_mb(terminal.process.pid))
        early, late = max(memory[25:75]), max(memory[-50:])
        row(
            "Console: memory while following 20,000 events",
            f"{early:.0f} MB early, {late:.0f} MB late",
            "flat",
            late < 1.1 * early,
        )
    held.release()
    await draining
