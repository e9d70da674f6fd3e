"""The Slack adapter against the stand-in: downloads, people, channels and limits."""

import asyncio
from types import SimpleNamespace
from unittest.mock import AsyncMock

import pytest
from aiohttp import ClientSession, web

from drew.errors import DrewError, Unavailable
from drew.model.front_ends.origin import ThreadId
from drew.model.state import empty_state
from drew.slack.channels import with_found_channels
from drew.slack.incoming.attachments import may_receive_token
from drew.slack.incoming.files import downloads
from drew.slack.incoming.people import is_writer
from drew.slack.outgoing.posts import Part
from engine.ports.slack import SocketHandlers, ThreadGone
from engine.slack.adapter import listener
from engine.slack.adapter.files import WebFiles
from engine.slack.adapter.listener import SOCKET_REFUSALS, Listener
from engine.slack.channels import find_channels
from tests.rig.slack import adapter, standin_slack
from tests.standins.slack import ALICE, OUTSIDER


@pytest.fixture
async def standin():
    async with standin_slack() as standin:
        yield standin


@pytest.fixture
async def slack(standin, tmp_path):
    async with adapter(standin, tmp_path, channels=["#eng"], writers=["W0000000001"]) as slack:
        yield slack


@pytest.fixture
def fetch(slack, tmp_path):
    async def fetch(file, index=0):
        await WebFiles(slack).download(downloads(file)[index], tmp_path / "file")
        return (tmp_path / "file").read_bytes()

    return fetch


@pytest.mark.parametrize(
    ("url", "may"),
    [
        ("https://files.slack.com/files-pri/a", True),
        ("https://files-origin.slack.com/files-pri/a", True),
        ("http://files.slack.com/a", False),
        ("https://files.slack.com.evil.example/a", False),
        ("https://files.slack.com@evil.example/a", False),
        ("https://evil.example\\.slack.com/a", False),
        ("https://notslack.com/a", False),
        ("https://a.slack-edge.com/a", False),
        ("https://slack.com/api/conversations.history", False),
        ("https://acme.slack.com/files/%2e%2e/api/users.list", False),
        ("", False),
    ],
)
def test_the_token_goes_only_to_slacks_own_hosts_and_never_to_a_method(url, may):
    assert may_receive_token(url, "https://slack.com/api/") is may


async def test_a_redirect_keeps_the_token_within_slack_and_drops_it_elsewhere(standin, fetch):
    """NousResearch/hermes-agent#114483, Tracer-Cloud/opensre#4771"""
    seen = []

    async def cdn(request):
        seen.append((request.headers.get("Authorization"), request.raw_path))
        return web.Response(body=b"from the CDN")

    file = standin.add_file("a.png", b"png", "image/png")
    standin.redirects["/files-pri/F/moved"] = file["url_private"].removeprefix(standin.origin)
    moved = file | {"url_private_download": f"{standin.origin}/files-pri/F/moved"}
    assert await fetch(moved) == b"png"

    runner = web.ServerRunner(web.Server(cdn))
    await runner.setup()
    try:
        await web.TCPSite(runner, "127.0.0.1", 0).start()
        standin.redirects["/files-pri/F/moved"] = f"http://127.0.0.1:{runner.addresses[0][1]}/a?sig=x%2By"
        assert await fetch(moved) == b"from the CDN"
    finally:
        await runner.cleanup()
    assert seen == [(None, "/a?sig=x%2By")]


@pytest.mark.parametrize(("location", "cause"), [("/files-pri/F/a", "kept redirecting"), ("/?redir=a", "files:read")])
async def test_a_redirect_that_leads_to_no_file_is_named(standin, fetch, location, cause):
    standin.redirects["/files-pri/F/a"] = location
    with pytest.raises(DrewError, match=cause):
        await fetch({"id": "F", "url_private": f"{standin.origin}/files-pri/F/a"})


async def test_a_canvas_is_a_page_but_a_login_page_is_no_canvas(standin, fetch):
    canvas = standin.add_file("Plan", b"<h1>Plan</h1>", "application/vnd.slack-docs", filetype="quip")
    standin.fail("files.info", "internal_error")
    assert await fetch(canvas) == b"<h1>Plan</h1>"
    standin.scopes.remove("files:read")
    with pytest.raises(DrewError, match="files:read"):
        await fetch(canvas)


async def test_a_transcript_that_was_made_after_the_message_was_sent_is_found(standin, fetch):
    clip = standin.add_file("a.m4a", b"sound", "audio/mp4", transcription={"status": "processing"})
    standin.files[clip["id"]]["transcription"] = {"status": "failed"}
    with pytest.raises(DrewError, match="no transcript"):
        await fetch(clip, 1)
    standin.files[clip["id"]]["vtt"] = standin.add_file("a.vtt", b"WEBVTT", "text/vtt")["url_private"]
    assert await fetch(clip, 1) == b"WEBVTT"


@pytest.mark.parametrize("error", ["team_added_to_org", "org_login_required", "token_expired", "new_to_drew", "500"])
async def test_an_error_that_is_not_about_the_person_does_not_judge_them(standin, slack, error):
    standin.fail("users.info", error)
    with pytest.raises(Unavailable):
        await slack.person(ALICE)
    assert (await slack.person(ALICE)).membership == "member"


