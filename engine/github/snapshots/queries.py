"""The watcher's GraphQL. GitHub charges a point per 100 connections: a PR's probe has 4, its snapshot about 63."""

from collections.abc import Iterable

from drew.github.required_approvals import PROTECTION_FIELDS

_RATE = "rateLimit { cost remaining resetAt }"
_PAGE = "pageInfo { hasNextPage endCursor }"
_COMMENT = "id body url createdAt lastEditedAt isMinimized viewerDidAuthor author { __typename login }"
_REVIEW = f"{_PAGE} nodes {{ {_COMMENT} state submittedAt commit {{ oid }} }}"
_THREAD_COMMENTS = f"{_PAGE} nodes {{ {_COMMENT} pullRequestReview {{ id state submittedAt }} }}"
_CHECK_RUN = """databaseId name status conclusion completedAt detailsUrl title
  checkSuite { id app { slug } workflowRun { databaseId event workflow { databaseId name } } }"""

# What can change with no change to `updatedAt`. The base's commit is left out: it moves for every PR at once.
_PROBED = """id updatedAt state isDraft headRefOid baseRefName mergeable mergeStateStatus reviewDecision
  totalCommentsCount mergeQueueEntry { state }
  below: baseRef { associatedPullRequests(states: OPEN, first: 1) { totalCount } }
  rollup: statusCheckRollup {
    contexts(first: 1) { checkRunCountsByState { state count } statusContextCountsByState { state count } }
  }
  resolved: reviewThreads(first: 100) { totalCount nodes { isResolved } }
  edited: comments(first: 1, orderBy: {field: UPDATED_AT, direction: DESC}) { nodes { id updatedAt } }"""
PROBED_KEYS = (
    *("id", "updatedAt", "state", "isDraft", "headRefOid", "baseRefName", "mergeable", "mergeStateStatus"),
    *("reviewDecision", "totalCommentsCount", "mergeQueueEntry", "below", "rollup", "resolved", "edited"),
)
PROBE = f"query Probe($ids: [ID!]!) {{ {_RATE} nodes(ids: $ids) {{ ... on PullRequest {{ {_PROBED} }} }} }}"


def _in_repository(operation: str, fields: str, variables: str = "") -> str:
    return f"""query {operation}($owner: String!, $name: String!{variables}) {{
      {_RATE} repository(owner: $owner, name: $name) {{ {fields} }}
    }}"""


def _checks(number: int = 0, after: str = "", size: int = 100) -> str:
    # `isRequired` takes the PR's number, so this cannot be one fragment for all PRs.
    required = f"isRequired(pullRequestNumber: {number})" if number else ""
    return f"""statusCheckRollup {{ contexts(first: {size}{after}) {{ {_PAGE} nodes {{
      __typename
      ... on CheckRun {{ {_CHECK_RUN} {required} }}
      ... on StatusContext {{ context state targetUrl description {required} }}
    }} }} }}"""


def _discussion(after: str = "", size: int = 100) -> dict[str, str]:
    return {
        "comments": f"comments(first: {size}{after}) {{ {_PAGE} nodes {{ {_COMMENT} }} }}",
        "reviews": f"reviews(first: {size}{after}) {{ {_REVIEW} }}",
        "latestOpinionatedReviews": f"latestOpinionatedReviews(first: {size}{after}) {{ {_REVIEW} }}",
        "reviewThreads": f"""reviewThreads(first: {size // 2}{after}) {{
          {_PAGE} nodes {{ id isResolved path line originalLine comments(first: 20) {{ {_THREAD_COMMENTS} }} }}
        }}""",
    }


