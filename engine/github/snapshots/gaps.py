"""Which part of a snapshot is lost when GitHub withholds a field."""

from drew.github.snapshot import SnapshotPart
from engine.github.repo_api import Gap

# With one of these missing there is no snapshot.
CORE_FIELDS = ("id", "number", "state", "isDraft", "isCrossRepository", "headRefName", "headRefOid", "baseRefName")

# The fields of a PR that can keep it from being ready. Anything below one of them counts as that field.
_PARTS: dict[str, SnapshotPart] = {
    "statusCheckRollup": "checks",
    "comments": "comments",
    "reviewThreads": "comments",
    "reviews": "reviews",
    "latestOpinionatedReviews": "reviews",
    "reviewRequests": "reviews",
    "mergeStateStatus": "merge state",
    "timelineItems": "merge queue",
    "baseRef": "base branch",
    # REST routes, by their first word.
    "actions": "checks",
    "collaborators": "comments",
}
# Details of those, which only name or describe something, or which another field also tells.
_DETAILS = {
    *("url", "detailsUrl", "targetUrl", "title", "description", "path", "line", "originalLine", "completedAt"),
    *("app", "event", "isRequired", "isMinimized", "requestedReviewer", "refUpdateRule", "mergedBefore"),
    "beforeCommit",
    # The probe's copies of other fields.
    *("below", "rollup", "resolved", "edited"),
}


def part_lost_by(gap: Gap) -> SnapshotPart | None:
    """None for a field without which every phase is still right."""
    if not _DETAILS.isdisjoint(gap.keys) or gap.keys[-2:] == ["checkSuite", "id"]:
        return None
    return next((_PARTS[key] for key in gap.keys if key in _PARTS), None)
