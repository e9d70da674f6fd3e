"""Streams Messages calls upstream with the real credential, each under a reservation of its cost."""

import asyncio
import contextlib
from collections.abc import Mapping
from weakref import WeakValueDictionary

import aiohttp
import msgspec
from aiohttp import web
from msgspec.structs import replace

from drew.claude.api_errors import REFUSED_CODE, SESSION_ERRORS, SPEND_CAP_CODE, TRANSIENT, with_retry_after
from drew.model.access import Refusal
from drew.model.turns.api_error import ModelError
from drew.model.turns.turn import TurnId
from drew.text import one_line, well_formed_json
from drew.wording.agent import refusals
from worker.gateway.model.bounds import bounds_of
from worker.gateway.model.look_back import with_last_call_marked
from worker.gateway.model.prefix import with_lean_prefix
from worker.gateway.model.reserved_call import ReservedCall, reserved_call
from worker.gateway.model.rules import forbidden_feature
from worker.gateway.model.web_search import with_searches_limited
from worker.gateway.request import GatewayRequest, Refuse, refusal_text
from worker.model.providers.cloud import CLOUD_PATH
from worker.model.providers.provider import Call, Provider
from worker.model.replies import ErrorReply
from worker.model.status import ApiStatus

# Prefixes of header names. Other `anthropic-` headers are dropped, because they can choose whose account is billed.
_REQUEST_HEADERS = ("anthropic-version", "anthropic-beta", "user-agent", "x-app", "x-claude-code-")
# It tells Claude Code from a program of the repository's, whose tools may have the same names.
_SESSION_HEADER = "x-claude-code-session-id"
_RESPONSE_HEADERS = ("content-type", "request-id", "retry-after", "x-should-retry", "anthropic-ratelimit-")
# For each turn, so that no turn can use up the connections of this machine.
_CALLS_AT_ONCE = 16
_TIMEOUT = aiohttp.ClientTimeout(sock_connect=15, sock_read=600)
# In a cloud's mode, Claude Code retries these, and replaces their message with advice about its own credentials.
_REWORDED_STATUSES = (401, 403, 404)
_STATUS_LEFT_ALONE = 424


class ModelDoor:
    def __init__(self, http: aiohttp.ClientSession, provider: Provider, status: ApiStatus) -> None:
        self._http = http
        self._provider = provider
        self._status = status
        self._slots: WeakValueDictionary[TurnId, asyncio.Semaphore] = WeakValueDictionary()

    async def serve(self, request: GatewayRequest) -> web.StreamResponse:
        asked, size_bytes = await self._read(request.http)
        if feature := forbidden_feature(asked.body, request.grant.may_search):
            raise Refuse(refusals.model_feature(feature))
        model = str(asked.body.get("model"))
        target = self._provider.target(model)
        if target is None:
            raise Refuse(refusals.model_feature(f"the model {one_line(model, 100)}"))
        bounds = bounds_of(asked.body, size_bytes, target)
        slots = self._slots.setdefault(request.grant.turn, asyncio.Semaphore(_CALLS_AT_ONCE))
        async with slots:
            if asked.only_counts:
                return await self._call(request, asked, ReservedCall(bounds))
            async with reserved_call(request, bounds) as call:
                return await self._call(request, asked, call)

    async def _read(self, http: web.BaseRequest) -> tuple[Call, int]:
        """The call and its size. What is sent is encoded anew, as two parsers may read a repeated key differently."""
        if http.method != "POST" or not self._provider.serves(http.path):
            raise Refuse(refusals.no_door(http.method, http.path))
        try:
            body = msgspec.json.decode(well_formed_json(await http.read()), type=dict[str, object])
            asked = self._provider.call_in(http.path, body)
            if _SESSION_HEADER in http.headers:
                asked = replace(asked, body=with_last_call_marked(with_lean_prefix(asked.body)))
            size_bytes = len(msgspec.json.encode(asked.body))
        except (ValueError, RecursionError) as error:
            raise Refuse(refusals.unreadable(str(error))) from None
        headers = _headers_starting_with(_REQUEST_HEADERS, http.headers)
        limited = with_searches_limited(asked.body)
        return replace(asked, body=limited, headers=headers, is_beta=bool(http.query.get("beta"))), size_bytes

    async def _call(self, request: GatewayRequest, asked: Call, call: ReservedCall) -> web.StreamResponse:
        provider, path = self._provider, request.http.path
        # Counting has limits of its own, works with no credit, and is missing from some LLM gateways.
        status = ApiStatus() if asked.only_counts else self._status

        def failed(reply: ErrorReply) -> web.Response:
            status.note_error(reply.classified())
            return _error_response(reply, path)

        call.may_be_billed = True
        try:
            upstream = await provider.send(self._http, asked, _TIMEOUT)
        except (aiohttp.ClientError, TimeoutError) as error:
            # A connection that fails before any reply is an outage. One that stays silent may have a model at work.
            call.may_be_billed = isinstance(error, aiohttp.SocketTimeoutError)
            return failed(provider.no_reply(error))
        if isinstance(upstream, ErrorReply):
            call.may_be_billed = False
            return failed(upstream)
        async with upstream:
            status.note_limits(str(asked.body.get("model")), upstream.headers)
            call.may_be_billed = upstream.status == 200
            if upstream.status == 200 and upstream.content_type == provider.stream_type:
                status.note_answer()
                response = await _relay_stream(request, provider, upstream, call)
                if call.meter.failed_at_once:
                    status.note_error(ModelError("broken_stream"))
                return response
            try:
                reply = await provider.read(upstream)
            except (aiohttp.ClientError, TimeoutError) as error:
                return failed(provider.no_reply(error))
        if isinstance(reply, ErrorReply):
            call.may_be_billed = False
            return failed(reply)
        status.note_answer()
        call.meter.feed_json(reply)
        call.feed_stream(reply)
        return web.Response(body=reply, headers=_headers_starting_with(_RESPONSE_HEADERS, upstream.headers))


