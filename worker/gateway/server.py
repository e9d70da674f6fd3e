"""The one thing that a turn can reach. It checks the turn's token, and hands the request to a door."""

import asyncio
import base64
import contextlib
from collections import defaultdict
from collections.abc import AsyncIterator, Mapping
from pathlib import Path

import aiohttp
from aiohttp import web

from drew.config import Config
from drew.grant import Authority
from drew.paths import Paths, socket_address
from drew.secrets import Secrets
from drew.turn import TurnId
from drew.wording import refusals
from worker.gateway import model_door
from worker.gateway.credentials import Credentials
from worker.gateway.git_door import serve_git
from worker.gateway.mirror import Mirror
from worker.gateway.model_door import ModelDoor, model_error
from worker.gateway.visit import Visit, refusal_text
from worker.tokens import token_hash

_LARGEST_BODY_BYTES = 64 * 2**20


class Gateway:
    def __init__(
        self,
        config: Config,
        secrets: Secrets,
        credentials: Credentials,
        authority: Authority,
        http: aiohttp.ClientSession,
    ) -> None:
        paths = Paths(Path(config.audit_dir))
        self.socket = paths.root / "gateway" / "gateway.sock"
        self.mirrors = {repo.name.lower(): Mirror(paths, repo, credentials.git_access) for repo in config.repos}
        self._authority = authority
        self._model = ModelDoor(http, config.model.base_url, secrets.anthropic_api_key)
        self._serving: defaultdict[TurnId, set[asyncio.Task[web.StreamResponse]]] = defaultdict(set)

    @contextlib.asynccontextmanager
    async def listening(self) -> AsyncIterator[None]:
        server = web.Server(self._handle, access_log=None, handler_cancellation=True)
        runner = web.ServerRunner(server, shutdown_timeout=0.05)
        await runner.setup()
        self.socket.parent.mkdir(exist_ok=True)
        self.socket.unlink(missing_ok=True)
        with socket_address(self.socket) as address:
            await web.UnixSite(runner, address).start()
        # The worker's user may not be the engine's. `audit_dir` keeps everyone else out.
        self.socket.parent.chmod(0o755)
        self.socket.chmod(0o666)
        try:
            yield
        finally:
            await runner.cleanup()
            for turn in list(self._serving):
                await self.finish(turn)

    async def finish(self, turn: TurnId) -> None:
        """Ends the turn's requests. When this returns, all that they did is recorded."""
        while tasks := self._serving.pop(turn, None):
            for task in tasks:
                if not task.cancelling():
                    task.cancel()
            await asyncio.wait(tasks)

    async def _handle(self, request: web.BaseRequest) -> web.StreamResponse:
        presented = token_hash(_token_in(request.headers))
        grant = await self._authority.grant(presented)
        if grant is None:
            return _refusal_response(request, refusal_text(refusals.TURN_OVER))
        visit = Visit(request.clone(client_max_size=_LARGEST_BODY_BYTES), grant, presented, self._authority)
        task = asyncio.create_task(self._through_door(visit))
        self._serving[grant.turn].add(task)
        task.add_done_callback(lambda _: self._serving.get(grant.turn, set()).discard(task))
        return await task

    async def _through_door(self, visit: Visit) -> web.StreamResponse:
        request = visit.request
        if request.method == "POST" and request.path in model_door.PATHS:
            return await self._model.serve(visit)
        if request.path.startswith("/git/"):
            return await serve_git(visit, self.mirrors[visit.grant.repo.lower()])
        return _refusal_response(request, await visit.refuse(refusals.no_door(request.method, request.path)))


def _refusal_response(request: web.BaseRequest, text: str) -> web.Response:
    """In the form that the caller shows to the agent."""
    return model_error(403, text) if request.path.startswith("/v1/") else web.Response(status=403, text=text)


def _token_in(headers: Mapping[str, str]) -> str:
    if proxy_login := headers.get("Proxy-Authorization"):
        with contextlib.suppress(ValueError):
            return base64.b64decode(proxy_login.rpartition(" ")[2]).decode().partition(":")[2]
    return headers.get("x-api-key") or headers.get("Authorization", "").rpartition(" ")[2]
