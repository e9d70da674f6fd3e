"""The one thing that a turn can reach. It checks the turn's token, and hands the request to a door."""

import asyncio
import contextlib
from collections import defaultdict
from collections.abc import AsyncIterator, Coroutine
from pathlib import Path
from typing import Any, TypeVar

import aiohttp
from aiohttp import web

from drew.config import Config
from drew.errors import Unavailable
from drew.grant import Authority, Grant
from drew.paths import Paths, socket_address
from drew.secrets import Secrets
from drew.turn import TurnId
from drew.wording import refusals
from worker.gateway import egress_door, model_door
from worker.gateway.credentials import Credentials
from worker.gateway.git_door import serve_git
from worker.gateway.github_door import REFUSED, GitHubDoor, github_error
from worker.gateway.mirror import Mirror
from worker.gateway.model_door import ModelDoor, model_error
from worker.gateway.visit import Refuse, Visit, record_refusal, refusal_text
from worker.tokens import token_hash

T = TypeVar("T")

_LARGEST_BODY_BYTES = 64 * 2**20


class Gateway:
    def __init__(
        self, config: Config, secrets: Secrets, github: Credentials, authority: Authority, http: aiohttp.ClientSession
    ) -> None:
        paths = Paths(Path(config.audit_dir))
        self.folder = paths.gateway
        self.mirrors = {repo.name.lower(): Mirror(paths, repo, github.git_access) for repo in config.repos}
        self._config = config
        self._authority = authority
        self._credentials = github
        self._model = ModelDoor(http, config.model.base_url, secrets.anthropic_api_key)
        self._github = GitHubDoor(config, github, http)
        self._serving: defaultdict[TurnId, set[asyncio.Task[Any]]] = defaultdict(set)

    @contextlib.asynccontextmanager
    async def listening(self) -> AsyncIterator[None]:
        server = web.Server(self._handle, access_log=None, handler_cancellation=True)
        runner = web.ServerRunner(server, shutdown_timeout=0.05)
        await runner.setup()
        self.folder.mkdir(exist_ok=True)
        with (
            socket_address(self.folder / "gateway.sock") as doors,
            socket_address(self.folder / "egress.sock") as egress,
        ):
            await web.UnixSite(runner, doors).start()
            proxy = await asyncio.start_unix_server(self._handle_proxy, egress)
        # The worker's user may not be the engine's. `audit_dir` keeps everyone else out.
        self.folder.chmod(0o755)
        for socket in self.folder.glob("*.sock"):
            socket.chmod(0o666)
        try:
            yield
        finally:
            proxy.close()
            await runner.cleanup()
            for turn in list(self._serving):
                await self.finish(turn)
            for mirror in self.mirrors.values():
                await mirror.close()

    async def finish(self, turn: TurnId) -> None:
        """Ends the turn's requests. When this returns, all that they did is recorded."""
        for mirror in self.mirrors.values():
            mirror.forget(turn)
        while tasks := self._serving.pop(turn, None):
            for task in tasks:
                if not task.cancelling():
                    task.cancel()
            await asyncio.wait(tasks)

    def _for_turn(self, grant: Grant, work: Coroutine[Any, Any, T]) -> asyncio.Task[T]:
        task = asyncio.create_task(work)
        self._serving[grant.turn].add(task)
        task.add_done_callback(lambda _: self._serving.get(grant.turn, set()).discard(task))
        return task

    async def _grant(self, presented: str) -> Grant | None:
        grant = await self._authority.grant(presented)
        return grant if grant and grant.repo.lower() in self.mirrors else None

    async def _handle(self, request: web.BaseRequest) -> web.StreamResponse:
        try:
            return await self._serve(request)
        except Unavailable as outage:
            # With no word from the engine nothing is passed. It may only be restarting, so the CLI is to try again.
            text = refusal_text(refusals.cannot_check(str(outage)))
            return (
                model_error(503, text, retry=True)
                if request.path.startswith("/v1/")
                else web.Response(status=503, text=text)
            )

    async def _serve(self, request: web.BaseRequest) -> web.StreamResponse:
        token = request.headers.get("x-api-key") or request.headers.get("Authorization", "").rpartition(" ")[2]
        grant = await self._grant(presented := token_hash(token))
        if grant is None:
            return _refusal_response(request, refusal_text(refusals.TURN_OVER))
        visit = Visit(request.clone(client_max_size=_LARGEST_BODY_BYTES), grant, presented, self._authority)
        return await self._for_turn(grant, self._through_door(visit))

    async def _through_door(self, visit: Visit) -> web.StreamResponse:
        request, mirror = visit.request, self.mirrors[visit.grant.repo.lower()]
        try:
            if request.method == "POST" and request.path in model_door.PATHS:
                return await self._model.serve(visit)
            if request.path.startswith("/v1/"):
                raise Refuse(refusals.no_door(request.method, request.path))
            if request.path.startswith("/git/"):
                return await serve_git(visit, mirror, self._credentials)
            return await self._github.serve(visit, mirror)
        except Refuse as refused:
            return _refusal_response(request, await visit.refuse(refused.refusal))

    async def _handle_proxy(self, reader: asyncio.StreamReader, writer: asyncio.StreamWriter) -> None:
        async def serve(head: str, grant: Grant) -> None:
            try:
                await egress_door.tunnel(head, grant, self._config, reader, writer)
            except Refuse as refused:
                writer.write(
                    egress_door.status_line(403, await record_refusal(self._authority, grant, refused.refusal))
                )

        with contextlib.closing(writer), contextlib.suppress(OSError, EOFError, Unavailable, asyncio.LimitOverrunError):
            head = (await asyncio.wait_for(reader.readuntil(b"\r\n\r\n"), 30)).decode("latin-1")
            if grant := await self._grant(token_hash(egress_door.token_in(head))):
                await asyncio.wait([self._for_turn(grant, serve(head, grant))])
            else:
                # git sends its login only when asked for it.
                challenge = 'Proxy-Authenticate: Basic realm="drew"\r\n'
                writer.write(egress_door.status_line(407, refusal_text(refusals.TURN_OVER), challenge))


def _refusal_response(request: web.BaseRequest, text: str) -> web.Response:
    """In the form that the caller shows to the agent. git shows the text of a 403 on its first request."""
    if request.path.startswith("/git/"):
        return web.Response(status=403, text=text)
    return model_error(403, text) if request.path.startswith("/v1/") else github_error(REFUSED, text)
