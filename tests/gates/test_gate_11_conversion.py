import json

from tests.conftest import on_both_runners, with_light_cli
from tests.standins.slack import ALICE


@on_both_runners
@with_light_cli
async def test_old_jobs_become_chats_whose_next_turn_is_cold(world):
    world.expect_warnings("a job in reviews.json")
    pr = world.open_pr()
    review = await world.thread(f"<@{world.slack.bot_user}> <{pr.url}>")
    ask = await world.thread(f"<@{world.slack.bot_user}> where is the cart?")
    job = {"channel": world.slack.channel, "requester": ALICE, "unknown": 1}
    jobs = {
        "a": job | {"lane": "review", "state": "blocked", "thread_ts": review.ts, "pr": pr.number, "branch": pr.head},
        "b": job | {"lane": "ask", "state": "active", "thread_ts": ask.ts, "last_reply_ts": ask.ts},
        "finished": job | {"lane": "ask", "state": "done", "thread_ts": "1.1"},
        "broken": job | {"lane": "review", "state": "active", "thread_ts": "1.2"},
    }
    old = json.dumps({"jobs": jobs}).encode("utf-8-sig")
    world.paths.root.mkdir()
    (world.paths.root / "reviews.json").write_bytes(old)
    world.skip(5)

    await world.start()
    await world.advance(30)
    assert (review.chat.capability, [watch.pr for watch in review.chat.watches]) == ("write", [pr.number])
    assert (ask.chat.capability, ask.chat.watches) == ("read", ())
    assert len(world.state.chats) == 2 and world.turns == []
    assert [entry["job"] for entry in world.log if "not converted" in entry["event"]] == ["broken"]

    for thread, earlier in ((review, f"branch {pr.head}"), (ask, "where is the cart?")):
        await thread.reply("what is new?")
        await thread.expect_answer()
        prompt = world.model.requests[-1].prompt
        assert "The conversation so far" in prompt and earlier in prompt
    await world.restart()
    assert len(world.state.chats) == 2 and (world.paths.root / "reviews.json").read_bytes() == old
