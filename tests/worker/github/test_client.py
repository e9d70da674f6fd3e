"""The API client and its credentials, straight against the stand-in."""

import time
from urllib.parse import urlsplit

import pytest
from cryptography.hazmat.primitives import serialization

from drew.config.schema import GitHub
from drew.errors import DrewError, Unavailable
from drew.github.identity import UNKNOWN_IDENTITY, identity_of
from drew.github.responses import ApiResponse, is_rate_limited, lockout_advice, rate_limit_wait_s
from drew.model.prs.pr_key import PrKey
from tests.conftest import in_memory, with_token_and_app
from tests.rig.credentials import credentials_of
from worker.github.api import GitHubRefused, graphql_url
from worker.github.pr_lookup import pr_by_number

pytestmark = in_memory

SHOP = "acme/shop"
VIEWER = "{ viewer { login } }"


async def comment(github, pr):
    await github.rest(SHOP, "POST", f"/repos/{SHOP}/issues/{pr.number}/comments", {"body": "Done."}, "write")


async def wait_asked_for(request):
    with pytest.raises(Unavailable, match="rate-limiting") as outage:
        await request
    return outage.value.retry_after_s


@with_token_and_app
async def test_commits_are_credited_to_the_account_that_drew_runs_as(world, signed_in):
    """langchain-ai/open-swe#1394, armanbilge/diy-steward#1"""
    login = "drew-app[bot]" if signed_in == "app" else "dana"
    with credentials_of(world) as github:
        world.github.down = True
        assert await github.identity(SHOP) == UNKNOWN_IDENTITY
        world.github.down = False
        identity = await github.identity(SHOP)
        world.github.down = True
        assert await github.identity(SHOP) == identity
    user_id = world.github.account(login).database_id
    assert (identity.login, identity.email) == (login, f"{user_id}+{login}@users.noreply.github.com")


async def test_with_no_credentials_commits_are_credited_to_nobody(world):
    del world.secrets["GITHUB_TOKEN"]
    with credentials_of(world) as github:
        assert (await github.identity(SHOP)).email.endswith(".invalid") and world.github.requests == []


@pytest.mark.parametrize(
    ("api_url", "graphql", "domain"),
    [
        ("https://api.github.com", "https://api.github.com/graphql", "github.com"),
        ("https://api.acme.ghe.com", "https://api.acme.ghe.com/graphql", "acme.ghe.com"),
        ("https://git.acme.test:8443/api/v3", "https://git.acme.test:8443/api/graphql", "git.acme.test"),
        ("https://api.acme.test/api/v3", "https://api.acme.test/api/graphql", "api.acme.test"),
    ],
)
def test_each_kind_of_host_has_its_own_addresses(api_url, graphql, domain):
    assert graphql_url(api_url) == graphql and urlsplit(GitHub(api_url=api_url).web_url).hostname == domain
    assert identity_of("dana", 7, api_url).email == f"7+dana@users.noreply.{domain}"


@with_token_and_app
async def test_an_enterprise_server_with_no_rate_limits_is_read_and_written(world, signed_in):
    """apache/devlake#7435, repository-settings/app#708"""
    pr = world.open_pr()
    world.github.become_enterprise_server()
    world.configure(github={"api_url": world.github.api_url})
    world.github.rename_repo("acme/store")
    with credentials_of(world) as github:
        assert (await pr_by_number(github, PrKey(SHOP, pr.number))).state == "open"
        await comment(github, pr)
    assert len(pr.comments) == 1


@pytest.mark.parametrize("ahead_s", [-7200, -400, 90, 7200])
async def test_an_app_works_on_a_machine_whose_clock_is_wrong(world, ahead_s):
    """octokit/auth-app.js#698, sigmavirus24/github3.py#1050"""
    world.use_github_app()
    with credentials_of(world, lambda: time.time() + ahead_s) as github:
        assert (await github.graphql(SHOP, VIEWER))["data"]
        world.github.remaining = 0
        assert 3590 < await wait_asked_for(github.graphql(SHOP, VIEWER)) <= 3600


