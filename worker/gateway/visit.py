"""One request from a turn whose token is good."""

import asyncio
import uuid
from dataclasses import dataclass

import structlog
from aiohttp import web

from drew.chat import Refusal
from drew.grant import Authority, Grant, Record, Refused

log = structlog.get_logger()


@dataclass(frozen=True)
class Visit:
    request: web.BaseRequest
    grant: Grant
    token_hash: str
    authority: Authority

    async def record(self, record: Record) -> None:
        await asyncio.shield(self.authority.record(self.grant.turn, record))

    async def refuse(self, refusal: Refusal) -> str:
        """Records the refusal, and returns it as the agent is to read it."""
        log.info("refused", chat=self.grant.turn.chat, rule=refusal.rule)
        await self.record(Refused(uuid.uuid4().hex, refusal))
        return refusal_text(refusal)


def refusal_text(refusal: Refusal) -> str:
    return f"DREW refused this ({refusal.rule}): {refusal.reason}"
