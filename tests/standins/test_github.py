import asyncio
import functools
import hmac
import io
import zipfile
from types import SimpleNamespace

import aiohttp
import pytest
from aiohttp import web
from github import Auth, Github, GithubException, GithubIntegration
from graphql import build_schema, is_abstract_type

from tests.rig.repository import Repository, git
from tests.standins.github import GitHubStandIn
from tests.standins.github.graph import schema_text
from tests.standins.server import serve

pytestmark = pytest.mark.slow

UNPACED = {"retry": None, "seconds_between_requests": 0, "seconds_between_writes": 0}
MERGE = """mutation($id: ID!, $head: GitObjectID) {
  mergePullRequest(input: {pullRequestId: $id, mergeMethod: SQUASH, expectedHeadOid: $head}) { pullRequest { state } }
}"""


def declarations(schema):
    """Everything that a schema declares, one line each."""
    for name, named in schema.type_map.items():
        yield f"{type(named).__name__} {name}"
        yield from (f"{name}.{value}" for value in getattr(named, "values", ()))
        if is_abstract_type(named):
            yield from (f"{name} may be {member}" for member in schema.get_possible_types(named))
        for field_name, field in getattr(named, "fields", {}).items():
            yield f"{name}.{field_name}: {field.type}"
            yield from (f"{name}.{field_name}({key}: {arg.type})" for key, arg in getattr(field, "args", {}).items())


@pytest.mark.slow
def test_the_schema_is_part_of_the_real_one(real_schema):
    own = build_schema(schema_text())
    assert sorted(set(declarations(own)) - set(declarations(real_schema))) == []


@pytest.fixture
def shop(tmp_path):
    return Repository(tmp_path)


@pytest.fixture
def time():
    return SimpleNamespace(now=1_800_000_000)


@pytest.fixture
async def github(shop, time):
    github = GitHubStandIn(lambda: time.now)
    await github.start()
    github.add_repo(shop)
    yield github
    await github.close()


@pytest.fixture
def pr(github, shop):
    shop.commit("tax", {"cart.py": "TAX = 1\n"})
    return github.open_pr("tax")


async def call(github, method, path, body=None, token=None):
    headers = {"Authorization": f"Bearer {token or github.token}"}
    async with (
        aiohttp.ClientSession() as session,
        session.request(method, github.url + path, json=body, headers=headers, allow_redirects=False) as response,
    ):
        await response.read()
        return response


async def ask(github, query, token=None, **variables):
    return await (await call(github, "POST", "/graphql", {"query": query, "variables": variables}, token)).json()


async def read(github, pr, fields):
    answer = await ask(github, f'{{ node(id: "{pr.node_id}") {{ ... on PullRequest {{ {fields} }} }} }}')
    assert "errors" not in answer, answer
    return answer["data"]["node"]


async def mint(github, **body):
    app = GithubIntegration(auth=Auth.AppAuth(github.app_id, github.private_key), base_url=github.url, **UNPACED)
    with app:
        installation = await asyncio.to_thread(app.get_repo_installation, "acme", "shop")
        path = f"/app/installations/{installation.id}/access_tokens"
        return (await asyncio.to_thread(app.requester.requestJsonAndCheck, "POST", path, input=body))[1]["token"]


def remote(github, token):
    return f"{github.url.replace('//', f'//x-access-token:{token}@')}/acme/shop.git"


async def test_pygithub_opens_discusses_and_merges(github, shop):
    shop.commit("tax", {"tax.py": "RATE = 1\n"})

    def work():
        with Github(auth=Auth.Token(github.token), base_url=github.url, per_page=2, **UNPACED) as client:
            pull = client.get_repo("acme/shop").create_pull("main", "tax", title="Add tax")
            for body in "abc":
                pull.create_issue_comment(body)
            with pytest.raises(GithubException, match="your own pull request"):
                pull.create_review(event="APPROVE")
            pull.merge(merge_method="squash")
            return [comment.body for comment in pull.get_issue_comments()]

    assert await asyncio.to_thread(work) == ["a", "b", "c"]
    assert github.pr(101).state == "MERGED" and shop.read("main", "tax.py") == "RATE = 1"
    assert github.writes[-1][0] == "PUT /repos/acme/shop/pulls/101/merge"


