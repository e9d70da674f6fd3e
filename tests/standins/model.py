"""The Messages API, playing a script. The real Claude Code CLI runs whatever tools the script calls."""

import asyncio
import itertools
import json
from collections import deque
from dataclasses import dataclass, field

from aiohttp import web

from tests.standins.server import serve

KEY = "sk-ant-standin-0123456789abcdef"


@dataclass
class Say:
    text: str
    input_tokens: int = 1000
    output_tokens: int = 100
    stop_reason: str = "end_turn"
    cache: dict = field(default_factory=dict)


@dataclass
class Use:
    tool: str
    input: dict
    input_tokens: int = 1000
    output_tokens: int = 100


@dataclass
class Fail:
    status: int
    message: str = "scripted failure"
    type: str = "api_error"


_BAD_KEY = Fail(401, "invalid x-api-key", "authentication_error")


def bash(command, **tokens):
    return Use("Bash", {"command": command}, **tokens)


@dataclass(eq=False)
class Hold:
    """A step that keeps the CLI waiting until the test releases it. A retried request waits on it again."""

    _reached: asyncio.Event = field(default_factory=asyncio.Event)
    _released: asyncio.Event = field(default_factory=asyncio.Event)
    _step: object = None

    async def reached(self):
        await asyncio.wait_for(self._reached.wait(), 60)

    def release(self, step="Released."):
        self._step = step
        self._released.set()

    async def wait(self):
        self._reached.set()
        await self._released.wait()
        return self._step


class Request:
    def __init__(self, body, headers):
        self.body = body
        self.headers = headers
        self.session = headers.get("X-Claude-Code-Session-Id")

    @property
    def system(self):
        return "\n".join(block["text"] for block in _blocks(self.body.get("system", [])))

    @property
    def conversation(self):
        """Every word of the history, whoever said it."""
        return "\n".join(_text(message["content"]) for message in self.body["messages"])

    @property
    def prompt(self):
        """The newest message that DREW composed."""
        texts = [b.get("text", "") for m in self.body["messages"] if m["role"] == "user" for b in _blocks(m["content"])]
        return next((text for text in reversed(texts) if text.startswith("[DREW]")), texts[-1])

    @property
    def tool_results(self):
        blocks = [block for message in self.body["messages"] for block in _blocks(message["content"])]
        return [_text(block.get("content", "")) for block in blocks if block["type"] == "tool_result"]


def _blocks(content):
    return [{"type": "text", "text": content}] if isinstance(content, str) else content


def _text(content):
    return "\n".join(block.get("text") or _text(block.get("content", [])) for block in _blocks(content))


class ModelStandIn:
    def __init__(self):
        self.requests = []
        self.served = []
        self.default = lambda request: f"Answer {len(self.requests)}."
        self.route = lambda request: "read"
        self.router_requests = []
        self.on_request = lambda: None
        self.pause_s = 0
        self._scripts = {}
        self._ids = itertools.count(1)

    async def start(self):
        app = web.Application(client_max_size=64 * 2**20)
        app.router.add_post("/v1/messages", self._messages)
        app.router.add_post("/v1/messages/count_tokens", self._count_tokens)
        self._runner, self.url = await serve(app)

    async def close(self):
        await self._runner.cleanup()

    def script(self, *steps, when=""):
        """Queues steps for the requests whose prompt holds `when`. A step may be a function of the request."""
        self._scripts.setdefault(when, deque()).extend(steps)

    def hold(self, when=""):
        held = Hold()
        self.script(held, when=when)
        return held

    def forget_script(self):
        self._scripts.clear()

    async def _next_step(self, request):
        fitting = [when for when, steps in self._scripts.items() if steps and when in request.prompt]
        steps = self._scripts[max(fitting, key=len)] if fitting else deque([self.default])
        step = steps[0]
        if isinstance(step, Hold):
            held, step = step, await step.wait()
            if held in steps:
                steps.remove(held)
        else:
            steps.popleft()
        if callable(step):
            step = step(request)
        return await step if asyncio.iscoroutine(step) else step

    async def _count_tokens(self, http):
        if http.headers.get("x-api-key") != KEY:
            return _error(_BAD_KEY)
        return web.json_response({"input_tokens": 1000})

    async def _messages(self, http):
        if http.headers.get("x-api-key") != KEY:
            return _error(_BAD_KEY)
        if "anthropic-version" not in http.headers:
            return _error(Fail(400, "anthropic-version: header is required", "invalid_request_error"))
        request = Request(await http.json(), http.headers)
        if request.session is None and not request.body.get("stream"):
            self.router_requests.append(request)
            step = self.route(request)
        else:
            self.on_request()
            self.requests.append(request)
            await asyncio.sleep(self.pause_s)
            step = await self._next_step(request)
        step = Say(step) if isinstance(step, str) else step
        if isinstance(step, Fail):
            return _error(step)
        message = self._message(request, step)
        self.served.append((message["model"], message["usage"]))
        if not request.body.get("stream"):
            return web.json_response(message)
        events = "".join(f"event: {event['type']}\ndata: {json.dumps(event)}\n\n" for event in _events(message))
        return web.Response(text=events, content_type="text/event-stream")

    def _message(self, request, step):
        number = next(self._ids)
        if isinstance(step, Use):
            block = {"type": "tool_use", "id": f"toolu_{number:06}", "name": step.tool, "input": step.input}
        else:
            block = {"type": "text", "text": step.text}
        return {
            "id": f"msg_{number:06}",
            "type": "message",
            "role": "assistant",
            "model": request.body["model"],
            "content": [block],
            "stop_reason": "tool_use" if isinstance(step, Use) else step.stop_reason,
            "stop_sequence": None,
            "usage": {
                "input_tokens": step.input_tokens,
                "output_tokens": step.output_tokens,
                **getattr(step, "cache", {}),
            },
        }


def _events(message):
    [block] = message["content"]
    if block["type"] == "text":
        opening, delta = block | {"text": ""}, {"type": "text_delta", "text": block["text"]}
    else:
        opening, delta = block | {"input": {}}, {"type": "input_json_delta", "partial_json": json.dumps(block["input"])}
    usage = message["usage"]
    start = message | {"content": [], "stop_reason": None, "usage": usage | {"output_tokens": 1}}
    return [
        {"type": "message_start", "message": start},
        {"type": "content_block_start", "index": 0, "content_block": opening},
        {"type": "content_block_delta", "index": 0, "delta": delta},
        {"type": "content_block_stop", "index": 0},
        {
            "type": "message_delta",
            "delta": {"stop_reason": message["stop_reason"], "stop_sequence": None},
            "usage": {"output_tokens": usage["output_tokens"]},
        },
        {"type": "message_stop"},
    ]


def _error(failure):
    body = {"type": "error", "error": {"type": failure.type, "message": failure.message}}
    return web.json_response(body, status=failure.status)
