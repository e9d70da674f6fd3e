"""The gateway's sockets. Each request's token is checked here, and the request is then handed to a door."""

import asyncio
import contextlib
import functools
from collections import defaultdict
from collections.abc import AsyncIterator, Awaitable, Callable, Collection, Coroutine
from pathlib import Path
from typing import Any, TypeVar
from weakref import WeakValueDictionary

import aiohttp
from aiohttp import web
from msgspec.structs import replace
from yarl import URL

from drew.config.schema import Config
from drew.config.secrets import Secrets
from drew.environments.messages import PATH as SETUP_PATH
from drew.errors import Unavailable
from drew.host.paths import Paths, socket_address
from drew.model.access import Refusal
from drew.model.turns.turn import TurnId
from drew.permissions.grant import Authority, Grant
from drew.services.messages import PATH as SERVICES_PATH
from drew.wording.agent import refusals, setup_refusals
from worker.gateway import egress_door
from worker.gateway.connectors import door as connector_door
from worker.gateway.git.door import GitDoor, git_refusal
from worker.gateway.git.submodules.routes import Route, route_in
from worker.gateway.github.door import REFUSAL_STATUS, GitHubDoor, github_error
from worker.gateway.github.rate_meter import RateMeter
from worker.gateway.mcp import door as mcp_door
from worker.gateway.mcp.tools import TOOLS
from worker.gateway.model import door as model_door
from worker.gateway.repositories import Repositories
from worker.gateway.request import GatewayRequest, Refuse, record_refusal, refusal_text
from worker.gateway.setup_door import SetupAccess, is_git_fetch, take_report
from worker.gateway.standby_door import Listings, StandbyAccess, serve_standby
from worker.gateway.tokens import mint_token, token_hash
from worker.git.mirror import Mirror
from worker.github.credentials import Credentials
from worker.image.waiting import WAIT_PATH
from worker.model.providers.choice import provider_for
from worker.model.status import ApiStatus

T = TypeVar("T")

_LARGEST_BODY_BYTES = 64 * 2**20
# Such a request runs git on the host, or takes one of the GitHub client's threads, which all turns share.
_GIT_AND_GITHUB_AT_ONCE = 4
_SOCKETS = ("gateway.sock", "egress.sock")


