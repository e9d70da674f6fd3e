"""Answers a turn that asks for its services. As with set-up, the turn is running by then, and asks until it is told."""

import asyncio
import contextlib
from collections.abc import AsyncIterator, Callable
from dataclasses import dataclass, field
from pathlib import Path

import msgspec
from aiohttp import web
from docker.errors import APIError

from drew.errors import Unavailable
from drew.model.turns.turn import ServiceFault, TurnId
from drew.services.choice import Choice
from drew.services.messages import Reply, Request
from drew.wording.turns import services as words
from worker.gateway.request import GatewayRequest
from worker.sandbox.docker_sandbox import DockerSandbox
from worker.sandbox.interface import Sandbox
from worker.services.containers import Place, ServiceContainer
from worker.services.group import ServiceGroup

_REPLY_WITHIN_S = 0.2


@dataclass(frozen=True)
class Wanted:
    choice: Choice = field(default_factory=Choice)
    cpus: float | None = None
    hosts_file: Path = Path()


@dataclass
class _Running:
    group: ServiceGroup
    guard: asyncio.Task[None]
    start: asyncio.Task[list[str | ServiceFault]] | None = None


class ServiceDesk:
    def __init__(self, sandbox: Sandbox, wanted_by: Callable[[TurnId], Wanted]) -> None:
        self._sandbox = sandbox
        self._wanted_by = wanted_by
        self._turns: dict[TurnId, _Running] = {}

    async def serve(self, request: GatewayRequest) -> web.Response:
        try:
            asked = msgspec.json.decode(await request.http.read(), type=Request)
            reply = await self._reply(request.grant.turn, asked)
        except ValueError as error:
            return web.Response(status=400, text=str(error))
        except (APIError, Unavailable) as error:
            return web.Response(status=503, text=str(error))
        return web.Response(body=msgspec.json.encode(reply), content_type="application/json")

    async def _reply(self, turn: TurnId, asked: Request) -> Reply:
        choice = self._wanted_by(turn).choice
        lines = [words.withheld_line(one.name for one in choice.withheld)] if choice.withheld else []
        if not (running := await self._running(turn)):
            lines += [words.no_docker_line(one.name for one in choice.started)] if choice.started else []
            return Reply(lines=tuple(lines))
        if asked.is_last:
            return Reply(faults=tuple(await running.group.exits()))
        running.start = running.start or asyncio.create_task(running.group.start())
        running.group.hear(asked.listeners)
        await asyncio.wait([running.start], timeout=_REPLY_WITHIN_S)
        if not running.start.done():
            return Reply(doing=words.starting(running.group.waiting))
        results = [] if running.start.cancelled() else running.start.result()
        faults = tuple(result for result in results if isinstance(result, ServiceFault))
        if sentences := [result for result in results if isinstance(result, str)]:
            lines.insert(0, words.running_line(sentences))
        return Reply(lines=(*lines, *map(words.fault_line, faults)), faults=faults)

    async def _running(self, turn: TurnId) -> _Running | None:
        sandbox, wanted = self._sandbox, self._wanted_by(turn)
        if turn not in self._turns and wanted.choice.started and isinstance(sandbox, DockerSandbox):
            container, host = await sandbox.container_id(turn.chat), await sandbox.host()
            place = Place(container, sandbox.labels(turn.chat), host, wanted.cpus, wanted.hosts_file)
            containers = [ServiceContainer(sandbox.docker, service, place) for service in wanted.choice.started]
            # The turn and its follower may both have come this far.
            if turn not in self._turns:
                group = ServiceGroup(containers, sandbox.pulls)
                self._turns[turn] = _Running(group, asyncio.create_task(group.keep_within_disk()))
        return self._turns.get(turn)

    @contextlib.asynccontextmanager
    async def following(self, turn: TurnId) -> AsyncIterator[None]:
        """An adopted turn does not ask again, and its services must still be kept within their bounds."""
        finding = asyncio.create_task(self._find(turn))
        try:
            yield
        finally:
            finding.cancel()
            await asyncio.wait([finding])
            await self.end_turn(turn)

    async def _find(self, turn: TurnId) -> None:
        while True:
            with contextlib.suppress(APIError, Unavailable):
                await self._running(turn)
                return
            await asyncio.sleep(1)

    async def end_turn(self, turn: TurnId) -> None:
        """After it, nothing is being started for the turn. The sandbox removes what runs."""
        if running := self._turns.pop(turn, None):
            tasks: list[asyncio.Task[object]] = [running.guard, *([running.start] if running.start else [])]
            for task in tasks:
                task.cancel()
            await asyncio.gather(*tasks, return_exceptions=True)

    async def close(self) -> None:
        for turn in list(self._turns):
            await self.end_turn(turn)
