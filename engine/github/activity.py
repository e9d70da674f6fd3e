"""New pull requests and the default branch's checks, through GitHub's REST API. Every repeated read is conditional."""

from collections.abc import Callable, Mapping

import aiohttp
from msgspec.structs import replace

from drew.errors import Unavailable
from drew.github.checks.branch_results import BranchResults
from drew.github.listed_pr import ListedPr, listed_pr
from drew.github.values import Json
from engine.github.branch_reader import BranchReader
from engine.github.conditional import ConditionalReads
from engine.github.repo_api import MOST_PAGES
from engine.github.snapshots.job_logs import JobLogs
from engine.ports.clock import Clock
from worker.github.credentials import Credentials

# A pull request is some 20 kB of JSON, and the first page is read whole whenever anything on it changes.
_CHANGES_PAGE = 30
_OPEN_PAGE = 100


class WebActivity:
    def __init__(
        self, credentials: Credentials, http: aiohttp.ClientSession, redact: Callable[[str], str], clock: Clock
    ) -> None:
        self._credentials = credentials
        self._redact = redact
        self._clock = clock
        self._reads = ConditionalReads(credentials)
        self._logs = JobLogs(credentials, http)
        self._branches: dict[str, BranchReader] = {}

    async def open_prs(self, repo: str) -> list[ListedPr]:
        return await self._prs(repo, "state=open&sort=created", _OPEN_PAGE, since=0)

    async def changed_prs(self, repo: str, since: float) -> list[ListedPr]:
        return await self._prs(repo, "state=all&sort=updated", _CHANGES_PAGE, since)

    async def _prs(self, repo: str, query: str, size: int, since: float) -> list[ListedPr]:
        """Newest first, so that one that changes between two pages pushes the others down, and hides none."""

        def parse(page: list[Json]) -> list[ListedPr]:
            return [replace(listed_pr(pull), title=self._redact(pull["title"])) for pull in page]

        found: dict[int, ListedPr] = {}
        for number in range(1, MOST_PAGES + 1):
            page = await self._reads.get(repo, f"/pulls?{query}&direction=desc&per_page={size}&page={number}", parse)
            found |= {pr.number: pr for pr in page if pr.updated_at >= since}
            if len(page) < size or page[-1].updated_at < since:
                break
        return list(found.values())

    async def own_login(self, repo: str) -> str:
        if login := (await self._credentials.identity(repo)).login:
            return login
        raise Unavailable("GitHub has not said who DREW is.")

    async def default_branch(self, repo: str) -> BranchResults:
        if repo not in self._branches:
            self._branches[repo] = BranchReader(repo, self._reads, self._clock)
        read = await self._branches[repo].read()
        return replace(read, results=tuple(replace(one, summary=self._redact(one.summary)) for one in read.results))

    async def log_tails(self, repo: str, jobs: Mapping[str, int]) -> str:
        return self._redact(await self._logs.tails(repo, jobs))
