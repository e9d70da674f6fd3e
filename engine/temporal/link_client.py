"""A runner's end of the link. It is the gateway's authority there, so with no engine a turn is granted nothing."""

import contextlib
import os
from collections.abc import AsyncIterator
from pathlib import Path

import aiohttp
import msgspec
from tenacity import AsyncRetrying, retry_if_exception_type, stop_after_delay, wait_fixed

from drew.config.schema import Runners
from drew.errors import DrewError, Unavailable
from drew.host.proxy import proxy_for
from drew.model.turns.turn import TurnId
from drew.permissions.budgets.model_calls import CallRequest, CallVerdict
from drew.permissions.grant import Grant
from drew.permissions.records import Record
from engine.temporal.jobs import Recording, Reserving
from engine.temporal.tls import link_tls
from worker.network.connection_errors import unreachable

_TIMEOUT = aiohttp.ClientTimeout(sock_connect=15, sock_read=30)
_GRANT_PATIENCE_S = 5
# An engine's restart or upgrade should fit in this.
_PATIENCE_S = 600


class Withdrawn(DrewError):
    """The engine is no longer waiting for this job."""


class LinkClient:
    def __init__(self, settings: Runners, secret: str, http: aiohttp.ClientSession) -> None:
        self._address = settings.engine
        self._tls = link_tls(secret, server=False)
        self._http = http

    @contextlib.asynccontextmanager
    async def _post(
        self, path: str, body: bytes | Path, query: dict[str, str]
    ) -> AsyncIterator[aiohttp.ClientResponse]:
        url = f"https://{self._address}{path}"
        with contextlib.nullcontext(body) if isinstance(body, bytes) else body.open("rb") as data:
            try:
                async with self._http.post(url, params=query, data=data, ssl=self._tls, timeout=_TIMEOUT) as response:
                    if response.status == 410:
                        raise Withdrawn("The engine has given this job up.")
                    response.raise_for_status()
                    yield response
            except aiohttp.ClientSSLError:
                problem = f"{self._address} does not know this DREW_RUNNER_SECRET. Use the engine's."
                if proxy_for(url, os.environ):
                    problem += " A proxy that inspects TLS has the same effect: then add the engine to NO_PROXY."
                raise DrewError(problem) from None
            except (aiohttp.ClientError, TimeoutError) as error:
                raise unreachable(f"The engine at {self._address}", url, error) from None

    async def call(self, path: str, body: bytes | Path = b"", patience_s: float = _PATIENCE_S, **query: str) -> bytes:
        async def once() -> bytes:
            async with self._post(path, body, query) as response:
                return await response.read()

        unavailable = retry_if_exception_type(Unavailable)
        retrying = AsyncRetrying(
            retry=unavailable, stop=stop_after_delay(patience_s), wait=wait_fixed(0.3), reraise=True
        )
        return await retrying(once)

    async def download(self, key: str, path: str, target: Path) -> None:
        target.parent.mkdir(parents=True, exist_ok=True)
        async with self._post(f"/jobs/{key}/input", b"", {"path": path}) as response:
            with target.open("wb") as file:
                async for chunk in response.content.iter_any():
                    file.write(chunk)

    async def grant(self, token_hash: str) -> Grant | None:
        answer = await self.call("/grant", token_hash.encode(), _GRANT_PATIENCE_S)
        return msgspec.json.decode(answer, type=Grant | None)

    async def reserve(self, token_hash: str, call: CallRequest) -> CallVerdict:
        answer = await self.call("/reserve", msgspec.json.encode(Reserving(token_hash, call)), _GRANT_PATIENCE_S)
        verdict: CallVerdict = msgspec.json.decode(answer, type=CallVerdict)
        return verdict

    async def record(self, turn: TurnId, record: Record) -> None:
        await self.call("/record", msgspec.json.encode(Recording(turn, record)))
