"""From a snapshot to a phase and a fingerprint."""

import re
from collections.abc import Iterable

from msgspec import Struct

from drew.github.snapshot import Check, CheckState, Comment, Ejection, Snapshot
from drew.model.prs.watch import Phase, Watch
from drew.prs.feedback import (
    FeedbackAuthors,
    change_requests_on_head,
    feedback_key,
    outdated_change_requests,
    unhandled_feedback,
)
from drew.prs.own_approval import Shortfall
from drew.prs.verdict import verdict_on_head
from drew.text import text_digest

# A new head can read as green, or as having no CI, until its main workflow registers.
SETTLING_S = 90


class PhaseEvidence(Struct, frozen=True):
    """A phase with its evidence. `cause` tells apart the ways into one phase."""

    phase: Phase
    cause: str = ""
    names: tuple[str, ...] = ()
    checks: tuple[Check, ...] = ()
    feedback: tuple[Comment, ...] = ()
    # The part of `feedback` that asks for changes. It stands until there is a new head, even once it is read.
    change_requests: tuple[Comment, ...] = ()
    missing_approvals: int = 0


def phase(pr: Snapshot, authors: FeedbackAuthors, now: float, shortfall: Shortfall | None = None) -> PhaseEvidence:
    """The first phase that fits. `authors.watch.head` must already be the snapshot's head."""
    watch = authors.watch
    if pr.state == "merged":
        return PhaseEvidence("merged")
    if pr.state == "closed":
        return PhaseEvidence("closed", "branch_gone" if pr.branch_is_gone else "")
    if pr.in_queue:
        return PhaseEvidence("queue")
    if pr.is_draft and not watch.opened_by_drew:
        return PhaseEvidence("draft")
    return (
        _needs_fixing(pr, authors)
        or _waits_for_machines(pr, authors, now)
        or _waits_for_people(pr, authors, shortfall)
        or _ready_or_held(pr, shortfall)
    )


def _ejection(pr: Snapshot, watch: Watch) -> Ejection | None:
    """The removal of this head from the merge queue. A push removes a PR too, which says nothing of the new head."""
    ejection, since = pr.ejection, watch.head.since(pr.committed_at)
    if ejection is None or ejection.id in watch.head.stale_marks or ejection.enqueued_at < int(since):
        return None
    return None if re.search("head|push", ejection.reason, re.IGNORECASE) else ejection


def _failed(checks: Iterable[Check]) -> tuple[Check, ...]:
    return tuple(check for check in checks if check.state in ("failed", "cancelled"))


def _in_state(checks: Iterable[Check], state: CheckState) -> tuple[Check, ...]:
    return tuple(check for check in checks if check.state == state)


def _deciding_checks(pr: Snapshot) -> list[Check]:
    """The required checks, or all if none is. While one has not reported, stuck runs count too: they may be why."""
    required = [check for check in pr.checks if check.required]
    if not required:
        return list(pr.checks)
    if not _in_state(required, "expected"):
        return required
    stuck = [check for check in pr.checks if check.has_no_jobs or check.state == "needs_approval"]
    return required + [check for check in stuck if not check.required]


def _needs_fixing(pr: Snapshot, authors: FeedbackAuthors) -> PhaseEvidence | None:
    feedback = tuple(unhandled_feedback(pr, authors))
    ejection = _ejection(pr, authors.watch)
    reason = ejection.reason.lower() if ejection else ""
    if pr.mergeable == "CONFLICTING" or "conflict" in reason:
        return PhaseEvidence("conflict", "" if pr.mergeable == "CONFLICTING" else "ejected", feedback=feedback)
    if failed := _failed(_deciding_checks(pr)):
        is_running = any(check.waits_for for check in failed)
        return PhaseEvidence("red", "running" if is_running else "", checks=failed, feedback=feedback)
    if ejection and re.search("check|ci_", reason):
        return PhaseEvidence("red", "ejected", checks=_failed(ejection.checks), feedback=feedback)
    verdict = verdict_on_head(pr, authors, authors.watch.head)
    requests = change_requests_on_head(pr, authors)
    if isinstance(verdict, Comment):
        requests.append(verdict)
    if requests:
        feedback = tuple(dict.fromkeys((*requests, *feedback)))
        return PhaseEvidence(
            "changes_requested", names=_logins(requests), feedback=feedback, change_requests=tuple(requests)
        )
    if feedback:
        return PhaseEvidence("comments", names=_logins(feedback), feedback=feedback)
    return None


def _logins(comments: Iterable[Comment]) -> tuple[str, ...]:
    return tuple(dict.fromkeys(comment.author.login for comment in comments))


