"""Streams Messages calls upstream with the real key, and counts their tokens."""

import asyncio
import contextlib
import uuid
from weakref import WeakValueDictionary

import aiohttp
import msgspec
from aiohttp import web

from drew.grant import Used
from drew.turn import TurnId
from drew.wording import refusals
from worker.gateway.model_rules import Meter, reaching_feature
from worker.gateway.visit import Refuse, Visit

PATHS = ("/v1/messages", "/v1/messages/count_tokens")
_PASSED_UP = ("anthropic-version", "anthropic-beta", "user-agent", "x-app", "x-claude-code-session-id")
_PASSED_DOWN = ("content-type", "request-id", "retry-after", "x-should-retry")
_CALLS_AT_ONCE = 4
_TIMEOUT = aiohttp.ClientTimeout(sock_connect=15, sock_read=600)


class ModelDoor:
    def __init__(self, http: aiohttp.ClientSession, base_url: str, api_key: str) -> None:
        self._http = http
        self._base_url = base_url
        self._api_key = api_key
        self._slots: WeakValueDictionary[TurnId, asyncio.Semaphore] = WeakValueDictionary()

    async def serve(self, visit: Visit) -> web.StreamResponse:
        try:
            body = msgspec.json.decode(await visit.request.read(), type=dict[str, object])
        except (ValueError, RecursionError) as error:
            raise Refuse(refusals.unreadable(str(error))) from None
        if feature := reaching_feature(body):
            raise Refuse(refusals.model_feature(feature))
        # A call's cost is known only afterwards. So few at once bounds how far they can overshoot the cap together.
        slots = self._slots.setdefault(visit.grant.turn, asyncio.Semaphore(_CALLS_AT_ONCE))
        async with slots:
            if (await visit.fresh_grant()).left_usd <= 0:
                raise Refuse(refusals.SPEND_CAP)
            return await self._call(visit, body)

    async def _call(self, visit: Visit, body: dict[str, object]) -> web.StreamResponse:
        request = visit.request
        headers = {name: request.headers[name] for name in _PASSED_UP if name in request.headers}
        try:
            upstream = await self._http.post(
                self._base_url + request.path,
                params={"beta": "true"} if request.query.get("beta") else None,
                # What was judged is what is sent: with a repeated key, two parsers could read different requests.
                data=msgspec.json.encode(body),
                headers=headers | {"content-type": "application/json", "x-api-key": self._api_key},
                allow_redirects=False,
                timeout=_TIMEOUT,
            )
        except (aiohttp.ClientError, TimeoutError):
            return model_error(502, "DREW's gateway cannot reach the model API.", retry=True)
        async with upstream:
            return await _relay(visit, upstream)


async def _relay(visit: Visit, upstream: aiohttp.ClientResponse) -> web.StreamResponse:
    headers = {name: upstream.headers[name] for name in _PASSED_DOWN if name in upstream.headers}
    if upstream.status == 401:
        # Else the CLI tries the same bad key for three minutes.
        headers["x-should-retry"] = "false"
    response = web.StreamResponse(status=upstream.status, headers=headers)
    meter, key, recorded = Meter(), uuid.uuid4().hex[:12], None
    try:
        with contextlib.suppress(aiohttp.ClientError, ConnectionError, TimeoutError):
            if upstream.content_type != "text/event-stream":
                whole = await upstream.read()
                meter.feed_json(whole)
                return web.Response(status=upstream.status, headers=headers, body=whole)
            await response.prepare(visit.request)
            async for chunk in upstream.content.iter_any():
                meter.feed_stream(chunk)
                # The input is owed from the first event on, even if the engine dies before the last.
                if meter.usage and not recorded:
                    await visit.record(Used(key, recorded := meter.usage))
                await response.write(chunk)
            return response
        # A response that broke off must not look whole to the CLI.
        if visit.request.transport:
            visit.request.transport.close()
        return response
    finally:
        if meter.usage and meter.usage != recorded:
            await visit.record(Used(key, meter.usage))


def model_error(status: int, message: str, retry: bool = False) -> web.Response:
    body = {"type": "error", "error": {"type": "api_error" if retry else "permission_error", "message": message}}
    return web.json_response(body, status=status, headers={"x-should-retry": str(retry).lower()})