def _headers_starting_with(prefixes: tuple[str, ...], headers: Mapping[str, str]) -> dict[str, str]:
    return {name.lower(): value for name, value in headers.items() if name.lower().startswith(prefixes)}


def _error_response(reply: ErrorReply, path: str) -> web.Response:
    """Keeps the API's own message, because Claude Code recovers from some errors by their wording."""
    error, headers = reply.classified(), _headers_starting_with(_RESPONSE_HEADERS, reply.headers)
    headers.pop("content-type", None)
    if error.cause in TRANSIENT and error.retry_after_s:
        reply = replace(reply, message=with_retry_after(reply.message, error.retry_after_s))
    if error.cause not in (*TRANSIENT, *SESSION_ERRORS):
        # Otherwise Claude Code retries a bad key, or an account at its spend limit, for three minutes.
        headers["x-should-retry"] = "false"
    return _in_api_form(reply, headers, path)


async def _relay_stream(
    request: GatewayRequest, provider: Provider, upstream: aiohttp.ClientResponse, call: ReservedCall
) -> web.StreamResponse:
    response = web.StreamResponse(headers=_headers_starting_with(_RESPONSE_HEADERS, upstream.headers))
    with contextlib.suppress(aiohttp.ClientError, ConnectionError, TimeoutError):
        await response.prepare(request.http)
        async for chunk in provider.events(upstream):
            call.feed_stream(chunk)
            await response.write(provider.framed(chunk))
        return response
    # A response that broke off must not look complete to Claude Code.
    if request.http.transport:
        request.http.transport.close()
    return response


def refusal_response(refusal: Refusal, path: str) -> web.Response:
    """The error code reaches Claude Code's result, where it tells this refusal from one of the API's."""
    code = SPEND_CAP_CODE if refusal.rule == refusals.SPEND_CAP.rule else REFUSED_CODE
    reply = ErrorReply(403, refusal_text(refusal), "permission_error", {"error_code": code})
    return _in_api_form(reply, {"x-should-retry": "false"}, path)


def outage_response(message: str, path: str) -> web.Response:
    return _in_api_form(ErrorReply(503, message), {"x-should-retry": "true"}, path)


def _in_api_form(reply: ErrorReply, headers: Mapping[str, str], path: str) -> web.Response:
    is_reworded = path.startswith(CLOUD_PATH) and reply.status in _REWORDED_STATUSES
    status = _STATUS_LEFT_ALONE if is_reworded else reply.status
    return web.Response(body=reply.as_json(), status=status, headers=headers, content_type="application/json")
