"""git's smart HTTP protocol, served from the mirror."""

import re
from collections.abc import Awaitable, Callable, Sequence

import aiohttp
from aiohttp import web

from drew.errors import DrewError, Unavailable
from drew.host.paths import Paths
from drew.model.turns.turn import TurnId
from drew.wording.agent import contents, refusals
from worker.gateway.git.fetch_protocol import (
    HIDDEN_REFS,
    asks_to_verify,
    is_up_to_date,
    objects_asked_for,
    pulls_asked_for,
)
from worker.gateway.git.guard import receive_push
from worker.gateway.git.lfs import door as lfs_door
from worker.gateway.git.push_protocol import packet
from worker.gateway.git.submodules.access import Submodules
from worker.gateway.git.submodules.routes import Route
from worker.gateway.repositories import Repositories
from worker.gateway.request import GatewayRequest, Refuse
from worker.git.command import GitFailed, git, git_process
from worker.git.mirror import Mirror
from worker.git.public_mirrors import PublicMirror
from worker.image.checkout.remote import OUTAGE_MARK

_MOST_PULLS = 100
_RESULT_TYPE = "application/x-git-upload-pack-result"


class GitDoor:
    def __init__(self, paths: Paths, github_url: str, repositories: Repositories, http: aiohttp.ClientSession) -> None:
        self._credentials = repositories.credentials
        self.submodules = Submodules(paths, github_url, repositories.mirrors, self._credentials)
        self.lfs = lfs_door.LfsDoor(http, github_url, self._credentials)

    async def serve(
        self, request: GatewayRequest, route: Route, note_private_submodule: Callable[[], Awaitable[None]]
    ) -> web.StreamResponse:
        try:
            mirror = await self.submodules.follow(request.grant, route.steps)
            if not (isinstance(mirror, PublicMirror) or request.grant.in_repo(mirror.repo.name)):
                await note_private_submodule()
            if request.http.path.startswith(lfs_door.PATH):
                url = f"http://{request.http.host}{route.prefix}info/lfs/"
                return await self.lfs.serve(lfs_door.LfsRequest(request, mirror, url, bool(route.steps)))
            return await self._serve(request, mirror, bool(route.steps))
        except (DrewError, Unavailable) as error:
            return git_refusal(request.http, 503 if isinstance(error, Unavailable) else 502, str(error))
        except GitFailed:
            return web.Response(status=500, text="DREW's copy of the repository could not be read. Try again.")

    async def _serve(self, request: GatewayRequest, mirror: Mirror, is_submodule: bool) -> web.StreamResponse:
        http = request.http
        match http.method, http.path.removeprefix("/git"), http.query.get("service"):
            case "GET", "/info/refs", "git-upload-pack":
                return await _advertise(request, mirror, "upload-pack")
            case "POST", "/git-upload-pack", _:
                return await _upload_pack(request, mirror)
            case _ if is_submodule:
                raise Refuse(contents.SUBMODULE_PUSH)
            case "POST", "/up-to-date", _:
                return await _compare_refs(request, mirror)
            case "GET", "/info/refs", "git-receive-pack":
                if request.grant.capability != "write":
                    raise Refuse(refusals.READ_ONLY_PUSH)
                return await _advertise(request, mirror, "receive-pack")
            case "POST", "/git-receive-pack", _:
                return await receive_push(request, mirror, self._credentials, self.lfs.server_of(mirror))
        raise Refuse(refusals.no_door(http.method, http.path))

    async def forget(self, turn: TurnId) -> None:
        self.submodules.forget(turn)
        await self.lfs.forget(turn)

    async def close(self) -> None:
        await self.submodules.public.close()


def git_refusal(http: web.BaseRequest, status: int, text: str) -> web.Response:
    """git shows plain text, and git-lfs only its own JSON."""
    if http.path.startswith(lfs_door.PATH):
        return lfs_door.error_response(status, text)
    return web.Response(status=status, text=text)


def _protocol_env(request: GatewayRequest) -> dict[str, str]:
    asked = request.http.headers.get("Git-Protocol", "")
    return {"GIT_PROTOCOL": asked if re.fullmatch(r"version=\d", asked) else ""}


def _hide_refs_options(shown_pulls: Sequence[int] = ()) -> list[str]:
    rules = (*HIDDEN_REFS, *(f"!refs/pull/{number}" for number in shown_pulls))
    return [word for rule in rules for word in ("-c", f"transfer.hideRefs={rule}")]


async def _compare_refs(request: GatewayRequest, mirror: Mirror) -> web.Response:
    """It is no part of git's protocol. The entrypoint asks before it fetches, which it then seldom has to do."""
    listing = await request.http.read()
    await mirror.refresh_for(request.grant.turn)
    if is_up_to_date(listing, mirror.refs):
        return web.Response(status=204)
    mirror.keep_refresh_for(request.grant.turn)
    return web.Response(status=409)


async def _advertise(request: GatewayRequest, mirror: Mirror, service: str) -> web.Response:
    await mirror.refresh_for(request.grant.turn)
    refs = await git(
        mirror.path,
        *_hide_refs_options(),
        service,
        "--stateless-rpc",
        "--advertise-refs",
        str(mirror.path),
        env=_protocol_env(request),
    )
    body = packet(f"# service=git-{service}\n".encode()) + b"0000" + refs
    return web.Response(body=body, content_type=f"application/x-git-{service}-advertisement")


async def _upload_pack(request: GatewayRequest, mirror: Mirror) -> web.StreamResponse:
    wants = await request.http.read()
    pulls = pulls_asked_for(wants)
    try:
        if len(pulls) > _MOST_PULLS:
            raise DrewError(f"Fetch at most {_MOST_PULLS} pull requests at once.")
        if asks_to_verify(wants):
            await mirror.verify_for(request.grant.turn)
        if pulls:
            await mirror.fetch_pulls(pulls)
        elif b"command=fetch" in wants and (objects := objects_asked_for(wants)):
            await mirror.fetch_objects(objects)
    except (DrewError, Unavailable) as error:
        mark = OUTAGE_MARK if isinstance(error, Unavailable) else ""
        return web.Response(body=packet(f"ERR {mark}{error}".encode()), content_type=_RESULT_TYPE)
    response = web.StreamResponse(headers={"Content-Type": _RESULT_TYPE})
    async with git_process(
        mirror.path,
        *_hide_refs_options(pulls),
        "upload-pack",
        "--stateless-rpc",
        str(mirror.path),
        env=_protocol_env(request),
    ) as child:
        assert child.stdin and child.stdout
        child.stdin.write(wants)
        child.stdin.close()
        await response.prepare(request.http)
        while chunk := await child.stdout.read(2**18):
            await response.write(chunk)
        await child.wait()
    return response
