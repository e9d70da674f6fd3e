"""The client, and a worker that outlasts the server's absences."""

import asyncio
import functools
from collections.abc import Awaitable, Callable, Sequence
from datetime import timedelta
from typing import Any, TypeVar

from temporalio.client import Client
from temporalio.runtime import Runtime, TelemetryConfig
from temporalio.service import RPCError, RPCStatusCode
from temporalio.worker import Worker

from drew.config import Temporal
from drew.errors import DrewError, Unavailable
from drew.secrets import Secrets
from engine.tasks import persist

T = TypeVar("T")

_TIMEOUT_S = 5


@functools.cache
def _runtime() -> Runtime:
    """Its own log would say, many times over and not as JSON, what DREW's health says once."""
    return Runtime(telemetry=TelemetryConfig(logging=None))


class Connection:
    def __init__(self, settings: Temporal, secrets: Secrets) -> None:
        self.settings = settings
        self._api_key = secrets.temporal_api_key or None
        self._client: Client | None = None

    async def call(self, work: Callable[[Client], Awaitable[T]]) -> T:
        """Raises `Unavailable` for what may pass, and `DrewError` for a wrong set-up."""
        settings = self.settings
        try:
            async with asyncio.timeout(_TIMEOUT_S):
                self._client = self._client or await Client.connect(
                    settings.address,
                    namespace=settings.namespace,
                    api_key=self._api_key,
                    tls=settings.tls or bool(self._api_key),
                    runtime=_runtime(),
                )
                return await work(self._client)
        except RPCError as error:
            if error.status in (
                RPCStatusCode.NOT_FOUND,
                RPCStatusCode.PERMISSION_DENIED,
                RPCStatusCode.UNAUTHENTICATED,
            ):
                raise DrewError(
                    f"Temporal said: {error.message} Check `temporal.namespace` and TEMPORAL_API_KEY."
                ) from None
            raise Unavailable(f"Temporal at {settings.address} does not answer.") from None
        except (RuntimeError, TimeoutError):
            raise Unavailable(f"Temporal at {settings.address} does not answer.") from None

    async def check(self) -> str:
        await self.call(lambda client: client.count_workflows("WorkflowId = 'drew'", rpc_timeout=timedelta(seconds=3)))
        return f"{self.settings.address}, namespace {self.settings.namespace}"

    async def work(self, queue: str, workflows: Sequence[type], activities: Sequence[Callable[..., Any]]) -> None:
        async def serve() -> None:
            await self.check()
            assert self._client
            # A workflow is offered first to the process that last ran it, which after a restart is gone.
            worker = Worker(
                self._client,
                task_queue=queue,
                workflows=workflows,
                activities=activities,
                sticky_queue_schedule_to_start_timeout=timedelta(seconds=1),
            )
            try:
                await worker.run()
            except RuntimeError as error:
                raise Unavailable(f"The Temporal worker stopped: {error}") from None

        await persist("temporal", serve)
