import asyncio

import aiohttp
import pytest
from slack_sdk.errors import SlackApiError
from slack_sdk.socket_mode.aiohttp import SocketModeClient
from slack_sdk.socket_mode.response import SocketModeResponse
from slack_sdk.web.async_client import AsyncWebClient

from tests.standins.slack import BOB, GUEST, OUTSIDER, SlackStandIn


@pytest.fixture
async def slack(monkeypatch):
    # The SDK sends even loopback calls through a proxy named in the environment.
    for name in ("HTTP_PROXY", "HTTPS_PROXY", "http_proxy", "https_proxy"):
        monkeypatch.delenv(name, raising=False)
    slack = SlackStandIn(clock=lambda: 1_800_000_000)
    await slack.start()
    yield slack
    await slack.close()


@pytest.fixture
def api(slack):
    return AsyncWebClient(slack.bot_token, base_url=slack.api_url, retry_handlers=[])


@pytest.fixture
async def heard(slack, api):
    payloads = []

    async def record(client, request):
        payloads.append(request.payload)
        await client.send_socket_mode_response(SocketModeResponse(request.envelope_id))

    client = SocketModeClient(slack.app_token, web_client=api)
    client.socket_mode_request_listeners.append(record)
    await client.connect()
    await slack.connected()
    yield payloads
    await client.close()


async def refusal(call):
    with pytest.raises(SlackApiError) as raised:
        await call
    return raised.value.response


async def test_a_mention_arrives_twice_except_in_a_dm(slack, heard):
    ts = await slack.say(f"<@{slack.bot_user}> hi")
    await slack.say(f"<@{slack.bot_user}> psst", channel="D1")

    events = [(each["event"]["type"], each["event"].get("channel_type")) for each in heard]
    assert events == [("message", "channel"), ("app_mention", None), ("message", "im")]
    assert heard[0]["event"]["ts"] == heard[1]["event"]["ts"] == ts == "1800000000.000000"
    assert heard[0]["event_id"] != heard[1]["event_id"]
    assert not slack.unacked


async def test_the_sdk_reconnects_once_after_a_disconnect(slack, heard):
    await slack.disconnect()
    await slack.connected()
    await slack.say("back")

    assert [each["event"]["text"] for each in heard] == ["back"]
    assert [method for method, _, _ in slack.calls] == ["apps.connections.open"] * 2


async def test_a_socket_url_works_once_and_a_closed_socket_ends_the_wait_for_an_ack(slack, api):
    await slack.say("lost")
    url = (await api.apps_connections_open(app_token=slack.app_token))["url"]
    async with aiohttp.ClientSession() as session:
        async with session.ws_connect(url) as socket:
            assert (await socket.receive_json())["num_connections"] == 1
            saying = asyncio.create_task(slack.say("never acked"))
            envelope = await socket.receive_json()
            assert not saying.done()
        await saying
        with pytest.raises(aiohttp.WSServerHandshakeError):
            await session.ws_connect(url)
    assert slack.unacked == {envelope["envelope_id"]}


async def test_everything_done_to_a_post_is_echoed(slack, api, heard):
    button = {"type": "button", "action_id": "stop", "value": "7", "text": {"type": "plain_text", "text": "Stop"}}
    blocks = [{"type": "actions", "elements": [button]}]
    ts = (await api.chat_postMessage(channel=slack.channel, text="working", blocks=blocks))["ts"]
    await slack.click(slack.channel, ts, "stop", BOB)
    await slack.react(slack.channel, ts, "+1", BOB)
    await api.chat_update(channel=slack.channel, ts=ts, text="done")
    message = (await api.reactions_get(channel=slack.channel, timestamp=ts))["message"]
    await api.chat_delete(channel=slack.channel, ts=ts)
    await slack.settled()

    post, click, reaction, change, deletion = heard
    assert post["event"]["bot_id"] == slack.bot_id
    assert click["actions"][0]["value"] == "7"
    assert reaction["event"]["item"]["ts"] == deletion["event"]["deleted_ts"] == ts
    assert change["event"]["previous_message"]["text"] == "working"
    assert message["reactions"] == [{"name": "+1", "users": [BOB], "count": 1}] and "blocks" not in message
    assert slack.posts[0]["deleted"] and slack.thread(slack.channel, ts) == []


async def test_history_hides_replies_and_replies_repeat_the_parent(slack, api):
    slack.page_size = 3
    parents = [await slack.say("parent") for _ in range(4)]
    replies = [await slack.say("reply", thread_ts=parents[0]) for _ in range(4)]

    history = [
        each async for page in await api.conversations_history(channel=slack.channel) for each in page["messages"]
    ]
    assert [each["ts"] for each in history] == parents[::-1]
    assert history[-1]["latest_reply"] == replies[-1] and "channel" not in history[-1]
    pages = await api.conversations_replies(channel=slack.channel, ts=parents[0], oldest=replies[0])
    seen = [[each["ts"] for each in page["messages"]] async for page in pages]
    assert seen == [[parents[0], *replies[1:3]], [parents[0], replies[3]]]


