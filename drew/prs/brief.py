"""The brief: what the agent is told when a watch starts a turn."""

import re
from collections.abc import Iterable, Sequence

from drew.github.snapshot import Check, Comment, Snapshot
from drew.model.message import WATCHER, Message
from drew.model.prs.watch import Brief, Cause, Lookups, PhaseDetail, Watch
from drew.prs.feedback import FeedbackAuthors, feedback_key
from drew.prs.phase import PhaseEvidence, fingerprint
from drew.secret_shapes import without_secret_shapes
from drew.text import count, one_line
from drew.wording.prs.watches import phase_words
from drew.wording.text import plain

# No comment is cut. Those that do not fit into one message go to the next turn.
_FEEDBACK_CHARS = 120_000
_MOST_LOGS = 5
_LOG_LINES = 80
_LOG_LINE_CHARS = 400
_MOST_FILES = 200
_BESIDE = "These jobs of the same run failed too. They are not required, but may be the cause:"
_STEP_FAILED = "##[error]Process completed with exit code"
_USE_SKILL = "Use the drew:shepherd skill."


def brief_for(pr: Snapshot, evidence: PhaseEvidence, detail: PhaseDetail, authors: FeedbackAuthors) -> Brief:
    """Anyone can choose the name of a check or a login, so the phase's detail is quoted as data, like comments."""
    unread = [comment for comment in evidence.feedback if not authors.was_in_a_brief(comment)]
    shown, watch = _first_that_fit(unread), authors.watch
    text = f"Pull request {watch.label} is in the phase `{evidence.phase}` at commit {pr.head}.{_where(watch)}"
    verdict = authors.config.drive.verdict
    if evidence.cause == "verdict" and verdict and verdict.workflow:
        text += f" There is no verdict for this commit: re-trigger the workflow {verdict.workflow} on {pr.branch}."
    if held_back := len(unread) - len(shown):
        text += f" Your next turn will bring {count(held_back, 'more comment')}."
    failed = _failures_first(evidence.checks) if evidence.phase == "red" else []
    names = tuple(dict.fromkeys(check.name for check in failed))
    conflicts = evidence.phase == "conflict" and evidence.cause != "behind"
    beside = _failed_in_same_runs(failed, pr.checks)
    all_names = tuple(dict.fromkeys(check.name for check in (*failed, *beside)))
    lookups = Lookups(base=pr.base, head=pr.head, failed_checks=all_names, conflicts=conflicts)
    parts = [
        f"{watch.label} {plain(phase_words(detail))}.",
        "\n".join(map(_failure_line, failed)),
        "\n".join([_BESIDE, *map(_failure_line, beside)]) if beside else "",
        *_comment_texts(shown, pr),
    ]
    return Brief(
        text=text,
        quoted=without_secret_shapes("\n\n".join(filter(None, parts))),
        feedback=tuple(map(feedback_key, shown)),
        failed_checks=names,
        log_jobs=_logs_to_fetch(_failures_first([*failed, *beside])),
        fingerprint_after=fingerprint(pr, evidence, evidence.feedback if held_back else evidence.change_requests),
        lookups=lookups if names or conflicts else None,
    )


def _where(watch: Watch) -> str:
    return f" Work in the checkout of {watch.repo}." if watch.in_further_repo else ""


def _failures_first(checks: Iterable[Check]) -> list[Check]:
    """One failure cancels the rest of its matrix, and the logs of the cancelled jobs say nothing."""
    return sorted(checks, key=lambda check: check.state != "failed")


def _failed_in_same_runs(failed: Sequence[Check], checks: Iterable[Check]) -> list[Check]:
    """Often the one required job only sums up the others of its run, and its own log says nothing."""

    def run_of(job: Check) -> str:
        return job.url.rpartition("/job/")[0]

    runs = {run_of(check) for check in failed if check.job_id} - {""}
    return [check for check in checks if check.state == "failed" and check not in failed and run_of(check) in runs]


def _first_that_fit(comments: Iterable[Comment]) -> list[Comment]:
    fitting: list[Comment] = []
    size = 0
    for comment in comments:
        size += len(comment.body) + len(comment.url)
        if fitting and size > _FEEDBACK_CHARS:
            break
        fitting.append(comment)
    return fitting


def _comment_texts(comments: Iterable[Comment], pr: Snapshot) -> list[str]:
    openers = {reply.id: thread[0] for thread in (*pr.threads, *pr.resolved_threads) for reply in thread[1:]}
    resolved = {comment.id for thread in pr.resolved_threads for comment in thread}
    parts = []
    for comment in comments:
        heading = f"{comment.author.login} on {comment.place}" if comment.place else comment.author.login
        if opener := openers.get(comment.id):
            kind = "resolved thread" if comment.id in resolved else "thread"
            heading += f", replying in {opener.author.login}'s {kind}"
        parts.append(f"{heading} ({comment.url}):\n{comment.body}")
    return parts


