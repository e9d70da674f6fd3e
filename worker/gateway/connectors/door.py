"""Serves each connector to a turn as an MCP server of the gateway's own. Only calls of allowed tools go further."""

import asyncio
import contextlib
import json
import uuid
from collections.abc import AsyncIterator, Mapping
from functools import partial
from pathlib import Path
from typing import Any

import aiohttp
from aiohttp import web
from msgspec.structs import replace

from drew.config.schema import Config
from drew.connectors.results import content_of
from drew.connectors.tools import RemoteTool
from drew.errors import Unavailable
from drew.host.paths import Paths
from drew.model.turns.connector_call import ConnectorCall
from drew.model.turns.turn import TurnId
from drew.permissions.connectors import MOST_CALLS, fit_in_a_prompt, offered, tool_refusal
from drew.permissions.grant import Grant
from drew.permissions.records import ConnectorCalled
from drew.secret_shapes import without_secret_shapes
from drew.text import one_line
from drew.wording.agent import connectors as wording
from drew.wording.agent.tools import outage
from worker.gateway.connectors.catalogue import Catalogue, Tools
from worker.gateway.connectors.errors import ConnectorError
from worker.gateway.connectors.session import Session
from worker.gateway.connectors.transport import Json
from worker.gateway.mcp.protocol import serve_tools, text_result
from worker.gateway.request import GatewayRequest, Refuse

PATH = "/connectors/"

# It stands for all of a connector's tools when they cannot be listed, so that the turn can still reach them.
_ANY_TOOL = "drew_any_tool"
_ANY_TOOL_SCHEMA = {
    "type": "object",
    "properties": {"describe": {"type": "string"}, "tool": {"type": "string"}, "arguments": {"type": "object"}},
}
_CALLS_AT_ONCE = 4
_RECORDED_ARGUMENTS_CHARS = 200


class ConnectorDoor:
    def __init__(self, config: Config, secrets: Mapping[str, str], http: aiohttp.ClientSession) -> None:
        folder = Paths(Path(config.audit_dir)).connectors
        self._catalogues = {
            name: Catalogue(name, connector, secrets, http, folder) for name, connector in config.connectors.items()
        }
        # A server may keep state in a session, so turns share none.
        self._sessions: dict[TurnId, dict[str, tuple[Session, asyncio.Semaphore]]] = {}
        self._closing: set[asyncio.Task[None]] = set()

    def read_ahead(self) -> None:
        for catalogue in self._catalogues.values():
            catalogue.refresh()

    def forget(self, turn: TurnId) -> None:
        """The turn's end does not wait for a server."""
        for session, _ in self._sessions.pop(turn, {}).values():
            task = asyncio.create_task(session.close())
            self._closing.add(task)
            task.add_done_callback(self._closing.discard)

    async def close(self) -> None:
        for turn in list(self._sessions):
            self.forget(turn)
        await asyncio.gather(*self._closing, *(catalogue.close() for catalogue in self._catalogues.values()))

    async def serve(self, request: GatewayRequest) -> web.Response:
        name = request.http.path.removeprefix(PATH)
        listing, result_of = partial(self.listing, request.grant, name), partial(self._result_of, request, name)
        return await serve_tools(request.http, listing, result_of)

    async def listing(self, grant: Grant, name: str) -> list[Json]:
        if name not in grant.connectors:
            return []
        if not (catalogue := self._catalogues.get(name)):
            problem = wording.not_on_this_runner(name)
        elif (known := await catalogue.known()) is None:
            problem = catalogue.problem or wording.STILL_LISTING
        elif fit_in_a_prompt(tools := self._offered(grant, name, known)):
            return list(map(_described, tools))
        else:
            problem = wording.TOO_MANY_TOOLS
        return [{"name": _ANY_TOOL, "description": wording.any_tool(name, problem), "inputSchema": _ANY_TOOL_SCHEMA}]

    def _offered(self, grant: Grant, name: str, tools: Tools) -> list[RemoteTool]:
        """On a remote runner, both the engine's list and the runner's own bind."""
        by_engine = offered(tools, grant.connectors.get(name, ()), grant.capability)
        return offered(by_engine, self._catalogues[name].connector.tools, grant.capability)

    async def _result_of(self, request: GatewayRequest, name: str, called: str, arguments: Any) -> Json:
        """Every failure is a result, because the agent reads those and can act on them."""
        try:
            return await self._call(request, name, called, arguments or {})
        except Refuse as refused:
            text = await request.record_refusal(refused.refusal)
        except ConnectorError as error:
            text = wording.failed(name, str(error), error.may_have_run)
        except Unavailable as error:
            text = outage(str(error))
        return text_result(text, is_error=True)

    async def _call(self, request: GatewayRequest, name: str, called: str, arguments: Any) -> Json:
        if name not in request.grant.connectors:
            raise Refuse(wording.not_granted(name))
        if not (catalogue := self._catalogues.get(name)):
            raise ConnectorError(wording.not_on_this_runner(name))
        tools = await catalogue.current()
        if called == _ANY_TOOL and isinstance(arguments, dict):
            if not arguments.get("tool"):
                return text_result(_overview(self._offered(request.grant, name, tools), arguments), is_error=False)
            called, arguments = str(arguments["tool"]), arguments.get("arguments") or {}
        if not isinstance(arguments, dict):
            return text_result(wording.ARGUMENTS_NO_OBJECT, is_error=True)
        if not (tool := next((tool for tool in tools if called in (tool.alias, tool.name)), None)):
            raise Refuse(wording.not_listed(name, called))
        sessions = self._sessions.setdefault(request.grant.turn, {})
        if name not in sessions:
            sessions[name] = catalogue.new_session(), asyncio.Semaphore(_CALLS_AT_ONCE)
        session, slots = sessions[name]
        async with slots:
            # Read again, because the list and the slot may have taken long.
            self._require_allowed(await request.fresh_grant(), name, tool)
            async with _recorded(request, name, tool, arguments) as result:
                # In a thread, because searching megabytes of pictures for the secret would hold up every other turn.
                result |= await asyncio.to_thread(_for_the_agent, await session.call(tool, arguments), session)
        return result

    def _require_allowed(self, grant: Grant, name: str, tool: RemoteTool) -> None:
        if name not in grant.connectors:
            raise Refuse(wording.not_granted(name))
        for listed in (grant.connectors[name], self._catalogues[name].connector.tools):
            if refusal := tool_refusal(name, tool, listed, grant.capability):
                raise Refuse(refusal)
        if grant.connector_calls >= MOST_CALLS:
            raise Refuse(wording.TOO_MANY_CALLS)


