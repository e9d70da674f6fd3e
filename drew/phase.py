"""From a snapshot to a phase and a fingerprint."""

import re
from collections.abc import Iterable

from msgspec import Struct

from drew.feedback import Voices, change_requests, feedback_key, unhandled_feedback, verdict_on_head
from drew.grant import text_digest
from drew.snapshot import Check, Comment, Ejection, Snapshot
from drew.watch import Phase, Watch

# A new head can read as green, or as having no CI, until its main workflow registers.
SETTLING_S = 90


class Standing(Struct, frozen=True):
    """A phase with its evidence. `cause` tells apart the ways into one phase."""

    phase: Phase
    cause: str = ""
    names: tuple[str, ...] = ()
    checks: tuple[Check, ...] = ()
    feedback: tuple[Comment, ...] = ()
    # The part of `feedback` that asks for changes. Reading it does not lift it; only a new head does.
    asking: tuple[Comment, ...] = ()


def phase(pr: Snapshot, voices: Voices, now: float) -> Standing:
    """`voices.watch` must already have taken note of this head."""
    watch = voices.watch
    if pr.state != "open":
        return Standing(pr.state)
    if pr.in_queue:
        return Standing("queue")
    if pr.is_draft and not watch.opened_by_drew:
        return Standing("draft")
    return (
        _needs_fixing(pr, voices) or _waits_for_machines(pr, voices, now) or _waits_for_people(pr, voices) or _clear(pr)
    )


def _born_at(pr: Snapshot, watch: Watch) -> float:
    """A commit's date is whatever its author's clock said, so it counts only up to when the head was seen."""
    return min(pr.committed_at, watch.head.seen_at)


def _ejection(pr: Snapshot, watch: Watch) -> Ejection | None:
    """An ejected PR looks healthy in every other way. A push ejects it too, and that says nothing of the new head."""
    ejection = pr.ejection
    if ejection is None or ejection.id in watch.head.stale_marks or ejection.enqueued_at < int(_born_at(pr, watch)):
        return None
    return None if re.search("head|push", ejection.reason, re.IGNORECASE) else ejection


def _failed(checks: Iterable[Check]) -> tuple[Check, ...]:
    return tuple(check for check in checks if check.state in ("failed", "cancelled"))


def _needs_fixing(pr: Snapshot, voices: Voices) -> Standing | None:
    feedback = tuple(unhandled_feedback(pr, voices))
    ejection = _ejection(pr, voices.watch)
    reason = ejection.reason.lower() if ejection else ""
    if pr.mergeable == "CONFLICTING" or "conflict" in reason:
        return Standing("conflict", "" if pr.mergeable == "CONFLICTING" else "ejected", feedback=feedback)
    if failed := _failed([check for check in pr.checks if check.required] or pr.checks):
        return Standing("red", checks=failed, feedback=feedback)
    if ejection and re.search("check|ci_", reason):
        return Standing("red", "ejected", checks=_failed(ejection.checks), feedback=feedback)
    verdict = verdict_on_head(pr, voices, _born_at(pr, voices.watch))
    asking = [review.comment for review in change_requests(pr, voices)[0]] + (
        [] if isinstance(verdict, str) else [verdict]
    )
    if asking:
        names = tuple(dict.fromkeys(comment.author.login for comment in asking))
        return Standing(
            "changes_requested", names=names, feedback=tuple(dict.fromkeys((*asking, *feedback))), asking=tuple(asking)
        )
    if feedback:
        return Standing("comments", names=tuple(dict.fromkeys(one.author.login for one in feedback)), feedback=feedback)
    return None


def _waits_for_machines(pr: Snapshot, voices: Voices, now: float) -> Standing | None:
    if running := tuple(check for check in pr.checks if check.state == "running"):
        return Standing("ci", "running", checks=running)
    if now - voices.watch.head.seen_at < SETTLING_S:
        return Standing("ci", "settling")
    # A run that waits for approval is why its checks and its verdict have not come.
    if any(check.state == "needs_approval" for check in pr.checks):
        return None
    if expected := tuple(check for check in pr.checks if check.state == "expected"):
        return Standing("ci", "expected", checks=expected)
    verdict = voices.config.drive.verdict
    if verdict and verdict_on_head(pr, voices, _born_at(pr, voices.watch)) == "pending":
        return Standing("ci", "verdict", names=(verdict.author,))
    return None


def _waits_for_people(pr: Snapshot, voices: Voices) -> Standing | None:
    if pr.base_pr:
        return Standing("stacked", names=(f"#{pr.base_pr}",))
    outdated = [review.comment.author for review in change_requests(pr, voices)[1]]
    awaited = tuple(dict.fromkeys((*pr.requested, *(author.login for author in outdated if not author.is_bot))))
    if awaited and pr.review_decision != "APPROVED":
        return Standing("review", names=awaited)
    if unapproved := tuple(check for check in pr.checks if check.state == "needs_approval"):
        return Standing("held", "approval", checks=unapproved)
    if ejection := _ejection(pr, voices.watch):
        return Standing("held", "ejected", names=(ejection.reason,))
    if (below := voices.watch.stacked_on) and below.branch == pr.base:
        return Standing("held", "base_gone", names=(f"#{below.pr}",))
    return None


def _clear(pr: Snapshot) -> Standing:
    """Nothing is under way, so only GitHub's own rules can be in the way."""
    if pr.is_draft:
        return Standing("held", "draft")
    if pr.review_decision in ("REVIEW_REQUIRED", "CHANGES_REQUESTED"):
        return Standing("held", pr.review_decision.lower())
    if pr.merge_state == "BEHIND":
        return Standing("conflict", "behind")
    if pr.merge_state in ("CLEAN", "HAS_HOOKS", "UNSTABLE"):
        return Standing("ready")
    return Standing("held", "threads" if pr.threads else "unknown")


def fingerprint(pr: Snapshot, standing: Standing, feedback: Iterable[Comment]) -> str:
    """It holds nothing that moves by itself, such as the base branch or a check's run id."""
    failed = sorted({check.name for check in _failed(standing.checks)})
    return text_digest(repr((pr.head, standing.phase, failed, sorted(map(feedback_key, feedback)))))
