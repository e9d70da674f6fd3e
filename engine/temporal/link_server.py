"""The engine's end of the link: grants, records, and all that is too large or too private for workflow history."""

import asyncio
import contextlib
import ssl
from collections.abc import AsyncIterator

import msgspec
from aiohttp import web

from drew.files import write_whole
from drew.grant import Authority
from drew.paths import Paths
from engine.endpoint import serving
from engine.temporal.fleet import Fleet, Out
from engine.temporal.jobs import Heartbeat, Recording

_LARGEST_BODY_BYTES = 300 * 2**20


class LinkServer:
    def __init__(self, paths: Paths, fleet: Fleet, authority: Authority) -> None:
        self._paths = paths
        self._fleet = fleet
        self._authority = authority

    @contextlib.asynccontextmanager
    async def listening(self, listen: str, tls: ssl.SSLContext) -> AsyncIterator[None]:
        app = web.Application(client_max_size=_LARGEST_BODY_BYTES)
        for path, handler in {
            "/ping": self._ping,
            "/heartbeat": self._heartbeat,
            "/grant": self._grant,
            "/record": self._record,
            "/jobs/{key}/claim": self._claim,
            "/jobs/{key}/input": self._input,
            "/jobs/{key}/transcript": self._transcript,
            "/jobs/{key}/file": self._file,
            "/jobs/{key}/result": self._result,
        }.items():
            app.router.add_post(path, handler)
        runner = web.AppRunner(app, access_log=None, shutdown_timeout=0.1)
        async with serving(runner, listen, "runners.listen", tls):
            yield

    async def _ping(self, _: web.Request) -> web.Response:
        return web.Response()

    async def _heartbeat(self, request: web.Request) -> web.Response:
        return _json(self._fleet.hear(msgspec.json.decode(await request.read(), type=Heartbeat)))

    async def _grant(self, request: web.Request) -> web.Response:
        return _json(await self._authority.grant(await request.text()))

    async def _record(self, request: web.Request) -> web.Response:
        recording = msgspec.json.decode(await request.read(), type=Recording)
        await self._authority.record(recording.turn, recording.record)
        return web.Response()

    def _out(self, request: web.Request) -> Out:
        """A job that is claimed stays answerable while a new engine gets round to adopting it."""
        key = request.match_info["key"]
        if out := self._fleet.out.get(key):
            return out
        chat_id, _, name = key.partition(".")
        is_known = (
            chat_id.isalnum() and name.isdigit() and (self._paths.chat(chat_id) / "jobs" / name / "claimed").exists()
        )
        raise web.HTTPServiceUnavailable if is_known else web.HTTPGone

    async def _claim(self, request: web.Request) -> web.Response:
        """Given once. That is what keeps a turn from running twice, whatever Temporal delivers."""
        out, runner = self._out(request), request.query["runner"]
        if out.job is None or out.runner != runner or out.claim.exists():
            raise web.HTTPGone
        write_whole(out.claim, runner.encode())
        out.news.set()
        return _json(out.job)

    async def _input(self, request: web.Request) -> web.StreamResponse:
        job, path = self._out(request).job, request.query["path"]
        if job is None or path not in job.inputs:
            raise web.HTTPGone
        return web.FileResponse(self._paths.chat(job.workspace.chat) / path)

    async def _transcript(self, request: web.Request) -> web.Response:
        """By offset, so that sending a piece again adds nothing. The answer says whether to stop."""
        data, out = await request.read(), self._out(request)
        with out.transcript.open("ab") as file:
            if (known := file.tell() - int(request.query["offset"])) >= 0:
                file.write(data[known:])
        return _json(out.stopping)

    async def _file(self, request: web.Request) -> web.Response:
        out, name = self._out(request), request.query["name"]
        if "/" in name or name in ("", ".", ".."):
            raise web.HTTPBadRequest
        out.files.mkdir(exist_ok=True)
        with (out.folder / "incoming").open("w+b") as incoming:
            async for chunk in request.content.iter_any():
                incoming.write(chunk)
            incoming.seek(0)
            await asyncio.to_thread(write_whole, out.files / name, incoming)
        return web.Response()

    async def _result(self, request: web.Request) -> web.Response:
        data, out = await request.read(), self._out(request)
        write_whole(out.result, data)
        out.news.set()
        return web.Response()


def _json(value: object) -> web.Response:
    return web.Response(body=msgspec.json.encode(value), content_type="application/json")