@contextlib.asynccontextmanager
async def _recorded(request: GatewayRequest, name: str, tool: RemoteTool, arguments: Json) -> AsyncIterator[Json]:
    """Records the call before it is sent, and then its outcome, by the result that the block fills in."""
    shown = one_line(without_secret_shapes(json.dumps(arguments, ensure_ascii=False)), _RECORDED_ARGUMENTS_CHARS)
    key, call = uuid.uuid4().hex[:12], ConnectorCall(name, tool.name, shown, tool.is_read_only, "unknown")
    await request.record(ConnectorCalled(key, call))
    result: Json = {}
    try:
        yield result
        call = replace(call, outcome="failed" if result["isError"] else "answered")
    except ConnectorError as error:
        call = replace(call, outcome="unknown" if error.may_have_run else "failed")
        raise
    finally:
        # The call has been made, so the agent gets its result even if this fails.
        with contextlib.suppress(Unavailable):
            await request.record(ConnectorCalled(key, call))


def _for_the_agent(result: Json, session: Session) -> Json:
    """Built anew, so nothing else of the server's reaches Claude Code, which obeys some fields of `_meta`."""
    if result.get("resultType") == "input_required":
        return text_result(wording.NEEDS_A_PERSON, is_error=True)
    text, images = content_of(result, session.redactor)
    shown = text_result(text, is_error=bool(result.get("isError")))
    return {**shown, "content": shown["content"] + images}


def _described(tool: RemoteTool) -> Json:
    marks = {"readOnlyHint": tool.is_read_only}
    return {"name": tool.alias, "description": tool.description, "inputSchema": tool.schema, "annotations": marks}


def _overview(tools: list[RemoteTool], arguments: Json) -> str:
    if wanted := next((tool for tool in tools if tool.alias == arguments.get("describe")), None):
        return json.dumps(_described(wanted), ensure_ascii=False)
    return "\n".join(f"{tool.alias}: {one_line(tool.description, 100)}" for tool in tools) or wording.NO_TOOLS
