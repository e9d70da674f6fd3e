"""The doctor's check of GitHub: each thing that is broken is named, with its fix."""

import pytest

from drew.config.loading import load_config
from drew.slack.incoming.people import Person
from engine.setup.doctor.github_checks import check_github
from engine.setup.doctor.people_checks import check_logins, check_people
from tests.conftest import in_memory, with_token_and_app
from tests.rig.credentials import credentials_of
from tests.rig.doctor import Report
from tests.rig.repository import Repository
from tests.standins.github import graph
from tests.standins.github.refusals import forbidden

pytestmark = [in_memory, pytest.mark.slow]

NO_TEAM_NAMES = "The scope read:org allows it"


async def check(world):
    report, config, before = Report(), load_config(world.config_file), world.repo.refs()
    with credentials_of(world) as github, report.checking("GitHub"):
        await check_github(report, config, github, config.repos[0])
    assert world.github.writes == [] and world.repo.refs() == before
    return report


@with_token_and_app
@pytest.mark.parametrize("has_pr", [True, False])
async def test_the_documented_credentials_pass_with_the_real_queries(world, signed_in, has_pr):
    if has_pr:
        world.open_pr().check("test", "SUCCESS")
    report = await check(world)
    assert not report.failures
    assert [NO_TEAM_NAMES in line for line in report.starting("note")] == ([] if signed_in == "app" else [True])
    assert f"DREW runs as {'drew-app[bot]' if signed_in == 'app' else 'dana'}," in str(report)
    assert {"Probe", "Snapshot"} <= {
        word for sent in world.github.requests for word in sent.body.replace("(", " ").split()
    }
    levels = {minted["permissions"]["contents"]: minted["token"] for minted in world.github.minted}
    assert set(levels) == ({"read", "write"} if signed_in == "app" else set())
    assert levels.get("write") not in world.github.callers


def app(**changes):
    def prepare(world):
        world.use_github_app()
        held = world.github.app_permissions | changes
        world.github.app_permissions = {name: level for name, level in held.items() if level}

    return prepare


def fine_grained(is_private=False, **permissions):
    def prepare(world):
        world.github.repo_state().private = is_private
        world.secrets["GITHUB_TOKEN"] = world.github.fine_grained_token(**permissions)

    return prepare


def on_github(**settings):
    return lambda world: [setattr(world.github, name, value) for name, value in settings.items()]


def on_repo(**settings):
    return lambda world: [setattr(world.github.repo_state(), name, value) for name, value in settings.items()]


def expiring_in(days):
    return lambda world: setattr(world.github.callers[world.github.token], "expires_at", world.clock() + days * 86400)


def with_commands(world):
    world.configure(github={"commands": True})


def with_webhooks(world):
    world.configure(github={"webhook_listen": "127.0.0.1:0"})
    world.github.app_events.remove("issues")


def refusing(route):
    def prepare(world):
        world.github.fault_hook = lambda request: "forbidden" if route in request else None

    return prepare


def renamed(world):
    world.github.rename_repo("acme/store")


def name_taken(world):
    (world.paths.root / "mirrors/acme").mkdir(parents=True)
    (world.paths.root / "mirrors/acme/shop.id").write_text(str(world.github.repo_state().database_id))
    renamed(world)
    world.github.add_repo(Repository(world.folder / "other"))