async def test_tokens_that_died_with_an_installation_are_replaced_unnoticed(world):
    world.use_github_app()
    pr = world.open_pr()
    with credentials_of(world) as github:
        await comment(github, pr)
        await github.graphql(SHOP, VIEWER)
        world.github.reinstall_app()
        assert (await github.graphql(SHOP, VIEWER))["data"]
        await comment(github, pr)
    assert len(pr.comments) == 2


async def test_an_apps_tokens_are_renewed_before_they_expire(world):
    world.use_github_app()
    with credentials_of(world) as github:

        async def tokens():
            return {await github.token(SHOP, capability) for capability in ("read", "write")}

        first = await tokens()
        world.skip(600)
        assert await tokens() == first and len(first) == 2
        world.skip(2900)
        assert not first & await tokens() and len(world.github.minted) == 4


async def test_a_personal_token_that_expires_is_named(world):
    with credentials_of(world) as github:
        await github.graphql(SHOP, VIEWER)
        world.github.callers[world.github.token].expires_at = world.clock()
        with pytest.raises(DrewError, match=r"rejected GITHUB_TOKEN.*expired"):
            await github.graphql(SHOP, VIEWER)


@pytest.mark.parametrize(
    ("signed_in", "rule", "fix"),
    [
        ("token", "needs_sso", "single sign-on.*Authorise it"),
        ("token", "address_is_blocked", "IP allow list.*can add it"),
        ("app", "address_is_blocked", "IP allow list.*can add it"),
        ("app", "is_suspended", "suspended.*unsuspend"),
    ],
    indirect=["signed_in"],
)
async def test_a_lockout_is_named_and_ends_when_it_is_lifted(world, signed_in, rule, fix):
    """cli/cli#2661, renovatebot/renovate#20253, ossf/allstar#314"""
    link = PrKey(SHOP, world.open_pr().number)
    with credentials_of(world) as github:
        await pr_by_number(github, link)
        setattr(world.github, rule, True)
        for request in (pr_by_number(github, link), github.rest(SHOP, "GET", f"/repos/{SHOP}/pulls")):
            with pytest.raises(DrewError, match=fix) as refusal:
                await request
            assert "acme" in str(refusal.value).partition(".")[0]
            # Callers take that to mean that one thing is hidden, and go on without it.
            assert not isinstance(refusal.value, GitHubRefused)
        setattr(world.github, rule, False)
        assert (await pr_by_number(github, link)).state == "open"


@pytest.mark.parametrize("signed_in", ["app"], indirect=True)
async def test_a_suspension_names_the_owner_before_there_is_a_token(world, signed_in):
    world.github.is_suspended = True
    with credentials_of(world) as github, pytest.raises(DrewError, match="on acme is suspended"):
        await github.token(SHOP, "read")


def test_single_sign_on_for_one_field_is_no_lockout():
    """dlvhdr/gh-dash#140: the fork that a pull request comes from may be in another organisation."""
    error = {"path": ["repository", "pr1", "headRepository"], "message": "protected by organization SAML enforcement"}
    assert (
        lockout_advice(ApiResponse(200, {"x-github-sso": "required; url=x"}, {"data": {"a": 1}, "errors": [error]}))
        == ""
    )


@pytest.mark.parametrize("fault", ["secondary_unannounced", "secondary_in_graphql"])
async def test_nothing_is_sent_during_a_secondary_limit_and_each_in_a_row_doubles_the_wait(world, fault):
    """octokit/plugin-throttling.js#26, Azure/azure-rest-api-specs#36378"""
    with credentials_of(world) as github:

        def ask():
            return github.api.request(world.github.token, "POST", "/graphql", {"query": VIEWER})

        for waits in ([60, 120, 240], [60]):
            world.github.fail("viewer", fault, times=len(waits))
            for wait_s in waits:
                assert await wait_asked_for(ask()) == wait_s
                sent = len(world.github.requests)
                await wait_asked_for(ask())
                assert len(world.github.requests) == sent
                world.skip(wait_s)
            await ask()


