"""Reads a commit's checks. GraphQL lists the jobs, and only REST knows of the runs that they belong to."""

import contextlib
from collections.abc import Collection, Sequence
from dataclasses import dataclass

from msgspec.structs import replace

from drew.errors import DrewError, Unavailable
from drew.github.checks import shapes as check_shapes
from drew.github.checks.current import PR_EVENTS, Job, WorkflowRun, current_checks
from drew.github.snapshot import Check
from drew.github.values import Json, dig, nodes
from engine.github.repo_api import Gap, RepoApi, RouteForbidden
from engine.github.snapshots import queries
from engine.github.snapshots.gaps import part_lost_by

_CONTEXTS = ("statusCheckRollup", "contexts")
# A log is served a little after its job ends. A job that never got a runner has none.
_LOG_WAIT_S = 300
_CLOCK_SLACK_S = 10


@dataclass(frozen=True)
class Rollup:
    oid: str
    contexts: Sequence[Json]
    gaps: Sequence[Gap]
    asked_at: float

    @property
    def is_partial(self) -> bool:
        return any(part_lost_by(gap) == "checks" for gap in self.gaps)


class CheckReader:
    def __init__(self, api: RepoApi) -> None:
        self._api = api

    async def rollup_of(self, oid: str, pr_number: int = 0) -> Rollup:
        text, path = queries.checks_of_commit(pr_number), ("repository", "object", *_CONTEXTS)
        reply = await self._api.query(text, oid=oid)
        if not dig(reply.data, "repository", "object"):
            cause = reply.gaps[0].message if reply.gaps else "GitHub does not show the commit."
            return Rollup(oid, (), [Gap(_CONTEXTS, cause)], reply.asked_at)
        later_gaps = await self._api.read_to_end(dig(reply.data, *path), text, path, oid=oid)
        return Rollup(oid, nodes(reply.data, *path), [*reply.gaps, *later_gaps], reply.asked_at)

    async def of_branch(self, branch: str) -> list[Check] | None:
        """The current checks of its newest commit. None if GitHub does not show the branch."""
        reply = await self._api.query(queries.BRANCH_TIP, ref=f"refs/heads/{branch}")
        oid = dig(reply.data, "repository", "ref", "target", "oid")
        return (await self.checks(await self.rollup_of(oid)))[0] if oid else None

    async def checks(self, rollup: Rollup, required: Collection[str] = ()) -> tuple[list[Check], list[Gap]]:
        """The current checks, and the REST routes that were refused."""
        jobs, gaps = list(check_shapes.jobs_in_rollup(rollup.contexts, required)), []
        try:
            listed = await self._api.get_all(f"/actions/runs?head_sha={rollup.oid}", "workflow_runs")
        except RouteForbidden as refusal:
            listed, gaps = [], [Gap(("actions", "runs"), str(refusal))]
        runs = [check_shapes.rest_run(run) for run in listed]
        if rollup.is_partial:
            jobs += await self._jobs_by_rest(rollup.oid, runs, jobs, required)
        checks = [await self._allowing_for_delays(check, rollup.asked_at) for check in current_checks(jobs, runs)]
        # A required check that never reported is simply absent.
        missing = sorted(set(required) - {check.name for check in checks if not check.run_began_at})
        return [*checks, *(Check(name=name, state="expected", required=True) for name in missing)], gaps

    async def _jobs_by_rest(
        self, oid: str, runs: Sequence[WorkflowRun], known: Sequence[Job], required: Collection[str]
    ) -> list[Job]:
        """A fine-grained token can never read check runs, but it can read the jobs of Actions, and statuses."""
        seen, jobs = {job.id for job in known}, []
        with contextlib.suppress(RouteForbidden):
            for run in runs:
                if run.event in PR_EVENTS:
                    listed = await self._api.get_all(f"/actions/runs/{run.id}/jobs", "jobs")
                    jobs += [check_shapes.rest_job(job, required) for job in listed if job["id"] not in seen]
        with contextlib.suppress(RouteForbidden):
            statuses = await self._api.get_all(f"/commits/{oid}/status", "statuses")
            jobs += [check_shapes.rest_status(status, required) for status in statuses]
        return jobs

    async def _allowing_for_delays(self, check: Check, asked_at: float) -> Check:
        """Counts a run that failed a moment ago as running, and marks a failed job whose log is not there yet."""
        age_s = asked_at - check.finished_at
        # The runs are read after the jobs, so a run that ended in between has jobs that were not seen.
        if check.run_began_at and check.state in ("failed", "cancelled") and age_s < _CLOCK_SLACK_S:
            return replace(check, state="running")
        if check.state == "failed" and age_s < _LOG_WAIT_S and check.job_id and not check.waits_for:
            with contextlib.suppress(DrewError, Unavailable):
                if await self._api.get(f"/actions/jobs/{check.job_id}/logs") is None:
                    return replace(check, waits_for="log")
        return check
