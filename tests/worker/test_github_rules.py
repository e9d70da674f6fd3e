import json

import pytest

from worker.gateway import rest_rules
from worker.gateway.github_actions import OnPr, Say
from worker.gateway.graphql_rules import GraphqlRequest
from worker.gateway.visit import Refuse

REPO = 'repository(owner: "o", name: "r")'
REVIEW = 'addPullRequestReview(input: {pullRequestId: "P", %s}) { clientMutationId }'


def judged(query, variables=None):
    return GraphqlRequest({"query": query, "variables": variables}, "o/r")


@pytest.mark.parametrize(
    "query",
    [
        "{ %s { tempCloneToken } }" % REPO,
        "{ %s { parent { pullRequests(first: 1) { totalCount } } } }" % REPO,
        "{ %s { pullRequest(number: 1) { author { ... on User { issues(first: 1) { totalCount } } } } } }" % REPO,
        "{ %s { pullRequest(number: 1) { closingIssuesReferences(first: 1) { nodes { body } } } } }" % REPO,
        "{ %s { pullRequest(number: 1) { timelineItems(first: 1) { totalCount } } } }" % REPO,
        "{ %s { ...F parent { ...F } } } fragment F on Repository { issues(first: 1) { totalCount } }" % REPO,
        '{ repository(owner: "o", name: "other", name: "r") { id } }',
        "query A { viewer { login } } mutation B { %s }" % (REVIEW % "event: COMMENT"),
        "mutation { %s }" % (REVIEW % "event: APPROVE, event: COMMENT"),
        "mutation { %s }" % (REVIEW % 'body: "pending"'),
        "mutation($e: PullRequestReviewEvent = APPROVE) { %s }" % (REVIEW % "event: $e"),
        "mutation($e: E = APPROVE, $e: E = COMMENT) { %s }" % (REVIEW % "event: $e"),
        "{ ...F } fragment F on Query { viewer { login } } fragment F on Query { viewer { id } }",
        "subscription { viewer { login } }",
        "{ ...Missing }",
        "{" + "a{" * 5000 + "b" + "}" * 5001,
        "",
    ],
    ids=lambda query: query[:60],
)
def test_a_query_that_leaves_the_repository_or_could_be_read_two_ways_is_refused(query):
    with pytest.raises(Refuse):
        judged(query)


def test_fragments_that_refer_to_each_other_are_judged_once():
    chain = " ".join(f"fragment F{n} on Repository {{ ...F{n + 1} ...F{n + 1} }}" for n in range(60))
    assert judged("{ %s { ...F0 } } %s fragment F60 on Repository { id ...F0 }" % (REPO, chain)).actions == []


def test_a_review_gives_its_target_and_every_text_in_it():
    request = judged(
        "mutation($t: String) { %s }" % (REVIEW % 'event: COMMENT, body: "a", threads: [{body: $t}]'), {"t": "b"}
    )
    assert request.actions == [OnPr("P"), Say("a"), Say("b")]


def test_of_what_the_real_gh_sent_only_the_forbidden_commands_are_refused(recorded):
    def passes(request):
        try:
            if request["target"] == "/graphql":
                GraphqlRequest(request["body"], "o/r")
            elif request["host"] == "api.github.com":
                path = rest_rules.path_in_repo(request["target"].partition("?")[0], "o/r")
                if request["method"] == "GET":
                    rest_rules.check_read(path)
                else:
                    rest_rules.write_actions(request["method"], path, request["body"] or {}, "o/r")
        except Refuse:
            return False
        return True

    for command in json.loads((recorded / "github/observed/gh-2.102.0-requests.json").read_text()):
        # gh itself declined one of the merges, and sent no mutation for it.
        named = any(word in command["command"] for word in ("merge", "approve", "close", "undo", "update-branch"))
        forbidden = named and "mutation" in str(command["requests"])
        assert all(map(passes, command["requests"])) != forbidden, command["command"]