async def test_a_spent_rest_budget_does_not_stop_graphql(world):
    world.github.rest_budget.remaining = 0
    with credentials_of(world) as github:
        assert await wait_asked_for(github.rest(SHOP, "GET", f"/repos/{SHOP}")) > 3000
        assert (await github.graphql(SHOP, VIEWER))["data"]


@pytest.mark.parametrize(
    ("status", "headers", "body", "wait_s"),
    [
        (429, {"retry-after": "7"}, None, 7),
        (403, {"x-ratelimit-remaining": "0", "x-ratelimit-reset": "1090"}, {"message": "No."}, 90),
        (403, {"x-ratelimit-remaining": "0", "x-ratelimit-reset": "990"}, {"message": "No."}, 1),
        (403, {"x-ratelimit-remaining": "0", "x-ratelimit-reset": "soon"}, {"message": "No."}, 60),
        (422, {}, {"message": "Validation Failed", "errors": [{"message": "was submitted too quickly"}]}, 60),
        (200, {"x-ratelimit-remaining": "0"}, {"data": {"a": None}, "errors": [{"path": ["a"]}]}, None),
        (404, {"x-ratelimit-remaining": "0"}, {"message": "Not Found"}, None),
        (404, {}, {"message": "Rate limiting is not enabled."}, None),
        (200, {}, {"message": "Handle the rate limit", "sha": "1"}, None),
    ],
)
def test_what_is_a_rate_limit_and_how_long_it_lasts(status, headers, body, wait_s):
    answer = ApiResponse(status, headers, body)
    assert (rate_limit_wait_s(answer, 1000, 0) if is_rate_limited(answer) else None) == wait_s


@pytest.mark.parametrize(("fault", "said"), [("firewall", "firewall"), ("sign_in_page", "proxy"), ("502", "502")])
async def test_a_web_page_is_not_taken_for_an_answer(world, fault, said):
    world.github.fail("/rules/", fault)
    with credentials_of(world) as github, pytest.raises(Unavailable, match=said):
        await github.rest(SHOP, "GET", f"/repos/{SHOP}/rules/branches/main")


async def test_the_address_of_a_log_is_handed_back_and_not_shown_the_token(world):
    check = world.open_pr().check("test", "FAILURE", log="1 failed")
    world.github.rename_repo("acme/store")
    with credentials_of(world) as github:
        answer = await github.rest(SHOP, "GET", f"/repos/{SHOP}/actions/jobs/{check.job_id}/logs")
    assert "/blobs/" in answer.headers["location"] and world.github.requests[-1].path.endswith("/logs")


async def test_a_refusal_keeps_githubs_reason(world):
    """googleapis/repo-automation-bots#2671"""
    pr = world.open_pr()
    with credentials_of(world) as github:
        with pytest.raises(GitHubRefused, match="Validation Failed: Review cannot be requested"):
            path = f"/repos/{SHOP}/pulls/{pr.number}/requested_reviewers"
            await github.rest(SHOP, "POST", path, {"reviewers": [pr.author]}, "write")
        world.github.repo_state().archived = True
        with pytest.raises(GitHubRefused, match="archived"):
            await comment(github, pr)


async def test_a_key_file_may_be_saved_on_windows_and_must_hold_the_private_key(world):
    world.use_github_app()
    pem, file = world.github.private_key.encode(), world.folder / "app.pem"
    key = serialization.load_pem_private_key(pem, None).public_key()
    public = key.public_bytes(serialization.Encoding.PEM, serialization.PublicFormat.SubjectPublicKeyInfo)
    with credentials_of(world) as github:
        for wrong in (b"", b"\xff\xfe", b"a client secret", public):
            file.write_bytes(wrong)
            with pytest.raises(DrewError, match="not a readable private key"):
                await github.installation(SHOP)
        file.write_bytes(b"\xef\xbb\xbf" + pem.replace(b"\n", b"\r\n"))
        assert await github.installation(SHOP)
