"""What all REST routes share: the token, the budget, the permission, paging and the record of writes."""

import json
import math

from aiohttp import web
from yarl import URL

from tests.standins.github.access import token_of
from tests.standins.github.refusals import Refusal, found, invalid


async def json_body(request):
    try:
        body = json.loads(await request.read() or "{}")
    except ValueError:
        raise Refusal(400, "Problems parsing JSON") from None
    if not isinstance(body, dict | None):
        raise Refusal(400, "Body should be a JSON object")
    return body or {}


class Call:
    def __init__(self, github, request, caller):
        self.github = github
        self.request = request
        self.caller = caller
        self.parts = request.match_info
        self.query = request.query
        self.headers = {}
        self.body = {}
        self.repo = None

    @property
    def pr(self):
        return found(self.repo.pulls.get(int(self.parts["number"])))

    def pick(self, things):
        return found(next((thing for thing in things if str(thing.database_id) == self.parts["id"]), None))

    def given(self, name):
        if self.body.get(name) is None:
            raise invalid(f'"{name}" wasn\'t supplied.')
        return self.body[name]

    def page(self, things, shape):
        size, number = min(self._positive("per_page", 30), 100), self._positive("page", 1)
        last = math.ceil(len(things) / size)
        if number < last:
            here = URL(self.github.url).join(self.request.rel_url)
            links = (("next", number + 1), ("last", last))
            self.headers["Link"] = ", ".join(f'<{here.update_query(page=to)}>; rel="{rel}"' for rel, to in links)
        return [shape(thing) for thing in things[(number - 1) * size : number * size]]

    def counted_page(self, key, things, shape):
        return {"total_count": len(things), key: self.page(things, shape)}

    def _positive(self, name, default):
        text = self.query.get(name, "")
        return (int(text) if text.isdecimal() else 0) or default


class Routes(list):
    def repo(self, method, path, permission, status=200):
        return self.root(method, "/repos/{owner}/{name}" + path, permission, status)

    def root(self, method, path, permission=None, status=200):
        def add(handler):
            async def endpoint(github, request):
                call = Call(github, request, github.caller(token_of(request)))
                try:
                    await _admit(call, permission)
                    response = _response(handler(call), status)
                    _record_write(call)
                except Refusal as refusal:
                    response = web.json_response(refusal.rest_body(), status=refusal.status)
                response.headers.update(call.headers | github.rest_budget.headers())
                if call.caller.login == github.user:
                    response.headers["x-oauth-scopes"] = "repo, workflow, read:org"
                return response

            self.append((method, path.replace("{number}", r"{number:\d+}").replace("{id}", r"{id:\d+}"), endpoint))
            return handler

        return add


async def _admit(call, permission):
    if call.request.path != "/rate_limit":
        if not call.github.rest_budget.remaining:
            raise Refusal(403, "API rate limit exceeded")
        call.github.rest_budget.remaining -= 1
    call.body = await json_body(call.request)
    if permission:
        call.repo = call.caller.repo(f"{call.parts['owner']}/{call.parts['name']}")
        call.caller.require(call.repo, permission, "read" if call.request.method == "GET" else "write")


def _response(answer, status):
    if isinstance(answer, web.Response):
        return answer
    return web.Response(status=204) if answer is None else web.json_response(answer, status=status)


def _record_write(call):
    if call.request.method != "GET":
        target = {"repo": call.repo.name} | ({"number": call.pr.number} if "number" in call.parts else {})
        call.github.writes.append((f"{call.request.method} {call.request.path}", call.body | target))
