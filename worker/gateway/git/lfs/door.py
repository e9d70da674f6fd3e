"""Git LFS's API as a turn sees it. Every address that it gives out is the gateway's own."""

import asyncio
import contextlib
import re
import shutil
from collections import defaultdict
from collections.abc import AsyncIterator
from dataclasses import dataclass, field

import aiohttp
import msgspec
from aiohttp import web

from drew.host.room import size_in_bytes
from drew.model.turns.turn import TurnId
from drew.wording.agent import contents, refusals
from worker.gateway.git.lfs import store
from worker.gateway.git.lfs.protocol import MEDIA_TYPE, Action, Answer, BatchRequest, LfsFailed, ObjectError, Wanted
from worker.gateway.git.lfs.upstream import LfsServer, server_url, shown
from worker.gateway.request import GatewayRequest, Refuse
from worker.git.mirror import Mirror
from worker.git.public_mirrors import PublicMirror
from worker.github.credentials import Credentials

PATH = "/git/info/lfs/"
# No plan of GitHub's takes a larger one.
LARGEST_OBJECT_BYTES = 5 * 2**30
_OBJECT = re.compile(r"objects/([0-9a-f]{64})/(\d{1,18})")
_MOST_ACTIONS_KEPT = 2000


@dataclass
class _Transfers:
    """Of one turn with one repository."""

    # Where the server said that each object is. After a restart it is asked again.
    actions: dict[str, Action] = field(default_factory=dict)
    uploaded_bytes: int = 0


@dataclass(frozen=True)
class LfsRequest:
    request: GatewayRequest
    mirror: Mirror
    # The address of this API, as the turn reaches it.
    url: str
    is_submodule: bool


def error_response(status: int, message: str) -> web.Response:
    # After a 401 git-lfs would look for a login, and not show the message.
    return web.json_response({"message": message}, status=403 if status == 401 else status, content_type=MEDIA_TYPE)


