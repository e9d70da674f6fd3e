"""What the benchmarks share."""

import contextlib
import os
import statistics
import subprocess
import tempfile
import time
from pathlib import Path

import msgspec
from msgspec.structs import replace

from drew.model.chat import Outbox, Session, session_for
from drew.model.front_ends.origin import SlackThread, ThreadId
from tests.drew import factories
from tests.rig.world import World

REPEATS = int(os.environ.get("DREW_BENCH_REPEATS", "20"))
# Several times what a container and Claude Code take to start.
SETTLE_S = 2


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
    mark = {True: "holds", False: "MISSED", None: ""}[holds]
    print(f"| {measure} | {figure} | {target} | {mark} |", flush=True)


@contextlib.asynccontextmanager
async def new_world(runner="docker"):
    with tempfile.TemporaryDirectory(prefix="drew-bench-") as folder:
        async with World(Path(folder), runner) as world:
            yield world
        world.check_clean()


def store_chats(world, total, active_share=1.0, in_served_channel=False, change=lambda chat, _: chat):
    """Writes a ledger whose chats look like those of a few turns each."""
    if not in_served_channel:
        # Slack does not have this channel. It is in the config so that its chats are not suspended.
        world.configure(slack={"channels": [world.slack.channel, "C0000000009"]})
    chats = []
    for number in range(total):
        chat_id, at = f"01KB{number:022}", world.clock() - 60 - number * 20_000 / total
        if in_served_channel:
            channel = world.slack.channel
            ts = world.slack.store(channel, text="an earlier question", user="U1")["ts"]
        else:
            channel, ts = "C0000000009", f"{at:.6f}"
        link = f"https://acme.slack.com/archives/C0000000001/p{ts}"
        chat = factories.chat(
            chat_id,
            title=f"why does the export job number {number} time out on large catalogues?",
            origin=SlackThread(ThreadId(channel, ts), link=link, since_ts=ts, accepted=(ts,) * 3, last_reply_ts=ts),
            requester="U0123456789",
            requester_name="Alice Example",
            people=("U0123456789",),
            state="active" if number < total * active_share else "done",
            session=Session(id=session_for(chat_id, 1), exists=True, heard_up_to=ts),
            outbox=Outbox(posts_made=4),
            spent_usd=1.234567,
            turns=3,
        )
        chats.append(change(replace(chat, created_at=at, updated_at=at), number))
    world.paths.root.mkdir(exist_ok=True)
    world.paths.ledger.write_bytes(msgspec.json.encode(factories.state(*chats)))


def memory_mb(pid):
    return int(subprocess.run(["ps", "-o", "rss=", "-p", str(pid)], capture_output=True).stdout) / 1024
