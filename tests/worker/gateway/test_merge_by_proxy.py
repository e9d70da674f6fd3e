"""Nothing that a turn does makes another bot, or GitHub itself, merge its work."""

import pytest
from msgspec.structs import replace

from drew.chats.repos import with_repos_added
from drew.config.schema import Repo
from drew.events.turns import GatewayRecorded
from drew.model.activity import Running
from drew.model.prs.auto_merge import AutoMerge
from drew.model.turns.turn import TurnId
from drew.permissions.records import AutoMergeStopping
from drew.turns.claiming import claim
from drew.turns.settle import abandon
from tests.conftest import in_memory
from tests.drew.factories import CONFIG, NOW, after, chat, message, said, state
from tests.worker.gateway.github.test_door import open_door

SHOP = "/repos/acme/shop"


async def mutate(turn, name, **given):
    kind = f"{name[0].upper()}{name[1:]}Input"
    return str(
        await turn.graphql(f"mutation($in: {kind}!) {{ {name}(input: $in) {{ clientMutationId }} }}", **{"in": given})
    )


@pytest.fixture
async def turn(world):
    async with open_door(world) as door:
        yield door


def stages(turn):
    return [record.stage for record in turn.records if isinstance(record, AutoMergeStopping)]


@in_memory
@pytest.mark.parametrize(("text", "rule"), [("Done.\r\n/merge", "bot-command"), ("ghp_" + "a1" * 18, "secret")])
async def test_every_way_to_write_text_is_checked(world, turn, text, rule):
    pr, inline = turn.pr, {"path": "cart.py", "line": 1, "body": text}
    thread, pull, new = pr.inline("Why?"), f"{SHOP}/pulls/{pr.number}", {"head": "drew/x", "base": "main"}
    for method, path, body in [
        ("POST", f"{SHOP}/issues/{pr.number}/comments", {"body": text}),
        ("POST", f"{pull}/comments", inline),
        ("POST", f"{pull}/comments/1/replies", {"body": text}),
        ("POST", f"{pull}/reviews", {"event": "COMMENT", "body": "Fine", "comments": [inline]}),
        ("POST", f"{SHOP}/pulls", new | {"title": "Fix", "body": text}),
        ("PATCH", pull, {"title": text}),
    ]:
        assert f"({rule})" in (await turn.call(method, path, body)).text, path
    opening = {"repositoryId": pr.repo.node_id, "headRefName": "drew/x", "baseRefName": "main"}
    for name, given in [
        ("addComment", {"subjectId": pr.node_id, "body": text}),
        ("addPullRequestReview", {"pullRequestId": pr.node_id, "event": "COMMENT", "threads": inline}),
        ("addPullRequestReviewThreadReply", {"pullRequestReviewThreadId": thread.node_id, "body": text}),
        ("updatePullRequest", {"pullRequestId": pr.node_id, "body": text}),
        ("createPullRequest", opening | {"title": text}),
    ]:
        assert f"({rule})" in await mutate(turn, name, **given), name
    assert world.github.writes == [] and "ghp_" not in str(turn.records)


@in_memory
async def test_auto_merge_is_turned_off_by_what_could_set_it_going_and_by_nothing_else(world, turn):
    pr, pull = turn.pr, f"{SHOP}/pulls/{turn.pr.number}"
    world.repo.commit("release", {"a": "1"}, start="main")
    pr.enable_auto_merge()
    await turn.call("PATCH", pull, {"title": "Tax", "base": "main"})
    await mutate(turn, "addComment", subjectId=pr.node_id, body="Done.")
    assert pr.auto_merge and (pr.title, len(pr.comments)) == ("Tax", 1)
    for act in (
        lambda: mutate(turn, "markPullRequestReadyForReview", pullRequestId=pr.node_id),
        lambda: mutate(turn, "resolveReviewThread", threadId=pr.inline("Why?").node_id),
        lambda: turn.call("PATCH", pull, {"base": "release"}),
    ):
        pr.enable_auto_merge()
        await act()
        pr.run_auto_merge()
        assert pr.state == "OPEN"
    assert pr.base == "release" and stages(turn) == ["asked", "off"] * 3
    pr.enqueue()
    assert "(merge-queue)" in (await turn.call("PATCH", pull, {"base": "main"})).text


