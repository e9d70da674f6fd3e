"""Bedrock's frames, and the door's rules for requests in Bedrock's form."""

import base64
import json

import aiohttp
import pytest
from botocore.eventstream import EventStreamBuffer
from msgspec.structs import replace

from drew.config.secrets import Secrets
from drew.events.spend import CallReserved
from drew.events.turns import GatewayRecorded, SchedulerWoke
from drew.model.turns.turn import TurnId
from drew.permissions.budgets.model_calls import call_verdict
from tests.drew.factories import CONFIG, NOW, after, chat, message, state
from tests.rig.clouds import config_with
from tests.rig.model_door import door_to, model_standin
from tests.rig.waiting import until
from tests.standins import clouds
from tests.standins.model import Say
from worker.model.providers.choice import provider_for
from worker.model.providers.event_frames import FrameReader

_HELLO = {"max_tokens": 9, "messages": [{"role": "user", "content": "Hello"}]}
_FETCH = {"messages": [{"role": "user", "content": [{"type": "image", "source": {"type": "url", "url": "x"}}]}]}
_MODEL = "/v1/cloud/model/claude-opus-5-5"


def to_count(body):
    return {"input": {"invokeModel": {"body": base64.b64encode(json.dumps(body).encode()).decode()}}}


def test_frames_may_be_split_anywhere_and_damage_is_noticed():
    stream = clouds.aws_exception("first", "é") + clouds.aws_exception("second", "")
    for cut in range(len(stream)):
        reader = FrameReader()
        frames = [*reader.feed(stream[:cut]), *reader.feed(stream[cut:])]
        assert [frame.headers[":exception-type"] for frame in frames] == ["first", "second"]
        with pytest.raises(ValueError):
            list(FrameReader().feed(stream[:cut] + bytes([stream[cut] ^ 1]) + stream[cut + 1 :]))


@pytest.fixture
async def door(tmp_path):
    async with model_standin() as model:
        cloud = clouds.Bedrock(model)
        cloud.models = dict.fromkeys(("eu.anthropic.claude-opus-5-5", "anthropic.claude-opus-5-5"), "claude-opus-5-5")
        await cloud.start()
        config = config_with(tmp_path, provider="bedrock", region=cloud.region, base_url=cloud.url)
        async with door_to(model, provider_for(config, Secrets(aws_bearer_token_bedrock=clouds.API_KEY))) as door:
            door.cloud = cloud
            yield door
        await cloud.close()


async def test_only_model_calls_that_fetch_nothing_go_through_and_counting_is_free(door):
    for path, body in (
        (f"{_MODEL}/invoke", _FETCH),
        (f"{_MODEL}/count-tokens", to_count(_FETCH)),
        (f"{_MODEL}/count-tokens", {"input": {"converse": {}}}),
        (f"{_MODEL}/converse", _HELLO),
        ("/v1/cloud/model/amazon.nova-pro-v1:0/invoke", _HELLO),
        ("/v1/cloud/async-invoke", _HELLO),
    ):
        async with door.http.post(door.url + path, json=body) as response:
            assert (await response.json())["error"]["details"] == {"error_code": "drew_refused"}, path
    async with door.http.post(f"{door.url}{_MODEL}/count-tokens", json=to_count(_HELLO)) as response:
        assert await response.json() == {"inputTokens": 1000}
    assert (door.cloud.asked, door.reserved) == (["count anthropic.claude-opus-5-5"], [])


async def test_an_exception_frame_is_cleaned_and_a_cut_frame_breaks_the_stream(door):
    url, frames = f"{door.url}{_MODEL}/invoke-with-response-stream", EventStreamBuffer()
    door.cloud.stream_ending = clouds.aws_exception("throttlingException", f"Too many for {clouds.PROFILE_ARN}")
    async with door.http.post(url, json=_HELLO) as response:
        frames.add_data(await response.read())
    error = json.loads(base64.b64decode(json.loads(list(frames)[-1].payload)["bytes"]))["error"]
    assert (error["type"], error["message"]) == ("rate_limit_error", "Too many for [removed]")

    door.cloud.stream_ending = door.cloud.stream_ending[:-1]
    with pytest.raises(aiohttp.ClientPayloadError):
        async with door.http.post(url, json=_HELLO) as response:
            await response.read()


@pytest.mark.parametrize("cap", ["chat", "day"])
@pytest.mark.parametrize("action", ["invoke", "invoke-with-response-stream"])
async def test_a_call_at_the_regions_price_uses_up_a_cap_and_the_next_never_reaches_the_cloud(door, cap, action):
    # The call costs $0.006 at the list price, and a tenth more in a region.
    waiting, left_usd = chat(inbox=(message(),)), 0.0063
    config = replace(CONFIG, daily_spend_cap_usd=left_usd) if cap == "day" else CONFIG
    if cap == "chat":
        waiting = replace(waiting, budget=replace(waiting.budget, spent_usd=waiting.budget.cap_usd - left_usd))
    states = [after(state(waiting), SchedulerWoke((), None, 2**40), config=config)]

    async def reserve(_, call):
        verdict = call_verdict(states[-1], states[-1].chats["A"], call.key, config, NOW)
        if verdict == "go":
            states.append(after(states[-1], CallReserved("A", call), config=config))
        return verdict

    async def record(_, settled):
        states.append(after(states[-1], GatewayRecorded(TurnId("A", 1), settled), config=config))

    door.reserve, door.record = reserve, record
    door.model.route = door.model.default = lambda _: Say("Hi.")
    url, hello = f"{door.url}{_MODEL}/{action}", _HELLO | {"max_tokens": 100}
    async with door.http.post(url, json=hello) as response:
        assert response.status == 200 and await response.read()
    await until(lambda: states[-1].spend_by_day)
    assert sum(states[-1].spend_by_day.values()) == pytest.approx(0.0066)

    async with door.http.post(url, json=hello) as response:
        # Claude Code would retry a 403 in a cloud's mode, and blame its credentials.
        assert (response.status, response.headers["x-should-retry"]) == (424, "false")
        assert (await response.json())["error"]["details"] == {"error_code": "drew_spend_cap"}
    assert door.cloud.asked == ["eu.anthropic.claude-opus-5-5"]
