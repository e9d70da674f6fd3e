"""The gateway's GitHub door against the stand-in, with no engine and no turn."""

import contextlib
import json
import re
from types import SimpleNamespace

import aiohttp
import pytest
from aiohttp import web
from msgspec.structs import replace

from drew.config.loading import load_config
from drew.config.secrets import Secrets
from drew.host.paths import socket_address
from drew.model.turns.turn import TurnId
from drew.permissions.grant import Grant
from drew.permissions.records import PrOpened
from drew.permissions.write_set import WriteSet
from tests.conftest import in_memory
from tests.rig.credentials import credentials_of
from tests.standins.github import front, graph, search
from tests.standins.github.issues import Issue
from tests.standins.github.refusals import forbidden
from tests.standins.github.rest_repos import SIGNATURE
from worker.gateway.server import Gateway
from worker.network.http import open_session

pytestmark = in_memory

PASSES = None
SHOP = 'repository(owner: "acme", name: "shop")'
REVIEWERS = "reviewRequests(first: 9) { nodes { requestedReviewer { ... on User { login } ... on Team { slug } } } }"
CHECKS = "statusCheckRollup { contexts(first: 9) { nodes { ... on CheckRun { name } } pageInfo { hasNextPage } } }"


class Door:
    """A write turn's side of the gateway, and the engine's side too."""

    def __init__(self, pr):
        self.pr = pr
        self.records = []
        self.opened_prs = ()
        self._grant_changes = {}

    def change_grant(self, **changes):
        self._grant_changes |= changes

    async def grant(self, token_hash):
        grant = Grant(
            turn=TurnId("chat", 1),
            repo="acme/shop",
            profile="review",
            capability="write",
            left_usd=1,
            write_set=WriteSet((self.pr.head, "drew/")),
            prs={self.pr.number: self.pr.head},
            opened_prs=self.opened_prs,
        )
        return replace(grant, **self._grant_changes)

    async def record(self, turn, record):
        self.records.append(record)

    async def call(self, method, path, body=None, **headers):
        async with self.session.request(method, f"http://gateway{path}", json=body, headers=headers) as reply:
            return SimpleNamespace(status=reply.status, headers=reply.headers, text=await reply.text())

    async def graphql(self, query, **variables):
        return json.loads((await self.call("POST", "/graphql", {"query": query, "variables": variables})).text)

    async def about_pr(self, fields):
        return await self.graphql("{ %s { pullRequest(number: %d) { %s } } }" % (SHOP, self.pr.number, fields))

    async def check_rules(self, table):
        """Each row is a request, as its method, path and body, and the rule that refuses it, or `PASSES`."""
        for request, rule in table:
            reply = await self.call(*request)
            if rule is PASSES:
                assert reply.status < 300 and '"errors"' not in reply.text, (request, reply.text)
            else:
                assert rules_named(reply.text) == [rule], (request, reply.text)


def rules_named(text):
    return re.findall(r"DREW refused this \(([\w-]+)\)", text)


def graphql_request(text, **variables):
    return "POST", "/graphql", {"query": text, "variables": variables}


def mutation(name, **given):
    kind = f"{name[0].upper()}{name[1:]}Input"
    return graphql_request(f"mutation($input: {kind}!) {{ {name}(input: $input) {{ clientMutationId }} }}", input=given)


@pytest.fixture
def credential():
    return "classic"


@pytest.fixture
async def door(world, credential):
    world.github.scopes = {"repo"}
    if credential == "app":
        world.use_github_app()
        del world.github.app_permissions["members"]
    elif credential == "fine-grained":
        world.secrets["GITHUB_TOKEN"] = world.github.fine_grained_token()
    async with open_door(world) as door:
        yield door


@contextlib.asynccontextmanager
async def open_door(world):
    door = Door(world.open_pr(title="Add tax"))
    world.paths.root.mkdir(exist_ok=True)
    with credentials_of(world) as github:
        async with open_session() as http:
            gateway = Gateway(load_config(world.config_file), Secrets(), github, door, http)
            async with gateway.listening():
                with socket_address(gateway.folder / "gateway.sock") as address:
                    async with aiohttp.ClientSession(connector=aiohttp.UnixConnector(address)) as door.session:
                        yield door


@pytest.fixture
def vault(world):
    """Another repository, which a personal token can read."""
    return world.github.repo_state(world.add_repo("acme/vault"))


def answer_with(monkeypatch, path, respond):
    real = front.answer

    async def answer(github, request, handler):
        return await respond(request) if request.path == path else await real(github, request, handler)

    monkeypatch.setattr(front, "answer", answer)


