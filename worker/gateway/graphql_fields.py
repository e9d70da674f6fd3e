"""Where a GraphQL query may go. With a personal token nothing else keeps it inside the chat's repository.

A query starts INSIDE the repository. A field that can lead to a person, an organisation or another repository leads
OUTSIDE, where only names can be read. A field with a selection that is not listed here is refused.
"""

from typing import Literal

Zone = Literal["inside", "outside", "project", "free"]


def _words(text: str) -> frozenset[str]:
    return frozenset(text.split())


_CONNECTION = _words("nodes edges node pageInfo")
_STAYS_INSIDE = _CONNECTION | _words("""
    pullRequest pullRequests issue issues issueOrPullRequest comments comment commentEdge reviews latestReviews
    latestOpinionatedReviews pullRequestReview reviewThreads thread replyTo reviewRequests files labels label milestone
    milestones reactionGroups commits commit originalCommit mergeCommit potentialMergeCommit headCommit parents history
    ref refs baseRef defaultBranchRef target object tree entries refUpdateRule branchProtectionRule status
    statusCheckRollup contexts checkRunCountsByState statusContextCountsByState checkSuite checkSuites checkRuns
    annotations location start end steps workflowRun workflow autoMergeRequest mergeQueueEntry pullRequestTemplates
    issueTemplates releases latestRelease primaryLanguage languages licenseInfo repositoryTopics topic issueType
""")
_LEADS_OUTSIDE = _words("""
    author authors committer editor owner user users actor creator app mergedBy resolvedBy enabledBy requestedReviewer
    assignees assignedActors assignableUsers suggestedActors suggestedReviewerActors reviewer collaborators watchers
    repository parent templateRepository headRepository headRepositoryOwner headRef closingIssuesReferences
    closedByPullRequestsReferences
""")
_LEADS_TO_PROJECTS = _words("projectItems projectCards")
_STAYS_OUTSIDE = _CONNECTION | _words("organization owner user repository defaultBranchRef reviewer")
_STAYS_IN_PROJECTS = _CONNECTION | _words("project column fieldValueByName")
_NAMES = _words("""
    __typename id databaseId login name slug url number nameWithOwner email date totalCount hasNextPage endCursor
    sshUrl description hasIssuesEnabled hasWikiEnabled viewerPermission isAuthor isCommenter
""")
_CREDENTIALS = _words("tempCloneToken")


def zone_after(zone: Zone, field: str) -> Zone | None:
    """Where a field with a selection leads, or None if it may not be followed."""
    match zone:
        case "inside" if field in _LEADS_OUTSIDE:
            return "outside"
        case "inside" if field in _LEADS_TO_PROJECTS:
            return "project"
    stays = {"inside": _STAYS_INSIDE, "outside": _STAYS_OUTSIDE, "project": _STAYS_IN_PROJECTS}
    return zone if zone == "free" or field in stays[zone] else None


def may_read(zone: Zone, scalar: str) -> bool:
    if zone in ("inside", "free"):
        return scalar not in _CREDENTIALS
    return scalar in _NAMES or (zone == "project" and scalar in ("title", "optionId"))
