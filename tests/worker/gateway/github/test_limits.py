"""The other ways to ask for what test_permissions.py shows from a container, sent straight to the GitHub door."""

import json

import pytest

from tests.conftest import in_memory
from tests.worker.gateway.github.test_door import PASSES, SHOP, graphql_request, mutation, open_door

# Some rules read the default branch with git.
pytestmark = [in_memory, pytest.mark.slow]

REPO = "/repos/acme/shop"
SAY = 'addComment(input: {subjectId: "%s", body: "smuggled"}) { clientMutationId }'


@pytest.fixture
def secret(world):
    world.add_repo("acme/secrets")
    return world.github.open_pr("plans", title="Secret plans", fork=True, repo="acme/secrets")


@pytest.fixture
def other(world):
    world.configure(drive={"verdict": {"author": "nobody", "workflow": "claude-code-review.yml"}})
    return world.open_pr("bob/shipping")


@pytest.mark.parametrize("capability", ["read", "write"])
async def test_no_read_leaves_the_repository_with_a_token_that_could(world, secret, capability):
    elsewhere = [
        ("GET", "/repos/acme/secrets/pulls"),
        ("GET", "/user/repos"),
        graphql_request('{ repository: node(id: "%s") { ... on PullRequest { title } } }' % secret.node_id),
        graphql_request('query($n: String = "shop") { repository(owner: "acme", name: $n) { id } }', n="secrets"),
        graphql_request("{ %s { owner { repositories(first: 9) { nodes { name } } } } }" % SHOP),
        graphql_request("{ viewer { repositories(first: 9) { nodes { name } } } }"),
        graphql_request('{ search(query: "plans repo:acme/secrets", type: ISSUE, first: 9) { issueCount } }'),
    ]
    async with open_door(world) as door:
        door.change_grant(capability=capability)
        await door.check_rules([(request, "own-repository") for request in elsewhere])
        await door.check_rules([(("GET", f"{REPO}/actions/secrets"), "no-door")])


async def test_no_alias_batch_fragment_variable_or_route_merges_approves_or_closes(world):
    async with open_door(world) as door:
        pull, node = f"{REPO}/pulls/{door.pr.number}", door.pr.node_id
        merge = 'mergePullRequest(input: {pullRequestId: "%s"}) { clientMutationId }' % node
        close = 'updatePullRequest(input: {pullRequestId: "%s", state: CLOSED}) { clientMutationId }' % node
        forbidden = [
            ("PUT", f"{pull}/merge", {}),
            ("PATCH", pull, {"state": "closed"}),
            ("POST", f"{pull}/reviews", {"event": "APPROVE"}),
            graphql_request("mutation addComment { addComment: %s }" % merge),
            graphql_request("mutation { %s %s }" % (SAY % node, merge)),
            graphql_request("mutation { ...F } fragment F on Mutation { ... on Mutation { %s } }" % merge),
            graphql_request("mutation { %s }" % close),
            mutation("addPullRequestReview", pullRequestId=node, event="APPROVE"),
            mutation("addPullRequestReview", pullRequestId=node, event="REQUEST_CHANGES", body="no"),
        ]
        await door.check_rules([(request, "github-action") for request in forbidden])
    assert world.github.writes == []


@pytest.mark.parametrize("signed_in", ["token", "app"], indirect=True)
async def test_a_change_reaches_only_the_chats_own_pr_and_an_apps_token_suffices(world, secret, other, signed_in):
    async with open_door(world) as door:
        pr = door.pr
        thread, failed = pr.inline("Why?"), pr.check("test", "FAILURE")
        their_thread, their_failed = other.inline("Why?"), other.check("test", "FAILURE")
        actions, replies = f"{REPO}/actions", f"{REPO}/pulls/{pr.number}/comments/{thread.comments[0].database_id}"
        opening = {"repositoryId": pr.repo.node_id, "baseRefName": pr.head, "title": "T"}
        refused = [
            (graphql_request("mutation { a: %s b: %s }" % (SAY % pr.node_id, SAY % other.node_id)), "own-prs"),
            (mutation("addComment", subjectId=secret.node_id, body="hi"), "own-repository"),
            (mutation("addComment", subjectId=other.node_id, body="hi"), "own-prs"),
            (("POST", f"{REPO}/issues/{other.number}/comments", {"body": "hi"}), "own-prs"),
            (mutation("resolveReviewThread", threadId=their_thread.node_id), "own-prs"),
            (("POST", f"{actions}/runs/{their_failed.run_id}/rerun", {}), "own-prs"),
            (("POST", f"{actions}/jobs/{their_failed.job_id}/rerun", {}), "own-prs"),
            (("POST", f"{actions}/workflows/ci.yml/dispatches", {"ref": pr.head}), "dispatch"),
            (("POST", f"{actions}/workflows/claude-code-review.yml/dispatches", {"ref": other.head}), "dispatch"),
            (mutation("createPullRequest", **opening, headRefName=other.head), "write-set"),
            (mutation("createPullRequest", **opening, headRefName="main"), "default-branch"),
        ]
        await door.check_rules(refused)
        assert world.github.writes == []

        allowed = [
            mutation("addPullRequestReview", pullRequestId=pr.node_id, event="COMMENT", body="hm"),
            ("POST", f"{replies}/replies", {"body": "so"}),
            ("POST", f"{actions}/jobs/{failed.job_id}/rerun", {}),
            mutation("updatePullRequest", pullRequestId=pr.node_id, baseRefName=other.head),
        ]
        await door.check_rules([(request, PASSES) for request in allowed])
    kinds = [kind.split()[0] for kind, _ in world.github.writes]
    assert kinds == ["addPullRequestReview", "POST", "POST", "updatePullRequest"]
    assert (len(thread.comments), pr.base) == (2, other.head)


@pytest.mark.parametrize(("signed_in", "login"), [("token", "dana"), ("app", "drew-app[bot]")], indirect=["signed_in"])
async def test_the_user_is_whoever_drew_acts_as(world, signed_in, login):
    async with open_door(world) as door:
        assert json.loads((await door.call("GET", "/user")).text)["login"] == login
