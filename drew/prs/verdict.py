"""Whether the verdict bot has judged a pull request's present head.

GitHub ties a review to a commit, but not a comment. A bot that began on one head may write after the next was pushed.
"""

import re
from typing import Literal

from msgspec.structs import replace

from drew.github.snapshot import Check, Comment, Snapshot
from drew.model.prs.watch import Head
from drew.prs.feedback import FeedbackAuthors, exact_key, pass_or_fail

_COMMIT = re.compile(r"\b[0-9a-f]{7,40}\b")
_REVIEWED_COMMIT = re.compile(
    r"\b(?:review(?:ed|ing)?|verdict|commit(?=\W{0,3}:))(?:\W{1,6}(?:of|for|on|at|up to|commit|head))*"
    r"\W{1,6}(?=[a-f]*\d)(?=\d*[a-f])[0-9a-f]{7,40}\b"
)
_RUN = re.compile(r"/actions/runs/(\d+)")
_COMMENTS_MARKED = 5


def run_ids(pr: Snapshot) -> tuple[str, ...]:
    """Of the workflow runs on its head."""
    return tuple(dict.fromkeys(run for check in pr.checks for run in _RUN.findall(check.url)))


def _subject(comment: Comment, pr: Snapshot, head: Head) -> Literal["this head", "another head"] | None:
    """By the commits and the runs that it names. One that compares two heads is about the newer."""
    # A review that is sent with no commit is put on the newest, so being on this head proves nothing.
    if any(review.comment.id == comment.id and review.commit != pr.head for review in pr.reviews):
        return "another head"
    text = comment.body.lower()
    commits, runs = _COMMIT.findall(text), set(_RUN.findall(text))
    if any(pr.head.startswith(commit) for commit in commits):
        return "this head"
    if any(oid.startswith(commit) for commit in commits for oid in head.earlier_oids) or _REVIEWED_COMMIT.search(text):
        return "another head"
    if runs.intersection(run_ids(pr)):
        return "this head"
    return "another head" if runs.intersection(head.earlier_runs) else None


def _by_verdict_bot(pr: Snapshot, authors: FeedbackAuthors) -> list[Comment]:
    comments = (*pr.comments, *(review.comment for review in pr.reviews))
    return [comment for comment in comments if authors.gives_verdict(comment.author)]


def _newest_verdict(pr: Snapshot, authors: FeedbackAuthors, head: Head) -> Comment | None:
    verdicts = [
        comment
        for comment in _by_verdict_bot(pr, authors)
        if pass_or_fail(comment, authors) and _subject(comment, pr, head) != "another head"
    ]
    return max(reversed(verdicts), key=lambda comment: comment.changed_at, default=None)


def _mark(verdict: Comment) -> str:
    """Names one version of a verdict, so that it is known again after a push."""
    return f"{exact_key(verdict)}@{verdict.changed_at:.0f}"


def _predates(verdict: Comment, pr: Snapshot, head: Head) -> bool:
    return _mark(verdict) in head.stale_marks or verdict.changed_at < int(head.since(pr.committed_at))


def with_verdict_noted(head: Head, pr: Snapshot, authors: FeedbackAuthors) -> Head:
    """Notes what the bot has written so far, so that none of it is taken for its word on a later head."""
    begun = tuple(comment.id for comment in _by_verdict_bot(pr, authors)[-_COMMENTS_MARKED:])
    verdict = _newest_verdict(pr, authors, head)
    head = replace(head, marks=(*head.marks, *begun, *([_mark(verdict)] if verdict else ())))
    if verdict and head.follows_open_review and not head.doubted_mark and not _predates(verdict, pr, head):
        # The bot opened this comment for an earlier head, so the first verdict in it may be the one that it owed.
        was_begun_before = verdict.id in head.stale_marks or verdict.at < int(head.since(pr.committed_at))
        head = replace(head, doubted_mark=_mark(verdict) if was_begun_before else "")
    return replace(head, awaits_verdict=verdict_on_head(pr, authors, head) == "pending")


def verdict_on_head(
    pr: Snapshot, authors: FeedbackAuthors, head: Head
) -> Literal["not_configured", "pending", "pass"] | Comment:
    """A verdict that asks for changes is returned as its comment."""
    settings = authors.config.drive.verdict
    if settings is None:
        return "not_configured"
    verdict = _newest_verdict(pr, authors, head)
    if verdict is None or _predates(verdict, pr, head):
        return "pending"
    if pass_or_fail(verdict, authors) == "fail":
        return verdict
    if _subject(verdict, pr, head) == "this head":
        return "pass"
    return "pending" if _may_be_late(verdict, pr.checks, settings.workflow, head) else "pass"


def _may_be_late(verdict: Comment, checks: tuple[Check, ...], workflow: str, head: Head) -> bool:
    """For a pass that names no commit. The bot's run on this head, once it has ended well, has had the last word."""
    own = {check.state for check in checks if workflow and check.workflow_file == workflow.rpartition("/")[2]}
    if "running" in own:
        return True
    if not head.follows_open_review:
        return False
    if own:
        return "passed" not in own
    # With no workflow named, any job could be the bot's.
    may_be_running = not workflow and any(check.state == "running" and check.workflow_file for check in checks)
    return may_be_running or _mark(verdict) == head.doubted_mark