class LfsDoor:
    def __init__(self, http: aiohttp.ClientSession, github_url: str, credentials: Credentials) -> None:
        self._http = http
        self._github_url = github_url
        self._credentials = credentials
        self._transfers: defaultdict[TurnId, defaultdict[Mirror, _Transfers]] = defaultdict(
            lambda: defaultdict(_Transfers)
        )

    def server_of(self, mirror: Mirror) -> LfsServer:
        url = server_url(mirror.repo, self._github_url, self._credentials.is_configured)
        has_login = self._credentials.is_configured and url.startswith(f"{self._github_url}/")
        credentials = self._credentials if has_login and not isinstance(mirror, PublicMirror) else None
        return LfsServer(self._http, url, mirror.repo.name, credentials)

    async def forget(self, turn: TurnId) -> None:
        for mirror in self._transfers.pop(turn, ()):
            await asyncio.to_thread(shutil.rmtree, store.uploads_of(mirror, turn), ignore_errors=True)
            await asyncio.to_thread(store.prune, mirror)

    async def serve(self, asked: LfsRequest) -> web.StreamResponse:
        http = asked.request.http
        path = http.path.removeprefix(PATH)
        found = _OBJECT.fullmatch(path)
        try:
            match http.method, path:
                case "POST", "objects/batch":
                    return await self._batch(asked)
                case "GET", _ if found:
                    return await self._download(asked, Wanted(found[1], int(found[2])))
                case "PUT", _ if found:
                    return await self._receive(asked, Wanted(found[1], int(found[2])))
                case "GET", "locks":
                    query = http.rel_url.raw_query_string
                    listed = await self.server_of(asked.mirror).call("read", "GET", f"locks?{query}")
                    return web.Response(body=listed, content_type=MEDIA_TYPE)
                case "POST", "locks/verify":
                    return await self._verify_locks(asked)
                case "POST", _ if path.startswith("locks"):
                    raise Refuse(contents.LFS_LOCK)
        except LfsFailed as failure:
            return error_response(failure.status, str(failure))
        raise Refuse(refusals.no_door(http.method, http.path))

    def _transfers_of(self, asked: LfsRequest) -> _Transfers:
        return self._transfers[asked.request.grant.turn][asked.mirror]

    async def _batch(self, asked: LfsRequest) -> web.Response:
        try:
            batch = msgspec.json.decode(await asked.request.http.read(), type=BatchRequest)
        except msgspec.DecodeError as error:
            raise LfsFailed(422, f"The batch request could not be read: {error}") from None
        if batch.operation == "upload":
            await _require_push(asked, batch.ref.name if batch.ref else "")
            answers = await self._offer_uploads(asked, batch.objects)
        else:
            answers = await self._offer_downloads(asked, batch.objects)
        return web.Response(
            body=msgspec.json.encode({"transfer": "basic", "objects": answers}), content_type=MEDIA_TYPE
        )

    async def _offer_downloads(self, asked: LfsRequest, objects: list[Wanted]) -> list[Answer]:
        limit, actions = _largest_object(asked.mirror), self._transfers_of(asked).actions
        errors = {one.oid: ObjectError(413, contents.lfs_too_large(limit)) for one in objects if one.size > limit}
        lacking = [one for one in objects if one.oid not in errors and not _is_cached(asked.mirror, one)]
        try:
            for oid, answer in (await self.server_of(asked.mirror).batch("download", lacking)).items():
                if action := answer.action("download"):
                    actions[oid] = action
                else:
                    errors[oid] = _error_of(answer)
        except LfsFailed as failure:
            # For each object, so that those in the cache are served even when the quota is spent.
            errors |= {one.oid: ObjectError(failure.status, str(failure)) for one in lacking}
        for oid in list(actions)[:-_MOST_ACTIONS_KEPT]:
            del actions[oid]
        return [
            Answer(one.oid, one.size, error=errors[one.oid]) if one.oid in errors else _offer(asked, "download", one)
            for one in objects
        ]

    async def _offer_uploads(self, asked: LfsRequest, objects: list[Wanted]) -> list[Answer]:
        """An answer with no action means that the object need not be sent."""
        uploads, limit = store.uploads_of(asked.mirror, asked.request.grant.turn), _largest_object(asked.mirror)
        lacking = {one.oid: one for one in objects if not store.holds(uploads / one.oid, one)}
        # The checkout may have only the pointer of an object that the server has.
        with contextlib.suppress(LfsFailed):
            known = await self.server_of(asked.mirror).batch("download", list(lacking.values()))
            lacking = {oid: one for oid, one in lacking.items() if not known[oid].action("download")}

        def answer(one: Wanted) -> Answer:
            if one.oid not in lacking:
                return Answer(one.oid, one.size)
            if one.size > limit:
                return Answer(one.oid, one.size, error=ObjectError(422, contents.lfs_too_large(limit)))
            return _offer(asked, "upload", one)

        return list(map(answer, objects))

    async def _receive(self, asked: LfsRequest, wanted: Wanted) -> web.Response:
        await _require_push(asked, "")
        transfers = self._transfers_of(asked)
        left = size_in_bytes(asked.mirror.repo.disk) - transfers.uploaded_bytes
        if wanted.size > (room := min(left, _largest_object(asked.mirror), store.room_in(asked.mirror))):
            raise LfsFailed(413, contents.lfs_too_large(room))
        transfers.uploaded_bytes += wanted.size
        with store.writing(store.uploads_of(asked.mirror, asked.request.grant.turn) / wanted.oid) as file:
            async for chunk in store.checked(asked.request.http.content.iter_any(), wanted):
                await asyncio.to_thread(file.write, chunk)
        return web.Response()

    async def _download(self, asked: LfsRequest, wanted: Wanted) -> web.StreamResponse:
        if wanted.size > (limit := _largest_object(asked.mirror)):
            raise LfsFailed(413, contents.lfs_too_large(limit))
        http, cached = asked.request.http, store.cached(asked.mirror, wanted)
        response = web.StreamResponse(headers={"Content-Length": str(wanted.size)})
        is_cached = store.holds(cached, wanted)
        source = store.read_chunks(cached) if is_cached else await self._from_server(asked, wanted)
        try:
            async with contextlib.AsyncExitStack() as stack:
                await stack.enter_async_context(contextlib.aclosing(source))  # type: ignore[type-var]
                is_kept = not is_cached and wanted.size <= min(store.CACHE_BYTES, store.room_in(asked.mirror))
                copy = stack.enter_context(store.writing(cached)) if is_kept else None
                last = b""
                async for chunk in store.checked(source, wanted):
                    if last:
                        await response.prepare(http)
                        await response.write(last)
                    if copy:
                        await asyncio.to_thread(copy.write, chunk)
                    last = chunk
        except LfsFailed:
            if is_cached:
                cached.unlink(missing_ok=True)
            if not response.prepared:
                raise
            # git-lfs sees that the body is short, and asks again.
            response.force_close()
            return response
        # Only now, because a client that has it all hangs up, which would cancel the keeping of the copy.
        await response.prepare(http)
        await response.write(last)
        return response

    async def _from_server(self, asked: LfsRequest, wanted: Wanted) -> AsyncIterator[bytes]:
        """An address is used once, so the retry of a download whose address had expired gets a new one."""
        server = self.server_of(asked.mirror)
        if not (action := self._transfers_of(asked).actions.pop(wanted.oid, None)):
            answer = (await server.batch("download", [wanted]))[wanted.oid]
            if not (action := answer.action("download")):
                raise LfsFailed(404, _error_of(answer).message)
        return server.download(action)

    async def _verify_locks(self, asked: LfsRequest) -> web.Response:
        """git-lfs asks this before every push. Where it will be refused, or has no locks to heed, there are none."""
        body = b'{"ours": [], "theirs": []}'
        if asked.request.grant.capability == "write" and not asked.is_submodule:
            with contextlib.suppress(LfsFailed):
                question = await asked.request.http.read()
                body = await self.server_of(asked.mirror).call("write", "POST", "locks/verify", question)
        return web.Response(body=body, content_type=MEDIA_TYPE)


