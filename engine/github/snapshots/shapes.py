"""From GitHub's response to a `Snapshot`. Any field but the core ones can be null or absent."""

from collections.abc import Collection, Iterable, Sequence

from drew.github.checks import current as ci
from drew.github.checks.shapes import jobs_in_rollup
from drew.github.comments.authors_say import has_hands_off
from drew.github.comments.requested_by import line_in
from drew.github.merge_methods import methods_forbidden_by
from drew.github.required_approvals import required_approvals
from drew.github.snapshot import Author, Check, Comment, Ejection, Review, Snapshot
from drew.github.stacks import is_long_lived
from drew.github.values import Json, dig, nodes, seconds


def _submitted(holder: Json, key: str) -> list[Json]:
    """Leaves out a review that is not yet sent, and its comments. GitHub shows those to their author's token."""
    return [
        node
        for node in nodes(holder, key)
        if {"id", "body", "viewerDidAuthor"} <= node.keys()
        and "PENDING" not in (node.get("state"), dig(node, "pullRequestReview", "state"))
    ]


def people_on(pr: Json) -> set[str]:
    """Those whose permission has to be looked up. `authorAssociation` is not a permission."""
    submitted = [node for key in ("comments", "reviews", "latestOpinionatedReviews") for node in _submitted(pr, key)]
    submitted += [node for thread in nodes(pr, "reviewThreads") for node in _submitted(thread, "comments")]
    authors = [node.get("author") or {} for node in submitted]
    return {author["login"] for author in authors if author.get("__typename") == "User" and "login" in author}


def _author(actor: Json | None, writers: Collection[str]) -> Author:
    if not actor or "login" not in actor:
        return Author("ghost")
    is_bot = actor["__typename"] == "Bot"
    return Author(actor["login"], is_bot, not is_bot and actor["login"] in writers)


def _comment(node: Json, writers: Collection[str], place: str = "") -> Comment:
    # A comment of a review keeps the time of its draft, but nobody saw it until the review was sent.
    stamps = (node.get("createdAt"), node.get("submittedAt"), dig(node, "pullRequestReview", "submittedAt"))
    return Comment(
        id=node["id"],
        author=_author(node.get("author"), writers),
        # One that a person has hidden, as outdated or as spam, no longer asks for anything.
        body="" if node.get("isMinimized") else node["body"],
        url=node.get("url") or "",
        at=max(map(seconds, stamps)),
        edited_at=seconds(node.get("lastEditedAt")),
        by_viewer=node["viewerDidAuthor"],
        place=place,
        review_id=dig(node, "pullRequestReview", "id") or "",
    )


def _reviews(pr: Json, key: str, writers: Collection[str]) -> tuple[Review, ...]:
    return tuple(
        Review(comment=_comment(one, writers), state=one.get("state") or "", commit=dig(one, "commit", "oid") or "")
        for one in _submitted(pr, key)
    )


def _threads(pr: Json, writers: Collection[str], resolved: bool) -> tuple[tuple[Comment, ...], ...]:
    threads = []
    for thread in nodes(pr, "reviewThreads"):
        line = thread.get("line") or thread.get("originalLine")
        place = ":".join(str(part) for part in (thread.get("path"), line) if part)
        comments = tuple(_comment(node, writers, place) for node in _submitted(thread, "comments"))
        if comments and bool(thread.get("isResolved")) == resolved:
            threads.append(comments)
    return tuple(threads)


def current_checks(contexts: Iterable[Json]) -> list[Check]:
    """For a commit whose workflow runs are not read."""
    return ci.current_checks(jobs_in_rollup(contexts))


def _ejection(events: list[Json]) -> Ejection | None:
    if not events or events[-1]["__typename"] != "RemovedFromMergeQueueEvent":
        return None
    removal = events[-1]
    return Ejection(
        id=removal.get("id") or "",
        reason=removal.get("reason") or "no reason given",
        enqueued_at=seconds(events[0].get("createdAt")),
        checks=tuple(current_checks(nodes(removal, "beforeCommit", "statusCheckRollup", "contexts"))),
    )


def _is_in_queue(pr: Json) -> bool:
    if "mergeQueueEntry" in pr:
        return pr["mergeQueueEntry"] is not None
    events = nodes(pr, "timelineItems")
    return bool(events) and events[-1]["__typename"] == "AddedToMergeQueueEvent"


