"""What the benchmarks share."""

import contextlib
import statistics
import subprocess
import tempfile
import time
from pathlib import Path

import msgspec
from msgspec.structs import replace

from drew.chat import Binding, session_for
from tests.drew import factories
from tests.rig.world import World


class Samples(list):
    @contextlib.contextmanager
    def timing(self):
        began = time.perf_counter()
        yield
        self.append(time.perf_counter() - began)

    @property
    def median(self):
        return statistics.median(self)

    @property
    def p95(self):
        return sorted(self)[max(0, round(0.95 * len(self)) - 1)]

    def __str__(self):
        digits = 1 if self.median < 0.1 else 0
        return f"{self.median * 1000:.{digits}f} ms, p95 {self.p95 * 1000:.{digits}f} ms (n={len(self)})"


def row(measure, figure, target="", holds=None):
    verdict = {True: "holds", False: "MISSED", None: ""}[holds]
    print(f"| {measure} | {figure} | {target} | {verdict} |", flush=True)


@contextlib.asynccontextmanager
async def new_world(runner="docker"):
    with tempfile.TemporaryDirectory(prefix="drew-bench-") as folder:
        async with World(Path(folder), runner) as world:
            yield world
        world.check_clean()


def store_chats(world, total, active_share=1.0, bound=False, change=lambda chat, _: chat):
    """Writes a ledger whose chats look like those of a few turns each."""
    chats = []
    for number in range(total):
        chat_id, at = f"01KB{number:022}", world.clock() - 60 - number * 20_000 / total
        ts = (
            world.slack.store(world.slack.channel, text="an earlier question", user="U1")["ts"]
            if bound
            else f"{at:.6f}"
        )
        binding = Binding(world.slack.channel if bound else "C0000000009", ts)
        chat = factories.chat(
            chat_id,
            title=f"why does the export job number {number} time out on large catalogues?",
            binding=binding,
            link=f"https://acme.slack.com/archives/C0000000001/p{ts}",
            requester="U0123456789",
            requester_name="Alice Example",
            session_id=session_for(chat_id, 1),
            state="active" if number < total * active_share else "done",
            turns=3,
            has_session=True,
            spend_usd=1.234567,
            posts_made=4,
            people=("U0123456789",),
            accepted=(ts,) * 3,
            since_ts=ts,
            last_reply_ts=ts,
            context_ts=ts,
        )
        chats.append(change(replace(chat, created_at=at, updated_at=at), number))
    world.paths.root.mkdir(exist_ok=True)
    world.paths.ledger.write_bytes(msgspec.json.encode(factories.state(*chats)))


def memory_mb(pid):
    return int(subprocess.run(["ps", "-o", "rss=", "-p", str(pid)], capture_output=True).stdout) / 1024
