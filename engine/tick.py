"""The periodic pass. Its jobs are independent: one that is slow or fails holds up no other."""

import asyncio
import contextlib
from collections.abc import Awaitable, Callable, Mapping

from engine.health import Health
from engine.tasks import Clock, report

Job = Callable[[], Awaitable[None]]


class Ticker:
    def __init__(self, jobs: Mapping[str, Job], every_s: float | None, health: Health, clock: Clock) -> None:
        """With no `every_s`, the jobs run only when they are hurried."""
        self._jobs = jobs
        self._every_s = every_s
        self._health = health
        self._clock = clock
        self._running = {name: asyncio.Lock() for name in jobs}
        self._due = {name: asyncio.Event() for name in jobs}
        self.last_at = 0.0

    async def run(self) -> None:
        await asyncio.gather(*map(self._repeat, self._jobs))

    async def tick(self) -> dict[str, str]:
        """Runs every job once, after any run that is under way. Returns what failed."""
        failures = await asyncio.gather(*map(self._run_job, self._jobs))
        return {name: failure for name, failure in zip(self._jobs, failures, strict=True) if failure}

    def hurry(self, *names: str) -> None:
        for name in names or self._jobs:
            self._due[name].set()

    def is_idle(self) -> bool:
        return not any(self._running[name].locked() or self._due[name].is_set() for name in self._jobs)

    async def _repeat(self, name: str) -> None:
        if self._every_s is None:
            await self._due[name].wait()
        while True:
            self._due[name].clear()
            await self._run_job(name)
            with contextlib.suppress(TimeoutError):
                async with asyncio.timeout(self._every_s):
                    await self._due[name].wait()

    async def _run_job(self, name: str) -> str:
        async with self._running[name]:
            try:
                await self._jobs[name]()
            except Exception as error:
                if f"tick: {name}" not in self._health.checks:
                    report(name, error)
                self._health.report(f"tick: {name}", False, str(error))
                return str(error) or type(error).__name__
            finally:
                self.last_at = self._clock()
            self._health.clear(f"tick: {name}")
            return ""