async def test_an_installation_token_is_as_narrow_as_it_was_minted(github, pr, tmp_path, time):
    github.add_repo(Repository(tmp_path, "acme/vault"))
    token = await mint(github, repositories=["shop"], permissions={"contents": "read", "pull_requests": "write"})
    everything = "{ viewer { login repositories(first: 9) { totalCount } } }"
    resolve = "mutation($id: ID!) { resolveReviewThread(input: {threadId: $id}) { clientMutationId } }"

    viewer = (await ask(github, everything, token))["data"]["viewer"]
    assert viewer == {"login": "drew-app[bot]", "repositories": {"totalCount": 1}}
    assert (await ask(github, everything))["data"]["viewer"]["repositories"] == {"totalCount": 2}
    assert (await call(github, "GET", "/repos/acme/vault", token=token)).status == 404
    assert (await ask(github, resolve, token, id=pr.inline("Why?").node_id))["errors"][0]["type"] == "FORBIDDEN"
    assert (await call(github, "PUT", "/repos/acme/shop/pulls/101/merge", token=token)).status == 403
    assert github.writes == []
    with pytest.raises(GithubException, match="422"):
        await mint(github, permissions={"checks": "write"})
    time.now += 3600
    assert (await call(github, "GET", "/repos/acme/shop", token=token)).status == 401


async def test_a_push_needs_permission_and_moves_the_pull_request(github, shop, pr, tmp_path):
    reader, writer = [await mint(github, permissions={"contents": level}) for level in ("read", "write")]
    clone, before = tmp_path / "clone", pr.head_oid
    await asyncio.to_thread(git, tmp_path, "clone", "--branch=tax", remote(github, reader), clone)
    await asyncio.to_thread(git, clone, "fetch", "origin", "refs/pull/101/head")
    git(clone, "commit", "--allow-empty", "--message=More")

    await asyncio.to_thread(git, clone, "push", check=False)
    assert pr.head_oid == before
    pr.lag_head()
    await asyncio.to_thread(git, clone, "push", remote(github, writer))
    assert await read(github, pr, "headRefOid") == {"headRefOid": before}
    pr.catch_up()
    git(shop.path, "pack-refs", "--all")
    assert await read(github, pr, "headRefOid") == {"headRefOid": git(clone, "rev-parse", "HEAD")}

    shop.commit("main", {".github/workflows/ci.yml": "on: push\n"})
    await asyncio.to_thread(git, clone, "pull", "--no-rebase", "origin", "main")
    with pytest.raises(AssertionError, match="without workflows permission"):
        await asyncio.to_thread(git, clone, "push", remote(github, writer))


async def test_the_merge_state_follows_the_rules_and_the_branches(github, shop, pr):
    async def verdict():
        return tuple((await read(github, pr, "mergeStateStatus reviewDecision")).values())

    assert await verdict() == ("CLEAN", None)
    pr.check("test", "FAILURE")
    assert await verdict() == ("UNSTABLE", None)
    github.rules.required_checks, github.rules.required_approvals = ["test"], 1
    pr.review("APPROVED", author="stranger")
    assert await verdict() == ("BLOCKED", "REVIEW_REQUIRED")
    pr.review("APPROVED")
    updated_at = pr.updated_at
    pr.check("test", "SUCCESS")
    assert await verdict() == ("CLEAN", "APPROVED")
    github.rules.up_to_date = True
    shop.commit("main", {"other.py": ""})
    assert await verdict() == ("BEHIND", "APPROVED")
    shop.commit("main", {"cart.py": "TAX = 2\n"})
    assert await verdict() == ("DIRTY", "APPROVED")
    assert pr.updated_at == updated_at


async def test_a_merge_holds_to_the_expected_head(github, pr):
    assert "Head branch was modified" in str(await ask(github, MERGE, id=pr.node_id, head="0" * 40))
    await ask(github, MERGE, id=pr.node_id, head=pr.head_oid)
    assert pr.state == "MERGED" and [kind for kind, _ in github.writes] == ["mergePullRequest"]