@in_memory
@pytest.mark.parametrize(
    ("call", "fault", "recorded", "base"),
    [
        ("MergePlan", "502", [], "main"),
        ("DisableAutoMerge", "502", ["asked", "failed"], "main"),
        ("DisableAutoMerge", "drop_after", ["asked", "off"], "release"),
    ],
)
async def test_a_change_goes_through_only_if_github_says_that_auto_merge_is_off(
    world, turn, call, fault, recorded, base
):
    world.repo.commit("release", {"a": "1"}, start="main")
    turn.pr.enable_auto_merge()
    world.github.fail(call, fault)
    await turn.call("PATCH", f"{SHOP}/pulls/{turn.pr.number}", {"base": "release"})
    assert (stages(turn), turn.pr.base) == (recorded, base)


@pytest.mark.parametrize(
    ("recorded", "words"),
    [
        (["asked", "off", "off", "asked", "off"], ["I turned off"]),
        (["asked"], ["Check whether"]),
        (["asked", "failed"], []),
    ],
)
def test_the_thread_is_told_once_even_if_the_gateway_dies_halfway(recorded, words):
    run = Running(number=1, messages=(message(),), capability="write", session_id="s", resume=False, claimed_at=NOW)
    turn_id, setting = TurnId("A", 1), AutoMerge(1, "https://pr", "noon")
    records = [GatewayRecorded(turn_id, AutoMergeStopping(setting, stage)) for stage in recorded]
    ended = abandon(after(state(chat(activity=run)), *records), turn_id, "lost", CONFIG, NOW)
    lines = [line for line in said(ended.chats["A"]) if "auto-merge" in line]
    assert all(part in line for part, line in zip(words, lines, strict=True))


@pytest.mark.parametrize("stage", ["asked", "off"])
def test_the_line_names_a_further_repository_whose_address_has_changed(stage):
    config = replace(CONFIG, repos=(*CONFIG.repos, Repo(name="acme/Billing")))
    held = claim(with_repos_added(chat(), ["acme/billing"], config)[0], (message(),), "write", NOW)
    turn_id, setting = TurnId("A", 1), AutoMerge(7, "https://github.com/acme/invoices/pull/7", "noon")
    record = GatewayRecorded(turn_id, AutoMergeStopping(setting, stage, "acme/Billing"))
    ended = abandon(after(state(held), record, config=config), turn_id, "lost", config, NOW)
    [line] = [line for line in said(ended.chats["A"]) if "auto-merge" in line]
    assert "acme/billing#7" in line


@in_memory
async def test_a_repository_can_allow_a_command_and_keep_auto_merge(world):
    world.configure_repo(comment_commands=["/retest"], keep_auto_merge=True)
    async with open_door(world) as turn:
        turn.pr.enable_auto_merge()
        await mutate(turn, "addComment", subjectId=turn.pr.node_id, body="/retest")
        await mutate(turn, "markPullRequestReadyForReview", pullRequestId=turn.pr.node_id)
        assert turn.pr.auto_merge and [name for name, _ in world.github.writes][1:] == ["markPullRequestReadyForReview"]


@in_memory
async def test_a_turn_leaves_githubs_budget_to_the_watcher(world, turn):
    world.github.remaining = 400
    assert "data" in await turn.about_pr("title")
    assert "(github-budget)" in (await turn.about_pr("title"))["message"]
    assert (await turn.call("GET", f"{SHOP}/pulls")).status == 200
    world.skip(3601)
    assert (await turn.call("GET", f"{SHOP}/pulls")).status == 200
    assert "data" in await turn.about_pr("title")


def test_each_pull_request_whose_auto_merge_is_turned_off_gets_a_line_of_its_own():
    run = Running(number=1, messages=(message(),), capability="write", session_id="s", resume=False, claimed_at=NOW)
    stops = [AutoMergeStopping(AutoMerge(number, f"https://pr/{number}", "noon"), "off") for number in (1, 2)]
    told = after(state(chat(activity=run)), *(GatewayRecorded(TurnId("A", 1), stop) for stop in stops))
    assert sum("I turned off" in line for line in said(told.chats["A"])) == 2
