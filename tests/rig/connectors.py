"""Servers for connectors, and the gateway's door in front of them with no engine."""

import contextlib
import json
import socket
import subprocess
import sys
from pathlib import Path

import aiohttp
from aiohttp import web
from msgspec.structs import replace

from drew.config.loading import parse_config
from drew.model.turns.turn import TurnId
from drew.permissions.grant import Grant
from drew.permissions.records import ConnectorCalled
from tests.rig import toml
from tests.standins.server import serve
from worker.gateway.connectors.door import ConnectorDoor
from worker.gateway.request import GatewayRequest
from worker.network.http import open_session

SECRET = "trk_9f8A/e7d6+c5B4a3210fedc="
PICTURE = "iVBORw0KGgoAAAANSUhEUgAAAAEAAAABCAYAAAAfFcSJAAAADUlEQVR42mP8z8BQDwAEhQGAhKmMIQAAAABJRU5ErkJggg=="


@contextlib.contextmanager
def running_tracker():
    """Gives its address. The socket listens from the start, so a request waits until the server is up."""
    program = Path(__file__).parents[1] / "standins" / "tracker.py"
    with socket.create_server(("127.0.0.1", 0)) as listener:
        command = [sys.executable, "-P", program, str(listener.fileno()), SECRET, PICTURE]
        process = subprocess.Popen(command, pass_fds=[listener.fileno()], env={})
        port = listener.getsockname()[1]
    try:
        with socket.create_connection(("127.0.0.1", port), timeout=120) as first:
            first.sendall(b"POST /expire HTTP/1.0\r\n\r\n")
            assert first.recv(100)
        yield f"http://127.0.0.1:{port}"
    finally:
        process.kill()
        process.wait()


def tool(name, is_read_only=True, **more):
    return {"name": name, "inputSchema": {"type": "object"}, "annotations": {"readOnlyHint": is_read_only}, **more}


def result(message, **fields):
    return {"jsonrpc": "2.0", "id": message["id"], "result": fields}


def text_reply(message, text):
    return result(message, content=[{"type": "text", "text": text}])


class OddServer:
    """For what the official package will not do. `on` has a handler for each method that is to behave otherwise."""

    def __init__(self):
        self.on = {}
        self.requests = []

    def sent(self, method):
        return [(message, headers) for name, message, headers in self.requests if name == method]

    async def handle(self, http):
        message = await http.json() if http.method == "POST" else {}
        method = message.get("method", http.method)
        self.requests.append((method, message, http.headers))
        if method in self.on:
            reply = await self.on[method](http, message)
            return web.json_response(reply) if type(reply) is dict else reply
        if method == "initialize":
            session = {"Mcp-Session-Id": f"s{len(self.sent('initialize'))}"}
            return web.json_response(result(message, protocolVersion="2025-06-18"), headers=session)
        if method == "tools/list":
            return web.json_response(result(message, tools=[tool("look"), tool("change", False)]))
        return web.json_response(text_reply(message, "Fine.")) if "id" in message else web.Response(status=202)


@contextlib.asynccontextmanager
async def serving(handle):
    app = web.Application()
    app.router.add_route("*", "/{path:.*}", handle)
    runner, url = await serve(app)
    try:
        yield url
    finally:
        await runner.cleanup()


class Turn:
    """A turn's side of the door, and the engine's side too."""

    def __init__(self, http, tools):
        self.http = http
        self.url = ""
        self.records = []
        grant = Grant(turn=TurnId("chat", 1), repo="acme/shop", profile="review", capability="write", left_usd=1)
        self.granted = replace(grant, connectors={"tracker": tuple(tools)})

    async def grant(self, token_hash):
        return self.granted

    async def record(self, turn, record):
        self.records.append(record)

    @property
    def outcomes(self):
        return list({one.key: one.call.outcome for one in self.records if isinstance(one, ConnectorCalled)}.values())

    async def rpc(self, method, **params):
        async with self.http.post(self.url, json={"id": 1, "method": method, "params": params}) as response:
            return json.loads(await response.text())["result"]

    async def tools(self):
        return {one["name"]: one for one in (await self.rpc("tools/list"))["tools"]}

    async def call(self, name, **arguments):
        reply = await self.rpc("tools/call", name=name, arguments=arguments)
        return ("error: " if reply["isError"] else "") + reply["content"][0]["text"]


@contextlib.asynccontextmanager
async def turn_with(folder, url, value=SECRET, **settings):
    """`value` is that of the secret's variable."""
    connectors = {"tracker": {"url": url, "secret": "TRACKER_TOKEN", **settings}}
    table = {"audit_dir": str(folder), "repos": [{"name": "acme/shop"}], "connectors": connectors}
    async with open_session() as http, aiohttp.ClientSession() as client:
        door = ConnectorDoor(parse_config(toml.dumps(table), folder), {"TRACKER_TOKEN": value}, http)
        turn = Turn(client, settings.get("tools", ()))

        async def handle(request):
            return await door.serve(GatewayRequest(request, turn.granted, "", turn))

        async with serving(handle) as address, contextlib.AsyncExitStack() as stack:
            stack.push_async_callback(door.close)
            turn.url = f"{address}/connectors/tracker"
            yield turn
