"""git's smart HTTP protocol, served from the mirror."""

import re

from aiohttp import web

from drew.errors import DrewError, Unavailable
from drew.wording import refusals
from worker.gateway.credentials import Credentials
from worker.gateway.git import git, git_process
from worker.gateway.git_guard import receive_push
from worker.gateway.mirror import Mirror
from worker.gateway.push_protocol import packet
from worker.gateway.visit import Refuse, Visit


async def serve_git(visit: Visit, mirror: Mirror, github: Credentials) -> web.StreamResponse:
    request = visit.request
    match request.method, request.path.removeprefix("/git"), request.query.get("service"):
        case "GET", "/info/refs", "git-upload-pack":
            return await _advertise(visit, mirror, "upload-pack")
        case "POST", "/git-upload-pack", _:
            return await _upload_pack(visit, mirror)
        case "GET", "/info/refs", "git-receive-pack":
            if visit.grant.capability != "write":
                raise Refuse(refusals.READ_ONLY_PUSH)
            return await _advertise(visit, mirror, "receive-pack")
        case "POST", "/git-receive-pack", _:
            return await receive_push(visit, mirror, github)
    raise Refuse(refusals.no_door(request.method, request.path))


def _protocol(visit: Visit) -> dict[str, str]:
    asked = visit.request.headers.get("Git-Protocol", "")
    return {"GIT_PROTOCOL": asked if re.fullmatch(r"version=\d", asked) else ""}


async def _advertise(visit: Visit, mirror: Mirror, service: str) -> web.Response:
    try:
        await mirror.refresh_for(visit.grant.turn)
    except (DrewError, Unavailable) as error:
        return web.Response(status=503 if isinstance(error, Unavailable) else 502, text=str(error))
    refs = await git(
        mirror.path, service, "--stateless-rpc", "--advertise-refs", str(mirror.path), env=_protocol(visit)
    )
    body = packet(f"# service=git-{service}\n".encode()) + b"0000" + refs
    return web.Response(body=body, content_type=f"application/x-git-{service}-advertisement")


async def _upload_pack(visit: Visit, mirror: Mirror) -> web.StreamResponse:
    wants = await visit.request.read()
    response = web.StreamResponse(headers={"Content-Type": "application/x-git-upload-pack-result"})
    async with git_process(
        mirror.path, "upload-pack", "--stateless-rpc", str(mirror.path), env=_protocol(visit)
    ) as child:
        assert child.stdin and child.stdout
        child.stdin.write(wants)
        child.stdin.close()
        await response.prepare(visit.request)
        while chunk := await child.stdout.read(2**18):
            await response.write(chunk)
        await child.wait()
    return response
