"""Which of a commit's checks are current. GitHub also lists those of workflow runs that were replaced."""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence

from msgspec import Struct
from msgspec.structs import replace

from drew.github.snapshot import Check, CheckState

# The events whose runs test a pull request. A manual or a scheduled run on the same commit blocks nothing.
PR_EVENTS = ("push", "pull_request", "pull_request_target")
# Code scanning starts several runs of one workflow under this event, side by side.
_PARALLEL_EVENT = "dynamic"


class Job(Struct, frozen=True, kw_only=True):
    """A check as GitHub lists it. Ids rise with time. It has a workflow run only in GitHub Actions."""

    check: Check
    id: int = 0
    run_id: int = 0
    # Its workflow, or the App that reported it.
    source: str = ""
    event: str = ""


class WorkflowRun(Struct, frozen=True, kw_only=True):
    id: int
    workflow: str
    event: str
    state: CheckState
    name: str = ""
    file: str = ""
    url: str = ""
    attempt: int = 0
    # When the present attempt began.
    began_at: float = 0
    updated_at: float = 0
    jobs: tuple[Job, ...] = ()


def current_checks(jobs: Iterable[Job], listed_runs: Iterable[WorkflowRun] = ()) -> list[Check]:
    jobs = sorted(jobs, key=lambda job: job.id)
    outside_actions = {(job.source, job.check.name): job.check for job in jobs if not job.run_id}
    by_workflow = defaultdict(list)
    for run in _with_jobs(listed_runs, jobs):
        by_workflow[run.workflow].append(run)
    checks = list(outside_actions.values())
    for runs in by_workflow.values():
        for run in runs:
            current = _current_checks_of(run, [other for other in runs if other is not run])
            checks += [replace(check, workflow_file=run.file) for check in current]
    return checks


def _with_jobs(listed_runs: Iterable[WorkflowRun], jobs: Iterable[Job]) -> Iterator[WorkflowRun]:
    """The runs that bear on the PR. One that is not listed is worked out from its jobs."""
    jobs_of = defaultdict(list)
    for job in jobs:
        if job.run_id:
            jobs_of[job.run_id].append(job)
    listed = {run.id: run for run in listed_runs}
    for run_id, own in jobs_of.items():
        states = {job.check.state for job in own}
        worst_first: tuple[CheckState, ...] = ("running", "needs_approval", "cancelled", "failed", "passed")
        state = next(state for state in worst_first if state in states)
        run = listed.get(run_id) or WorkflowRun(id=run_id, workflow=own[0].source, event=own[0].event, state=state)
        yield replace(run, jobs=tuple(own), state="running" if state == "running" else run.state)
    yield from (run for run in listed.values() if run.id not in jobs_of and run.event in PR_EVENTS)


def _current_checks_of(run: WorkflowRun, siblings: Sequence[WorkflowRun]) -> Iterator[Check]:
    """`siblings` are the other runs of its workflow on this commit."""
    same_event = [other for other in siblings if other.event == run.event]
    is_replaced = run.state != "running" and any(_replaces(other, run) for other in same_event)
    # A push to a PR's branch starts a workflow twice, and one `concurrency` group then cancels either run.
    cancelled_for_twin = run.state == "cancelled" and any(
        other.event != run.event and {other.event, run.event} <= set(PR_EVENTS) and other.state != "cancelled"
        for other in siblings
    )
    sibling_jobs = sorted((job for other in same_event for job in other.jobs), key=lambda job: job.id)
    newest_in_siblings = {job.check.name: job.id for job in sibling_jobs}
    for job in run.jobs:
        check = job.check
        ignores_failure = is_replaced or (cancelled_for_twin and not check.required)
        if check.state == "running":
            yield check
        elif newest_in_siblings.get(check.name, 0) > job.id or _is_being_redone(job, run):
            continue
        elif check.state == "passed" or not ignores_failure:
            yield replace(check, attempt=run.attempt, waits_for="run" if run.state == "running" else "")
    if not is_replaced and not cancelled_for_twin and _says_more_than_its_jobs(run):
        yield Check(
            name=run.name or "a workflow",
            state=run.state,
            url=run.url,
            attempt=run.attempt,
            finished_at=0 if run.state == "running" else run.updated_at,
            run_began_at=run.began_at,
            has_no_jobs=not run.jobs,
        )


def _replaces(other: WorkflowRun, run: WorkflowRun) -> bool:
    """Job names alone cannot tell: a run that is cut short lacks its later jobs, and has not expanded its matrix."""
    if run.event == _PARALLEL_EVENT:
        return False
    is_later = (other.began_at, other.id) > (run.began_at, run.id)
    if not run.jobs:
        return is_later or (run.state == "cancelled" and other.state != "cancelled")
    if not other.jobs:
        return other.state == "running" and (is_later or run.state == "cancelled")
    if run.state == "cancelled":
        return is_later or other.state == "running"
    return is_later and any(_same_job(old.check.name, new.check.name) for old in run.jobs for new in other.jobs)


def _same_job(old: str, new: str) -> bool:
    stem, expression, _ = old.partition("${{")
    if expression:
        return new.startswith(stem)
    return new == old or new.startswith(f"{old} (")


def _is_being_redone(job: Job, run: WorkflowRun) -> bool:
    """A later attempt of the run repeats this job. Within one attempt, two jobs with one name both count."""
    if run.attempt < 2 or job.check.finished_at >= run.began_at:
        return False
    has_successor = any(other.check.name == job.check.name and other.id > job.id for other in run.jobs)
    return has_successor or (run.state == "running" and job.check.state != "passed")


def _says_more_than_its_jobs(run: WorkflowRun) -> bool:
    """A job is listed only once it is queued: not behind `concurrency` or `needs`, and not if its file is invalid."""
    states = {job.check.state for job in run.jobs}
    if run.state == "running":
        return "running" not in states
    if run.state == "failed":
        return states <= {"passed"}
    return run.state != "passed" and not states
