"""The small calls to the model API that DREW makes itself."""

from collections.abc import Mapping

import aiohttp
import msgspec
from msgspec import Struct

from drew.claude.prices import listed_name
from drew.claude.stream import Block
from drew.model.turns.api_error import ModelError
from drew.model.turns.usage import Usage
from worker.model.providers.provider import Call, Provider
from worker.model.replies import ErrorReply
from worker.model.status import ApiStatus

_HEADERS = {"anthropic-version": "2023-06-01"}
_TIMEOUT = aiohttp.ClientTimeout(total=15)


class Tokens(Struct, frozen=True):
    input_tokens: int = 0
    output_tokens: int = 0


class Completion(Struct, frozen=True):
    content: list[Block]
    stop_reason: str | None = None
    usage: Tokens = Tokens()
    model: str = ""

    @property
    def text(self) -> str:
        return "".join(block.text for block in self.content if block.type == "text")


class ModelApi:
    def __init__(self, http: aiohttp.ClientSession, provider: Provider, status: ApiStatus | None = None) -> None:
        self._http = http
        self._provider = provider
        self._status = status or ApiStatus()

    async def complete(self, request: Mapping[str, object]) -> Completion | ModelError:
        reply = _completion_in(await self._post(request))
        if isinstance(reply, ModelError):
            self._status.note_error(reply)
        else:
            self._status.note_answer()
        return reply

    async def ping(self, model: str) -> ModelError | None:
        """Makes the smallest call that is billed. A free call would not show a problem with credit or limits."""
        reply = await self.complete(_greeting(model) | {"max_tokens": 1})
        return reply if isinstance(reply, ModelError) else None

    async def check(self, model: str) -> ModelError | None:
        """Whether the model can be called, for nothing where that is possible."""
        # A gateway may be unable to count, so only a real call shows a fault. A cloud has a separate right to count.
        if self._provider.is_cloud or isinstance(await self._post(_greeting(model), only_counts=True), ErrorReply):
            return await self.ping(model)
        self._status.note_answer()
        return None

    def usage_of(self, reply: Completion, model: str) -> Usage:
        """An ARN or a deployment's name does not say which model it is, but the reply does."""
        target = self._provider.target(model)
        is_opaque = self._provider.is_cloud and not listed_name(model) and listed_name(reply.model)
        tokens, regional = reply.usage, bool(target and target.regional)
        return Usage(reply.model if is_opaque else model, tokens.input_tokens, tokens.output_tokens, regional=regional)

    async def _post(self, request: Mapping[str, object], only_counts: bool = False) -> bytes | ErrorReply:
        try:
            response = await self._provider.send(self._http, Call(dict(request), only_counts, _HEADERS), _TIMEOUT)
            if isinstance(response, ErrorReply):
                return response
            async with response:
                if not only_counts:
                    self._status.note_limits(str(request.get("model")), response.headers)
                return await self._provider.read(response)
        except (aiohttp.ClientError, TimeoutError) as error:
            return self._provider.no_reply(error)


def _completion_in(reply: bytes | ErrorReply) -> Completion | ModelError:
    if isinstance(reply, ErrorReply):
        return reply.classified()
    try:
        return msgspec.json.decode(reply, type=Completion)
    except ValueError:
        return ModelError("not_the_api", 200, "its reply is not a message of the Messages API")


def _greeting(model: str) -> dict[str, object]:
    return {"model": model, "messages": [{"role": "user", "content": "Hello"}]}
