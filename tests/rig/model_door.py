"""The gateway's model door in front of the stand-in, and the real Claude Code in front of that, with no engine."""

import asyncio
import contextlib
import json
import os
import uuid

from aiohttp import web

from drew.claude.summary import summarise
from drew.model.turns.turn import TurnId
from drew.permissions.budgets.model_calls import UsageMetered
from drew.permissions.grant import Grant
from tests.rig import programs
from tests.standins.model import KEY, ModelStandIn
from tests.standins.server import serve
from worker.gateway.model.door import ModelDoor, refusal_response
from worker.gateway.request import GatewayRequest, Refuse
from worker.model.providers.anthropic import Anthropic
from worker.model.status import ApiStatus
from worker.network.http import open_session

_GRANT = Grant(turn=TurnId("CHAT", 1), repo="acme/shop", profile="review", capability="read", left_usd=1e6)


class Door:
    """It is its own authority: every call is granted, and `usage` keeps what the door settles."""

    def __init__(self, model, http, provider):
        self.model = model
        self.http = http
        self.reserved = []
        self.records = []
        self.usage = {}
        self.headers_received = []
        self.url = ""
        self.status = ApiStatus()
        self._door = ModelDoor(http, provider, self.status)

    async def grant(self, token_hash):
        return _GRANT

    async def reserve(self, token_hash, call):
        self.reserved.append(call)
        return "go"

    async def record(self, turn, record):
        self.records.append(record)
        if isinstance(record, UsageMetered):
            self.usage[record.key] = record.usage

    async def handle(self, request):
        self.headers_received.append(request.headers)
        try:
            return await self._door.serve(GatewayRequest(request, _GRANT, "", self))
        except Refuse as refused:
            return refusal_response(refused.refusal, request.path)


@contextlib.asynccontextmanager
async def model_standin():
    model = ModelStandIn()
    await model.start()
    try:
        yield model
    finally:
        await model.close()


@contextlib.asynccontextmanager
async def open_door(key=KEY):
    async with model_standin() as model, door_to(model, Anthropic(model.url, key)) as door:
        yield door


@contextlib.asynccontextmanager
async def door_to(model, provider):
    async with open_session() as http:
        door, app = Door(model, http, provider), web.Application()
        app.router.add_route("*", "/v1/{path:.*}", door.handle)
        runner, door.url = await serve(app)
        try:
            yield door
        finally:
            await runner.cleanup()


class Conversation:
    """One Claude Code process that takes many messages, which is much quicker than a process for each."""

    def __init__(self, process):
        self._process = process

    async def ask(self, text="hello"):
        """The summary of the turn that answers it."""
        message = {"type": "user", "message": {"role": "user", "content": text}}
        return summarise(await self._exchange(message, until="result"))

    async def set_model(self, name):
        request = {"subtype": "set_model", "model": name}
        lines = await self._exchange(
            {"type": "control_request", "request_id": str(uuid.uuid4()), "request": request}, until="control_response"
        )
        assert json.loads(lines[-1])["response"]["subtype"] == "success", lines[-1]

    async def _exchange(self, event, until):
        self._process.stdin.write(json.dumps(event).encode() + b"\n")
        lines = []
        while not lines or json.loads(lines[-1])["type"] != until:
            lines.append(await self._process.stdout.readline())
        return lines


@contextlib.asynccontextmanager
async def conversation(door, folder, *flags, **env):
    process = await asyncio.create_subprocess_exec(
        programs.claude(),
        *("-p", "--verbose", "--input-format", "stream-json", "--output-format", "stream-json"),
        *("--permission-mode", "bypassPermissions", "--tools", "Bash,Read,Agent", *flags),
        cwd=folder,
        env={
            "PATH": os.defpath,
            "HOME": str(folder),
            "IS_SANDBOX": "1",
            "ANTHROPIC_API_KEY": "turn-token",
            "ANTHROPIC_BASE_URL": door.url,
            "CLAUDE_CODE_MAX_RETRIES": "0",
            "CLAUDE_CODE_DISABLE_BACKGROUND_TASKS": "1",
            "CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC": "1",
            **env,
        },
        stdin=asyncio.subprocess.PIPE,
        stdout=asyncio.subprocess.PIPE,
        limit=2**24,
    )
    try:
        yield Conversation(process)
    finally:
        process.terminate()
        await process.communicate()