def redirect(monkeypatch, path, location):
    async def respond(_):
        return web.json_response({"message": "Moved Permanently"}, status=301, headers={"Location": location})

    answer_with(monkeypatch, path, respond)


@pytest.mark.parametrize("credential", ["classic", "app"])
async def test_a_team_that_the_token_cannot_see_costs_only_its_name(door):
    door.pr.request_review("acme/backend")
    door.pr.request_review("bob")
    answer = await door.about_pr(f"number {REVIEWERS}")
    pr = answer["data"]["repository"]["pullRequest"]
    assert "errors" not in answer and answer["extensions"]["fieldsThatTheTokenMayNotRead"]
    assert pr["reviewRequests"]["nodes"][1] == {"requestedReviewer": {"login": "bob"}}


async def test_a_fragment_and_a_variable_that_only_a_forbidden_field_used_go_with_it(door):
    query = """query($n: Int) { %s { pullRequests(first: 1) { nodes { title ...Projects } } } }
      fragment Projects on PullRequest { projectItems(first: $n) { nodes { project { title } } } }"""
    answer = await door.graphql(query % SHOP, n=5)
    assert answer["data"] == {"repository": {"pullRequests": {"nodes": [{"title": "Add tax"}]}}}


async def test_a_forbidden_field_that_cannot_be_null_does_not_take_its_parent_along(door, monkeypatch):
    real = graph.resolve
    monkeypatch.setattr(
        graph, "resolve", lambda at, info, **how: forbidden() if info.field_name == "commits" else real(at, info, **how)
    )
    answer = await door.about_pr("title commits { totalCount }")
    assert answer["data"]["repository"]["pullRequest"] == {"title": "Add tax"} and "errors" not in answer

    say = 'mutation { addComment(input: {subjectId: "%s", body: "Hi"}) { commentEdge { node { %s } } } }'
    await door.graphql(say % (door.pr.node_id, "url pullRequest { title commits { totalCount } }"))
    assert [comment.body for comment in door.pr.comments] == ["Hi"]


@pytest.mark.parametrize("credential", ["fine-grained"])
async def test_a_question_about_nothing_but_what_is_forbidden_fails_and_never_reads_as_no_checks(door):
    """facebook/sapling#993 is the first half."""
    door.pr.check("test", "FAILURE")
    assert "errors" not in await door.about_pr(f"title {CHECKS}")
    [error] = (await door.about_pr(f"id number {CHECKS}"))["errors"]
    assert error["type"] == "FORBIDDEN" and "only the operator" in error["message"]


@pytest.mark.parametrize("credential", ["app"])
async def test_a_workflow_run_that_the_app_may_not_read_leaves_its_check(world, door):
    """tellahq/opensession#212."""
    del world.github.app_permissions["actions"]
    door.pr.check("test", "FAILURE")
    answer = await door.about_pr(CHECKS.replace("{ name }", "{ name checkSuite { workflowRun { event } } }"))
    assert "errors" not in answer and "'name': 'test'" in str(answer)


@pytest.mark.parametrize("credential", ["classic", "app"])
async def test_a_list_of_reviewers_only_ever_adds(door):
    """cli/cli#7721: an empty name took every reviewer off."""
    door.pr.request_review("acme/backend")
    door.pr.request_review("bob")
    ask = "mutation($input: RequestReviewsByLoginInput!) { requestReviewsByLogin(input: $input) { clientMutationId } }"
    given = {"pullRequestId": door.pr.node_id, "teamSlugs": ["/"], "union": False}
    assert "request to bob" in str(await door.graphql(ask, input=given | {"userLogins": [""]}))
    assert "errors" not in await door.graphql(ask, input=given | {"userLogins": ["bob", "dana"]})
    body = {"reviewers": ["bob (Bob Lee)"], "team_reviewers": [""]}
    assert (await door.call("POST", f"/repos/acme/shop/pulls/{door.pr.number}/requested_reviewers", body)).status == 201
    assert door.pr.review_requests == ["acme/backend", "bob", "dana"]


