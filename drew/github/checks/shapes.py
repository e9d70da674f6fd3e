"""From GitHub's checks, statuses, runs and jobs to DREW's."""

import re
from collections.abc import Collection, Iterable, Iterator

from drew.github.checks.current import Job, WorkflowRun
from drew.github.snapshot import Check, CheckState
from drew.github.values import Json, dig, seconds

_CONCLUSIONS: dict[str, CheckState] = {
    "SUCCESS": "passed",
    "NEUTRAL": "passed",
    "SKIPPED": "passed",
    "CANCELLED": "cancelled",
    "STALE": "cancelled",
    "ACTION_REQUIRED": "needs_approval",
}
_STATUSES: dict[str, CheckState] = {"SUCCESS": "passed", "PENDING": "running", "EXPECTED": "expected"}
_RUN_IN_ADDRESS = re.compile(r"/actions/runs/(\d+)/job/")


def _state(run: Json) -> CheckState:
    """Of a check run, a job or a workflow run. REST spells in lower case what GraphQL spells in upper."""
    status = run.get("status", "COMPLETED").upper()
    if status == "COMPLETED":
        return _CONCLUSIONS.get((run["conclusion"] or "STALE").upper(), "failed")
    return "needs_approval" if status in ("WAITING", "ACTION_REQUIRED") else "running"


def jobs_in_rollup(contexts: Iterable[Json], required: Collection[str] = ()) -> Iterator[Job]:
    """A check whose name or state GitHub withheld is left out."""
    for context in contexts:
        if context.get("context") and context.get("state"):
            yield _status(context, context.get("targetUrl"), required)
        elif context.get("name") and (context.get("status", "COMPLETED") != "COMPLETED" or context.get("conclusion")):
            yield _check_run(context, required)


def _status(status: Json, url: str | None, required: Collection[str]) -> Job:
    check = Check(
        name=status["context"],
        state=_STATUSES.get(status["state"].upper(), "failed"),
        required=bool(status.get("isRequired")) or status["context"] in required,
        url=url or "",
        summary=status.get("description") or "",
    )
    return Job(check=check, source="commit status")


def _check_run(check_run: Json, required: Collection[str]) -> Job:
    suite, url = check_run.get("checkSuite") or {}, check_run.get("detailsUrl") or ""
    job_id, run = check_run.get("databaseId") or 0, suite.get("workflowRun")
    if run:
        run_id = run.get("databaseId") or job_id
        source = dig(run, "workflow", "databaseId") or dig(run, "workflow", "name")
    else:
        # Where the token may not read the run, a job's address still names it. A private App has only its suite.
        app = dig(suite, "app", "slug")
        in_address = _RUN_IN_ADDRESS.search(url) if app in (None, "github-actions") else None
        run_id = int(in_address[1]) if in_address else 0
        source = None if run_id else (app or suite.get("id"))
    check = Check(
        name=check_run["name"],
        state=_state(check_run),
        required=bool(check_run.get("isRequired")) or check_run["name"] in required,
        url=url,
        summary=check_run.get("title") or "",
        job_id=job_id if run_id else 0,
        finished_at=seconds(check_run.get("completedAt")),
    )
    return Job(check=check, id=job_id, run_id=run_id, source=str(source or ""), event=dig(run, "event") or "")


def rest_status(status: Json, required: Collection[str]) -> Job:
    return _status(status, status.get("target_url"), required)


def rest_job(job: Json, required: Collection[str]) -> Job:
    check = Check(
        name=job["name"],
        state=_state(job),
        required=job["name"] in required,
        url=job.get("html_url") or "",
        job_id=job["id"],
        finished_at=seconds(job.get("completed_at")),
    )
    return Job(check=check, id=job["id"], run_id=job["run_id"])


def rest_run(run: Json) -> WorkflowRun:
    return WorkflowRun(
        id=run["id"],
        workflow=str(run["workflow_id"]),
        event=run["event"],
        state=_state(run),
        name=run.get("name") or "",
        # A required workflow's path ends in `@` and a ref.
        file=(run.get("path") or "").partition("@")[0].rpartition("/")[2],
        url=run["html_url"],
        attempt=run.get("run_attempt") or 1,
        began_at=seconds(run.get("run_started_at") or run["created_at"]),
        updated_at=seconds(run.get("updated_at")),
    )