FAILURES = {
    "no scope": ([on_github(scopes={"read:org"})], "lacks the scope repo (it has: read:org)", "Add it"),
    "public scope": ([on_github(scopes={"public_repo"})], "lacks the scope repo", "Add it"),
    "workflow edits": ([lambda w: w.configure_repo(allow_workflow_edits=True)], "scope workflow", "Add it"),
    "reader": ([lambda w: w.github.permissions.update(dana="read")], "cannot push", "write access"),
    "expired": ([expiring_in(-1)], "rejected GITHUB_TOKEN", "has not expired"),
    "single sign-on": ([on_github(needs_sso=True)], "single sign-on", "/orgs/acme/sso"),
    "address": ([on_github(address_is_blocked=True)], "IP allow list", "An owner can add it"),
    "no checks": ([fine_grained(is_private=True)], "cannot read checks", "classic token with the scope repo"),
    "no pushes": ([fine_grained(contents="read")], "lacks contents: write there", "token's settings"),
    "no pull requests": ([fine_grained(pull_requests=None, actions="read")], "pull_requests: write, actions", "Add"),
    "misspelt": ([lambda w: w.configure_repo(name="acme/shpo")], "404", "Check its `name`"),
    "archived": ([on_repo(archived=True)], "archived", "Unarchive it"),
    "name taken": ([name_taken], "is now acme/store", "put its new name in the config"),
    "sign-in page": ([on_github(fault_hook=lambda _: "sign_in_page")], "other than GitHub's JSON", "/api/v3"),
    "no GraphQL": ([lambda w: w.github.fail("Viewer", "502")], "did not say who DREW is", "credited"),
    "permission": ([app(checks=None, actions="read")], "checks: read, actions: write", "/settings/installations/"),
    "pull requests, App": ([app(pull_requests="read")], "pull_requests: write", "App's settings"),
    "commands, old App": ([app(issues="read"), with_commands], "issues: write", "/settings/installations/"),
    "commands, old token": ([fine_grained(issues="read"), with_commands], "issues: write", "personal-access-tokens"),
    "commands, no writers": ([with_commands, refusing("/collaborators/")], "who may write", "Metadata: read"),
    "commands, no labels": ([with_commands, refusing("/issues?")], "have the label", "Issues: read"),
    "suspended": ([app(), on_github(is_suspended=True)], "suspended", "unsuspend"),
    "not installed": ([app(), on_github(installed=set())], "not installed on acme/shop", "Install it"),
    "other App": ([app(), on_github(app_id=1)], "401", "`github.app_id`"),
}
NOTES = {
    "renamed": ([renamed], "now called acme/store", "new name in the config"),
    "renamed App": ([app(), renamed], "now called acme/store", "new name in the config"),
    "no members": ([app(members=None)], "members: read", "accept the change"),
    "no issues": ([app(issues=None)], "The rest works", "accept the change"),
    "no event": ([app(), with_commands, with_webhooks], "not subscribed to issues,", "Permissions & events"),
    "wider than Slack": (
        [with_commands, lambda w: w.configure(slack={"writers": ["U0123456789"]})],
        "write access",
        "not bound",
    ),
    "expiring": ([expiring_in(3)], "expires on", "Replace it"),
    "merging": ([lambda w: w.configure(drive={"merge": "on_approval"})], "change a workflow", "scope workflow"),
}
PASSES = {
    "public repository": [on_repo(private=False), on_github(scopes={"public_repo", "read:org"})],
    "fine-grained": [fine_grained()],
    "commands": [with_commands],
    "commands, App": [app(), with_commands],
    "commands, fine-grained": [fine_grained(), with_commands],
    "far from expiry": [expiring_in(60)],
    "Enterprise Server": [
        lambda w: w.github.become_enterprise_server(),
        lambda w: w.configure(github={"api_url": w.github.api_url}),
    ],
}


async def check_after(world, steps):
    world.github.scopes = {"repo", "read:org"}
    for step in steps:
        step(world)
    return await check(world)


@pytest.mark.parametrize(("steps", "cause", "fix"), FAILURES.values(), ids=FAILURES)
async def test_what_would_stop_drew_fails(world, steps, cause, fix):
    [line] = (await check_after(world, steps)).starting("FAIL")
    assert cause in line and fix in line


@pytest.mark.parametrize(("steps", "cause", "fix"), NOTES.values(), ids=NOTES)
async def test_what_drew_can_bear_is_noted(world, steps, cause, fix):
    report = await check_after(world, steps)
    [line] = report.starting("note")
    assert cause in line and fix in line and not report.failures


@pytest.mark.parametrize("steps", PASSES.values(), ids=PASSES)
async def test_what_works_passes(world, steps):
    report = await check_after(world, steps)
    assert report.starting("ok") == report.lines != []


@pytest.mark.parametrize(("field", "verdict"), [("statusCheckRollup", "FAIL"), ("refUpdateRule", "note")])
async def test_a_field_that_github_refuses_whatever_the_permissions_say_is_named(world, monkeypatch, field, verdict):
    resolve = graph.resolve

    def refusing(source, info, **arguments):
        return forbidden() if info.field_name == field else resolve(source, info, **arguments)

    monkeypatch.setattr(graph, "resolve", refusing)
    world.open_pr().check("test", "SUCCESS")
    report = await check(world)
    assert any("cannot read" in line and field in line for line in report.starting(verdict))
    assert bool(report.failures) == (verdict == "FAIL")


@pytest.mark.parametrize(("required", "verdict"), [(0, "ok"), (1, "note")])
async def test_writers_with_no_login_are_named(world, required, verdict):
    world.github.rules.required_approvals = required
    world.configure(people={"U00000ADA": "ada"})
    report, config = Report(), load_config(world.config_file)
    members = [Person("U00000ADA", "Ada", "member"), Person("U2", "Bo", "member"), Person("U3", "Cy", "guest")]
    with credentials_of(world) as github:
        await check_people(report, config, github, config.repos[0], members)
    [line] = report.starting(verdict)
    assert "login for Bo (U2)" in line and "Ada" not in line and "Cy" not in line


async def test_a_login_that_can_push_nowhere_is_named(world):
    world.github.permissions["ada"] = "write"
    world.configure(people={"U00000ADA": "Ada", "operator": "adda"})
    report, config = Report(), load_config(world.config_file)
    with credentials_of(world) as github:
        await check_logins(report, config, github)
    [line] = report.lines
    assert line.startswith("note") and 'has operator = "adda", and' in line
