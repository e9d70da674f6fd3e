"""The real gh in a turn, used as on a laptop, under the narrowest credentials that the docs describe."""

import dataclasses

import pytest

from tests.conftest import with_light_cli
from tests.rig.agent import commit
from tests.standins.github.issues import Issue, Label, Release
from tests.standins.github.rest_repos import SIGNATURE
from tests.worker.commands import run_commands
from worker.turn import local_runner

pytestmark = [pytest.mark.usefixtures("gh"), with_light_cli]

ODD_BRANCH = "alice/tax+vat#2,é"
NEW_BRANCH = "drew/round+é"


def show_gh_the_host(monkeypatch, web_url):
    """The stand-in's address is 127.0.0.1, and gh acts on a host's name. Both names used here are reserved ones."""
    real = local_runner.launch_for

    def launch_for(*arguments, **options):
        launch = real(*arguments, **options)
        return dataclasses.replace(launch, env=launch.env | {"DREW_REMOTE": f"{web_url}/acme/shop.git"})

    monkeypatch.setattr(local_runner, "launch_for", launch_for)


def open_draft(world, branch):
    pr = world.open_pr(branch, {"cart.py": "TAX = 1\n"}, title="Add tax", draft=True)
    world.github.permissions["carol"] = "write"
    pr.request_review("acme/backend")
    pr.request_review("carol")
    for number in range(3):
        pr.comment(f"Remark {number}")
    repo = world.github.repo_state()
    world.github.rules.up_to_date = True
    epic = Issue(repo, "Checkout epic")
    Issue(repo, "Tax is missing", "It is zero.", labels=[Label(repo, "bug")], parent=epic, closed_by=pr).comment("Ouch")
    return pr


def rows_that_depend_on_the_place(pr, link, login, next_number):
    """Here gh's requests differ between github.com and an Enterprise Server, or their answers between credentials."""
    fields = "closingIssuesReferences,reviewRequests,projectItems,files,commits"
    return [
        ("gh pr view", "Add tax"),
        (f"gh pr view {link}/pull/{pr.number} --comments", "Remark 2"),
        (f"gh pr view --json {fields} | grep /issues/2", '"login":"carol"'),
        ("gh search prs tax --repo acme/shop", "Add tax"),
        ("gh issue view 2", "It is zero."),
        ("gh auth status", f"account {login}"),
        ("gh pr edit --title 'Add the tax' --add-reviewer bob", f"/pull/{pr.number}"),
        ("gh pr edit --remove-reviewer bob", "DREW refused this (github-action)"),
        ("gh pr edit --add-label bug", "DREW refused this (labels)"),
        (f"git switch -qc {NEW_BRANCH} origin/main --no-track && {commit()} && git push", "new branch"),
        ("gh pr create --fill --draft --reviewer bob", f"/pull/{next_number}"),
        ("gh pr list --author @me", "Change fix.py"),
        ("gh pr status | grep -A1 'Created by you'", "Change fix.py"),
    ]


async def play(world, pr, table):
    """Each row is a command and what it must print. It must succeed, unless what it must print is a refusal."""
    _, results = await run_commands(world, [command for command, _ in table], text=f"<{pr.url}>")
    assert [
        ran
        for (_, expected), ran in zip(table, results, strict=True)
        if expected not in ran.output or (ran.code != 0) != expected.startswith("DREW refused")
    ] == []
    assert SIGNATURE not in "".join(ran.output for ran in results)


def check_edited_and_opened(pr, opened):
    assert (pr.title, pr.state, pr.review_requests) == ("Add the tax", "OPEN", ["acme/backend", "carol", "bob"])
    assert (opened.head, opened.draft, opened.review_requests) == (NEW_BRANCH, True, ["bob"])


async def test_what_differs_with_a_classic_token_on_github_com(world, monkeypatch):
    world.github.scopes = {"repo"}
    # gh treats this host as it does github.com.
    show_gh_the_host(monkeypatch, "http://github.localhost")
    pr = open_draft(world, "alice/tax")
    await play(world, pr, rows_that_depend_on_the_place(pr, "http://github.localhost/acme/shop", "dana", pr.number + 1))
    check_edited_and_opened(pr, world.github.pr(pr.number + 1))


async def test_everyday_commands_need_no_number_repo_or_head_with_an_app_on_an_enterprise_server(world, monkeypatch):
    world.github.become_enterprise_server()
    world.configure(github={"api_url": world.github.api_url})
    world.use_github_app()
    del world.github.app_permissions["members"]
    show_gh_the_host(monkeypatch, "https://ghe.test")
    world.repo.commit("main", {"README.md": "A shop.\n"})
    pr = open_draft(world, ODD_BRANCH)
    other = world.open_pr("bob/shipping", title="Add shipping", author="bob")
    red = world.open_pr("alice/refunds")
    red.check("test", "FAILURE")
    check = pr.check("test", "SUCCESS", log="12 passed")
    Release(world.github.repo_state(), "v1.0", "First release", {"notes.txt": b"Release notes"})
    link = "https://ghe.test/acme/shop"
    of_pull_requests = [
        ("gh pr checks", "test\tpass"),
        (f"gh pr checks {other.number}", "Nothing has passed or failed"),
        (f"gh pr checks {other.number} --json state; echo code $?", "branch\ncode 1"),
        (f"gh pr checks {red.number}; echo code $?", "\ncode 1"),
        ("gh pr diff", "+TAX = 1"),
        ("gh pr list --search 'shipping OR nothing' --json number --jq 'map(.number)'", f"[{other.number}]"),
    ]
    of_the_repository = [
        ("gh repo view", "A shop."),
        ("gh repo view --json defaultBranchRef,latestRelease,labels,parent", "v1.0"),
        ("gh issue view 2 --json parent", "Checkout epic"),
        (f"gh issue view {link}/issues/2 --comments", "Ouch"),
        ("gh issue list", "Checkout epic"),
        ("gh issue list --label bug --json number --jq 'map(.number)'", "[2]"),
        ("gh issue status", "Issues assigned to you"),
        ("gh label list", "bug"),
        (f"gh run view {check.run_id} --log", "12 passed"),
        ("gh workflow list", "Claude Code Review"),
        ("gh release list", "v1.0"),
        ("gh release view", "First release"),
        ("gh release download v1.0 --pattern notes.txt --output -", "Release notes"),
        ("gh api 'repos/{owner}/{repo}/issues/%d/comments?per_page=1' --paginate" % pr.number, "Remark 2"),
        ("cd / && gh pr list", "Add tax"),
    ]
    changes = [
        ("gh pr comment --body Done", "#issuecomment-"),
        ("gh pr ready", "ready for review"),
        (f"gh pr checkout {other.number} && git branch --show-current", "bob/shipping"),
        (f"gh pr checkout {link}/pull/{pr.number} && git branch --show-current", ODD_BRANCH),
    ]
    table = [
        *of_pull_requests,
        *of_the_repository,
        *changes,
        *rows_that_depend_on_the_place(pr, link, "drew-app[bot]", red.number + 1),
        (f"gh pr close {NEW_BRANCH} --comment 'Not needed'", "Closed pull request"),
    ]
    await play(world, pr, table)

    opened = world.github.pr(red.number + 1)
    check_edited_and_opened(pr, opened)
    assert not pr.draft and opened.state == "CLOSED"
