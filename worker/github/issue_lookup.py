"""Small questions about issues and labels, which the gateway and the engine ask."""

import re
from urllib.parse import urlsplit

from drew.github.issue_facts import IssueFacts
from drew.model.prs.pr_key import PrKey
from worker.github.api import GitHubRefused, Json
from worker.github.credentials import Credentials
from worker.github.pr_lookup import data_of, owner_and_name

BY_NODE = """query IssueOrLabel($owner: String!, $name: String!, $id: ID!) {
  repository(owner: $owner, name: $name) { id }
  node(id: $id) { ... on Issue { number repository { id } } ... on Label { name repository { id } } }
}"""
NEWEST = """query NewestIssues($owner: String!, $name: String!) {
  repository(owner: $owner, name: $name) {
    issues(first: 30, orderBy: {field: CREATED_AT, direction: DESC}) { nodes { number title viewerDidAuthor } }
  }
}"""


async def issue_by_number(github: Credentials, key: PrKey) -> IssueFacts:
    """By REST, because only that follows an issue that was transferred, and tells a deleted one from none."""
    try:
        issue = (await github.rest(key.repo, "GET", f"/repos/{key.repo}/issues/{key.number}")).body
    except GitHubRefused as refusal:
        return IssueFacts(
            key=key, state="hidden" if refusal.status == 403 else "gone" if refusal.status == 410 else "unknown"
        )
    place = re.search(r"([^/]+/[^/]+)/(?:issues|pull)/\d+$", urlsplit(issue["html_url"]).path)
    if not place:
        return IssueFacts(key=key, state="gone")
    if not await github.is_called(key.repo, place[1]):
        return IssueFacts(key=key, state="moved", moved_to=PrKey(place[1].lower(), issue["number"]))
    author = (issue.get("user") or {}).get("login", "a deleted account")
    return IssueFacts(key=key, state=issue["state"], title=issue["title"], author=author, is_pr="pull_request" in issue)


async def newest_issues(github: Credentials, repo: str) -> list[Json]:
    data = data_of(await github.graphql(repo, NEWEST, "read", **owner_and_name(repo)))
    return list(filter(None, data["repository"]["issues"]["nodes"])) if data.get("repository") else []


async def labels_on(github: Credentials, key: PrKey) -> list[str]:
    """GitHub allows an issue 100 labels."""
    labels = await github.rest(key.repo, "GET", f"/repos/{key.repo}/issues/{key.number}/labels?per_page=100")
    return [label["name"] for label in labels.body]


async def issue_of_node(github: Credentials, repo: str, node_id: str) -> int:
    """The number of the issue, or 0 if the node is no issue of the repository."""
    return int((await _own_node(github, repo, node_id)).get("number", 0))


async def label_of_node(github: Credentials, repo: str, node_id: str) -> str:
    """The name of the label, or "" if the node is no label of the repository."""
    return str((await _own_node(github, repo, node_id)).get("name", ""))


async def _own_node(github: Credentials, repo: str, node_id: str) -> Json:
    data = data_of(await github.graphql(repo, BY_NODE, "read", **owner_and_name(repo), id=node_id))
    node: Json = data.get("node") or {}
    return node if data.get("repository") and node.get("repository") == data["repository"] else {}
