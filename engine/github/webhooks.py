"""The webhook endpoint. Everything works without it, only later."""

import contextlib
from collections.abc import AsyncIterator, Callable

import msgspec
from aiohttp import web

from drew.errors import DrewError
from drew.webhook import LARGEST_BYTES, Hint, hint_from, is_signed
from engine.endpoint import serving


@contextlib.asynccontextmanager
async def webhook_endpoint(listen: str, secret: str, on_hint: Callable[[Hint], None]) -> AsyncIterator[None]:
    async def receive(request: web.Request) -> web.Response:
        if (request.content_length or 0) > LARGEST_BYTES:
            return web.Response(status=413, text="A webhook may be 25 MB at most.")
        body = await request.read()
        if not is_signed(body, request.headers.get("X-Hub-Signature-256", ""), secret):
            return web.Response(status=401, text="The signature does not match GITHUB_WEBHOOK_SECRET.")
        try:
            payload = msgspec.json.decode(body, type=dict[str, object])
        except (ValueError, RecursionError):
            return web.Response(status=400, text="Set the webhook's content type to application/json.")
        if hint := hint_from(request.headers.get("X-GitHub-Event", ""), payload):
            on_hint(hint)
        return web.Response(status=202)

    if not secret:
        raise DrewError("`github.webhook_listen` is set, and GITHUB_WEBHOOK_SECRET is not. Set both, or neither.")
    app = web.Application(client_max_size=LARGEST_BYTES)
    app.router.add_post("/{path:.*}", receive)
    runner = web.AppRunner(app, access_log=None, shutdown_timeout=1, auto_decompress=False)
    async with serving(runner, listen, "github.webhook_listen"):
        yield
