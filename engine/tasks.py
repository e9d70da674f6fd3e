"""How the engine's parts keep going when something they need does not."""

import asyncio
from collections.abc import Awaitable, Callable, Hashable
from typing import Generic, NoReturn, TypeVar

import structlog
from tenacity import (
    AsyncRetrying,
    RetryCallState,
    retry_if_exception_type,
    stop_after_attempt,
    stop_never,
    wait_exponential,
)
from tenacity.stop import StopBaseT

from drew.errors import DrewError, Unavailable
from engine.ledger import Ledger

log = structlog.get_logger()

Clock = Callable[[], float]
K = TypeVar("K", bound=Hashable)
T = TypeVar("T")

_backoff = wait_exponential(multiplier=0.2, max=30)


def report(part: str, error: BaseException) -> None:
    """An outage or a set-up fault is a warning. Anything else is a bug, and gets its traceback."""
    if isinstance(error, Unavailable | DrewError | OSError):
        log.warning("will try again", part=part, cause=str(error))
    else:
        log.error("unexpected error", part=part, exc_info=error)


async def persist(
    part: str, step: Callable[[], Awaitable[T]], on: type[Exception] = Exception, stop: StopBaseT = stop_never
) -> T:
    """Repeats `step`, with growing pauses, until it returns. It must be safe to repeat."""

    def failure(attempt: RetryCallState) -> BaseException:
        error = attempt.outcome.exception() if attempt.outcome else None
        assert error
        return error

    async def attempt() -> T:
        return await step()

    retrying = AsyncRetrying(
        retry=retry_if_exception_type(on),
        stop=stop,
        reraise=True,
        wait=lambda attempt: max(_backoff(attempt), getattr(failure(attempt), "retry_after_s", 0)),
        before_sleep=lambda attempt: report(part, failure(attempt)) if attempt.attempt_number == 1 else None,
    )
    return await retrying(attempt)


async def patiently(step: Callable[[], Awaitable[T]]) -> T:
    """For a command that someone waits for: through rate limits and blips, but not through a long outage."""
    return await persist("command", step, Unavailable, stop_after_attempt(6))


class Lanes(Generic[K]):
    """At most one task for each key, so that the work of one thread or chat is in order and holds up no other."""

    def __init__(self, part: str, work: Callable[[K], Awaitable[None]], on_free: Callable[[], None]) -> None:
        self._part = part
        self._work = work
        self._on_free = on_free
        self.busy: dict[K, asyncio.Task[None]] = {}

    def ensure(self, key: K) -> None:
        if key not in self.busy:
            self.busy[key] = asyncio.create_task(self._run(key))

    async def _run(self, key: K) -> None:
        try:
            await persist(self._part, lambda: self._work(key))
        finally:
            del self.busy[key]
            self._on_free()

    async def close(self) -> None:
        await cancel_all(*self.busy.values())


async def cancel_all(*tasks: asyncio.Task[T]) -> None:
    # More than once if need be: Python 3.11's `wait_for` swallows a cancellation that arrives with its result.
    while running := [task for task in tasks if task.cancel()]:
        await asyncio.wait(running, timeout=2)
    await asyncio.gather(*tasks, return_exceptions=True)


async def on_every_change(part: str, ledger: Ledger, nudge: asyncio.Event, step: Callable[[], None]) -> NoReturn:
    """Runs `step` now, after each commit, and whenever `nudge` is set."""

    async def attempt() -> None:
        nudge.clear()
        step()

    with ledger.subscribed(lambda *_: nudge.set()):
        while True:
            await persist(part, attempt)
            await nudge.wait()
