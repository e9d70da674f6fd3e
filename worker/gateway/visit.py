"""One request from a turn whose token is good."""

import asyncio
import contextlib
import uuid
from collections.abc import Coroutine
from dataclasses import dataclass
from typing import Any, TypeVar

import structlog
from aiohttp import web

from drew.chat import Refusal
from drew.grant import Authority, Grant, Record, Refused
from drew.wording import refusals

log = structlog.get_logger()

T = TypeVar("T")


class Refuse(Exception):
    def __init__(self, refusal: Refusal) -> None:
        super().__init__(refusal_text(refusal))
        self.refusal = refusal


@dataclass(frozen=True)
class Visit:
    request: web.BaseRequest
    grant: Grant
    token_hash: str
    authority: Authority

    async def fresh_grant(self) -> Grant:
        if grant := await self.authority.grant(self.token_hash):
            return grant
        raise Refuse(refusals.TURN_OVER)

    async def record(self, record: Record) -> None:
        await to_the_end(self.authority.record(self.grant.turn, record))

    async def refuse(self, refusal: Refusal) -> str:
        return await record_refusal(self.authority, self.grant, refusal)


async def record_refusal(authority: Authority, grant: Grant, refusal: Refusal) -> str:
    """Returns the refusal as the agent is to read it."""
    log.info("refused", chat=grant.turn.chat, rule=refusal.rule)
    await authority.record(grant.turn, Refused(uuid.uuid4().hex[:12], refusal))
    return refusal_text(refusal)


def refusal_text(refusal: Refusal) -> str:
    return f"DREW refused this ({refusal.rule}): {refusal.reason}"


async def to_the_end(work: Coroutine[Any, Any, T]) -> T:
    """Finishes `work` even if the turn hangs up, so that what has gone upstream is also recorded."""
    task = asyncio.create_task(work)
    try:
        return await asyncio.shield(task)
    except asyncio.CancelledError:
        while not task.done():
            with contextlib.suppress(asyncio.CancelledError):
                await asyncio.wait([task])
        if not task.cancelled():
            task.exception()
        raise