def _waits_for_machines(pr: Snapshot, authors: FeedbackAuthors, now: float) -> PhaseEvidence | None:
    deciding, running = _deciding_checks(pr), _in_state(pr.checks, "running")
    # What a run with no jobs will report is unknown. Once every required check has passed, it gets one stall window.
    window_began_at = now - authors.config.drive.stall_after_s
    starting = tuple(check for check in running if check.has_no_jobs and check.run_began_at > window_began_at)
    if awaited := _in_state(deciding, "running") or starting:
        return PhaseEvidence("ci", "running", checks=awaited)
    if now - authors.watch.head.seen_at < SETTLING_S:
        return PhaseEvidence("ci", "settling")
    # A run that waits for approval is why its checks and its verdict have not come.
    if _in_state(deciding, "needs_approval"):
        return None
    # A job that `needs` others is not listed until they end, and a verdict comes from a job. So neither is overdue.
    if expected := _in_state(deciding, "expected"):
        return PhaseEvidence("ci", "running" if running else "expected", checks=expected)
    verdict = authors.config.drive.verdict
    if verdict and verdict_on_head(pr, authors, authors.watch.head) == "pending":
        if running:
            return PhaseEvidence("ci", "running", checks=running)
        return PhaseEvidence("ci", "verdict", names=(verdict.author,))
    return None


def _waits_for_people(pr: Snapshot, authors: FeedbackAuthors, shortfall: Shortfall | None) -> PhaseEvidence | None:
    if pr.base_pr:
        return PhaseEvidence("stacked", names=(f"#{pr.base_pr}",))
    outdated = [review for review in outdated_change_requests(pr, authors) if not review.author.is_bot]
    awaited = tuple(dict.fromkeys((*pr.requested_reviewers, *_logins(outdated))))
    # Where no number of approvals is known to be enough, another review would not help.
    if awaited and (pr.review_decision != "APPROVED" or (shortfall and shortfall.missing)):
        return PhaseEvidence("review", names=awaited)
    if unapproved := _in_state(_deciding_checks(pr), "needs_approval"):
        return PhaseEvidence("held", "approval", checks=unapproved)
    if ejection := _ejection(pr, authors.watch):
        return PhaseEvidence("held", "ejected", names=(ejection.reason,))
    if (below := authors.watch.stacked_on) and below.branch == pr.base and not pr.base_is_long_lived:
        return PhaseEvidence("held", "base_gone", names=(f"#{below.pr}",))
    return None


def _ready_or_held(pr: Snapshot, shortfall: Shortfall | None) -> PhaseEvidence:
    """Nothing is under way, so only the rules for merging can be in the way."""
    if pr.is_draft:
        return PhaseEvidence("held", "draft")
    if pr.review_decision == "CHANGES_REQUESTED":
        return PhaseEvidence("held", "changes_requested")
    if shortfall and (shortfall.missing or pr.review_decision != "REVIEW_REQUIRED"):
        return _held_for_approval(shortfall)
    if pr.review_decision == "REVIEW_REQUIRED":
        return PhaseEvidence("held", "review_required")
    if pr.merge_state == "BEHIND":
        return PhaseEvidence("conflict", "behind")
    if unreadable := [part for part in pr.unreadable if part != "checks" or not _github_says_checks_passed(pr)]:
        return PhaseEvidence("held", "unreadable", names=tuple(unreadable))
    if pr.merge_state in ("CLEAN", "HAS_HOOKS", "UNSTABLE"):
        return PhaseEvidence("ready")
    return _guess_why_blocked(pr)


def _held_for_approval(shortfall: Shortfall) -> PhaseEvidence:
    names, missing = shortfall.approvers, shortfall.missing
    if not shortfall.is_certain:
        return PhaseEvidence("held", "unmapped_requester", names=names, missing_approvals=missing)
    return PhaseEvidence(
        "held", "own_approval" if missing else "own_approval_uncounted", names=names, missing_approvals=missing
    )


def _github_says_checks_passed(pr: Snapshot) -> bool:
    """CLEAN means that every check has passed, and UNSTABLE that every required one has."""
    if pr.merge_state == "UNSTABLE":
        return any(check.required for check in pr.checks)
    return pr.merge_state in ("CLEAN", "HAS_HOOKS")


def _guess_why_blocked(pr: Snapshot) -> PhaseEvidence:
    """GitHub gives no reason. A rule can ask for a deployment, a workflow or a code scan without naming a check."""
    if pr.threads:
        return PhaseEvidence("held", "threads")
    if running := _in_state(pr.checks, "running"):
        return PhaseEvidence("ci", "running", checks=running)
    if unapproved := _in_state(pr.checks, "needs_approval"):
        return PhaseEvidence("held", "approval", checks=unapproved)
    return PhaseEvidence("held", "workflow" if pr.edits_workflow else "unknown")


def fingerprint(pr: Snapshot, evidence: PhaseEvidence, feedback: Iterable[Comment]) -> str:
    """Changes when the PR has moved on. It leaves out what changes by itself, such as the base or a run's id."""
    failed = sorted({check.name for check in _failed(evidence.checks)})
    return text_digest(repr((pr.head, evidence.phase, failed, sorted(map(feedback_key, feedback)))))
