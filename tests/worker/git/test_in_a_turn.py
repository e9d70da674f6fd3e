"""When a turn's mirror is refreshed, and what the turn sees of a damaged one, and of a host that hangs."""

import asyncio
import shlex

from drew.errors import Unavailable
from tests.conftest import with_light_cli
from worker.git import mirror

pytestmark = with_light_cli


async def test_a_turn_asks_the_host_once_and_fetches_only_if_something_moved_and_the_agents_fetch_is_fresh(
    world, monkeypatch
):
    thread, _ = await world.run()
    asked, upstream = [], mirror.Mirror.upstream
    monkeypatch.setattr(
        mirror.Mirror, "upstream", lambda *args, **more: asked.append(args[2]) or upstream(*args, **more)
    )
    has_fetched = "rm .git/FETCH_HEAD 2>/dev/null && echo fetched || echo not fetched"
    main = world.repo.head("main")

    def fetch_new(name):
        create = f"git -C {shlex.quote(str(world.repo.path))} branch {name} main"
        return f"{create} && git fetch -q && rm .git/FETCH_HEAD && git rev-parse origin/{name}"

    _, outputs = await world.run(has_fetched, fetch_new("a"), thread=thread)
    # One is the turn's, and one the agent's.
    assert outputs == ["not fetched", main] and asked == ["fetch"] * 2
    tip = world.repo.commit("other", {"new.py": ""})
    _, outputs = await world.run(has_fetched, "git rev-parse origin/other", fetch_new("b"), thread=thread)
    assert outputs == ["fetched", tip, main] and asked == ["fetch"] * 4


async def test_damage_that_only_a_clone_can_notice_is_mended_within_the_turn(world):
    world.repo.commit("main", {"data.txt": "".join(f"{number**3}\n" for number in range(20_000))})
    await world.run()
    [pack] = world.paths.root.glob("mirrors/acme/shop.git/objects/pack/*.pack")
    pack.chmod(0o644)
    with pack.open("r+b") as file:
        file.seek(pack.stat().st_size // 2)
        file.write(bytes(64))
    _, [lines] = await world.run("wc -l < data.txt")
    assert lines == "20000"


async def test_while_the_host_hangs_a_chat_with_a_checkout_goes_on_and_a_new_one_is_told(world, monkeypatch):
    old, _ = await world.run()
    monkeypatch.setattr(mirror, "_SILENCE_PATIENCE_S", 0)
    monkeypatch.setattr(mirror, "_LOOK_EVERY_S", 0.05)
    is_back, upstream = asyncio.Event(), mirror.Mirror.upstream

    async def hang(*args, **options):
        await is_back.wait()
        return await upstream(*args, **options)

    monkeypatch.setattr(mirror.Mirror, "upstream", hang)
    new = await world.mention("what is this?")
    await world.run(thread=old)
    await new.expect("I can't reach the repository. I'll keep trying")
    assert (
        "The fetch failed" in world.model.requests[-1].prompt and "does not answer" in world.model.requests[-1].prompt
    )

    monkeypatch.setattr(mirror, "_SILENCE_PATIENCE_S", 60)
    is_back.set()
    await world.advance(31)
    await new.expect_answer()


async def test_an_outage_in_the_middle_of_a_clone_is_waited_out_and_not_taken_for_a_refusal(world, monkeypatch):
    async def fail(*_):
        raise Unavailable("The host does not answer.")

    monkeypatch.setattr(mirror.Mirror, "fetch_objects", fail)
    thread = await world.mention("what is this?")
    await thread.expect("I can't reach the repository. I'll keep trying")
