"""Whether GitHub is going to merge a pull request by itself, through auto-merge or the merge queue."""

from dataclasses import dataclass

from drew.errors import DrewError, Unavailable
from drew.model.prs.auto_merge import AutoMerge
from worker.github.credentials import Credentials
from worker.github.pr_lookup import owner_and_name

_PLAN = """query MergePlan($owner: String!, $name: String!, $number: Int!) {
  repository(owner: $owner, name: $name) { pullRequest(number: $number) { id url state %s } }
}"""
_AUTO_MERGE = "autoMergeRequest { enabledAt }"
# An older Enterprise Server has no merge queue, and refuses a query that names it. GitHub itself rejects a push to a
# queued branch, so the second query is enough.
PLAN_QUERIES = (_PLAN % f"{_AUTO_MERGE} mergeQueueEntry {{ state }}", _PLAN % _AUTO_MERGE)
DISABLE = """mutation DisableAutoMerge($id: ID!) {
  disablePullRequestAutoMerge(input: {pullRequestId: $id}) { clientMutationId }
}"""


@dataclass(frozen=True)
class MergePlan:
    number: int
    node_id: str
    is_open: bool
    is_queued: bool
    auto_merge: AutoMerge | None


async def merge_plan(github: Credentials, repo: str, number: int) -> MergePlan:
    """A null beside an error means "unknown", and so is never taken for "off"."""
    for query in PLAN_QUERIES:
        answer = await github.graphql(repo, query, "read", **owner_and_name(repo), number=number)
        pr = ((answer.get("data") or {}).get("repository") or {}).get("pullRequest")
        if pr and not answer.get("errors"):
            setting = pr["autoMergeRequest"]
            auto_merge = AutoMerge(number, pr["url"], setting["enabledAt"] or "") if setting else None
            return MergePlan(number, pr["id"], pr["state"] == "OPEN", bool(pr.get("mergeQueueEntry")), auto_merge)
    cause = next((error.get("message") for error in answer.get("errors") or ()), "")
    raise Unavailable(f"GitHub does not say whether auto-merge is on for #{number}. {cause}")


async def disable_auto_merge(github: Credentials, repo: str, node_id: str) -> None:
    if errors := (await github.graphql(repo, DISABLE, "write", id=node_id)).get("errors"):
        raise DrewError(f"GitHub answered: {errors[0].get('message')}")