async def test_colleagues_in_other_workspaces_are_members_once_the_workspace_is_on_the_grid(standin, slack):
    await slack.identity()
    standin.enterprise = "E0000000001"
    grid = {"id": "W0000000001", "enterprise_id": standin.enterprise}
    standin.add_user("UCOLLEAGUE", "kim", team_id="T0000000003", enterprise_user=grid)
    standin.users[OUTSIDER]["enterprise_user"] = {"enterprise_id": "E0000000002"}
    assert is_writer(await slack.person("UCOLLEAGUE"), slack.config)
    assert (await slack.person(OUTSIDER)).membership == "outsider"


async def test_a_public_channels_name_is_read_and_a_private_ones_is_not(standin, slack):
    standin.add_channel("C2", "layoffs", is_private=True)
    assert await slack.readable(f"<#{standin.channel}|> <#C2> <@UGONE|kim>") == "#eng #C2 @kim"


async def test_a_name_costs_one_call_however_many_channels_there_are(standin, slack):
    for number in range(2000):
        standin.add_channel(f"C9{number:09}", f"c{number}", member=False)
    found = await find_channels(slack, slack.config, empty_state())
    assert found["#eng"].channel.id == standin.channel
    assert [method for method, *_ in standin.calls] == ["auth.test", "users.conversations"]


async def test_a_listing_goes_on_from_the_page_at_which_it_met_the_rate_limit(standin, slack, monkeypatch):
    monkeypatch.setattr("engine.slack.adapter.api.asyncio", waiting := SimpleNamespace(sleep=AsyncMock()))
    for number in range(20):
        standin.add_channel(f"B{number:010}", f"c{number}")
    standin.fault_hook = lambda _: "429" if len(standin.calls) == 3 else None
    assert (await find_channels(slack, slack.config, empty_state()))["#eng"].channel.id == standin.channel
    assert len(standin.calls) == 4
    waiting.sleep.assert_awaited_once_with(standin.retry_after)


async def test_an_app_installed_in_the_whole_organisation_finds_a_name_in_any_workspace(standin, slack):
    """slackapi/python-slack-sdk#1383"""
    standin.enterprise, standin.is_org_wide = "E0000000001", True
    standin.channels[standin.channel]["context_team_id"] = "T0000000003"
    assert (await find_channels(slack, slack.config, empty_state()))["#eng"].channel.id == standin.channel
    standin.add_channel("C2", "eng")
    assert "Put the id of one" in (await find_channels(slack, slack.config, empty_state()))["#eng"].trouble


async def test_a_name_stays_with_its_channel_until_that_is_archived(standin, slack):
    state = with_found_channels(empty_state(), await find_channels(slack, slack.config, empty_state()))
    standin.rename(standin.channel, "eng-old")
    standin.add_channel("C2", "eng")
    assert (await find_channels(slack, slack.config, state))["#eng"].channel.id == standin.channel
    standin.archive(standin.channel)
    state = with_found_channels(state, await find_channels(slack, slack.config, state))
    assert state.known_channels["#eng"].id == "C2" and state.moved_channels == {}


async def test_a_reply_that_slack_put_in_the_channel_is_taken_out_again(standin, slack):
    with pytest.raises(ThreadGone):
        await slack.post(ThreadId(standin.channel, "1000000000.000001"), Part("1", "An answer"))
    assert standin.in_order(standin.channel) == []


@pytest.mark.slow
async def test_a_socket_that_slack_refuses_is_not_opened_again_before_that_is_reported(standin, slack, monkeypatch):
    monkeypatch.setattr(listener, "_LOOK_EVERY_S", 0.1)
    standin.sockets.is_enabled = False
    statuses = asyncio.Queue()

    def on_status(is_up, detail):
        statuses.put_nowait((detail, sum(name == "apps.connections.open" for name, _, _ in standin.calls)))

    listening = asyncio.create_task(Listener(slack, standin.app_token, SocketHandlers(None, None, on_status)).run())
    status = await statuses.get()
    listening.cancel()
    await asyncio.wait([listening])
    assert status == (SOCKET_REFUSALS["link_disabled"], 1)


async def test_the_warning_about_other_connections_goes_once_they_have(standin, slack, monkeypatch):
    monkeypatch.setattr(listener, "_LOOK_EVERY_S", 0.01)
    monkeypatch.setattr(listener, "_LOOKS_BEFORE_RECOUNT", 2)
    statuses = asyncio.Queue()
    handlers = SocketHandlers(None, lambda: None, lambda _, detail: statuses.put_nowait(detail))
    async with ClientSession() as http, http.ws_connect(await listener.socket_url(slack, standin.app_token)) as other:
        await other.receive_json()
        listening = asyncio.create_task(Listener(slack, standin.app_token, handlers).run())
        assert "1 more connection" in await statuses.get()
    while await statuses.get() != "connected":
        pass
    listening.cancel()
    await asyncio.wait([listening])
