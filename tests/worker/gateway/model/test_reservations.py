"""What the model door reserves for a call, and what it settles however the call ends."""

import asyncio
import json
from unittest.mock import AsyncMock

import pytest

from drew.claude.prices import cost_usd
from drew.errors import Unavailable
from drew.model.turns.usage import Usage
from drew.permissions.budgets.model_calls import CallReleased, CallRenewed, UsageMetered
from tests.rig.model_door import open_door
from tests.rig.waiting import until
from tests.standins.model import OVERLOADED, Break, Fail, Page, Say
from worker.gateway.model import reserved_call
from worker.gateway.model.bounds import bounds_of
from worker.gateway.model.meter import Meter

OPUS = "claude-opus-5-6"
REQUEST = {"model": OPUS, "max_tokens": 64_000, "stream": True, "messages": [{"role": "user", "content": "Hello"}]}
HEADERS = {"anthropic-version": "2023-06-01"}


@pytest.fixture
async def door():
    async with open_door() as door:
        yield door


def post(door, path="/v1/messages", **changes):
    return door.http.post(door.url + path, json=REQUEST | changes, headers=HEADERS)


async def record_after(door, step):
    door.records.clear()
    door.model.script(step)
    async with post(door) as response:
        await asyncio.gather(response.read(), return_exceptions=True)
    [record] = await until(lambda: door.records)
    return record


def bounds(*content, **changes):
    body = REQUEST | {"messages": [{"role": "user", "content": list(content)}]} | changes
    return bounds_of(body, len(json.dumps(body)))


def file(kind, media_type, size):
    return {"type": kind, "source": {"type": "base64", "media_type": media_type, "data": "A" * size}}


def events(*sent):
    return "".join(f"data: {json.dumps(event)}\n\n" for event in sent).encode()


async def test_a_call_is_reserved_before_it_is_sent_and_takes_one_more_record(door):
    reserved_by_then = []
    door.model.on_request = lambda: reserved_by_then.append(len(door.reserved))
    record = await record_after(door, "Hi.")
    assert reserved_by_then == [1] and record == UsageMetered(door.reserved[0].key, Usage(OPUS, 1000, 100))


async def test_what_the_api_turns_down_is_free_and_so_is_counting_tokens(door):
    async with post(door, "/v1/messages/count_tokens") as response:
        assert response.status == 200 and not door.reserved and not door.records
    for step in (OVERLOADED, Fail(400), Page(200), Page(502), Break("Hi.", OVERLOADED, after=0)):
        assert isinstance(await record_after(door, step), CallReleased), step
    await door.model.close()
    assert isinstance(await record_after(door, "Nobody is there."), CallReleased)


async def test_a_stream_that_breaks_off_or_is_hung_up_on_counts_with_its_output(door):
    text = "word " * 1000
    counted = Usage(OPUS, input=1000, output=2501, estimated=True)
    for how in ("cut", "end", OVERLOADED):
        assert (await record_after(door, Break(Say(text), how))).usage == counted
    door.records.clear()
    door.model.script(Break(Say(text), "stall"))
    async with post(door) as response:
        await response.content.readuntil(b'word "}')
        response.close()
    assert (await until(lambda: door.records))[0].usage == counted


async def test_a_call_that_is_hung_up_on_before_any_reply_counts_its_prompt(door):
    held = door.model.hold()
    calling = asyncio.ensure_future(post(door))
    await held.reached()
    calling.cancel()
    [record] = await until(lambda: door.records)
    assert record.usage.estimated and record.usage.input > 1000 and record.usage.output == 0


async def test_a_long_call_renews_its_reservation_with_what_it_has_learnt(door, monkeypatch):
    monkeypatch.setattr(reserved_call, "RENEW_EVERY_S", 0.01)
    door.model.script(Break(Say("word " * 1000), "stall"))
    async with post(door):
        await until(lambda: CallRenewed(door.reserved[0].key, Usage(OPUS, 1000, 7501, estimated=True)) in door.records)


