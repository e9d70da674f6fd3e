"""What every request passes first: the record, the faults, and the choice of a door."""

import json
from dataclasses import dataclass

from aiohttp import web

from tests.standins.github import apps, graph, rest_actions, rest_pulls, rest_repos, smart_http
from tests.standins.github.access import token_of
from tests.standins.github.refusals import Refusal, not_found

FAULTS = ("502", "secondary", "drop_after")
MAX_REQUEST_BYTES = 256 * 2**20


@dataclass
class Request:
    method: str
    path: str
    query: dict
    token: str | None
    body: str

    @property
    def json(self):
        return json.loads(self.body) if self.body else None


def application(github):
    @web.middleware
    async def front(request, handler):
        content = await request.read()
        body = "" if request.content_type.startswith("application/x-git") else content.decode(errors="replace")
        github.requests.append(Request(request.method, request.path, dict(request.query), token_of(request), body))
        if github.down:
            return web.Response(status=503, text="No server is currently available to service your request.")
        fault = github.next_fault(f"{request.method} {request.path_qs} {body}")
        if fault == "502":
            return web.Response(status=502, text="<html><h1>502 Bad Gateway</h1></html>", content_type="text/html")
        if fault == "secondary":
            message = {"message": "You have exceeded a secondary rate limit. Please wait a few minutes."}
            return web.json_response(message, status=403, headers={"retry-after": str(github.retry_after)})
        response = await answer(request, handler)
        if fault == "drop_after" and request.transport:
            request.transport.abort()
        return response

    def bound(handler):
        async def handle(request):
            return await handler(github, request)

        return handle

    app = web.Application(middlewares=[front], client_max_size=MAX_REQUEST_BYTES)
    for door in (graph, apps, rest_repos, rest_pulls, rest_actions, smart_http):
        for method, path, handler in door.ROUTES:
            app.router.add_route(method, path, bound(handler))
    return app


async def answer(request, handler):
    try:
        return await handler(request)
    except (web.HTTPNotFound, web.HTTPMethodNotAllowed):
        return web.json_response(not_found().rest_body(), status=404)
    except Refusal as refusal:
        return web.json_response(refusal.rest_body(), status=refusal.status)
