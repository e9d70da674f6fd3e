"""The watcher's GraphQL. A point buys 100 connections: a probe uses 4 for each PR, and a snapshot about 62."""

from collections.abc import Iterable

_RATE = "rateLimit { cost remaining resetAt }"
_PAGE = "pageInfo { hasNextPage endCursor }"
_SAID = "id body url createdAt lastEditedAt viewerDidAuthor author { __typename login }"
_REVIEW = f"nodes {{ {_SAID} state submittedAt commit {{ oid }} }}"
_RUN = """databaseId name status conclusion detailsUrl
  checkSuite { app { slug } workflowRun { event workflow { name } } }"""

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


def _contexts(number: int, after: str = "") -> str:
    # `isRequired` takes the PR's number, so this cannot be one fragment for all PRs.
    required = f"isRequired(pullRequestNumber: {number})"
    return f"""statusCheckRollup {{ contexts(first: 100{after}) {{ {_PAGE} nodes {{
      __typename ... on CheckRun {{ {_RUN} {required} }} ... on StatusContext {{ context state targetUrl {required} }}
    }} }} }}"""


def _threads(after: str = "") -> str:
    return f"""reviewThreads(first: 50{after}) {{
      {_PAGE} nodes {{ isResolved path line comments(last: 10) {{ nodes {{ {_SAID} }} }} }}
    }}"""


def _comments(after: str = "") -> str:
    return f"comments(first: 100{after}) {{ {_PAGE} nodes {{ {_SAID} isMinimized }} }}"


_PR = f"""fragment Pr on PullRequest {{
  {_PROBED}
  number headRefName isCrossRepository isMergeQueueEnabled author {{ __typename login }}
  commits(last: 1) {{ nodes {{ commit {{ committedDate }} }} }}
  baseRef {{
    refUpdateRule {{ requiredStatusCheckContexts }}
    associatedPullRequests(states: OPEN, first: 5) {{ nodes {{ number }} }}
  }}
  latestOpinionatedReviews(first: 100) {{ {_REVIEW} }}
  reviews(last: 100) {{ {_REVIEW} }}
  reviewRequests(first: 100) {{ nodes {{ requestedReviewer {{ ... on Actor {{ login }} ... on Team {{ slug }} }} }} }}
  {_threads()}
  {_comments()}
  timelineItems(last: 2, itemTypes: [ADDED_TO_MERGE_QUEUE_EVENT, REMOVED_FROM_MERGE_QUEUE_EVENT]) {{ nodes {{
    __typename
    ... on AddedToMergeQueueEvent {{ createdAt }}
    ... on RemovedFromMergeQueueEvent {{
      id createdAt reason
      beforeCommit {{ statusCheckRollup {{ contexts(first: 100) {{ nodes {{
        __typename ... on CheckRun {{ {_RUN} }} ... on StatusContext {{ context state targetUrl }}
      }} }} }} }}
    }}
  }} }}
}}"""


def snapshots(numbers: Iterable[int]) -> str:
    prs = " ".join(f"pr{number}: pullRequest(number: {number}) {{ ...Pr {_contexts(number)} }}" for number in numbers)
    return f"""query Snapshot($owner: String!, $name: String!) {{
      {_RATE} repository(owner: $owner, name: $name) {{ defaultBranchRef {{ name }} {prs} }}
    }} {_PR}"""


# The connections that are read to their end, each by its path in a PR.
PAGED = (("statusCheckRollup", "contexts"), ("reviewThreads",), ("comments",))


def next_page(number: int, path: tuple[str, ...]) -> str:
    after = ", after: $after"
    fields = {
        "statusCheckRollup": _contexts(number, after),
        "reviewThreads": _threads(after),
        "comments": _comments(after),
    }
    return f"""query NextPage($owner: String!, $name: String!, $after: String!) {{
      {_RATE} repository(owner: $owner, name: $name) {{ pullRequest(number: {number}) {{ {fields[path[0]]} }} }}
    }}"""


MERGE_METHODS = """query MergeMethods($owner: String!, $name: String!) {
  repository(owner: $owner, name: $name) { squashMergeAllowed mergeCommitAllowed }
}"""
MERGE = """mutation Merge($id: ID!, $head: GitObjectID!, $method: PullRequestMergeMethod!) {
  mergePullRequest(input: {pullRequestId: $id, expectedHeadOid: $head, mergeMethod: $method}) { clientMutationId }
}"""
ENQUEUE = """mutation Enqueue($id: ID!, $head: GitObjectID!) {
  enqueuePullRequest(input: {pullRequestId: $id, expectedHeadOid: $head}) { clientMutationId }
}"""
