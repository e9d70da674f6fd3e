"""How costs grow with history. Hours pass on an injected clock."""

import asyncio
import random
import subprocess
from collections import Counter

from msgspec.structs import replace

from drew.chats.upkeep.cleanup import to_archive
from drew.config.loading import load_config
from drew.control.protocol import Tick
from drew.host.files import write_whole
from drew.model.chat import with_work
from drew.model.front_ends.origin import Terminal
from drew.model.prs.pr_key import PrKey
from drew.model.prs.watch import new_watch
from drew.slack.threads import thread_of
from tests.bench.latency import time_answer
from tests.bench.measure import Samples, memory_mb, new_world, row, store_chats
from tests.rig.ledgers import force_chat, open_ledger
from tests.rig.waiting import until


def _commit_with_none_archived(world, total):
    """As if all were active. The plain write is the floor: the same bytes, synced and renamed."""
    commit, floor = Samples(), Samples()
    with open_ledger(world.paths) as ledger:
        first, data = next(iter(ledger.state.chats.values())), world.paths.ledger.read_bytes()
        for number in range(100):
            with commit.timing():
                force_chat(ledger, replace(first, title=str(number)))
            with floor.timing():
                write_whole(world.paths.root / "floor", data)
    row(
        f"{total:,} chats, none archived: ledger commit",
        f"{commit}; writing its {len(data) / 1e6:.1f} MB alone: {floor}",
    )


async def stored_chats():
    ticks = {}
    for total in (100, 1000, 10_000):
        async with new_world() as world:
            store_chats(world, total, active_share=0.1)
            _commit_with_none_archived(world, total)
            await world.start()
            while to_archive(world.state, (), load_config(world.config_file), world.clock()):
                await world.tick()
            await world.settle()
            reply, commit, ticks[total], status = Samples(), Samples(), Samples(), Samples()
            thread, ledger = await time_answer(world, Samples()), world.running.engine.ledger
            for _ in range(10):
                await time_answer(world, reply, thread)
                with ticks[total].timing():
                    await world.call(Tick())
                with status.timing():
                    await world.drew("status")
            chat = thread.chat
            for number in range(100):
                with commit.timing():
                    force_chat(ledger, replace(chat, title=str(number)))
            row(f"{total:,} chats: warm reply", reply)
            row(f"{total:,} chats: ledger commit", commit, *(("20 ms", commit.p95 <= 0.02) if total == 10_000 else ()))
            linear = ticks[total].median <= 10 * ticks.get(total // 10, ticks[total]).median
            row(f"{total:,} chats: tick", ticks[total], *(("linear", linear) if total > 100 else ()))
            row(f"{total:,} chats: `drew status`", status, "0.3 s", status.median <= 0.3)


async def watches():
    async with new_world("process") as world:
        world.repo.commit("idle", {})
        prs = [world.github.open_pr("idle") for _ in range(1000)]
        world.skip(7200)

        def watching(chat, number):
            watch = new_watch(PrKey(chat.repo, prs[number].number), "idle", prs[number].url, world.clock())
            return replace(with_work(chat, watches=(watch,)), capability="write", origin=Terminal())

        store_chats(world, 1000, change=watching)
        await world.start(slack=None)
        await until(world.running.is_idle, timeout_s=300)
        seeded, slowest, points = random.Random(1), 0, []

        def phase_of(pr):
            return next(chat for chat in world.state.chats.values() if chat.watches[0].pr == pr.number).watches[0].phase

        # Each change is to a new PR. Besides, one that has just changed changes again, and that is timed in ticks.
        seeded.shuffle(untouched := list(prs))
        recent, waited = [], None
        for _ in range(2):
            before = world.github.graphql_points
            for tick in range(120):
                if tick % 12 in (0, 2, 5, 7, 10):
                    recent.append(untouched.pop())
                    recent[-1].request_review("bob")
                seen = [pr for pr in recent[-6:] if pr.review_requests and phase_of(pr) == "review"]
                if seen and not waited:
                    seen[-1].review_requests.clear()
                    seen[-1].touch()
                    waited = [seen[-1], 0]
                await world.advance(30)
                if waited:
                    waited[1] += 1
                    slowest, waited = max(slowest, waited[1]), waited if phase_of(waited[0]) == "review" else None
            points.append(world.github.graphql_points - before)
        row(
            "1,000 watches, 50 changes an hour", f"{max(points):,} GraphQL points an hour", "2,500", max(points) <= 2500
        )
        row("A change on a recently active pull request", f"seen within {slowest} tick(s)", "2 ticks", 0 < slowest <= 2)


async def slack_catch_up():
    async with new_world("process") as world:
        store_chats(world, 500, in_served_channel=True)
        world.slack.page_size = 200
        world.skip(2 * 86400)
        await world.start(chat_idle_s=1e8)
        await world.settle()
        threads = [thread_of(chat).id.thread_ts for chat in world.state.chats.values()]
        for chat in list(world.state.chats.values())[-10:]:
            force_chat(world.running.engine.ledger, replace(chat, updated_at=world.clock()))
        busiest, reads = 0, Counter()
        for _ in range(60):
            world.slack.calls.clear()
            await world.advance(60, every_s=30)
            busiest = max(busiest, *Counter(method for method, *_ in world.slack.calls).values())
            reads.update(args["ts"] for method, args, _ in world.slack.calls if method == "conversations.replies")
        recent, old = min(reads[ts] for ts in threads[-10:]), [reads[ts] for ts in threads[:-10]]
        in_an_hour = f"recent threads read {recent} times an hour or more, the others {min(old)} to {max(old)}"
        figure = f"{busiest} calls a minute at most; {in_an_hour}"
        row(
            "The Slack catch-up, 500 active threads",
            figure,
            "50 a minute, recent first",
            busiest <= 50 and recent > max(old),
        )


async def memory():
    async with new_world() as world:
        store_chats(world, 100)
        await world.start(as_process=True)
        await world.watch(world.open_pr())
        await asyncio.sleep(1)
        pid = world.running.process.pid
        idle, children = memory_mb(pid), subprocess.run(["pgrep", "-P", str(pid)], capture_output=True).stdout.split()
        figure = f"{idle:.0f} MB, {len(children)} child processes, {len(world.containers.list())} waiting containers"
        row("The engine, idle with 100 chats", figure, "120 MB, none", idle <= 120 and not children)

        threads, used = [await world.mention("why is that?") for _ in range(4)], []
        for _ in range(125):
            for thread in threads:
                await thread.expect_answer()
                await thread.say(f"<@{world.slack.bot_user}> why is that?")
            used.append(memory_mb(pid))
            world.model.requests.clear()
        row(
            "The engine over 500 turns",
            f"{used[24]:.0f} MB after 100, {used[-1]:.0f} MB after 500",
            "flat",
            used[-1] <= 1.05 * used[24],
        )