def _failure_line(check: Check) -> str:
    facts = [f"{check.name}: {check.state}", f"attempt {check.attempt}" if check.attempt else ""]
    return ", ".join(filter(None, [*facts, one_line(check.summary, 300), check.url]))


def _logs_to_fetch(failed: Iterable[Check]) -> dict[str, int]:
    jobs: dict[str, int] = {}
    with_logs = [check for check in failed if check.job_id]
    for check in with_logs[:_MOST_LOGS]:
        label = f"{check.name} (job {check.job_id})" if check.name in jobs else check.name
        jobs[label] = check.job_id
    return jobs


def describe_base_checks(lookups: Lookups, base_checks: Sequence[Check] | None) -> str:
    """`base_checks` are those of the base's newest commit, or None if they could not be read."""
    base = f"the base branch {lookups.base}"
    if base_checks is None:
        return f"The checks of {base} could not be read."
    lines = []
    for name in lookups.failed_checks:
        states = {check.state for check in base_checks if check.name == name}
        if "failed" in states:
            lines.append(f"{name} fails on {base} too.")
        elif "running" in states:
            lines.append(f"{name} is still running on {base}.")
        elif "passed" in states:
            lines.append(f"{name} passes on {base}.")
        else:
            lines.append(f"{name} has no result on the newest commit of {base}.")
    return "\n".join(lines)


def describe_conflicts(lookups: Lookups, files: Sequence[str] | None) -> str:
    """`files` is None if they could not be worked out."""
    if files is None:
        return f"The conflicting files could not be worked out. Merge {lookups.base} to see them."
    if not files:
        return f"No file conflicts with {lookups.base} as it is now."
    more = [f"and {len(files) - _MOST_FILES} more"] if len(files) > _MOST_FILES else []
    return "\n".join([f"Files that conflict with {lookups.base}:", *files[:_MOST_FILES], *more])


def due_message(watch: Watch, turn_number: int, now: float) -> Message:
    brief = watch.brief
    assert brief and watch.due
    stalled = "It has stalled: nothing has moved for a while. " if watch.due == "wake" else ""
    return Message(
        id=f"watch:{turn_number}",
        author=WATCHER,
        text=f"{brief.text} {stalled}{_USE_SKILL}",
        quoted=brief.quoted,
        at=now,
        may_write=True,
        cause=Cause(watch.due, watch.pr, watch.fingerprint, brief.feedback, brief.log_jobs, brief.lookups, watch.repo),
    )


def merged_message(watch: Watch, base: str, now: float) -> Message:
    return Message(
        id=f"merged:{watch.label.removeprefix('#')}",
        author=WATCHER,
        text=(
            f"Pull request {watch.label} (branch {watch.branch}) has merged into {base}. Advance each watched pull "
            f"request that was stacked on it, and leave the others alone.{_where(watch)} {_USE_SKILL}"
        ),
        at=now,
        may_write=True,
        cause=Cause("merged", watch.pr, repo=watch.repo),
    )


def log_tail(log: str) -> str:
    """The lines up to a job's last error. What follows that is GitHub Actions cleaning up."""
    stamps_and_colours = r"(?m)^\d{4}-\d\d-\d\dT[\d:.]+Z |\x1b\[[\d;]*[A-Za-z]"
    text = without_secret_shapes(re.sub(stamps_and_colours, "", log))
    # A progress bar draws its line again after each carriage return.
    lines = [line.rstrip("\r").rpartition("\r")[2] for line in text.removesuffix("\n").split("\n")]
    last_error = max((index for index, line in enumerate(lines) if "##[error]" in line), default=len(lines))
    up_to_error = lines[: last_error + 1]
    shown = up_to_error[-_LOG_LINES:]
    # A step that runs after a failure, to print a service's log or to upload a report, can fail as well.
    first_failure = next((index for index, line in enumerate(lines) if line.startswith(_STEP_FAILED)), last_error)
    if first_failure < len(up_to_error) - _LOG_LINES // 2 and len(up_to_error) > _LOG_LINES:
        shown = [*lines[: first_failure + 1][-_LOG_LINES // 2 :], "…", *up_to_error[-_LOG_LINES // 2 :]]
    return "\n".join(line[:_LOG_LINE_CHARS] for line in shown)
