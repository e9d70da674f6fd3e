"""How long people wait. The engine is a process of its own, and each figure is interleaved with its baseline."""

import asyncio
import json
import re
import time

from drew.control.protocol import Tick
from drew.host.files import still_there
from tests.bench.bare_container import time_in_container
from tests.bench.baselines import Bare
from tests.bench.measure import REPEATS, SETTLE_S, Samples, new_world, row
from tests.bench.stages import Stages
from tests.rig.waiting import until
from tests.standins.model import bash
from tests.standins.server import free_address


async def quiet(world):
    """Until no turn has a container, and one that waits has had time to launch Claude Code."""

    def are_released():
        waiting = {path.parents[2].name for path in still_there(world.paths.root, "chats/*/live/*/in")}
        begun = still_there(world.paths.root, "chats/*/live/*/in/message.md")
        return not begun and set(world.containers.list().values()) == waiting

    await world.settle()
    await until(are_released)
    # There is a moment between a turn's container and the one that waits after it.
    await asyncio.sleep(0.2)
    await until(are_released)
    if world.containers.list():
        await asyncio.sleep(SETTLE_S)


async def time_answer(world, samples, thread=None, stages=None):
    """From the mention's delivery to the answer's arrival."""
    text = f"<@{world.slack.bot_user}> why is that?"
    if stages:
        stages.begin()
    with samples.timing():
        await thread.say(text) if thread else (thread := await world.thread(text))
        await thread.expect_answer()
    if stages:
        stages.end()
    await quiet(world)
    return thread


def compare(measure, ours, floor, limit=None):
    ratio = ours.median / floor.median
    row(measure, f"{ours} against {floor}: **{ratio:.2f}×**", f"{limit}×" if limit else "", limit and ratio <= limit)


async def warm_reply():
    async with new_world() as world, new_world() as cold_world:
        await world.start(as_process=True)
        await cold_world.start(as_process=True, standby_turns=0)
        warm, cold, container, host, waiting, same_user = (Samples() for _ in range(6))
        warm_stages, cold_stages = Stages(world), Stages(cold_world)
        thread, cold_thread = await time_answer(world, Samples()), await time_answer(cold_world, Samples())
        bare = [Bare(world) for _ in range(4)]
        for one in bare:
            await one.clone()
            await one.on_host()
        for _ in range(REPEATS):
            await time_answer(world, warm, thread, warm_stages)
            await time_answer(cold_world, cold, cold_thread, cold_stages)
            await time_in_container(world, bare[0], container)
            await time_in_container(world, bare[3], same_user, as_turns_user=True)
            with host.timing():
                await bare[1].on_host()
            await bare[2].launched_beforehand(waiting)
        compare("Warm reply, against the bare CLI resuming on the host", warm, host, 0.6)
        warm_stages.print()
        compare("Warm reply, against a bare CLI that was launched beforehand too, and a fetch", warm, waiting)
        compare("Reply with no container waiting, against a bare container with the same mounts", cold, container, 1.1)
        cold_stages.print()
        compare("Reply with no container waiting, against that container as the turn's user", cold, same_user)
        [container_id] = world.containers.list()
        row("A waiting container's memory", container_memory(world, container_id))


def container_memory(world, container_id):
    listing = world.containers.client.api.top(container_id, ps_args="-o pid,rss")
    sizes = [int(size) / 1024 for _, size in listing["Processes"]]
    return f"{sum(sizes):.0f} MB resident in {len(sizes)} processes, of which Claude Code has {max(sizes):.0f} MB"


async def first_mention():
    async with new_world() as world:
        await world.start(as_process=True, chat_max_workspaces=100)
        ours, host, container, stages = Samples(), Samples(), Samples(), Stages(world)
        for _ in range(REPEATS):
            await time_answer(world, ours, stages=stages)
            await (bare := Bare(world)).clone()
            with host.timing():
                await bare.on_host()
            await time_in_container(world, Bare(world), container, clones=True)
        compare("First mention on a small repository, against the bare CLI on the host", ours, host, 2)
        stages.print()
        compare("First mention, against a bare container that clones", ours, container)


def commit_many_files(world):
    world.repo.commit("main", {f"p{n // 100}/m{n}.py": f"def f{n}():\n    return {n}\n" * 40 for n in range(10_000)})


async def large_repository():
    async with new_world() as world:
        commit_many_files(world)
        await world.start(as_process=True, chat_max_workspaces=100)
        await time_answer(world, Samples())
        ours, floor = Samples(), Samples()
        for _ in range(7):
            await time_answer(world, ours)
            await time_in_container(world, Bare(world), floor, clones=True)
        compare("First turn on 10,000 files, against a plain clone and that container", ours, floor, 1.1)


