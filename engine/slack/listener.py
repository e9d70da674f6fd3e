"""Socket Mode. A message is in the ledger before Slack is told that it arrived."""

import asyncio
import contextlib
from collections.abc import Awaitable, Callable

from slack_sdk.socket_mode.aiohttp import SocketModeClient
from slack_sdk.socket_mode.async_client import AsyncBaseSocketModeClient
from slack_sdk.socket_mode.request import SocketModeRequest
from slack_sdk.socket_mode.response import SocketModeResponse

from drew.errors import DrewError, Unavailable
from engine.health import Health
from engine.slack.api import Json, SlackRefused, call
from engine.slack.workspace import SlackWorkspace
from engine.tasks import persist, report

_CONNECT_TIMEOUT_S = 15
_LOOK_EVERY_S = 1
_LOOKS_BEFORE_REBUILD = 3


class Listener:
    def __init__(
        self,
        slack: SlackWorkspace,
        app_token: str,
        health: Health,
        on_payload: Callable[[Json], Awaitable[None]],
        on_connected: Callable[[], None],
    ) -> None:
        self._slack = slack
        self._app_token = app_token
        self._health = health
        self._on_payload = on_payload
        self._on_connected = on_connected
        self._unused_url = ""

    async def check(self) -> None:
        self._unused_url = await socket_url(self._slack, self._app_token)

    async def run(self) -> None:
        while True:
            await persist("listener", self._listen)

    async def _listen(self) -> None:
        """Returns when the link stays down. A new client is made then, as the SDK would retry a spent URL for ever."""
        url, self._unused_url = self._unused_url, ""
        client = SocketModeClient(self._app_token, web_client=self._slack.web)
        client.socket_mode_request_listeners.append(self._on_request)
        client.message_listeners.append(self._on_frame)
        try:
            client.wss_uri = url or await socket_url(self._slack, self._app_token)
            try:
                async with asyncio.timeout(_CONNECT_TIMEOUT_S):
                    await client.connect()  # type: ignore[no-untyped-call]
            except TimeoutError:
                raise Unavailable("Slack's socket does not answer.") from None
            looks_down = 0
            while looks_down < _LOOKS_BEFORE_REBUILD:
                await asyncio.sleep(_LOOK_EVERY_S)
                looks_down = 0 if await client.is_connected() else looks_down + 1
            self._health.report("slack", False, "The socket closed. Reconnecting.")
        except (Unavailable, DrewError) as error:
            self._health.report("slack", False, str(error))
            raise
        finally:
            await client.close()  # type: ignore[no-untyped-call]

    async def _on_frame(self, _: AsyncBaseSocketModeClient, frame: Json, __: str | None) -> None:
        if frame.get("type") == "hello":
            others = frame.get("num_connections", 1) - 1
            warning = f"; {others} more connection(s) to this Slack app will take some of its events" if others else ""
            self._health.report("slack", True, f"connected{warning}")
            self._on_connected()

    async def _on_request(self, client: AsyncBaseSocketModeClient, request: SocketModeRequest) -> None:
        try:
            await self._on_payload(request.payload)
        except Exception as error:
            # With no acknowledgement Slack sends it again, and failing that the backstop finds it.
            report("listener", error)
            return
        with contextlib.suppress(ConnectionError):
            await client.send_socket_mode_response(SocketModeResponse(request.envelope_id))


async def socket_url(slack: SlackWorkspace, app_token: str) -> str:
    """Asked here, because with a bad token the SDK's `connect` neither returns nor raises."""
    await slack.identity()
    try:
        return str((await call(slack.web.apps_connections_open, app_token=app_token))["url"])
    except SlackRefused as refusal:
        raise DrewError(
            f"Slack rejected SLACK_APP_TOKEN ({refusal.code}). Make an app-level token (xapp-…) with the scope "
            "connections:write on the app's Basic Information page."
        ) from None
