"""The console's copy of the engine's state. It reattaches by itself."""

import asyncio
import time
from collections.abc import Callable
from pathlib import Path
from typing import Any

import msgspec

from drew.config.schema import Config
from drew.control.client import Client, connect
from drew.control.protocol import AnyRequest, Diff, HealthReport, LedgerSnapshot, Notice, Subscribe, Transcript
from drew.control.sync import with_diff
from drew.errors import DrewError
from drew.model.health import HealthCheck
from drew.model.state import empty_state
from drew.model.turns.turn import TurnRecord


class Link:
    def __init__(self, socket: Path, retry_s: float = 0.5) -> None:
        self.state = empty_state()
        self.config = Config()
        self.checks: dict[str, HealthCheck] = {}
        self.connected = False
        self.ever_connected = False
        self.problem = ""
        self.on_change: Callable[[], None] = lambda: None
        self._socket = socket
        self._retry_s = retry_s
        self._client: Client | None = None
        self._seq = 0
        self._engine_ahead_s = 0.0
        self._lost_at = 0.0

    def now(self) -> float:
        """The engine's time. It stands still while the engine is away, like everything else on the screen."""
        return self._engine_ahead_s + (time.time() if self.connected else self._lost_at)

    async def run(self) -> None:
        while True:
            try:
                async with connect(self._socket) as self._client:
                    await self._client.call(Subscribe(), self._on_notice)
            except DrewError as problem:
                self._lost_at = time.time() if self.connected else self._lost_at
                self.connected, self.problem = False, str(problem)
                self.on_change()
            await asyncio.sleep(self._retry_s)

    def _on_notice(self, notice: Notice) -> None:
        match notice:
            case LedgerSnapshot():
                self.state, self.config, self._seq = notice.state, notice.config, notice.seq
                self._engine_ahead_s = notice.now - time.time()
                self.connected = self.ever_connected = True
            case Diff():
                if notice.seq != self._seq + 1:
                    raise DrewError("A change was missed.")
                self.state, self._seq = with_diff(self.state, notice), notice.seq
            case HealthReport():
                self.checks, self._engine_ahead_s = notice.checks, notice.now - time.time()
        self.on_change()

    async def call(self, request: AnyRequest) -> Any:
        if not (self.connected and self._client):
            raise DrewError("The engine is not running.")
        return await self._client.call(request)

    async def transcript(self, request: Transcript, on_notice: Callable[[Notice], None]) -> TurnRecord | None:
        """On a connection of its own, whose closing ends the stream."""
        async with connect(self._socket) as client:
            record = await client.call(request, on_notice)
        return msgspec.convert(record, TurnRecord) if record else None