async def eyes_and_stop():
    async with new_world() as world:
        world.model.default = lambda _: bash("touch ~/busy; sleep 600")
        await world.start(as_process=True)
        threads = [await world.mention("why so slow?") for _ in range(4)]
        eyes, stop = Samples(), Samples()

        async def at_work(thread):
            await until((marker := world.paths.chat(thread.chat.id) / "home/busy").exists)
            marker.unlink()

        for thread in threads:
            await at_work(thread)
        for number in range(40):
            with eyes.timing():
                ts = await threads[number % 4].say(f"<@{world.slack.bot_user}> why is that?")
                await until(lambda ts=ts: world.slack.find_message(world.slack.channel, ts).get("reactions"))
            await asyncio.sleep(0.05)
        for number in range(20):
            thread = threads[number % 4]
            chat_id = thread.chat.id
            with stop.timing():
                await thread.say(f"<@{world.slack.bot_user}> stop")
                await until(lambda chat_id=chat_id: chat_id not in world.containers.list().values())
            await thread.reply("why so slow?")
            await at_work(thread)
        row("Reply to 👀, with every turn slot busy", eyes, "p95 100 ms", eyes.p95 <= 0.1)
        row("`stop` to container gone", stop, "p95 1 s", stop.p95 <= 1)


async def correction():
    async with new_world() as world:
        await world.start(as_process=True)
        thread, heard = await time_answer(world, Samples()), Samples()
        busy = world.workspace(thread.chat.id) / "home/busy"
        for number in range(20):
            world.model.script(bash("touch ~/busy; sleep 600"))
            await thread.reply("why so slow?")
            await until(busy.exists)
            busy.unlink()
            text = f"stop, not file {number}."
            with heard.timing():
                await thread.say(f"<@{world.slack.bot_user}> {text}")
                await until(lambda text=text: text in world.model.requests[-1].conversation)
            await thread.expect_answer()
            await quiet(world)
        row("A correction to the model's request, during a long Bash call", heard, "p95 2 s", heard.p95 <= 2)


async def webhook():
    async with new_world() as world:
        address = free_address()
        world.secrets["GITHUB_WEBHOOK_SECRET"] = "secret"
        await world.start(as_process=True, github={"webhook_listen": address}, review_cooldown_s=0)
        pr, started = world.open_pr(), Samples()
        thread = await world.watch(pr)
        for number in range(20):
            await quiet(world)
            pr.comment(f"Remark {number}.")
            asked = len(world.model.requests)
            with started.timing():
                await world.github.webhook(f"http://{address}/", "secret", "issue_comment", pr.payload("issue_comment"))
                await until(lambda asked=asked: len(world.model.requests) > asked)
            await thread.expect_answer()
        row("Webhook to the turn's first model request", started, "p95 1 s", started.p95 <= 1)


def as_cached(request):
    """The request in the order that the API caches it. The markers move, and are no part of what is cached."""

    def plain(value):
        if isinstance(value, dict):
            content = (
                [{"type": "text", "text": value["content"]}]
                if "role" in value and isinstance(value["content"], str)
                else None
            )
            return {
                key: plain(content if key == "content" and content else item)
                for key, item in sorted(value.items())
                if key != "cache_control"
            }
        return [plain(item) for item in value] if isinstance(value, list) else value

    body = request.body
    return "".join(json.dumps(plain(part)) for part in (*body["tools"], *body["system"], *body["messages"]))


async def unchanged_share(world):
    """The share of a turn's last request that begins the next turn's first, across a commit and a phase change."""
    pr = world.open_pr()
    thread, _ = await world.run("cat cart.py", text=f"<{pr.url}>")
    before = as_cached(world.model.requests[-1])
    world.repo.commit(pr.head, {"cart.py": "changed\n"})
    pr.check("test", "FAILURE")
    await world.call(Tick())
    await world.run(thread=thread)
    after = world.model.requests[-1]
    assert "phase: red" in after.prompt and "moved to the remote head" in after.prompt
    same = next(
        (index for index, pair in enumerate(zip(before, as_cached(after), strict=False)) if pair[0] != pair[1]),
        len(before),
    )
    return same / len(before)


async def prompt_cache():
    async with new_world() as world:
        share = await unchanged_share(world)
        row(
            "Unchanged prefix of the next request, across a commit and a phase change",
            f"{share:.1%}",
            "all",
            share == 1,
        )


async def answered_burst(world, threads_count, each):
    """Returns the threads in the order in which their turns were answered."""
    world.model.default = lambda request: "Handled " + " ".join(re.findall(r"(?m)^what is (m\d+)\?", request.prompt))
    mention = f"<@{world.slack.bot_user}> what is m%d?"
    threads = [await world.thread(mention % 0) for _ in range(threads_count)]
    for number in range(1, each):
        for thread in threads:
            await thread.say(mention % number)
    for thread in threads:
        await until(lambda thread=thread: f"m{each - 1}" in " ".join(thread.posts), timeout_s=120)
        assert re.findall(r"m\d+", " ".join(thread.posts)) == [f"m{number}" for number in range(each)]
    return [post["thread_ts"] for post in world.slack.posts if post["text"].startswith("Handled")]


async def burst():
    async with new_world() as world:
        await world.start(as_process=True, chat_max_workspaces=100)
        began = time.perf_counter()
        order = await answered_burst(world, 20, 5)
        last_first_answer = max(order.index(thread) for thread in order) + 1
        figure = f"all answered, in order, in {time.perf_counter() - began:.0f} s and {len(order)} turns"
        fair = f"every thread had an answer after {last_first_answer} of them"
        row(
            "A burst of 100 mentions in 20 threads",
            f"{figure}; {fair}",
            "complete, ordered, fair",
            last_first_answer <= 24,
        )
