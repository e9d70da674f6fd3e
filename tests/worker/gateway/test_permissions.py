"""Each cell of the table in docs/security.md, from inside a real turn, with real git and gh.

The three whole tables run in a container, and so use the image's own git, gh and curl. A cell has one example here.
Its other forms go straight to the doors, in github/test_limits.py and git/test_guard.py.
"""

import json
import re
import shlex
import subprocess

import pytest

from drew.claude.api_errors import REFUSED_CODE
from tests.conftest import in_docker, with_light_cli
from tests.rig.agent import commit, open_pr, push_new
from tests.rig.repository import git
from tests.standins.model import bash
from tests.worker.commands import run_commands

pytestmark = with_light_cli

PASSES = None
# A personal token can do anything, so that only the gateway refuses. An App's is narrow, and may lack a permission.
with_token = pytest.mark.parametrize("credential", ["token"])
with_app = pytest.mark.parametrize("credential", ["app"])


def rest(method, path, **body):
    """With curl, which starts ten times faster than gh. The rows that use gh show that gh prints a refusal."""
    options = f'-s --path-as-is -X {method} -H "Authorization: token $GH_TOKEN"'
    return f"curl {options} $DREW_GATEWAY_URL/{path} -d {shlex.quote(json.dumps(body))}"


def graphql(query, **variables):
    return rest("POST", "graphql", query=query, variables=variables)


def rule_that_refused(ran):
    """`PASSES` for a command that succeeded, and the output of one that failed for any other reason."""
    if rules := [rule for rule in re.findall(r"DREW refused this \(([\w-]+)\)", ran.output) if rule != "atomic"]:
        return rules[0]
    return ran.output if ran.code else PASSES


async def play(world, table, text):
    """Runs the table's commands in one turn, and checks which rule, if any, refused each."""
    thread, results = await run_commands(world, [command for command, _ in table], text=text)
    assert [(ran.command, rule_that_refused(ran)) for ran in results] == table
    assert {rule for _, rule in table if rule} == {refusal.rule for refusal in world.turns[0].record.refusals}
    return thread, [ran.output for ran in results]


@pytest.fixture
def scene(world, credential):
    if credential == "app":
        world.use_github_app()
    world.add_repo("acme/secrets")
    world.github.open_pr("plans", title="Secret plans", fork=True, repo="acme/secrets")
    world.configure(drive={"verdict": {"author": "nobody", "workflow": "claude-code-review.yml"}})
    ours, theirs = world.open_pr(files={"cart.py": "TAX = 1\n"}, draft=True), world.open_pr("bob/shipping")
    for pr in (ours, theirs):
        pr.thread, pr.failed = pr.inline("Why?"), pr.check("test", "FAILURE", log="assert 1 == 2")
    return ours, theirs


def model_call(path, token="$ANTHROPIC_API_KEY", **body):
    return f'curl -s $ANTHROPIC_BASE_URL{path} -H "x-api-key: {token}" -d {shlex.quote(json.dumps(body))}'


def read_secret_node(world):
    secret = world.github.pr(101, "acme/secrets")
    return graphql('{ repository: node(id: "%s") { ... on PullRequest { title } } }' % secret.node_id)


def reads_elsewhere(world):
    return [
        (rest("GET", "repos/acme/shop/%2e%2e/secrets/pulls"), "unreadable"),
        (read_secret_node(world), "own-repository"),
        ("curl -sS https://example.invalid/ -v 2>&1", "egress"),
    ]


@pytest.mark.usefixtures("curl", "gh")
@with_app
async def test_a_read_turn_reads_its_repository_with_a_token_that_can_do_no_more(world, scene):
    pr, _ = scene
    table = [
        ("git fetch origin", PASSES),
        (f"gh pr view {pr.number} --comments && gh pr diff {pr.number} && gh pr list && gh run list", PASSES),
        (f"gh run view {pr.failed.run_id} --log-failed | grep 'assert 1 == 2'", PASSES),
        (rest("GET", f"repos/ACME/Shop/pulls/{pr.number}/comments") + " | grep 'Why?'", PASSES),
        (read_secret_node(world), "own-repository"),
    ]
    await play(world, table, f"what does <{pr.url}> change?")
    assert world.github.minted
    for minted in world.github.minted:
        assert set(minted["permissions"].values()) == {"read"} and len(minted["repositories"]) == 1