async def test_a_removal_of_a_reviewer_by_id_is_refused_too(world, door):
    door.pr.request_review("bob")
    bob, dana = (world.github.account(login).node_id for login in ("bob", "dana"))
    ask = "mutation($input: RequestReviewsInput!) { requestReviews(input: $input) { clientMutationId } }"
    given = {"pullRequestId": door.pr.node_id}
    for others in ([], [dana], [bob.swapcase()]):
        assert "request to bob" in str(await door.graphql(ask, input=given | {"userIds": others}))
    assert "errors" not in await door.graphql(ask, input=given | {"userIds": [bob, dana], "union": False})
    assert "errors" not in await door.graphql(ask, input=given | {"userIds": [dana], "union": True})
    assert door.pr.review_requests == ["bob", "dana"]


async def test_no_text_makes_github_fetch_an_address_that_the_agent_chose(world, door):
    outside, shop = "![](https://pixel.example/secret)", "/repos/acme/shop"
    pull = f"{shop}/pulls/{door.pr.number}"
    inline = {"event": "COMMENT", "body": "See.", "comments": [{"path": "a", "line": 1, "body": outside}]}
    for method, path, body in [
        ("POST", f"{shop}/issues/{door.pr.number}/comments", {"body": outside}),
        ("POST", f"{shop}/issues", {"title": "Tax", "body": outside}),
        ("POST", f"{shop}/pulls", {"title": "Tax", "head": "drew/tax", "base": "main", "body": outside}),
        ("POST", f"{pull}/reviews", inline),
        ("PATCH", pull, {"body": outside}),
    ]:
        assert "image from https://pixel.example/secret" in (await door.call(method, path, body)).text
    edit = "mutation($input: UpdatePullRequestInput!) { updatePullRequest(input: $input) { clientMutationId } }"
    assert "image from" in str(await door.graphql(edit, input={"pullRequestId": door.pr.node_id, "body": outside}))

    own = f"![The cart]({world.github.url}/acme/shop/raw/main/cart.png)"
    assert (await door.call("POST", f"{shop}/issues/{door.pr.number}/comments", {"body": own})).status == 201
    door.pr.body = "![CI](https://badges.example/ci.svg)"
    assert (await door.call("PATCH", pull, {"body": door.pr.body.replace("svg", "svg?secret")})).status == 400
    assert (await door.call("PATCH", pull, {"body": f"{own}\n\n{door.pr.body}"})).status == 200


async def test_a_linked_issue_is_shown_only_if_it_is_in_the_repository(world, door, vault):
    secret = Issue(vault, "Secret plans", closed_by=door.pr)
    ours = Issue(world.github.repo_state(), "税がない", parent=secret, closed_by=door.pr)
    Issue(vault, "Secret step", parent=ours)
    closes = await door.about_pr("closingIssuesReferences(first: 9) { nodes { title } }")
    assert closes["data"]["repository"]["pullRequest"]["closingIssuesReferences"]["nodes"] == [{"title": ours.title}]

    query = "{ %s { issue(number: 1) { title up: parent { ...T } subIssues(first: 9) { nodes { ...T } } } } }" % SHOP
    reply = await door.call("POST", "/graphql", {"query": query + " fragment T on Issue { text: title }"})
    assert '{"title":"税がない","up":null,"subIssues":{"nodes":[]}}' in reply.text


async def test_a_search_that_github_reads_more_widely_still_shows_only_the_repository(door, vault, monkeypatch):
    secret = Issue(vault, "Secret plans")
    monkeypatch.setattr(search, "issues", lambda *_: [secret, door.pr])
    found = "{ ... on Issue { title } ... on PullRequest { title } }"
    query = '{ search(query: "repo:acme/shop", type: ISSUE, first: 9) { nodes %s edges { node %s } } }' % (found, found)
    for text in (str(await door.graphql(query)), (await door.call("GET", "/search/issues?q=repo:acme/shop")).text):
        assert "Add tax" in text and "Secret" not in text


async def test_a_chat_closes_only_what_it_opened(world, door):
    path = f"/repos/acme/shop/pulls/{door.pr.number}"
    close = 'mutation { closePullRequest(input: {pullRequestId: "%s"}) { clientMutationId } }' % door.pr.node_id
    assert "may close only" in (await door.call("PATCH", path, {"state": "closed"})).text
    assert "may close only" in str(await door.graphql(close)) and door.pr.state == "OPEN"
    door.opened_prs = (door.pr.number,)
    assert (await door.call("PATCH", path, {"state": "closed"})).status == 200
    assert "reopening" in (await door.call("PATCH", path, {"state": "open"})).text and door.pr.state == "CLOSED"