_PR = f"""{_PROBED}
  number headRefName headRef {{ name }} isCrossRepository isMergeQueueEnabled author {{ __typename login }}
  title body closedAt viewerDidAuthor labels(first: 100) {{ nodes {{ name }} }}
  commits(last: 1) {{ nodes {{ commit {{ committedDate }} }} }}
  baseRef {{
    refUpdateRule {{ pattern requiredStatusCheckContexts {PROTECTION_FIELDS} }}
    associatedPullRequests(states: OPEN, first: 5) {{ nodes {{ number isCrossRepository }} }}
    mergedBefore: associatedPullRequests(states: MERGED, first: 1) {{ totalCount }}
  }}
  reviewRequests(first: 100) {{ nodes {{ requestedReviewer {{ ... on Actor {{ login }} ... on Team {{ slug }} }} }} }}
  timelineItems(last: 2, itemTypes: [ADDED_TO_MERGE_QUEUE_EVENT, REMOVED_FROM_MERGE_QUEUE_EVENT]) {{ nodes {{
    __typename
    ... on AddedToMergeQueueEvent {{ createdAt }}
    ... on RemovedFromMergeQueueEvent {{ id createdAt reason beforeCommit {{ {_checks()} }} }}
  }} }}"""


def snapshots(numbers: Iterable[int], small_pages: bool = False) -> str:
    size = 10 if small_pages else 100
    prs = " ".join(f"pr{n}: pullRequest(number: {n}) {{ ...Pr {_checks(n, size=size)} }}" for n in numbers)
    operation = _in_repository("Snapshot", f"defaultBranchRef {{ name }} {prs}")
    return f"{operation} fragment Pr on PullRequest {{ {_PR} {' '.join(_discussion(size=size).values())} }}"


# The connections that are read to their end, each by its path in a PR.
PAGED = (("statusCheckRollup", "contexts"), *((name,) for name in _discussion()))
_AFTER = ", after: $after"


def next_page(number: int, path: tuple[str, ...]) -> str:
    fields = {"statusCheckRollup": _checks(number, _AFTER), **_discussion(_AFTER)}
    return _in_repository("NextPage", f"pullRequest(number: {number}) {{ {fields[path[0]]} }}", ", $after: String!")


NEXT_PAGE_OF_THREAD = f"""query NextPageOfThread($id: ID!, $after: String!) {{
  {_RATE} node(id: $id) {{ ... on PullRequestReviewThread {{ comments(first: 100{_AFTER}) {{ {_THREAD_COMMENTS} }} }} }}
}}"""


def checks_of_commit(number: int = 0) -> str:
    """With a PR's `number`, each check says whether that PR requires it."""
    commit = f"object(oid: $oid) {{ ... on Commit {{ oid {_checks(number, _AFTER)} }} }}"
    return _in_repository("ChecksOfCommit", commit, ", $oid: GitObjectID!, $after: String")


def merge_states(numbers: Iterable[int]) -> str:
    fields = "headRefOid mergeStateStatus files(first: 100) { nodes { path } }"
    return _in_repository("MergeStates", " ".join(f"pr{n}: pullRequest(number: {n}) {{ {fields} }}" for n in numbers))


BRANCH_TIP = _in_repository("BranchTip", "ref(qualifiedName: $ref) { target { oid } }", ", $ref: String!")
BRANCH_PROTECTION = _in_repository(
    "BranchProtection", f"defaultBranchRef {{ name refUpdateRule {{ {PROTECTION_FIELDS} }} }}"
)
PING = _in_repository("Ping", "id")
NEWEST_PRS = _in_repository(
    "NewestPrs", "pullRequests(first: 20, orderBy: {field: CREATED_AT, direction: DESC}) { nodes { id number state } }"
)
MERGE_METHODS = """query MergeMethods($owner: String!, $name: String!) {
  repository(owner: $owner, name: $name) { squashMergeAllowed mergeCommitAllowed }
}"""
MERGE = """mutation Merge($id: ID!, $head: GitObjectID!, $method: PullRequestMergeMethod!) {
  mergePullRequest(input: {pullRequestId: $id, expectedHeadOid: $head, mergeMethod: $method}) { clientMutationId }
}"""
ENQUEUE = """mutation Enqueue($id: ID!, $head: GitObjectID!) {
  enqueuePullRequest(input: {pullRequestId: $id, expectedHeadOid: $head}) { clientMutationId }
}"""
