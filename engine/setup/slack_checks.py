"""The doctor's checks of Slack."""

import aiohttp

from drew.errors import DrewError, Unavailable
from drew.manifests import slack_scopes
from drew.secrets import Secrets
from engine.preflight import require_slack_tokens
from engine.setup.findings import Findings
from engine.slack.api import SlackRefused, call, call_for_response
from engine.slack.listener import socket_url
from engine.slack.workspace import SlackWorkspace


async def check_slack(findings: Findings, slack: SlackWorkspace, secrets: Secrets, engine_is_connected: bool) -> None:
    with findings.checking("Slack"):
        require_slack_tokens(secrets)
        me = await slack.identity()
        findings.ok("Slack", f"signed in to {me.url}")
        granted = (
            (await call_for_response(slack.web.auth_test)).headers.get("x-oauth-scopes", "").replace(" ", "").split(",")
        )
        if missing := [scope for scope in slack_scopes(slack.settings.dms) if scope not in granted]:
            fix = "Add it under OAuth & Permissions, and reinstall the app."
            findings.fail("Slack scopes", f"The app lacks {', '.join(missing)}. {fix}")
        else:
            findings.ok("Slack scopes", "all there")
        for typed, channel in me.channel_ids.items():
            with findings.checking(f"Slack channel {typed}"):
                findings.ok(f"Slack channel {typed}", await _membership(slack, channel))
        with findings.checking("Slack socket"):
            if (others := await _connections(slack, secrets.slack_app_token) - 1 - engine_is_connected) > 0:
                raise DrewError(
                    f"{others} other engine(s) use this Slack app, and Slack gives each event to only one. "
                    "Stop them, or give each installation an app of its own."
                )
            findings.ok("Slack socket", "no other engine uses this app")


async def _membership(slack: SlackWorkspace, channel: str) -> str:
    try:
        info = (await call(slack.web.conversations_info, channel=channel))["channel"]
    except SlackRefused as refusal:
        if refusal.code != "channel_not_found":
            raise
        raise DrewError("DREW cannot see it. Check the id; if it is private, type /invite @drew in it.") from None
    if info.get("is_archived"):
        raise DrewError("It is archived. Unarchive it, or take it out of the config.")
    if not info.get("is_member"):
        raise DrewError("DREW is not in it. Type /invite @drew there.")
    return "DREW is a member"


async def _connections(slack: SlackWorkspace, app_token: str) -> int:
    """This connection acknowledges nothing, so Slack sends again whatever it gave it."""
    try:
        async with slack.http.ws_connect(await socket_url(slack, app_token)) as socket:
            return int((await socket.receive_json(timeout=10)).get("num_connections", 1))
    except (aiohttp.ClientError, TimeoutError, TypeError):
        raise Unavailable("Slack's socket does not answer.") from None
