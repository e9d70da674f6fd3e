"""Slack's Web API, with its many ways of failing sorted into two."""

from collections.abc import Awaitable, Callable, Mapping
from typing import Any

import aiohttp
from slack_sdk.errors import SlackApiError
from slack_sdk.web.async_client import AsyncWebClient
from slack_sdk.web.async_slack_response import AsyncSlackResponse

from drew.errors import DrewError, Unavailable

Json = Mapping[str, Any]

_PASSING = ("ratelimited", "rate_limited", "internal_error", "fatal_error", "service_unavailable", "request_timeout")
_TIMEOUT_S = 15


class SlackRefused(DrewError):
    """Slack said no, and will say it again until someone changes something."""

    def __init__(self, code: str, needed_scope: str = "") -> None:
        fix = f" Add the scope {needed_scope} to the Slack app, and reinstall it." if needed_scope else ""
        super().__init__(f"Slack answered {code}.{fix}")
        self.code = code


def web_client(token: str, api_url: str, http: aiohttp.ClientSession) -> AsyncWebClient:
    # The SDK's own retry would send a post again after a dropped connection.
    return AsyncWebClient(token, base_url=api_url, session=http, retry_handlers=[], timeout=_TIMEOUT_S)


async def call(method: Callable[..., Awaitable[AsyncSlackResponse]], **arguments: Any) -> Json:
    data = (await call_for_response(method, **arguments)).data
    assert isinstance(data, dict)
    return data


async def call_for_response(
    method: Callable[..., Awaitable[AsyncSlackResponse]], **arguments: Any
) -> AsyncSlackResponse:
    try:
        return await method(**arguments)
    except SlackApiError as error:
        raise _sorted(error.response) from None
    except (aiohttp.ClientError, TimeoutError, ValueError) as error:
        raise Unavailable(f"Slack does not answer ({type(error).__name__}).") from None


def _sorted(response: Any) -> SlackRefused | Unavailable:
    data = getattr(response, "data", None)
    code = data.get("error", "") if isinstance(data, dict) else ""
    status = getattr(response, "status_code", 0)
    if status == 200 and code and code not in _PASSING and isinstance(data, dict):
        return SlackRefused(code, data.get("needed", ""))
    wait = response.headers.get("Retry-After", "")
    return Unavailable(f"Slack answered {code or status}.", float(wait) if wait.isdigit() else 0)


async def pages(
    method: Callable[..., Awaitable[AsyncSlackResponse]],
    key: str,
    on_call: Callable[[], None] = lambda: None,
    **arguments: Any,
) -> list[Json]:
    """Every item of a paged listing. A short page is not the end; only an empty cursor is."""
    items: list[Json] = []
    cursor = None
    while True:
        on_call()
        page = await call(method, cursor=cursor, limit=200, **arguments)
        items += page.get(key) or ()
        if not (cursor := (page.get("response_metadata") or {}).get("next_cursor")):
            return items
