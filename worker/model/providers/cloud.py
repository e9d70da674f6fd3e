"""What Bedrock, Vertex and Foundry share: names, a credential that expires, and errors that say too much."""

from abc import abstractmethod
from collections.abc import AsyncIterator

import aiohttp
import msgspec
from msgspec.structs import replace
from yarl import URL

from drew.claude.api_errors import cloud_code
from drew.claude.cloud_errors import cloud_cause, fit_to_show
from drew.claude.cloud_names import cloud_id, plain_name
from drew.claude.prices import listed_name
from drew.config.schema import Model
from drew.model.turns.api_error import ModelErrorCause
from worker.model.providers.credentials import Credential, NoCredential
from worker.model.providers.provider import Body, Call, Provider, Target
from worker.model.replies import ErrorReply, error_in, read_reply

# The path under which Claude Code, in a cloud's mode, finds the gateway.
CLOUD_PATH = "/v1/cloud"
# The status and the type with which Anthropic's API reports these, and on which Claude Code retries.
_OUTAGES: dict[ModelErrorCause, tuple[int, str]] = {
    "rate_limit": (429, "rate_limit_error"),
    "overloaded": (503, "overloaded_error"),
    "unreachable": (502, "api_error"),
}


class Cloud(Provider):
    is_cloud = True

    def __init__(self, settings: Model, credential: Credential) -> None:
        self.base_url = settings.base_url
        self.settings = settings
        self._credential = credential

    @abstractmethod
    def request_for(self, call: Call, model_id: str) -> tuple[str, Body]:
        """The encoded path after the base address, and the body."""

    @abstractmethod
    def is_regional(self, model_id: str) -> bool: ...

    def target(self, model: str) -> Target | None:
        """A turn chooses among Claude's models and those that the config names, but not where they run.

        A cloud also sells models whose use the meter cannot read, and some that fetch files from the account.
        """
        settings = self.settings
        found = settings.ids.get(model) or settings.ids.get(listed := listed_name(model))
        if not found and plain_name(listed):
            found = cloud_id(listed, settings.provider, settings.geography)
        return Target(found, self.is_regional(found)) if found else None

    async def send(
        self, http: aiohttp.ClientSession, call: Call, timeout: aiohttp.ClientTimeout
    ) -> aiohttp.ClientResponse | ErrorReply:
        model = str(call.body.get("model"))
        target = self.target(model)
        if target is None:
            return self.explained(ErrorReply(404, f"The config names no model {model}"))
        path, body = self.request_for(call, target.id)
        # Not encoded again, since a signature covers the path as it is written.
        url, data = URL(f"{URL(self.base_url)}".rstrip("/") + path, encoded=True), msgspec.json.encode(body)

        async def attempt() -> aiohttp.ClientResponse | ErrorReply:
            try:
                signed = await self._credential.headers(str(url), data)
            except NoCredential as failure:
                return self.explained(ErrorReply(401, str(failure)), failure.cause)
            headers = {**call.headers, **signed, "content-type": "application/json"}
            response = await http.post(url, data=data, headers=headers, allow_redirects=False, timeout=timeout)
            if response.status == 200:
                return response
            async with response:
                return self.explained(await error_in(response))

        reply = await attempt()
        # It may have been revoked, or replaced on disk, before the time at which it was to expire.
        if isinstance(reply, ErrorReply) and reply.classified().cause == "bad_credential" and self._credential.forget():
            return await attempt()
        return reply

    async def read(self, response: aiohttp.ClientResponse) -> bytes | ErrorReply:
        reply = await read_reply(response)
        return self.explained(reply) if isinstance(reply, ErrorReply) else reply

    def no_reply(self, error: BaseException) -> ErrorReply:
        return self.explained(super().no_reply(error))

    async def events(self, stream: aiohttp.ClientResponse) -> AsyncIterator[bytes]:
        """Whole lines, so that an error among them can be made fit to show."""
        partial = b""
        async for chunk in stream.content.iter_any():
            *lines, partial = (partial + chunk).split(b"\n")
            if lines:
                yield b"".join(self._line_to_show(line) + b"\n" for line in lines)

    def _line_to_show(self, line: bytes) -> bytes:
        return b"data: " + self.event_to_show(line[5:].strip()) if line.startswith(b"data:") else line

    def event_to_show(self, event: bytes) -> bytes:
        if b'"error"' not in event:
            return event
        try:
            decoded = msgspec.json.decode(event)
        except ValueError:
            return event
        match decoded:
            case {"error": dict(error)}:
                kind = str(error.get("type") or error.get("status") or "api_error")
                return self.explained(ErrorReply(0, str(error.get("message", "")), kind)).as_json()
        return event

    def explained(self, reply: ErrorReply, cause: ModelErrorCause | None = None) -> ErrorReply:
        """Puts the cause in the error's code, which reaches Claude Code's result however it words the error."""
        if cause is None:
            is_ours = str(reply.details.get("error_code", "")).startswith("drew_")
            cause = reply.classified().cause if is_ours else cloud_cause(reply.status, reply.type, reply.message)
        private = (*self._credential.secrets, self.settings.project, self.settings.resource)
        status, kind = _OUTAGES.get(cause, (reply.status, reply.type))
        return replace(
            reply,
            status=reply.status if reply.status >= 500 else status,
            type=fit_to_show(kind, private),
            message=fit_to_show(reply.message, private),
            details={"error_code": cloud_code(self.settings.provider, cause)},
        )


def without(body: Body, *keys: str) -> Body:
    return {key: value for key, value in body.items() if key not in keys}
