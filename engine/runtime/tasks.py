"""Retries, error reports and cancellation for the engine's tasks."""

import asyncio
import math
from collections.abc import Awaitable, Callable, Iterable
from typing import TypeVar

import structlog

from drew.errors import DrewError, Unavailable

log = structlog.get_logger()

T = TypeVar("T")
StartCheck = Callable[[], Awaitable[object]]

_FIRST_PAUSE_S = 0.2
_LONGEST_PAUSE_S = 30


def report(part: str, error: BaseException) -> None:
    """An outage or a set-up fault is a warning. Anything else is a bug, and gets its traceback."""
    if isinstance(error, Unavailable | DrewError | OSError):
        log.warning("will try again", part=part, cause=str(error))
    else:
        log.error("unexpected error", part=part, exc_info=error)


def pause_after(failures: int, error: BaseException) -> float:
    """It doubles with each failure, and is never shorter than the service asked for."""
    backoff_s = min(_FIRST_PAUSE_S * 2.0 ** min(failures - 1, 16), _LONGEST_PAUSE_S)
    return max(backoff_s, error.retry_after_s) if isinstance(error, Unavailable) else backoff_s


async def retry(part: str, step: Callable[[], Awaitable[T]], on: type[Exception], attempts: float) -> T:
    """Repeats `step`, with growing pauses, until it returns or has had its attempts. It must be safe to repeat."""
    # Each lane calls this after every commit, where a retry library's set-up would cost more than the step.
    failures = 0
    while True:
        try:
            return await step()
        except on as error:
            failures += 1
            if failures >= attempts:
                raise
            if failures == 1:
                report(part, error)
            pause_s = pause_after(failures, error)
        await asyncio.sleep(pause_s)


async def retry_forever(part: str, step: Callable[[], Awaitable[T]], on: type[Exception] = Exception) -> T:
    return await retry(part, step, on, attempts=math.inf)


async def retry_briefly(step: Callable[[], Awaitable[T]]) -> T:
    """For a command that someone waits for: through rate limits and blips, but not through a long outage."""
    return await retry("command", step, Unavailable, attempts=6)


async def for_each(items: Iterable[T], step: Callable[[T], Awaitable[object]]) -> None:
    """In order. One item's error costs no other its step: the first is raised at the end."""
    errors = []
    for item in items:
        try:
            await step(item)
        except Exception as error:
            errors.append(error)
    if errors:
        raise errors[0]


async def run_start_checks(checks: Iterable[StartCheck]) -> None:
    """What is set up wrongly stops the process. What is only out of reach does not."""
    for check in checks:
        try:
            await check()
        except Unavailable as outage:
            log.warning("starting without a check", cause=str(outage))


async def cancel_all(*tasks: asyncio.Task[T]) -> None:
    # More than once if need be: Python 3.11's `wait_for` swallows a cancellation that arrives with its result.
    while running := [task for task in tasks if task.cancel()]:
        await asyncio.wait(running, timeout=2)
    await asyncio.gather(*tasks, return_exceptions=True)
