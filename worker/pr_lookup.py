"""Small questions about pull requests, which both the gateway and the engine ask."""

from drew.arming import PrFacts
from drew.errors import Unavailable
from drew.pr_links import PrLink
from worker.gateway.credentials import Credentials
from worker.github_api import Json

_FIELDS = "number url state headRefName isCrossRepository viewerDidAuthor"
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
_PLACE = "pullRequest { number repository { id } }"
BY_NODE = f"""query PlaceOfNode($owner: String!, $name: String!, $id: ID!) {{
  repository(owner: $owner, name: $name) {{ id }}
  node(id: $id) {{
    ... on Repository {{ id }}
    ... on PullRequest {{ number repository {{ id }} }}
    ... on PullRequestReviewThread {{ {_PLACE} }}
    ... on PullRequestReviewComment {{ {_PLACE} }}
    ... on PullRequestReview {{ {_PLACE} }}
  }}
}}"""


def owner_and_name(repo: str) -> dict[str, str]:
    owner, _, name = repo.partition("/")
    return {"owner": owner, "name": name}


def _facts(repo: str, pr: Json) -> PrFacts:
    link = PrLink(repo.lower(), pr["number"])
    return PrFacts(
        link=link,
        state=pr["state"].lower(),
        branch=pr["headRefName"],
        url=pr["url"],
        is_fork=pr["isCrossRepository"],
        by_drew=pr["viewerDidAuthor"],
    )


def _data(answer: Json) -> Json:
    """An error other than "not found" leaves the answer unknown, which must not read as "there is none"."""
    if trouble := next((error for error in answer.get("errors") or () if error.get("type") != "NOT_FOUND"), None):
        raise Unavailable(f"GitHub answered: {trouble.get('message')}")
    return answer.get("data") or {}


async def pr_by_number(github: Credentials, link: PrLink) -> PrFacts:
    data = _data(await github.graphql(link.repo, BY_NUMBER, "read", **owner_and_name(link.repo), number=link.number))
    pr = (data.get("repository") or {}).get("pullRequest")
    return _facts(link.repo, pr) if pr else PrFacts(link=link, state="unknown")


async def prs_of_branch(github: Credentials, repo: str, branch: str) -> list[PrFacts]:
    """Newest first. Forks may use the same branch name, and are left out."""
    data = _data(await github.graphql(repo, BY_BRANCH, "read", **owner_and_name(repo), branch=branch))
    if not data.get("repository"):
        raise Unavailable(f"GitHub does not show {repo}.")
    prs = filter(None, data["repository"]["pullRequests"]["nodes"])
    return [_facts(repo, pr) for pr in prs if not pr["isCrossRepository"]]


async def opened_by_drew(github: Credentials, repo: str, branch: str) -> list[PrFacts]:
    return [pr for pr in await prs_of_branch(github, repo, branch) if pr.by_drew and pr.state == "open"]


async def pr_of_node(github: Credentials, repo: str, node_id: str) -> int | None:
    """The number of the node's pull request, 0 for the repository itself, and None for anything else.

    By id, because a repository that was renamed answers to its old name and reports its new one.
    """
    data = _data(await github.graphql(repo, BY_NODE, "read", **owner_and_name(repo), id=node_id))
    node = data.get("node") or {}
    pr = node.get("pullRequest") or node
    is_ours = data.get("repository") and (pr.get("repository") or pr).get("id") == data["repository"]["id"]
    return int(pr.get("number", 0)) if is_ours else None