class Gateway:
    def __init__(
        self, config: Config, secrets: Secrets, github: Credentials, authority: Authority, http: aiohttp.ClientSession
    ) -> None:
        paths = Paths(Path(config.audit_dir))
        self.folder = paths.gateway
        self.mirrors = {repo.name.lower(): Mirror(paths, repo, github.git_access) for repo in config.repos}
        self._config = config
        self._authority = authority
        self.model_status = ApiStatus()
        # Made at the first call, so that the doctor can check the other doors while a provider's extra is missing.
        self._model = functools.cache(
            lambda: model_door.ModelDoor(http, provider_for(config, secrets), self.model_status)
        )
        meter = RateMeter()
        self._repositories = Repositories(self.mirrors, github)
        self.git = GitDoor(paths, config.github.web_url, self._repositories, http)
        self._github = GitHubDoor(config, self._repositories, http, meter)
        self._mcp = mcp_door.McpDoor(TOOLS, config, self._repositories, meter)
        self.connectors = connector_door.ConnectorDoor(config, secrets.connectors, http)
        self._serving: defaultdict[TurnId, set[asyncio.Task[Any]]] = defaultdict(set)
        self._slots: WeakValueDictionary[tuple[TurnId, str], asyncio.Semaphore] = WeakValueDictionary()
        self._runner: web.ServerRunner | None = None
        self._proxy: asyncio.Server | None = None
        self._binding = asyncio.Lock()
        self._setups: dict[str, SetupAccess] = {}
        self._standbys: dict[str, StandbyAccess] = {}
        # The runner sets these, because only the runner can start a sandbox.
        self.serve_setup: Callable[[GatewayRequest], Awaitable[web.Response]] | None = None
        self.serve_services: Callable[[GatewayRequest], Awaitable[web.Response]] | None = None
        self.times_folder_was_deleted = 0

    @contextlib.asynccontextmanager
    async def listening(self) -> AsyncIterator[None]:
        server = web.Server(self._handle, access_log=None, handler_cancellation=True)
        runner = self._runner = web.ServerRunner(server, shutdown_timeout=0.05)
        await runner.setup()
        await self._bind(runner)
        try:
            yield
        finally:
            self._runner = None
            if self._proxy:
                self._proxy.close()
            await runner.cleanup()
            for turn in list(self._serving):
                await self.finish(turn)
            await self.connectors.close()
            await self.git.close()
            for mirror in self.mirrors.values():
                await mirror.close()

    async def restore_sockets(self) -> None:
        """Makes the sockets again if something has deleted them. Open connections go on."""
        async with self._binding:
            if self._runner and not all((self.folder / name).is_socket() for name in _SOCKETS):
                self.times_folder_was_deleted += not self.folder.exists()
                await self._bind(self._runner)

    async def _bind(self, runner: web.ServerRunner) -> None:
        for site in runner.sites:
            await site.stop()
        if self._proxy:
            self._proxy.close()
        self.folder.mkdir(exist_ok=True)
        doors, egress = (self.folder / name for name in _SOCKETS)
        with socket_address(doors) as address:
            await web.UnixSite(runner, address).start()
        with socket_address(egress) as address:
            self._proxy = await asyncio.start_unix_server(self._handle_proxy, address)
        # The worker's user may not be the engine's. `audit_dir` keeps everyone else out.
        self.folder.chmod(0o755)
        for socket in (doors, egress):
            socket.chmod(0o666)

    async def finish(self, turn: TurnId) -> None:
        """Ends the turn's requests. When this returns, all that they did is recorded."""
        for mirror in self.mirrors.values():
            mirror.forget(turn)
        while tasks := self._serving.pop(turn, None):
            for task in tasks:
                if not task.cancelling():
                    task.cancel()
            await asyncio.wait(tasks)
        self.connectors.forget(turn)
        await self.git.forget(turn)

    async def ends_a_request(self, turn: TurnId, within_s: float) -> bool:
        """Waits for one of the turn's open requests to end. With none open, it waits for the whole time."""
        if tasks := self._serving.get(turn):
            ended, _ = await asyncio.wait(tasks, timeout=within_s, return_when=asyncio.FIRST_COMPLETED)
            return bool(ended)
        await asyncio.sleep(within_s)
        return False

    @contextlib.asynccontextmanager
    async def admitting(self, access: SetupAccess) -> AsyncIterator[str]:
        """Gives a set-up's token. When the block ends, so do the token and every tunnel that was opened with it."""
        token = mint_token()
        self._setups[token_hash(token)] = access
        try:
            yield token
        finally:
            del self._setups[token_hash(token)]
            await self.finish(access.grant.turn)

    async def listings(self, grant: Grant, connectors: Collection[str]) -> Listings:
        """The tools that a turn with this grant would be told of now."""
        listed = {connector_door.PATH + name: await self.connectors.listing(grant, name) for name in connectors}
        return {mcp_door.PATH: self._mcp.listing, **listed}

    def let_wait(self, hashed_token: str, listings: Listings) -> None:
        self._standbys[hashed_token] = StandbyAccess(listings)

    def end_wait(self, hashed_token: str) -> None:
        """From now on the token is worth what its grant is, if it has been given one."""
        if access := self._standbys.pop(hashed_token, None):
            access.is_over.set()

    def _start_for_turn(self, grant: Grant, work: Coroutine[Any, Any, T]) -> asyncio.Task[T]:
        """Runs `work` in a task that `finish` cancels when the turn ends."""
        task = asyncio.create_task(work)
        self._serving[grant.turn].add(task)
        task.add_done_callback(lambda _: self._serving.get(grant.turn, set()).discard(task))
        return task

    async def _grant(self, hashed_token: str) -> Grant | None:
        grant = await self._authority.grant(hashed_token)
        if grant is None or grant.repo.lower() not in self.mirrors:
            return None
        # A remote runner has its own config, which may lack a repository.
        return replace(grant, further=tuple(other for other in grant.further if other.repo.lower() in self.mirrors))

    async def _handle(self, http: web.BaseRequest) -> web.StreamResponse:
        route = route_in(http.rel_url.raw_path)
        http = http.clone(rel_url=_door_url(http, route), client_max_size=_LARGEST_BODY_BYTES)
        try:
            return await self._serve(http, route)
        except Unavailable as outage:
            # Nothing is let through while the engine is out of reach. It may be restarting, so Claude Code may retry.
            text = refusal_text(refusals.cannot_check(str(outage)))
            if http.path.startswith("/v1/"):
                return model_door.outage_response(text, http.path)
            return web.Response(status=503, text=text)

    async def _serve(self, http: web.BaseRequest, route: Route | None) -> web.StreamResponse:
        token = http.headers.get("x-api-key") or http.headers.get("Authorization", "").rpartition(" ")[2]
        hashed_token = token_hash(token)
        if access := self._setups.get(hashed_token):
            request = GatewayRequest(http, access.grant, hashed_token, self._authority)
            return await self._start_for_turn(access.grant, self._serve_set_up(request, access, route))
        if standby := self._standbys.get(hashed_token):
            try:
                return await serve_standby(http, standby)
            except Refuse as refused:
                return _refusal_response(http, refused.refusal)
        if http.path == WAIT_PATH:
            # The wait was over before the sandbox had begun it.
            return web.Response(status=204)
        grant = await self._grant(hashed_token)
        if grant is None:
            return _refusal_response(http, refusals.TURN_OVER)
        request = GatewayRequest(http, grant, hashed_token, self._authority)
        return await self._start_for_turn(grant, self._through_door(request, route))

    async def _serve_set_up(
        self, request: GatewayRequest, access: SetupAccess, route: Route | None
    ) -> web.StreamResponse:
        try:
            if request.http.path == SETUP_PATH:
                return await take_report(request.http, access)
            if not (route and is_git_fetch(request.http)):
                raise Refuse(setup_refusals.ONLY_FETCHES)
            request = request.about(await self._repositories.require(request.grant, route.repo))
            async with self._slot_of(request.grant):
                return await self.git.serve(request, route, access.note_private_submodule)
        except Refuse as refused:
            access.note(refused.refusal)
            return _refusal_response(request.http, refused.refusal)

    def _slot_of(self, grant: Grant) -> asyncio.Semaphore:
        """By repository, so that one whose host is silent does not hold up the turn's others."""
        return self._slots.setdefault((grant.turn, grant.repo), asyncio.Semaphore(_GIT_AND_GITHUB_AT_ONCE))

    async def _through_door(self, request: GatewayRequest, route: Route | None) -> web.StreamResponse:
        """`route` is the address that git asked for, if it was git."""
        http = request.http
        try:
            if http.path.startswith("/v1/"):
                return await self._model().serve(request)
            if http.path.startswith(connector_door.PATH):
                return await self.connectors.serve(request)
            if http.path == SETUP_PATH and self.serve_setup:
                return await self.serve_setup(request)
            if http.path == SERVICES_PATH and self.serve_services:
                return await self.serve_services(request)
            if route:
                request = request.about(await self._repositories.require(request.grant, route.repo))
            async with self._slot_of(request.grant):
                if http.path.startswith("/git/"):
                    route = route or Route(request.grant.repo, (), "/git/")
                    return await self.git.serve(request, route, request.record_submodule_read)
                if http.path == mcp_door.PATH:
                    return await self._mcp.serve(request)
                return await self._github.serve(request)
        except Refuse as refused:
            await request.record_refusal(refused.refusal)
            return _refusal_response(http, refused.refusal)

    async def _handle_proxy(self, reader: asyncio.StreamReader, writer: asyncio.StreamWriter) -> None:
        async def serve(head: str, grant: Grant, setup: SetupAccess | None) -> None:
            try:
                await egress_door.tunnel(head, grant, self._config, reader, writer, setup)
            except Refuse as refused:
                if setup:
                    setup.note(refused.refusal)
                else:
                    await record_refusal(self._authority, grant, refused.refusal)
                text = refusal_text(refused.refusal)
                # Without this header, WebFetch says only that a proxy refused the connection.
                writer.write(egress_door.error_response(403, text, "X-Proxy-Error: blocked-by-allowlist\r\n"))

        with contextlib.closing(writer), contextlib.suppress(OSError, EOFError, Unavailable, asyncio.LimitOverrunError):
            head = (await asyncio.wait_for(reader.readuntil(b"\r\n\r\n"), 30)).decode("latin-1")
            hashed_token = token_hash(egress_door.token_in(head))
            setup = self._setups.get(hashed_token)
            if grant := setup.grant if setup else await self._grant(hashed_token):
                await asyncio.wait([self._start_for_turn(grant, serve(head, grant, setup))])
            else:
                # git sends its login only when asked for it.
                challenge = 'Proxy-Authenticate: Basic realm="drew"\r\n'
                writer.write(egress_door.error_response(407, refusal_text(refusals.TURN_OVER), challenge))


def _door_url(http: web.BaseRequest, route: Route | None) -> URL:
    """git asks for /owner/name.git/, and its door is /git/."""
    path = "/git/" + http.rel_url.raw_path.removeprefix(route.prefix) if route else http.rel_url.raw_path
    return URL.build(path=path, query_string=http.rel_url.raw_query_string, encoded=True)


def _refusal_response(http: web.BaseRequest, refusal: Refusal) -> web.Response:
    """Each client shows an error to the agent only if it comes in that client's own form."""
    if http.path.startswith("/git/"):
        return git_refusal(http, 403, refusal_text(refusal))
    if http.path.startswith("/v1/"):
        return model_door.refusal_response(refusal, http.path)
    return github_error(REFUSAL_STATUS, refusal_text(refusal))