def required_checks(pr: Json, rules: Iterable[Json]) -> set[str]:
    """The checks that the base's rulesets or its classic protection require."""
    listed = [check for rule in rules for check in dig(rule, "parameters", "required_status_checks") or ()]
    classic = dig(pr, "baseRef", "refUpdateRule", "requiredStatusCheckContexts") or ()
    return {check["context"] for check in listed} | set(filter(None, classic))


def approvals_to_merge(pr: Json, rules: Sequence[Json], rules_are_whole: bool) -> int | None:
    """GitHub gives a review decision only where reviews are required, which gives away a rule that it does not show."""
    protection = dig(pr, "baseRef", "refUpdateRule")
    required = required_approvals(protection, rules)
    has_no_decision = "reviewDecision" in pr and not pr["reviewDecision"]
    if required is None and has_no_decision and all(rule["type"] != "pull_request" for rule in rules):
        # Code owners must approve, and it changes no file that has one.
        return 0
    if has_no_decision and required == 0:
        return 0
    shows_a_rule = protection or any(rule["type"] == "pull_request" for rule in rules)
    return required if shows_a_rule and rules_are_whole else None


def snapshot_from(
    pr: Json, default_branch: str, writers: Collection[str], rules: Sequence[Json], checks: Iterable[Check]
) -> Snapshot:
    long_lived = pr["baseRefName"] == default_branch or is_long_lived(
        pr["baseRefName"],
        dig(pr, "baseRef", "refUpdateRule", "pattern") or "",
        {rule["type"] for rule in rules},
        dig(pr, "baseRef", "mergedBefore", "totalCount") or 0,
    )
    # In a fork, the base can also be the head of a PR to the repository that it was forked from.
    below = [one for one in nodes(pr, "baseRef", "associatedPullRequests") if not one.get("isCrossRepository")]
    reviewers = [request.get("requestedReviewer") or {} for request in nodes(pr, "reviewRequests")]
    updated_at, merge_state = seconds(pr.get("updatedAt")), pr.get("mergeStateStatus") or ""
    commit_dates = [seconds(dig(node, "commit", "committedDate")) for node in nodes(pr, "commits")]
    return Snapshot(
        number=pr["number"],
        node_id=pr["id"],
        state=pr["state"].lower(),
        author=_author(pr.get("author"), writers),
        branch=pr["headRefName"],
        head=pr["headRefOid"],
        committed_at=max(commit_dates, default=0) or updated_at,
        updated_at=updated_at,
        base=pr["baseRefName"],
        title=pr.get("title") or "",
        closed_at=seconds(pr.get("closedAt")),
        by_viewer=bool(pr.get("viewerDidAuthor")),
        requested_by=line_in(pr.get("body") or "") if pr.get("viewerDidAuthor") else "",
        base_pr=below[0]["number"] if below and not long_lived else 0,
        base_is_long_lived=long_lived,
        branch_is_gone="headRef" in pr and pr["headRef"] is None,
        is_fork=pr["isCrossRepository"],
        is_draft=pr["isDraft"],
        hands_off=has_hands_off(one["name"] for one in nodes(pr["labels"])) if pr.get("labels") else None,
        mergeable=pr.get("mergeable") or ("CONFLICTING" if merge_state == "DIRTY" else ""),
        merge_state=merge_state,
        review_decision=pr.get("reviewDecision") or "",
        forbidden_merge_methods=methods_forbidden_by(rules),
        has_queue=bool(pr.get("isMergeQueueEnabled")) or any(rule["type"] == "merge_queue" for rule in rules),
        in_queue=_is_in_queue(pr),
        ejection=_ejection(nodes(pr, "timelineItems")),
        checks=tuple(checks),
        standing_reviews=_reviews(pr, "latestOpinionatedReviews", writers),
        reviews=_reviews(pr, "reviews", writers),
        requested_reviewers=tuple(reviewer.get("login") or reviewer.get("slug") or "a team" for reviewer in reviewers),
        requested_teams=tuple(one.get("slug") or "a team" for one in reviewers if not one.get("login")),
        threads=_threads(pr, writers, resolved=False),
        resolved_threads=_threads(pr, writers, resolved=True),
        comments=tuple(_comment(node, writers) for node in _submitted(pr, "comments")),
    )
