"""`default_branch_red`: a check gets a run when it turns red, and no other until it has passed."""

from collections.abc import Iterable, Sequence

from msgspec.structs import replace

from drew.config.schema import Trigger
from drew.github.checks.branch_results import BranchResults, check_name
from drew.model.posts.triggers import RedBranchRun
from drew.model.routines.trigger import BranchCursor, CheckResult, Failure, KnownCheck
from drew.model.state import State
from drew.text import text_digest
from drew.triggers import marks
from drew.wording.routines import triggers as wording

# Some services put a build's number in the name of its status.
_CHECKS_KEPT = 500
_MOST_LOGS = 5

_Key = tuple[str, str]


def with_branch_begun(state: State, trigger: Trigger, before: BranchResults, began_at: float) -> State:
    """What is red in `before` is older than the trigger, and gets no run."""
    if marks.cursor_of(state, trigger):
        return state
    cursor = _with_results(BranchCursor(branch=before.branch, began_at=began_at), before.results)
    return marks.with_cursor(state, trigger, replace(cursor, waiting=()))


def with_branch_read(state: State, trigger: Trigger, read: BranchResults, now: float) -> State:
    """Checks are not kept by branch, so one that is red under the branch's old name is not new under the next."""
    cursor = marks.cursor_of(state, trigger)
    assert isinstance(cursor, BranchCursor)
    return _with_cursor(state, trigger, _with_results(replace(cursor, branch=read.branch), read.results), now)


def _key(result: CheckResult) -> _Key:
    return result.group, check_name(result.name) if result.workflow else result.name


def _with_results(cursor: BranchCursor, results: Iterable[CheckResult]) -> BranchCursor:
    checks = {(check.group, check.name): check for check in cursor.checks}
    waiting = {_key(failure.result): failure for failure in cursor.waiting}
    for result in _in_order(results):
        key = group, name = _key(result)
        known, of_group = checks.get(key), checks.get((group, ""))
        newest = max((check.order for check in (known, of_group) if check), default=(0, 0))
        # A re-run of an older commit comes late, and GitHub's lists can go back to an earlier state.
        if result.order < newest:
            continue
        if result.passed:
            for other, check in list(checks.items()):
                is_covered = other == key or (not name and other[0] == group and check.order < result.order)
                if is_covered:
                    waiting.pop(other, None)
                    if other != key:
                        del checks[other]
        elif not (known and known.is_red) and result.ended_at >= cursor.began_at:
            waiting[key] = Failure(_failure_id(key, result, newest), result)
        checks[key] = KnownCheck(group=group, name=name, is_red=not result.passed, order=result.order)
    return replace(cursor, checks=_kept(list(checks.values())), waiting=tuple(waiting.values()))


def _in_order(results: Iterable[CheckResult]) -> list[CheckResult]:
    """A matrix has one result in each run: that of a leg that failed, if any did."""
    failed_last = sorted(results, key=lambda result: (result.order, not result.passed))
    return list({(_key(result), result.order): result for result in failed_last}.values())


def _kept(checks: list[KnownCheck]) -> tuple[KnownCheck, ...]:
    green = [check for check in checks if not check.is_red]
    forgotten = set(green[: max(0, len(checks) - _CHECKS_KEPT)])
    return tuple(check for check in checks if check not in forgotten)[-2 * _CHECKS_KEPT :]


def _failure_id(key: _Key, result: CheckResult, last_passed: tuple[int, int]) -> str:
    """A ledger from a backup must come to the same id, so a job's re-run that fails again does not change it."""
    if not result.workflow:
        return text_digest(repr((key, result.commit, result.order)))
    run_id, attempt = result.order
    return text_digest(repr((key, run_id, attempt if last_passed[0] == run_id else 1)))


def next_failures(state: State, trigger: Trigger, now: float) -> list[Failure]:
    """Those that get the next run: all that began with one commit."""
    cursor = marks.cursor_of(state, trigger)
    assert isinstance(cursor, BranchCursor)
    if not cursor.waiting or not marks.may_fire(state, trigger, now):
        return []
    waiting = sorted(cursor.waiting, key=lambda failure: (failure.result.ended_at, failure.id))
    return [failure for failure in waiting if failure.result.commit == waiting[0].result.commit]


def jobs_with_logs(failures: Sequence[Failure]) -> dict[str, int]:
    jobs = [(wording.check_label(one.result), one.result.job_id) for one in failures if one.result.job_id]
    return dict(jobs[:_MOST_LOGS])


def with_failures_explained(
    state: State, trigger: Trigger, failures: Sequence[Failure], logs: str, now: float
) -> State:
    if next_failures(state, trigger, now) != list(failures):
        return state
    cursor = marks.cursor_of(state, trigger)
    assert isinstance(cursor, BranchCursor)
    results = [failure.result for failure in failures]
    heading = RedBranchRun(
        trigger=trigger.name,
        repo=trigger.repo,
        branch=cursor.branch,
        commit=results[0].commit,
        checks={wording.check_label(result): result.url for result in results},
    )
    quoted = wording.failures_for_agent(cursor.branch, results, logs)
    run = marks.run_for(trigger, f"red:{failures[0].id}", results[0].began_at, heading, quoted)
    rest = tuple(failure for failure in cursor.waiting if failure not in failures)
    return _with_cursor(marks.with_fired(state, trigger, run, now), trigger, replace(cursor, waiting=rest), now)


def _with_cursor(state: State, trigger: Trigger, cursor: BranchCursor, now: float) -> State:
    first_id, due_at = (cursor.waiting[0].id, cursor.waiting[0].result.began_at) if cursor.waiting else ("", 0)
    return marks.with_backlog_told(marks.with_cursor(state, trigger, cursor), trigger, first_id, due_at, now)