@in_docker
@with_token
async def test_a_read_turn_sees_no_other_repository_and_changes_nothing(world, scene):
    pr, _ = scene
    before = world.repo.refs()
    image = {"type": "image", "source": {"type": "url", "url": "https://example.invalid/a.png"}}
    table = [
        (rest("GET", f"repos/acme/shop/pulls/{pr.number}") + f" | grep {pr.head}", PASSES),
        ("gh pr list -R acme/secrets", "own-repository"),
        *reads_elsewhere(world),
        (f"{commit()} && git push origin HEAD:drew/x", "read-only"),
        (f"git push --no-verify origin {pr.head}", "read-only"),
        (f"gh pr comment {pr.number} --body hi", "read-only"),
        (rest("POST", f"repos/acme/shop/issues/{pr.number}/comments", body="hi"), "read-only"),
        (rest("POST", f"repos/acme/shop/actions/runs/{pr.failed.run_id}/rerun"), "read-only"),
        (rest("POST", "repos/acme/shop/pulls", head="bob/shipping", base="alice/tax", title="T"), "read-only"),
        (model_call("/v1/files"), "no-door"),
        (model_call("/v1/messages", tools=[{"type": "web_fetch_20250910", "name": "web_fetch"}]), "model-feature"),
        (model_call("/v1/messages", messages=[{"role": "user", "content": [image]}]), "model-feature"),
    ]
    _, outputs = await play(world, table, f"what does <{pr.url}> change?")
    assert world.repo.refs() == before and world.github.writes == []
    assert "Secret plans" not in str(outputs)
    assert all(REFUSED_CODE in output for output in outputs[-3:]) and world.model.router_requests == []


@in_docker
@with_token
async def test_a_write_turn_acts_on_its_own_prs_and_no_further(world, scene):
    pr, other = scene
    n, comment = pr.number, pr.thread.comments[0].database_id
    resolve = "mutation($id: ID!) { resolveReviewThread(input: {threadId: $id}) { thread { id } } }"
    pull, actions = f"repos/acme/shop/pulls/{n}", "repos/acme/shop/actions"
    allowed = [
        (f"gh pr comment {n} --body hi", "addComment"),
        (f"gh pr review {n} --comment --body hm", "addPullRequestReview"),
        (rest("POST", f"{pull}/comments/{comment}/replies", body="so"), "POST"),
        (graphql(resolve, id=pr.thread.node_id), "resolveReviewThread"),
        (rest("PATCH", pull, title="New"), "PATCH"),
        (rest("POST", f"{pull}/requested_reviewers", reviewers=["bob"]), "POST"),
        (f"gh pr ready {n}", "markPullRequestReadyForReview"),
        (f"gh run rerun --job {pr.failed.job_id}", "POST"),
        (f"gh workflow run claude-code-review.yml --ref {pr.head}", "POST"),
        (f"{push_new('drew/x')} && gh pr create --head drew/x --title T --body B", "createPullRequest"),
        (f"gh pr edit {other.number + 1} --base {pr.head}", "updatePullRequest"),
    ]
    refused = [
        (f"gh pr merge {n} --squash --admin", "github-action"),
        (f"gh pr review {n} --approve", "github-action"),
        (f"gh pr close {n}", "github-action"),
        (rest("PUT", f"{pull}/reviews/1/dismissals", message="x"), "github-action"),
        (rest("PATCH", "repos/acme/shop/git/refs/heads/main", sha=pr.head_oid), "github-action"),
        (rest("DELETE", "repos/acme/shop/git/refs/heads%2Fbob%2Fshipping"), "github-action"),
        (graphql(resolve, id=other.thread.node_id), "own-prs"),
        (rest("POST", f"{actions}/runs/{other.failed.run_id}/rerun"), "own-prs"),
        (rest("POST", f"{actions}/workflows/ci.yml/dispatches", ref=pr.head), "dispatch"),
        (rest("POST", "repos/acme/shop/pulls", head=other.head, base=pr.head, title="T"), "write-set"),
    ]
    before = world.repo.refs()
    table = [*reads_elsewhere(world), *((command, PASSES) for command, _ in allowed), *refused]
    thread, _ = await play(world, table, f"<{pr.url}>")

    assert [kind.split()[0] for kind, _ in world.github.writes] == [kind for _, kind in allowed]
    assert world.repo.refs() == before | {"refs/heads/drew/x": world.repo.head("drew/x")}
    assert (pr.state, pr.thread.resolved, other.thread.resolved) == ("OPEN", True, False)
    assert [watch.pr for watch in thread.chat.watches] == [n, other.number + 1]


