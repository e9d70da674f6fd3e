"""Tokens that may not read every field, and servers that do not have every field."""

import pytest
from graphql import Visitor, parse, visit

from drew.errors import DrewError
from engine.github.snapshots.trial import trial_read
from tests.drew.factories import reason
from tests.standins.github import graph
from tests.standins.github.refusals import forbidden

pytestmark = pytest.mark.slow


def add_usual_cases(case):
    case("green", "ready").check("test", "SUCCESS")
    case("failing", "red").check("test", "FAILURE")
    case("a failing status", "red").status("jenkins", "FAILURE")
    case("a request", "comments").inline("Round it.")
    case("a team is asked", "review").request_review("acme/backend")


async def test_a_classic_token_with_only_repo_loses_only_the_names_of_teams(shop, case):
    shop.github.scopes = {"repo"}
    add_usual_cases(case)
    assert await case.mistakes() == {}
    calls = len(shop.github.requests)
    assert reason((await shop.watches(shop.github.prs()[-1]))[0]).endswith("a review from a team")
    assert [request.path for request in shop.github.requests[calls:]].count("/graphql") == 1


async def test_a_fine_grained_token_learns_of_jobs_and_statuses_by_rest(shop, case):
    """kirodotdev/KiroCrew#4546, open-mercato/cezar#969"""
    shop.sign_in(shop.github.fine_grained_token())
    add_usual_cases(case)
    case("another App's failure, which it cannot see", "held").app_check("scan", "FAILURE")
    assert await case.mistakes() == {}


async def test_a_private_apps_checks_count_and_those_of_two_apps_are_told_apart(shop, case):
    shop.sign_in(app=True)
    case("passing", "ready").app_check("scan", "SUCCESS")
    pr = case("two Apps with one name for their checks", "red")
    pr.app_check("scan", "FAILURE")
    pr.app_check("scan", "SUCCESS", app="other-ci")
    assert await case.mistakes() == {}


@pytest.mark.parametrize("has_workflows", [True, False])
async def test_a_pr_that_edits_a_workflow_is_ready_or_says_what_the_token_lacks(shop, has_workflows):
    if not has_workflows:
        del shop.github.app_permissions["workflows"]
    shop.sign_in(app=True)
    shop.repo.commit("ci", {".github/workflows/ci.yml": "on: push\n"})
    [watch] = await shop.watches(shop.github.open_pr("ci"))
    assert ("is ready" if has_workflows else "lacks the `workflows` permission") in reason(watch)


def older_server(monkeypatch, *missing):
    """`missing` names fields and types, and fields of a PR alone as `PullRequest.name`."""
    real = graph.run

    def run(caller, query, *rest):
        errors = []

        class Finder(Visitor):
            def enter_field(self, node, _key, _parent, _path, ancestors):
                holder = getattr(getattr(ancestors[-2], "name", None), "value", "")
                of_pr = f"PullRequest.{node.name.value}" if holder in ("pullRequest", "Pr", "") else ""
                if node.name.value in missing or (of_pr in missing and "ChecksOfCommit" not in query):
                    self.refuse(node, f"Field '{node.name.value}' doesn't exist on type 'T'")

            def enter_inline_fragment(self, node, *_):
                if (name := node.type_condition.name.value) in missing:
                    self.refuse(node, f"No such type {name}, so it can't be a fragment condition")

            def refuse(self, node, message):
                token = node.loc.start_token
                errors.append({"message": message, "locations": [{"line": token.line, "column": token.column}]})

        visit(parse(query), Finder())
        return {"errors": errors} if errors else real(caller, query, *rest)

    monkeypatch.setattr(graph, "run", run)


async def test_an_older_enterprise_server_gives_the_same_phases(shop, case, monkeypatch):
    """facebook/sapling#906, microsoft/vscode-pull-request-github#5808 and #6738"""
    queue = ("mergeQueueEntry", "isMergeQueueEnabled", "AddedToMergeQueueEvent", "RemovedFromMergeQueueEvent")
    older_server(monkeypatch, *queue, "event", "checkRunCountsByState", "PullRequest.statusCheckRollup")
    add_usual_cases(case)
    case("another App's failure", "red").app_check("scan", "FAILURE")
    assert await case.mistakes() == {}
    pr = shop.github.prs()[0]
    assert await shop.reader.probe([pr.node_id]) == [(await shop.reader.read([pr.number]))[pr.number].probe_hash]


async def test_a_server_with_no_merge_state_is_never_ready_and_says_so(shop, monkeypatch):
    """getstackit/stackit#1143"""
    older_server(monkeypatch, "mergeStateStatus")
    green, red = shop.open_pr(), shop.open_pr()
    red.check("test", "FAILURE")
    held, failing = await shop.watches(green, red)
    assert "does not let me read its merge state" in reason(held) and failing.phase == "red"


def forbid(monkeypatch, field):
    real = graph.resolve

    def resolve(source, info, **arguments):
        return forbidden() if info.field_name == field else real(source, info, **arguments)

    monkeypatch.setattr(graph, "resolve", resolve)


@pytest.mark.parametrize(
    ("field", "changed"),
    [
        ("isRequired", {}),
        ("checkSuite", {}),
        ("timelineItems", {}),
        ("contexts", {}),
        ("reviewThreads", {"green": "held", "a request": "held"}),
        ("reviewRequests", {"green": "held", "a team is asked": "held"}),
    ],
)
async def test_a_forbidden_field_costs_only_what_it_tells_and_gives_no_false_ready(
    shop, case, monkeypatch, field, changed
):
    forbid(monkeypatch, field)
    add_usual_cases(case)
    assert await case.mistakes() == changed


async def test_a_field_that_is_forbidden_on_one_pr_is_still_read_on_the_others(shop, case, monkeypatch):
    real, hidden = graph.resolve, case("with hidden threads", "held")

    def resolve(source, info, **arguments):
        is_hidden = info.field_name == "reviewThreads" and source["number"] == hidden.number
        return forbidden() if is_hidden else real(source, info, **arguments)

    monkeypatch.setattr(graph, "resolve", resolve)
    add_usual_cases(case)
    assert await case.mistakes() == {}


async def test_a_pr_is_known_to_be_queued_without_its_queue_entry(shop, case, monkeypatch):
    forbid(monkeypatch, "mergeQueueEntry")
    case("queued", "queue").enqueue()
    assert await case.mistakes() == {}


async def test_a_pr_that_is_refused_whole_is_blamed_on_that_and_not_on_a_detail(shop, monkeypatch):
    shop.github.scopes = {"repo"}
    forbid(monkeypatch, "pullRequest")
    assert await shop.watches(shop.open_pr()) == ["GitHub said: Resource not accessible by integration"]


async def test_the_trial_names_what_is_refused_and_what_of_it_matters(shop, monkeypatch):
    shop.github.scopes = {"repo"}
    empty = await trial_read(shop.credentials, shop.repo.name, shop.clock)
    assert (empty.pr, list(empty.unreadable), empty.essential) == (0, ["requestedReviewer.slug"], {})

    pr = shop.open_pr()
    forbid(monkeypatch, "reviews")
    trial = await trial_read(shop.credentials, shop.repo.name, shop.clock)
    assert (trial.pr, list(trial.essential)) == (pr.number, ["reviews"])

    forbid(monkeypatch, "headRefOid")
    with pytest.raises(DrewError, match=r"#101 cannot be read\. GitHub said: Resource not accessible"):
        await trial_read(shop.credentials, shop.repo.name, shop.clock)
