"""Asks the small model whether a message is a request."""

import asyncio
import re
import time

import aiohttp
import structlog

from drew.chats.intent import Routing
from drew.chats.parsing.routing import (
    ROUTER_MAX_TOKENS,
    ROUTER_PAUSES_S,
    ROUTER_PROMPT,
    answer_in,
    request_kind,
    targets_in,
)
from drew.claude.api_errors import TRANSIENT
from drew.claude.model_names import model_id
from drew.claude.prices import cost_usd
from drew.config.schema import Config
from drew.config.secrets import Secrets
from drew.model.turns.api_error import ModelError
from drew.wording.turns import models as wording
from worker.model.api import Completion, ModelApi
from worker.model.providers.choice import provider_for
from worker.model.status import ApiStatus

log = structlog.get_logger()

# No attempt starts later than this, because the thread's next message waits behind this one.
_PATIENCE_S = 10


class ApiRouter:
    def __init__(
        self, config: Config, secrets: Secrets, http: aiohttp.ClientSession, status: ApiStatus | None = None
    ) -> None:
        self._api = ModelApi(http, provider_for(config, secrets), status)
        self._model = model_id(config.model.router)
        self._prices = config.model.prices
        self._can_turn_thinking_off = True

    async def route(self, words: str) -> Routing:
        deadline, spent_usd = time.monotonic() + _PATIENCE_S, 0.0
        for pause_s in (*ROUTER_PAUSES_S, None):
            reply = await self._ask(words)
            if isinstance(reply, Completion):
                spent_usd += cost_usd([self._api.usage_of(reply, self._model)], self._prices)
                if answer := answer_in(reply.text):
                    kind = request_kind(re.sub(r"PR\[\d+\]", "PR", words), answer)
                    return Routing(answer != "read", spent_usd, kind=kind, targets=targets_in(reply.text))
            if pause_s is None or not _is_worth_retrying(reply):
                break
            wait_s = max(pause_s, reply.retry_after_s) if isinstance(reply, ModelError) else 0
            if time.monotonic() + wait_s > deadline:
                break
            await asyncio.sleep(wait_s)
        log.warning("the router's model failed, so the message is read-only", cause=_failure(reply))
        return Routing(False, spent_usd, _failure(reply))

    async def _ask(self, words: str) -> Completion | ModelError:
        messages = [{"role": "user", "content": f"<message>\n{words.replace('<', '‹')}\n</message>"}]
        request = {"model": self._model, "max_tokens": ROUTER_MAX_TOKENS, "system": ROUTER_PROMPT, "messages": messages}
        if self._can_turn_thinking_off:
            reply = await self._api.complete(request | {"thinking": {"type": "disabled"}})
            if not (isinstance(reply, ModelError) and reply.status == 400 and "thinking" in reply.message):
                return reply
            # Some models always think, and a gateway's name for a model does not say which it is.
            self._can_turn_thinking_off = False
        return await self._api.complete(request)


def _is_worth_retrying(reply: Completion | ModelError) -> bool:
    if isinstance(reply, ModelError):
        return reply.cause in TRANSIENT
    return not reply.text.strip() and reply.stop_reason != "refusal"


def _failure(reply: Completion | ModelError) -> str:
    if isinstance(reply, ModelError):
        return wording.explain(reply, "model.router")
    if reply.stop_reason == "refusal":
        return wording.cause(ModelError("refusal"))
    return wording.router_gave_no_answer(reply.text)
