"""From GitHub's answer to a `Snapshot`. Almost anything in that answer can be null."""

from collections.abc import Collection, Iterable, Iterator, Mapping
from datetime import datetime
from typing import Any

from drew.snapshot import Author, Check, Comment, Ejection, Review, Snapshot

Json = Mapping[str, Any]

_CONCLUSIONS: Mapping[str, Any] = {
    **dict.fromkeys(("SUCCESS", "NEUTRAL", "SKIPPED"), "passed"),
    **dict.fromkeys(("CANCELLED", "STALE"), "cancelled"),
    "ACTION_REQUIRED": "needs_approval",
}
_STATUSES: Mapping[str, Any] = {"SUCCESS": "passed", "PENDING": "running", "EXPECTED": "expected"}


def dig(value: Any, *path: str) -> Any:
    for key in path:
        value = value.get(key) if value else None
    return value


def nodes(value: Any, *path: str) -> list[Json]:
    return [node for node in dig(value, *path, "nodes") or () if node]


def _time(stamp: str | None) -> float:
    return datetime.fromisoformat(stamp).timestamp() if stamp else 0


def people_on(pr: Json) -> set[str]:
    """Those whose permission has to be looked up. `authorAssociation` is not a permission."""
    threads = [thread for thread in nodes(pr, "reviewThreads") if not thread["isResolved"]]
    holders = [
        (pr, "comments"),
        (pr, "reviews"),
        (pr, "latestOpinionatedReviews"),
        *((one, "comments") for one in threads),
    ]
    authors = (said["author"] for holder, key in holders for said in nodes(holder, key))
    return {author["login"] for author in authors if author and author["__typename"] == "User"}


def _author(actor: Json | None, writers: Collection[str]) -> Author:
    if actor is None:
        return Author("ghost")
    is_bot = actor["__typename"] == "Bot"
    return Author(actor["login"], is_bot, not is_bot and actor["login"] in writers)


def _comment(said: Json, writers: Collection[str], place: str = "") -> Comment:
    return Comment(
        id=said["id"],
        author=_author(said["author"], writers),
        body=said["body"],
        url=said["url"],
        at=_time(said.get("submittedAt") or said["createdAt"]),
        edited_at=_time(said["lastEditedAt"]),
        by_viewer=said["viewerDidAuthor"],
        place=place,
    )


def _reviews(listed: Iterable[Json], writers: Collection[str]) -> tuple[Review, ...]:
    submitted = (review for review in listed if review["state"] != "PENDING")
    return tuple(
        Review(comment=_comment(r, writers), state=r["state"], commit=dig(r, "commit", "oid") or "") for r in submitted
    )


def current_checks(contexts: Iterable[Json], required: Collection[str] = ()) -> Iterator[Check]:
    """A run that was superseded stays listed beside its replacement. The rollup's own state counts both."""
    newest: dict[tuple[object, ...], Json] = {}
    for context in sorted(contexts, key=lambda context: context.get("databaseId") or 0):
        if context["__typename"] == "StatusContext":
            name, state = context["context"], _STATUSES.get(context["state"], "failed")
            is_required = bool(context.get("isRequired")) or name in required
            yield Check(name=name, state=state, required=is_required, url=context["targetUrl"] or "")
            continue
        run = dig(context, "checkSuite", "workflowRun")
        key = (
            dig(context, "checkSuite", "app", "slug"),
            dig(run, "workflow", "name"),
            dig(run, "event"),
            context["name"],
        )
        # One that is still going was not superseded: code scanning has two live runs of one name.
        if (older := newest.get(key)) and older["status"] != "COMPLETED":
            yield _check_run(older, required)
        newest[key] = context
    yield from (_check_run(run, required) for run in newest.values())