async def _require_push(asked: LfsRequest, ref: str) -> None:
    """The ref is the client's word, so this only refuses early. What leaves the host is decided with the push."""
    grant = asked.request.grant
    if asked.is_submodule:
        raise Refuse(contents.SUBMODULE_PUSH)
    if grant.capability != "write":
        raise Refuse(refusals.READ_ONLY_PUSH)
    if not ref.startswith("refs/"):
        return
    if (branch := ref.removeprefix("refs/heads/")) == ref:
        raise Refuse(refusals.not_a_branch(ref))
    if branch == await asked.mirror.default_branch():
        raise Refuse(refusals.default_branch(branch))
    if refusal := grant.write_set.refusal(branch):
        raise Refuse(refusal)


def _largest_object(mirror: Mirror) -> int:
    """A checkout has each object twice."""
    return min(LARGEST_OBJECT_BYTES, size_in_bytes(mirror.repo.disk) // 2)


def _is_cached(mirror: Mirror, wanted: Wanted) -> bool:
    return store.holds(store.cached(mirror, wanted), wanted)


def _offer(asked: LfsRequest, operation: str, wanted: Wanted) -> Answer:
    action = Action(f"{asked.url}objects/{wanted.oid}/{wanted.size}")
    return Answer(wanted.oid, wanted.size, authenticated=True, actions={operation: action})


def _error_of(answer: Answer) -> ObjectError:
    error = answer.error or ObjectError(502, contents.LFS_UNREADABLE)
    return ObjectError(error.code, shown(error.message))