async def test_an_ejection_shows_only_in_the_timeline(github, pr):
    check = pr.eject("failed_checks", failed_check="test")
    rollup = "statusCheckRollup { contexts(first: 1) { nodes { ... on CheckRun { databaseId } } } }"
    event = f"... on RemovedFromMergeQueueEvent {{ beforeCommit {{ {rollup} }} }}"
    seen = await read(github, pr, f"mergeStateStatus {rollup} timelineItems(last: 1) {{ nodes {{ {event} }} }}")
    assert (seen["mergeStateStatus"], seen["statusCheckRollup"]) == ("CLEAN", None)
    assert str(check.job_id) in str(seen["timelineItems"]) and check.job_id > 2**32


async def test_connections_page_cost_and_run_out(github, pr, time):
    for body in "abc":
        pr.comment(body)
    cursor = (await read(github, pr, "comments(first: 2) { pageInfo { endCursor } }"))["comments"]["pageInfo"]
    rest = f'comments(first: 2, after: "{cursor["endCursor"]}") {{ nodes {{ body }} pageInfo {{ hasNextPage }} }}'
    assert (await read(github, pr, rest))["comments"] == {"nodes": [{"body": "c"}], "pageInfo": {"hasNextPage": False}}
    for bounds in ("", "(first: 0)", "(last: 101)"):
        assert "data" not in await ask(github, f"{{ viewer {{ repositories{bounds} {{ nodes {{ id }} }} }} }}")

    nested = """query($ids: [ID!]!) { rateLimit { cost } nodes(ids: $ids) {
      ... on PullRequest { reviewThreads(first: 99) { nodes { comments(last: 1) { totalCount } } } } } }"""
    assert (await ask(github, nested, ids=[pr.node_id] * 7))["data"]["rateLimit"] == {"cost": 7}
    github.remaining = 0
    assert (await ask(github, "{ viewer { login } }"))["errors"][0]["type"] == "RATE_LIMITED"
    time.now += 3600
    assert github.remaining == 5000


async def test_a_broken_pull_request_spoils_only_its_own_part(github, pr):
    other = github.open_pr("elsewhere", fork=True)
    pr.broken, other.broken_fields = True, {"statusCheckRollup"}
    query = "query($ids: [ID!]!) { nodes(ids: $ids) { ... on PullRequest { number statusCheckRollup { state } } } }"
    answer = await ask(github, query, ids=[pr.node_id, other.node_id])
    assert answer["data"]["nodes"] == [None, {"number": 102, "statusCheckRollup": None}]
    assert [error["path"] for error in answer["errors"]] == [["nodes", 0], ["nodes", 1, "statusCheckRollup"]]


async def test_logs_are_behind_a_signed_address_that_refuses_tokens(github, pr):
    check = pr.check("test", "FAILURE", log="1 failed")
    address = (await call(github, "GET", f"/repos/acme/shop/actions/runs/{check.run_id}/logs")).headers["Location"]
    assert (await call(github, "GET", address.removeprefix(github.url))).status == 400
    async with aiohttp.ClientSession() as session, session.get(address) as response:
        assert zipfile.ZipFile(io.BytesIO(await response.read())).read("0_test.txt") == b"1 failed"


async def test_only_a_dropped_answer_leaves_its_change_behind(github, pr):
    comment = functools.partial(call, github, "POST", "/repos/acme/shop/issues/101/comments", {"body": "Done"})
    for how in ("502", "secondary", "drop_after"):
        github.fail("Done", how)
    assert [(await comment()).status for _ in range(2)] == [502, 403] and pr.comments == []
    with pytest.raises(aiohttp.ClientError):
        await comment()
    assert len(pr.comments) == 1


async def test_webhooks_are_signed(github, pr):
    async def receive(request):
        digest = hmac.new(b"secret", await request.read(), "sha256").hexdigest()
        return web.Response(status=204 if request.headers["X-Hub-Signature-256"] == f"sha256={digest}" else 401)

    app = web.Application()
    app.router.add_post("/", receive)
    runner, url = await serve(app)
    try:
        for event in ("pull_request", "pull_request_review", "issue_comment", "check_run", "status"):
            assert await github.webhook(url, "secret", event, pr.payload(event)) == 204
        assert await github.webhook(url, "other", "status", pr.payload("status")) == 401
    finally:
        await runner.cleanup()
