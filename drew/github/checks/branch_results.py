"""From the workflow runs, check runs and statuses of a branch to results that say whether it is red."""

import re
from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence

from msgspec import Struct
from msgspec.structs import replace

from drew.github.values import Json, dig, seconds
from drew.model.routines.trigger import CheckResult

# Runs of other events are also listed under the default branch, and say nothing about it: a fork's pull request from
# a branch of the same name, Dependabot's updates, and whatever a comment, a person or another workflow started.
BRANCH_EVENTS = ("push", "schedule")
ACTIONS_APP = "github-actions"
_FAILED = ("failure", "timed_out", "startup_failure")
_FAILED_RUNS_READ = 10
# A status has no state for a build that was cancelled, so CI services report that as a failure or an error.
_CANCELLED = re.compile(r"\bcancell?ed\b|\baborted\b|\bsuperseded\b", re.IGNORECASE)


class CommitResults(Struct, frozen=True, kw_only=True):
    # Empty if GitHub's answer does not name it.
    commit: str = ""
    results: tuple[CheckResult, ...] = ()
    has_pending: bool = False
    # How many checks the answer had, with a result or not.
    listed: int = 0


class BranchResults(Struct, frozen=True, kw_only=True):
    branch: str
    results: tuple[CheckResult, ...] = ()
    # What DREW may not read, in words.
    refused: tuple[str, ...] = ()


def run_results(runs: Iterable[Json]) -> list[CheckResult]:
    """One for each workflow run that passed or failed. A failed one is named after its workflow."""
    return [_run_result(run) for run in runs if run["conclusion"] in ("success", *_FAILED)]


def _run_result(run: Json) -> CheckResult:
    # `name` is what `run-name` makes of it, and can differ from run to run.
    file = (run.get("path") or "").partition("@")[0].rpartition("/")[2]
    passed = run["conclusion"] == "success"
    return CheckResult(
        group=f"workflow {run['workflow_id']} on {run['event']}",
        name="" if passed else file or "a workflow",
        passed=passed,
        order=(run["id"], run.get("run_attempt") or 1),
        commit=run["head_sha"],
        workflow=run.get("name") or file,
        is_scheduled=run["event"] == "schedule",
        url=run["html_url"],
        began_at=seconds(run["created_at"]),
        ended_at=seconds(run["updated_at"]),
    )


def deciding_runs(runs: Iterable[CheckResult]) -> Iterator[CheckResult]:
    """Of each workflow, its newest run that passed, and those that have failed since."""
    by_group = defaultdict(list)
    for run in sorted(runs, key=lambda run: run.order, reverse=True):
        by_group[run.group].append(run)
    for newest_first in by_group.values():
        passed = next((run for run in newest_first if run.passed), None)
        yield from [run for run in newest_first if not passed or run.order > passed.order][:_FAILED_RUNS_READ]
        if passed:
            yield passed


def job_results(run: CheckResult, jobs: Sequence[Json]) -> list[CheckResult]:
    """Of a failed run. With no failed job, as when its file is invalid, the run stands for itself."""
    results = [
        replace(
            run,
            name=job["name"],
            passed=job["conclusion"] == "success",
            url=job.get("html_url") or run.url,
            summary=_failed_steps(job),
            job_id=job["id"],
        )
        for job in jobs
        if job["conclusion"] in ("success", *_FAILED)
    ]
    if all(result.passed for result in results):
        return [*results, run]
    # `fail-fast` cancels the rest of a matrix, which has then not passed, whatever its quickest leg did.
    cancelled = {check_name(job["name"]) for job in jobs if job["conclusion"] == "cancelled"}
    return [result for result in results if not (result.passed and check_name(result.name) in cancelled)]


def check_name(name: str) -> str:
    """The legs of a matrix are one check. Under `fail-fast`, which of them fails first is a matter of chance."""
    return re.sub(r" \([^()]*\)(?= / |$)", "", name)


def _failed_steps(job: Json) -> str:
    steps = [step["name"] for step in job.get("steps") or () if step.get("conclusion") in _FAILED]
    return f"in the step {', '.join(steps)}" if steps else ""


def status_results(combined: Json) -> CommitResults:
    results = [
        _outside_result(
            group="status",
            name=status["context"],
            passed=status["state"] == "success",
            commit=combined["sha"],
            url=status.get("target_url"),
            summary=status.get("description"),
            at=seconds(status["created_at"]),
        )
        for status in combined["statuses"]
        if status["state"] == "success"
        or (status["state"] != "pending" and not _CANCELLED.search(status.get("description") or ""))
    ]
    states = [status["state"] for status in combined["statuses"]]
    return CommitResults(
        commit=combined["sha"], results=tuple(results), has_pending="pending" in states, listed=len(states)
    )


def check_run_results(listing: Json) -> CommitResults:
    """The group of each is the App that reported it. `filter=latest` still lists one for each check suite."""
    newest = {(dig(one, "app", "slug"), one["name"]): one for one in sorted(listing["check_runs"], key=_id)}
    results = [
        _outside_result(
            group=app or "app",
            name=name,
            passed=one["conclusion"] in ("success", "neutral"),
            commit=one["head_sha"],
            url=one.get("details_url") or one.get("html_url"),
            summary=" ".join(filter(None, (dig(one, "output", "title"), dig(one, "output", "summary")))),
            at=seconds(one.get("completed_at")),
        )
        for (app, name), one in newest.items()
        if one["conclusion"] in ("success", "neutral", *_FAILED)
    ]
    has_pending = any(one["status"] != "completed" for (app, _), one in newest.items() if app != ACTIONS_APP)
    commit = next((one["head_sha"] for one in newest.values()), "")
    return CommitResults(
        commit=commit, results=tuple(results), has_pending=has_pending, listed=len(listing["check_runs"])
    )


def _id(check_run: Json) -> int:
    return int(check_run["id"])


def _outside_result(
    *, group: str, name: str, passed: bool, commit: str, url: str | None, summary: str | None, at: float
) -> CheckResult:
    return CheckResult(
        group=group,
        name=name,
        passed=passed,
        order=(int(at), 0),
        commit=commit,
        # Whoever reports a check chooses its link.
        url=url if url and re.match(r"https?://", url) else "",
        summary=(summary or "")[:2000],
        began_at=at,
        ended_at=at,
    )