async def test_the_token_owners_own_pr_from_a_watched_branch_is_not_taken_for_the_chats(world, door):
    for base in ("release", "next"):
        world.repo.commit(base, {}, start="main")
    world.github.open_pr(door.pr.head, "release", author=world.github.user)
    reply = await door.call("POST", "/repos/acme/shop/pulls", {"head": door.pr.head, "base": "next", "title": "Port"})
    opened = [record.pr.key.number for record in door.records if isinstance(record, PrOpened)]
    assert opened == [json.loads(reply.text)["number"]]


async def test_a_file_comes_with_its_etag_and_no_token_and_a_raw_one_is_untouched(world, door):
    fixture = '{"temp_clone_token": "example"}\n'
    world.repo.commit("main", {"fixture.json": fixture})
    path = "/repos/acme/shop/contents/fixture.json"
    reply = await door.call("GET", path)
    assert SIGNATURE not in reply.text and reply.headers["x-ratelimit-limit"] == "5000"
    assert (await door.call("GET", path, **{"If-None-Match": reply.headers["etag"]})).status == 304
    assert (await door.call("GET", path, Accept="application/vnd.github.raw+json")).text == fixture
    assert (await door.call("HEAD", "/repos/acme/shop")).status == 200
    about = await door.call("GET", "/repos/acme/shop")
    assert about.status == 200 and SIGNATURE not in about.text


async def test_a_redirect_is_followed_only_inside_the_repository(world, door, vault, monkeypatch):
    shop, api = world.github.repo_state(), world.github.url
    Issue(vault, "Secret plans")
    redirect(monkeypatch, "/repos/acme/shop/pulls/1", f"{api}/repositories/{shop.database_id}/pulls/{door.pr.number}")
    assert "Add tax" in (await door.call("GET", "/repos/acme/shop/pulls/1")).text
    targets = (f"{api}/repositories/{vault.database_id}/issues/1", f"{vault.api_url}/issues/1", world.model.url)
    for target in targets:
        redirect(monkeypatch, "/repos/acme/shop/issues/1", target)
        assert "(own-repository)" in (await door.call("GET", "/repos/acme/shop/issues/1")).text


async def test_a_download_that_breaks_off_does_not_pass_for_a_whole_one(door, monkeypatch):
    async def half(request):
        response = web.StreamResponse(headers={"Content-Type": "application/vnd.github.diff"})
        await response.prepare(request)
        await response.write(b"diff --git")
        request.transport.close()
        return response

    answer_with(monkeypatch, "/repos/acme/shop/pulls/1", half)
    with pytest.raises(aiohttp.ClientPayloadError):
        await door.call("GET", "/repos/acme/shop/pulls/1")


async def test_the_next_page_is_named_so_that_the_rules_pass_it(world, door, monkeypatch):
    by_id = f"{world.github.url}/repositories/{world.github.repo_state().database_id}/pulls?page=2"

    async def first_page(_):
        return web.json_response([], headers={"Link": f'<{by_id}>; rel="next"'})

    answer_with(monkeypatch, "/repos/acme/shop/pulls", first_page)
    link = (await door.call("GET", "/repos/acme/shop/pulls")).headers["link"]
    assert link == f'<{world.github.url}/repos/acme/shop/pulls?page=2>; rel="next"'


@pytest.mark.parametrize("credential", ["classic", "app"])
async def test_a_renamed_repository_answers_to_both_names(world, door):
    await door.call("GET", "/repos/acme/shop")
    world.github.rename_repo("acme/store")
    assert "Add tax" in (await door.call("GET", f"/repos/acme/shop/pulls/{door.pr.number}")).text
    await door.call("POST", f"/repos/acme/shop/issues/{door.pr.number}/comments", {"body": "at once"})
    world.skip(61)
    for name in ("shop", "store"):
        await door.call("POST", f"/repos/acme/{name}/issues/{door.pr.number}/comments", {"body": name})
        assert "Add tax" in (await door.call("GET", f"/search/issues?q=repo:acme/{name}")).text
    assert [comment.body for comment in door.pr.comments] == ["at once", "shop", "store"]


@pytest.mark.parametrize("credential", ["app"])
async def test_an_apps_token_that_was_revoked_is_replaced_at_once(world, door):
    """langchain-ai/open-swe#1178."""
    await door.about_pr("title")
    world.github.revoke_app_tokens()
    assert "Add tax" in str(await door.about_pr("title"))


async def test_a_server_that_reports_no_version_is_given_one(world, door):
    """github/gh-aw#35264: gh stops at "malformed version" when github.com is behind another name."""
    assert json.loads((await door.call("GET", "/api/v3/meta")).text)["installed_version"] == "99.0.0"
