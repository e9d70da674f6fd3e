"""The ends of failed jobs' logs, for the turn that is to fix them."""

import asyncio
from collections.abc import Mapping

import aiohttp
from yarl import URL

from drew.errors import DrewError, Unavailable
from drew.prs.brief import log_tail
from worker.github.credentials import Credentials

_KEPT_BYTES = 2**19
_TIMEOUT = aiohttp.ClientTimeout(total=20)


class JobLogs:
    def __init__(self, github: Credentials, http: aiohttp.ClientSession) -> None:
        self._github = github
        self._http = http

    async def tails(self, repo: str, jobs: Mapping[str, int]) -> str:
        tails = await asyncio.gather(*(self._tail(repo, job) for job in jobs.values()))
        return "".join(f"\n\nThe end of the log of {name}:\n{tail}" for name, tail in zip(jobs, tails, strict=True))

    async def _tail(self, repo: str, job: int) -> str:
        end = b""
        try:
            redirect = await self._github.rest(repo, "GET", f"/repos/{repo}/actions/jobs/{job}/logs")
            # The address is signed, and gets no token.
            address = URL(redirect.headers.get("location", ""), encoded=True)
            async with self._http.get(address, timeout=_TIMEOUT, raise_for_status=True) as log:
                async for chunk in log.content.iter_any():
                    end = (end + chunk)[-_KEPT_BYTES:]
        except (DrewError, Unavailable, aiohttp.ClientError, TimeoutError):
            return "(It could not be fetched. Try `gh run view --log-failed`.)"
        return log_tail(end.decode("utf-8-sig", errors="replace"))
