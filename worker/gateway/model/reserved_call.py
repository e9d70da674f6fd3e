"""A model call's reservation: taken before the call goes upstream, renewed while it lasts, and settled once."""

import asyncio
import contextlib
import time
import uuid
from collections.abc import AsyncIterator

from drew.errors import Unavailable
from drew.permissions.budgets.model_calls import CallReleased, CallRenewed, CallRequest, UsageMetered
from drew.permissions.budgets.spend import RENEW_EVERY_S
from drew.wording.agent import refusals
from worker.gateway.model.bounds import CallBounds
from worker.gateway.model.meter import Meter
from worker.gateway.request import GatewayRequest, Refuse, run_uncancelled

_ASK_AGAIN_S = 0.2
# If this process dies, its stream ends with it. So the ledger need only cover the output up to the next renewal.
_COVERED_S = 2 * RENEW_EVERY_S
# The API reads most of a long prompt from its cache, at a fraction of the estimate. That is worth an early renewal.
_LONG_PROMPT_TOKENS = 100_000


class ReservedCall:
    def __init__(self, bounds: CallBounds) -> None:
        self.meter = Meter(bounds)
        # True from when the request may have left this machine, unless the API then turns it down.
        self.may_be_billed = False
        self.renew_now = asyncio.Event()
        self._renews_early = bounds.prompt.prompt > _LONG_PROMPT_TOKENS

    def feed_stream(self, chunk: bytes) -> None:
        self.meter.feed_stream(chunk, time.monotonic())
        self.may_be_billed = not self.meter.failed_at_once
        if self._renews_early and self.meter.has_counted_prompt:
            self._renews_early = False
            self.renew_now.set()


@contextlib.asynccontextmanager
async def reserved_call(request: GatewayRequest, bounds: CallBounds) -> AsyncIterator[ReservedCall]:
    """Waits while other calls' reservations leave no room. Raises `Refuse` if a cap is used up."""
    key, call = uuid.uuid4().hex[:12], ReservedCall(bounds)
    try:
        await _reserve(request, CallRequest(key, bounds.worst, call.meter.usage(time.monotonic(), _COVERED_S)))
    except asyncio.CancelledError:
        # The turn hung up, perhaps just as the reservation was made.
        await request.record(CallReleased(key))
        raise
    renewing = asyncio.create_task(_keep_renewed(request, key, call))
    try:
        yield call
    finally:
        renewing.cancel()
        usage = call.meter.usage(time.monotonic())
        # The answer is paid for, so the turn gets it even if this fails. The estimate in the ledger then stands.
        with contextlib.suppress(Unavailable):
            await request.record(UsageMetered(key, usage) if call.may_be_billed else CallReleased(key))


async def _reserve(request: GatewayRequest, call: CallRequest) -> None:
    while True:
        match await run_uncancelled(request.authority.reserve(request.token_hash, call)):
            case "go":
                return
            case "wait":
                await asyncio.sleep(_ASK_AGAIN_S)
            case "over_cap":
                raise Refuse(refusals.SPEND_CAP)
            case "turn_over":
                raise Refuse(refusals.TURN_OVER)


async def _keep_renewed(request: GatewayRequest, key: str, call: ReservedCall) -> None:
    while True:
        with contextlib.suppress(TimeoutError):
            async with asyncio.timeout(RENEW_EVERY_S):
                await call.renew_now.wait()
        call.renew_now.clear()
        with contextlib.suppress(Unavailable):
            renewal = CallRenewed(key, call.meter.usage(time.monotonic(), _COVERED_S))
            await request.authority.record(request.grant.turn, renewal)