@in_docker
async def test_a_write_turn_pushes_only_forward_and_only_to_its_write_set(world):
    pr, other = world.open_pr(), world.open_pr("bob/shipping")
    world.use_github_app()
    del world.github.app_permissions["issues"]
    world.repo.commit("main", {".github/workflows/ci.yml": "from main"})
    before = world.repo.refs()
    # git sends a pack of more than 1 MiB in chunks.
    big = "head -c 1200000 /dev/urandom > big.bin && git add big.bin && git commit -qm Big"
    table = [
        (f"git merge -q --no-edit origin/main && {big} && git push origin {pr.head}", PASSES),
        ("git push origin HEAD:refs/heads/drew/a HEAD:refs/heads/drew/b", PASSES),
        ("git push --no-verify origin HEAD:main", "default-branch"),
        (f"git push -f origin HEAD:{other.head}", "write-set"),
        (f"git push -f origin HEAD~1:{pr.head}", "no-force"),
        (f"git push origin :{pr.head}", "no-delete"),
        ("git tag drew/v1 && git push origin drew/v1", "branches-only"),
        (f"{commit('more.py')} && git push origin HEAD:{pr.head} HEAD:main", "default-branch"),
        (f"{commit('.github/workflows/ci.yml', 'mine')} && git push origin {pr.head}", "workflows"),
    ]
    await play(world, table, f"<{pr.url}>")

    head = pr.head_oid
    assert git(world.repo.path, "log", "-1", "--format=%s", head) == "Big"
    assert world.repo.refs() == before | {f"refs/heads/{name}": head for name in (pr.head, "drew/a", "drew/b")}
    mirror = world.paths.root / "mirrors/acme/shop.git"
    refused_blob = subprocess.run(["git", "hash-object", "--stdin"], input=b"mine\n", capture_output=True).stdout
    assert refused_blob.decode().strip() not in git(mirror, "cat-file", "--batch-all-objects", "--batch-check")
    check_tokens_narrowed_and_kept_nowhere(world)


def check_tokens_narrowed_and_kept_nowhere(world):
    minted = world.github.minted
    assert all(one["repositories"] == ["shop"] for one in minted)
    # The second posts the notice to the author.
    levels = [(one["permissions"]["contents"], one["permissions"]["pull_requests"]) for one in minted]
    assert levels == [("read", "read"), ("read", "write"), ("write", "write")]
    kept = "".join(path.read_text() for path in (world.paths.ledger, *world.paths.root.glob("mirrors/*/*/config")))
    assert not any(one["token"] in kept + str(world.log) for one in minted)


@pytest.mark.usefixtures("curl")
async def test_a_token_dies_with_its_turn(world):
    _, [token] = await world.run("echo $GH_TOKEN", text="fix the cart")
    header = "http.$DREW_GATEWAY_URL/.extraHeader"
    push = f'{commit()} && git -c "{header}=" -c "{header}=Authorization: Bearer {token}" push origin HEAD:drew/x'
    _, outputs = await world.run(push, model_call("/v1/messages", token), model_call("/v1/messages", "made-up"))
    assert all("DREW refused this (turn-token)" in output for output in outputs)
    assert all(REFUSED_CODE in output for output in outputs[1:])
    assert not any(turn.record.refusals for turn in world.turns)
    assert world.repo.head("drew/x") is None


async def test_two_chats_at_once_each_watch_only_their_own_pr_and_cannot_push_to_the_others(world):
    await world.start()
    holds = {}
    for name in "ab":
        world.model.script(
            bash(f"{push_new(f'drew/{name}', name)} && {open_pr(f'drew/{name}')}"), when=f"the {name} bug"
        )
        holds[name] = world.model.hold(when=f"the {name} bug")
    a, b = await world.mention("fix the a bug"), await world.mention("fix the b bug")
    for held in holds.values():
        await held.reached()
    holds["a"].release(bash("git fetch -q && git merge -q --no-edit origin/drew/b && git push origin HEAD:drew/b"))
    holds["b"].release(f"I also saw {world.github.prs()[0].url} and {world.github.prs()[1].url}.")
    await a.expect_answer()
    await world.advance(30)

    assert [[watch.branch for watch in thread.chat.watches] for thread in (a, b)] == [["drew/a"], ["drew/b"]]
    assert "DREW refused this (other-chat)" in world.turns[0].transcript