def _check_run(run: Json, required: Collection[str]) -> Check:
    unfinished: Any = "needs_approval" if run["status"] == "WAITING" else "running"
    return Check(
        name=run["name"],
        state=_CONCLUSIONS.get(run["conclusion"], "failed") if run["status"] == "COMPLETED" else unfinished,
        required=bool(run.get("isRequired")) or run["name"] in required,
        url=run["detailsUrl"] or "",
        # Only for GitHub Actions is a check run a job, with a log.
        job_id=(run["databaseId"] or 0) if dig(run, "checkSuite", "workflowRun") else 0,
    )


def checks_without_jobs(runs: Iterable[Json]) -> Iterator[Check]:
    """A workflow run that waits for approval, or could not start, adds nothing to the rollup."""
    newest = {(run["workflow_id"], run["event"]): run for run in sorted(runs, key=lambda run: run["id"])}
    for run in newest.values():
        if "action_required" in (run["status"], run["conclusion"]):
            yield Check(name=run["name"] or "a workflow", state="needs_approval", url=run["html_url"])
        elif run["conclusion"] == "startup_failure":
            yield Check(name=run["name"] or "a workflow", state="failed", url=run["html_url"])


def _ejection(events: list[Json]) -> Ejection | None:
    if not events or events[-1]["__typename"] != "RemovedFromMergeQueueEvent":
        return None
    removal = events[-1]
    checks = tuple(current_checks(nodes(removal, "beforeCommit", "statusCheckRollup", "contexts")))
    reason = removal["reason"] or "no reason given"
    return Ejection(id=removal["id"], reason=reason, enqueued_at=_time(events[0]["createdAt"]), checks=checks)


def snapshot_from(
    pr: Json, default_branch: str, writers: Collection[str], by_rulesets: Iterable[str], more_checks: Iterable[Check]
) -> Snapshot:
    required = {*by_rulesets, *(dig(pr, "baseRef", "refUpdateRule", "requiredStatusCheckContexts") or ())}
    checks = [*current_checks(nodes(pr, "statusCheckRollup", "contexts"), required), *more_checks]
    # A required check that never reported is simply absent.
    missing = sorted(required - {check.name for check in checks})
    below = [] if pr["baseRefName"] == default_branch else nodes(pr, "baseRef", "associatedPullRequests")
    reviewers = (request["requestedReviewer"] or {} for request in nodes(pr, "reviewRequests"))
    return Snapshot(
        number=pr["number"],
        node_id=pr["id"],
        state=pr["state"].lower(),
        author=_author(pr["author"], writers),
        branch=pr["headRefName"],
        head=pr["headRefOid"],
        committed_at=max((_time(node["commit"]["committedDate"]) for node in nodes(pr, "commits")), default=0),
        updated_at=_time(pr["updatedAt"]),
        base=pr["baseRefName"],
        base_pr=below[0]["number"] if below else 0,
        is_fork=pr["isCrossRepository"],
        is_draft=pr["isDraft"],
        mergeable=pr["mergeable"],
        merge_state=pr["mergeStateStatus"],
        review_decision=pr["reviewDecision"] or "",
        has_queue=pr["isMergeQueueEnabled"],
        in_queue=pr["mergeQueueEntry"] is not None,
        ejection=_ejection(nodes(pr, "timelineItems")),
        checks=(*checks, *(Check(name=name, state="expected", required=True) for name in missing)),
        opinions=_reviews(nodes(pr, "latestOpinionatedReviews"), writers),
        reviews=_reviews(nodes(pr, "reviews"), writers),
        requested=tuple(reviewer.get("login") or reviewer.get("slug") or "a team" for reviewer in reviewers),
        threads=tuple(
            tuple(
                _comment(said, writers, f"{thread['path']}:{thread['line'] or '?'}")
                for said in nodes(thread, "comments")
            )
            for thread in nodes(pr, "reviewThreads")
            if not thread["isResolved"]
        ),
        comments=tuple(_comment(said, writers) for said in nodes(pr, "comments") if not said["isMinimized"]),
    )