async def test_long_text_is_split_and_metadata_must_be_asked_for(slack, api):
    metadata = {"event_type": "drew", "event_payload": {"id": "1"}}
    await api.chat_postMessage(channel=slack.channel, text="x" * 4001, metadata=metadata)

    assert [len(post["text"]) for post in slack.posts] == [4000, 1]
    for asked, expected in [(False, {"event_type": "drew"}), (True, metadata)]:
        history = await api.conversations_history(channel=slack.channel, include_all_metadata=asked)
        assert history["messages"][0]["metadata"] == expected


async def test_identities(slack, api):
    assert "chat:write" in (await api.auth_test()).headers["x-oauth-scopes"]
    assert (await api.users_info(user=GUEST))["user"]["is_restricted"]
    assert (await api.users_info(user=OUTSIDER))["user"]["team_id"] != slack.team
    assert (await api.conversations_info(channel=slack.channel))["channel"]["is_member"]
    assert [each["name"] for each in (await api.conversations_list())["channels"]] == ["eng"]


@pytest.mark.filterwarnings("ignore:The top-level `text` argument is missing")
async def test_refusals(slack, api):
    slack.add_channel("C2", "elsewhere", member=False)
    slack.add_channel("C3", "old")
    slack.archive("C3")
    slack.scopes.remove("users:read")
    ts = (await api.chat_postMessage(channel=slack.channel, text="hi"))["ts"]
    await api.reactions_add(channel=slack.channel, timestamp=ts, name="eyes")
    too_long = [{"type": "section", "text": {"type": "mrkdwn", "text": "x" * 3001}}]

    for error, call in {
        "invalid_auth": api.auth_test(token="xoxb-wrong"),
        "missing_scope": api.users_info(user=BOB),
        "not_in_channel": api.chat_postMessage(channel="C2", text="hi"),
        "is_archived": api.chat_postMessage(channel="C3", text="hi"),
        "no_text": api.chat_postMessage(channel=slack.channel, text=" "),
        "invalid_blocks": api.chat_postMessage(channel=slack.channel, text="hi", blocks=too_long),
        "msg_too_long": api.chat_update(channel=slack.channel, ts=ts, text="x" * 4001),
        "already_reacted": api.reactions_add(channel=slack.channel, timestamp=ts, name="eyes"),
        "invalid_cursor": api.conversations_history(channel=slack.channel, cursor="nonsense"),
    }.items():
        assert (await refusal(call))["error"] == error


async def test_files_go_up_and_come_down_only_with_the_token(slack, api):
    ts = await slack.say("logs please")
    await api.files_upload_v2(channel=slack.channel, thread_ts=ts, filename="a.log", content="é")
    assert slack.uploads == [{"name": "a.log", "content": "é".encode(), "channel": slack.channel, "thread_ts": ts}]

    url = (await api.files_info(file=slack.add_file("b c.png", b"png", "image/png")["id"]))["file"]["url_private"]
    async with aiohttp.ClientSession() as session:
        async with session.get(url, headers={"Authorization": f"Bearer {slack.bot_token}"}) as response:
            assert await response.read() == b"png"
        async with session.get(url) as response:
            assert (response.status, response.content_type) == (200, "text/html")


@pytest.mark.parametrize(("how", "stored"), [("drop_before", 0), ("drop_after", 1)])
async def test_a_dropped_connection_hides_whether_the_post_landed(slack, api, how, stored):
    slack.fail("chat.postMessage", how)
    with pytest.raises(aiohttp.ServerDisconnectedError):
        await api.chat_postMessage(channel=slack.channel, text="hi")
    assert len(slack.posts) == stored


async def test_faults_come_in_order(slack, api):
    slack.fail("auth.test", "429")
    slack.fail("auth.test", "500")
    slack.fault_hook = lambda method: "fatal_error"

    assert (await refusal(api.auth_test())).headers["Retry-After"] == "1"
    assert (await refusal(api.auth_test())).status_code == 500
    assert (await refusal(api.auth_test()))["error"] == "fatal_error"
    slack.down = True
    assert (await refusal(api.auth_test())).status_code == 503


async def test_bursts_are_rate_limited(slack, api):
    slack.enforce_rate_limits = True
    posts = [api.chat_postMessage(channel=slack.channel, text="hi") for _ in range(20)]
    await asyncio.gather(*posts, *(api.conversations_list() for _ in range(21)), return_exceptions=True)

    assert 3 <= len(slack.posts) < 20
    assert slack.rate_limited == 20 - len(slack.posts) + 1
