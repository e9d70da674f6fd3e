"""Slack's Web API, with each failure raised as either `SlackRefused` or `Unavailable`."""

import asyncio
from collections.abc import Awaitable, Callable
from typing import Any

import aiohttp
from slack_sdk.errors import SlackApiError
from slack_sdk.web.async_client import AsyncWebClient
from slack_sdk.web.async_slack_response import AsyncSlackResponse

from drew.errors import Unavailable
from drew.slack.values import Json
from drew.text import well_formed
from engine.ports.slack import SlackRefused
from worker.network.connection_errors import unreachable

_TEMPORARY_ERRORS = (
    *("ratelimited", "rate_limited", "message_limit_exceeded"),
    *("internal_error", "fatal_error", "unknown_error", "service_unavailable", "request_timeout", "invalid_cursor"),
    # While the workspace moves into an Enterprise Grid organisation.
    *("team_added_to_org", "org_login_required"),
)
_MOST_WAITS_A_LISTING = 10
_TIMEOUT_S = 15


def web_client(token: str, api_url: str, http: aiohttp.ClientSession) -> AsyncWebClient:
    # The SDK's own retry would send a post again after a dropped connection.
    client = AsyncWebClient(token, base_url=api_url, session=http, retry_handlers=[], timeout=_TIMEOUT_S)
    # The session picks the proxy. The SDK's own reading of the variables ignores NO_PROXY.
    client.proxy = None
    return client


async def call(method: Callable[..., Awaitable[AsyncSlackResponse]], **arguments: Any) -> Json:
    data = well_formed((await call_for_response(method, **arguments)).data)
    assert isinstance(data, dict)
    return data


async def call_for_response(
    method: Callable[..., Awaitable[AsyncSlackResponse]], **arguments: Any
) -> AsyncSlackResponse:
    try:
        return await method(**arguments)
    except SlackApiError as error:
        raise _refusal_or_outage(error.response) from None
    except (aiohttp.ClientError, TimeoutError, ValueError) as error:
        client: AsyncWebClient = method.__self__  # type: ignore[attr-defined]
        raise unreachable("Slack", client.base_url, error) from None


def _refusal_or_outage(response: Any) -> SlackRefused | Unavailable:
    data = getattr(response, "data", None)
    code = data.get("error", "") if isinstance(data, dict) else ""
    status = getattr(response, "status_code", 0)
    if status == 200 and code and code not in _TEMPORARY_ERRORS and isinstance(data, dict):
        return SlackRefused(code, data.get("needed", ""))
    wait = response.headers.get("Retry-After", "")
    return Unavailable(f"Slack answered {code or status}.", float(wait) if wait.isdigit() else 0)


async def pages(
    method: Callable[..., Awaitable[AsyncSlackResponse]],
    key: str,
    on_call: Callable[[], None] = lambda: None,
    limit: int = 200,
    **arguments: Any,
) -> list[Json]:
    """Every item of a paged listing. A short page is not the end; only an empty cursor is."""
    items: list[Json] = []
    cursor, waits = None, 0
    while True:
        on_call()
        try:
            page = await call(method, cursor=cursor, limit=limit, **arguments)
        except Unavailable as outage:
            # Starting again would meet the rate limit at the same page every time.
            if not (cursor and outage.retry_after_s) or (waits := waits + 1) > _MOST_WAITS_A_LISTING:
                raise
            await asyncio.sleep(outage.retry_after_s)
            continue
        items += page.get(key) or ()
        if not (cursor := (page.get("response_metadata") or {}).get("next_cursor")):
            return items
