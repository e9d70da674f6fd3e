"""Reads the results of one repository's default branch, from as many of its three sources as the token may read."""

from collections.abc import Awaitable, Callable
from functools import partial
from typing import TypeVar
from urllib.parse import quote

from drew.errors import DrewError
from drew.github.checks import branch_results as shapes
from drew.github.checks.branch_results import BranchResults, CommitResults
from drew.github.values import Json
from drew.model.routines.trigger import CheckResult
from engine.github.conditional import ConditionalReads
from engine.ports.clock import Clock
from worker.github.api import GitHubRefused

Item = TypeVar("Item")

_RUNS = "workflow runs (Actions: read)"
_STATUSES = "statuses (Commit statuses: read)"
_CHECKS = "other Apps' checks (Checks: read, which no fine-grained token has)"
_PAGE = 100
_MOST_PAGES = 10
# Unlike a 304, a refusal counts against the rate limit.
_REFUSAL_HOLDS_S = 600
_EARLIER_HEADS = 5
_FOLLOW_FOR_S = 7200


class BranchReader:
    def __init__(self, repo: str, reads: ConditionalReads, clock: Clock) -> None:
        self._repo = repo
        self._reads = reads
        self._clock = clock
        self._refused_at: dict[str, float] = {}
        self._jobs: dict[tuple[int, int], list[CheckResult]] = {}
        # Statuses and check runs are listed only by commit, and a busy branch moves on before they are in.
        # These are its recent heads that may still get some, newest first, with when each was last the head.
        self._heads: dict[str, float] = {}

    async def read(self) -> BranchResults:
        branch = await self._reads.get(self._repo, "", lambda found: str(found["default_branch"]))
        results = await self._if_allowed(_RUNS, partial(self._of_workflows, branch)) or []
        results += await self._of_recent_heads(branch)
        if len(self._refused_at) == len((_RUNS, _STATUSES, _CHECKS)):
            raise DrewError(f"DREW may not read {' or '.join(self._refused_at)}.")
        return BranchResults(branch=branch, results=tuple(results), refused=tuple(self._refused_at))

    async def _if_allowed(self, source: str, read: Callable[[], Awaitable[Item]]) -> Item | None:
        if source in self._refused_at and abs(self._clock() - self._refused_at[source]) < _REFUSAL_HOLDS_S:
            return None
        self._refused_at.pop(source, None)
        try:
            return await read()
        except GitHubRefused as refusal:
            if refusal.status == 403:
                self._refused_at[source] = self._clock()
            # Actions can be turned off, an empty repository has no commit, and a force-push can take one away.
            elif refusal.status not in (404, 409, 422):
                raise
            return None

    async def _of_workflows(self, branch: str) -> list[CheckResult]:
        runs: list[CheckResult] = []
        for event in shapes.BRANCH_EVENTS:
            query = f"branch={quote(branch, safe='')}&event={event}&exclude_pull_requests=true&per_page={_PAGE}"
            runs += await self._reads.get(
                self._repo, f"/actions/runs?{query}", lambda found: shapes.run_results(found["workflow_runs"])
            )
        deciding = list(shapes.deciding_runs(runs))
        for run in deciding:
            if not run.passed and run.order not in self._jobs:
                self._jobs[run.order] = shapes.job_results(run, await self._jobs_of(run))
        self._jobs = {run.order: self._jobs[run.order] for run in deciding if not run.passed}
        return [result for run in deciding for result in self._jobs.get(run.order, [run])]

    async def _jobs_of(self, run: CheckResult) -> list[Json]:
        def in_short(job: Json) -> Json:
            steps = [step for step in job.get("steps") or () if step.get("conclusion") not in ("success", "skipped")]
            return {key: job.get(key) for key in ("id", "name", "conclusion", "html_url")} | {"steps": steps}

        run_id, attempt = run.order
        jobs: list[Json] = []
        for number in range(1, _MOST_PAGES + 1):
            path = f"/actions/runs/{run_id}/attempts/{attempt}/jobs?per_page={_PAGE}&page={number}"
            try:
                page = await self._reads.get(self._repo, path, lambda found: list(map(in_short, found["jobs"])))
            except GitHubRefused as refusal:
                # A run that never started, or has just been deleted, has no jobs to list.
                if refusal.status != 404:
                    raise
                break
            jobs += page
            if len(page) < _PAGE:
                break
        return jobs

    async def _of_recent_heads(self, branch: str) -> list[CheckResult]:
        """Each check's result is that of the newest commit that has one."""
        now, found = self._clock(), await self._of_commit(f"heads/{quote(branch)}")
        heads = dict.fromkeys(filter(None, [found.commit]), now)
        newest = {(result.group, result.name): result for result in found.results}
        for commit, at in list(self._heads.items())[:_EARLIER_HEADS]:
            if commit != found.commit and abs(now - at) < _FOLLOW_FOR_S:
                earlier = await self._of_commit(commit)
                newest = {(result.group, result.name): result for result in earlier.results} | newest
                if earlier.has_pending:
                    heads[commit] = at
        self._heads = heads
        return list(newest.values())

    async def _of_commit(self, ref: str) -> CommitResults:
        statuses = await self._if_allowed(_STATUSES, partial(self._pages, f"{ref}/status", shapes.status_results))
        checks = await self._if_allowed(_CHECKS, partial(self._pages, f"{ref}/check-runs", shapes.check_run_results))
        pages = [*(statuses or ()), *(checks or ())]
        # The workflow runs say more of Actions' jobs: which event they were for, and whether they were replaced.
        left_out = "" if _RUNS in self._refused_at else shapes.ACTIONS_APP
        return CommitResults(
            commit=next((page.commit for page in pages if page.commit), ""),
            results=tuple(result for page in pages for result in page.results if result.group != left_out),
            has_pending=any(page.has_pending for page in pages),
        )

    async def _pages(self, path: str, parse: Callable[[Json], CommitResults]) -> list[CommitResults]:
        pages: list[CommitResults] = []
        while len(pages) < _MOST_PAGES and (not pages or pages[-1].listed == _PAGE):
            query = f"per_page={_PAGE}&page={len(pages) + 1}"
            pages.append(await self._reads.get(self._repo, f"/commits/{path}?{query}", parse))
        return pages
