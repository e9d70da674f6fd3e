"""Small questions about pull requests, which both the gateway and the engine ask."""

from drew.errors import DrewError, Unavailable
from drew.github.comments.authors_say import has_hands_off
from drew.github.pr_facts import PrFacts
from drew.model.prs.pr_key import PrKey
from worker.github.api import Json
from worker.github.credentials import Credentials

_FIELDS = """number url state headRefName baseRefName isCrossRepository viewerDidAuthor
  author { __typename login } labels(first: 100) { nodes { name } }
  repository { isPrivate defaultBranchRef { name } }"""
BY_NUMBER = f"""query PrByNumber($owner: String!, $name: String!, $number: Int!) {{
  repository(owner: $owner, name: $name) {{ pullRequest(number: $number) {{ {_FIELDS} }} }}
}}"""
BY_BRANCH = f"""query PrsByBranch($owner: String!, $name: String!, $branch: String!) {{
  repository(owner: $owner, name: $name) {{
    pullRequests(headRefName: $branch, first: 100, orderBy: {{field: CREATED_AT, direction: DESC}}) {{
      nodes {{ {_FIELDS} }}
    }}
  }}
}}"""
COMMENTS = """query CommentsOfPr($owner: String!, $name: String!, $number: Int!, $after: String) {
  repository(owner: $owner, name: $name) { pullRequest(number: $number) {
    comments(first: 100, after: $after) { pageInfo { hasNextPage endCursor } nodes { body viewerDidAuthor } }
  } }
}"""
_PLACE = "pullRequest { number repository { id } }"
BY_NODE = f"""query PlaceOfNode($owner: String!, $name: String!, $id: ID!) {{
  repository(owner: $owner, name: $name) {{ id }}
  node(id: $id) {{
    ... on Repository {{ id }}
    ... on PullRequest {{ number repository {{ id }} }}
    ... on Issue {{ repository {{ id }} }}
    ... on IssueComment {{ repository {{ id }} }}
    ... on Commit {{ repository {{ id }} }}
    ... on PullRequestReviewThread {{ {_PLACE} }}
    ... on PullRequestReviewComment {{ {_PLACE} }}
    ... on PullRequestReview {{ {_PLACE} }}
  }}
}}"""


def owner_and_name(repo: str) -> dict[str, str]:
    owner, _, name = repo.partition("/")
    return {"owner": owner, "name": name}


def _facts(repo: str, pr: Json) -> PrFacts:
    key, author = PrKey(repo.lower(), pr["number"]), pr["author"] or {}
    return PrFacts(
        key=key,
        state=pr["state"].lower(),
        branch=pr["headRefName"],
        base=pr["baseRefName"],
        default_branch=(pr["repository"]["defaultBranchRef"] or {}).get("name", ""),
        url=pr["url"],
        is_fork=pr["isCrossRepository"],
        by_drew=pr["viewerDidAuthor"],
        author=author.get("login", ""),
        by_bot=author.get("__typename") == "Bot",
        hands_off=has_hands_off(label["name"] for label in (pr["labels"] or {}).get("nodes") or () if label),
        is_private=pr["repository"]["isPrivate"],
    )


def data_of(answer: Json) -> Json:
    """An error other than "not found" leaves the answer unknown, which must not read as "there is none"."""
    for error in answer.get("errors") or ():
        message = f"GitHub answered: {error.get('message')}"
        if error.get("type") in ("FORBIDDEN", "INSUFFICIENT_SCOPES"):
            raise DrewError(message)
        if error.get("type") != "NOT_FOUND":
            raise Unavailable(message)
    return answer.get("data") or {}


async def pr_by_number(github: Credentials, key: PrKey) -> PrFacts:
    data = data_of(await github.graphql(key.repo, BY_NUMBER, "read", **owner_and_name(key.repo), number=key.number))
    pr = (data.get("repository") or {}).get("pullRequest")
    return _facts(key.repo, pr) if pr else PrFacts(key=key, state="unknown")


async def prs_of_branch(github: Credentials, repo: str, branch: str) -> list[PrFacts]:
    """Newest first. Forks may use the same branch name, and are left out."""
    data = data_of(await github.graphql(repo, BY_BRANCH, "read", **owner_and_name(repo), branch=branch))
    if not data.get("repository"):
        raise Unavailable(f"GitHub does not show {repo}.")
    prs = filter(None, data["repository"]["pullRequests"]["nodes"])
    return [_facts(repo, pr) for pr in prs if not pr["isCrossRepository"]]


async def opened_by_drew(github: Credentials, repo: str, branch: str) -> list[PrFacts]:
    return [pr for pr in await prs_of_branch(github, repo, branch) if pr.by_drew and pr.state == "open"]


async def own_comments(github: Credentials, key: PrKey) -> list[str]:
    """The text of each comment under DREW's name on the pull request as a whole."""
    bodies: list[str] = []
    after = None
    while True:
        answer = await github.graphql(
            key.repo, COMMENTS, "read", **owner_and_name(key.repo), number=key.number, after=after
        )
        if not (pr := (data_of(answer).get("repository") or {}).get("pullRequest")):
            raise Unavailable(f"GitHub does not show {key}.")
        bodies += [one["body"] for one in pr["comments"]["nodes"] if one and one["viewerDidAuthor"]]
        if not pr["comments"]["pageInfo"]["hasNextPage"]:
            return bodies
        after = pr["comments"]["pageInfo"]["endCursor"]


async def pr_of_node(github: Credentials, repo: str, node_id: str) -> int | None:
    """The number of the node's pull request. It is 0 for any other node of the repository, and None for one outside.

    Repositories are compared by id, because a renamed one answers to its old name and reports its new one.
    """
    data = data_of(await github.graphql(repo, BY_NODE, "read", **owner_and_name(repo), id=node_id))
    node = data.get("node") or {}
    pr = node.get("pullRequest") or node
    is_ours = data.get("repository") and (pr.get("repository") or pr).get("id") == data["repository"]["id"]
    return int(pr.get("number", 0)) if is_ours else None