async def test_the_estimate_of_a_long_prompt_is_replaced_as_soon_as_the_api_has_counted_it(door, monkeypatch):
    monkeypatch.setattr(reserved_call, "RENEW_EVERY_S", 9999)
    door.model.script(Break(Say("Hi.", cache={"cache_read_input_tokens": 100_000}), "stall"))
    async with post(door, system="word " * 100_000):
        [renewal] = await until(lambda: door.records)
    assert cost_usd([door.reserved[0].if_lost], {}) > 1 and cost_usd([renewal.if_lost], {}) < 0.15


async def test_an_answer_arrives_whole_when_its_call_cannot_be_settled(door):
    door.record = AsyncMock(side_effect=Unavailable("The ledger cannot be written."))
    async with post(door) as response:
        assert "message_stop" in await response.text()
    door.record.assert_awaited_once()


async def test_half_an_emoji_in_a_request_is_mended(door):
    async with post(door, messages=[{"role": "user", "content": "Cut at \ud83d"}]) as response:
        assert response.status == 200
    assert door.model.requests[-1].conversation == "Cut at \ufffd"


def test_thinking_that_is_not_shown_counts_by_its_time_until_the_stream_stalls():
    meter = Meter(bounds())
    start = {"type": "message_start", "message": {"model": OPUS, "usage": {"input_tokens": 7}}}
    meter.feed_stream(events(start, {"type": "content_block_start", "content_block": {"type": "thinking"}}), now=100)
    meter.feed_stream(events({"type": "ping"}), now=120)
    assert [meter.usage(now).output for now in (120, 130, 9999)] == [5000, 7500, 12_500]
    meter.feed_stream(events({"type": "message_delta", "usage": {"output_tokens": 900}}), now=130)
    assert meter.usage(9999, ahead_s=20) == Usage(OPUS, 7, 900)


def test_a_lost_stream_costs_far_less_than_its_worst_and_a_call_that_is_not_streamed_all_its_output():
    assert Meter(bounds()).usage(0, ahead_s=20).output == 5000
    assert Meter(bounds(stream=False)).usage(0).output == 64_000


def test_the_worst_cost_covers_every_rate_and_kind_of_content():
    text = {"type": "text", "text": "7" * 120_000}
    for_an_hour = text | {"cache_control": {"type": "ephemeral", "ttl": "1h"}}
    in_a_result = {"type": "tool_result", "content": [file("image", "image/png", 100)] * 20}
    for reserved, used in [
        (bounds(text), Usage(OPUS, 120_000, 64_000, us_only=True)),
        (bounds(text, cache_control={"type": "ephemeral"}), Usage(OPUS, 0, 64_000, cache_write=120_000, us_only=True)),
        (bounds(for_an_hour), Usage(OPUS, 0, 64_000, cache_write=120_000, cache_write_1h=120_000)),
        (bounds(text, speed="fast"), Usage(OPUS, 120_000, 64_000, fast=True)),
        (bounds(text, model="claude-haiku-5-5"), Usage("claude-haiku-5-5", 120_000, 64_000)),
        (bounds(text, model="team-large"), Usage("claude-opus-4", 120_000, 64_000)),
        (bounds(in_a_result), Usage(OPUS, 20 * 4784, 64_000)),
        (bounds(file("document", "application/pdf", 100)), Usage(OPUS, 1_000_000, 64_000)),
        (bounds(file("image", "image/png", 5_000_000)), Usage(OPUS, 4784, 64_000)),
    ]:
        assert 1 <= cost_usd([reserved.worst], {}) / cost_usd([used], {}) < 1.2, used


@pytest.mark.parametrize("max_tokens", [None, -1, "many", 1.5, 10**30])
def test_a_request_with_no_valid_output_limit_is_not_taken_for_a_cheap_one(max_tokens):
    assert bounds(max_tokens=max_tokens).worst.output == 1_000_000
