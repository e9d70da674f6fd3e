"""Issues and references, from a message to its chat."""

from tests.conftest import in_memory, on_process_runner, with_light_cli
from tests.engine.chats.test_routing_table import routed, shape
from tests.rig.repository import Repository
from tests.standins.slack import ALICE, BOB

pytestmark = in_memory


def issues(thread):
    return [(str(issue.key), issue.role) for issue in thread.chat.issues]


async def reply(world, thread, text, user=ALICE):
    await thread.reply(text, user)
    await world.settle()


async def test_github_says_whether_a_number_is_an_issue_or_a_pull_request(world):
    issue, closed, deleted, moved = (world.github.open_issue(f"Bug {number}") for number in range(4))
    closed.close()
    deleted.is_deleted = True
    moved.transfer(world.github.add_repo(Repository(world.folder / "upstream", "acme/vault")))
    first, second, third = (world.open_pr(f"alice/p{number}") for number in range(3))
    to_fix, drew_only, read = [("acme/shop#1", "fix")], ("write", "", []), ("read", "", [])
    rows = [
        *((text, drew_only, to_fix, "") for text in ("Fix #1", "fix GH-1", "fix issue 1", "fix PR 1", "acme/shop#1")),
        (f"<{issue.url}#issuecomment-9>", drew_only, to_fix, ""),
        (f"fix <{issue.url.replace('issues', 'pull')}/files>", drew_only, to_fix, ""),
        (f"fix #{first.number}", ("write", first.head, [first.number]), [], ""),
        (f"<{second.url.replace('pull', 'issues')}>", ("write", second.head, [second.number]), [], ""),
        (f"fix #1 the way #{first.number} did", drew_only, to_fix, ""),
        (f"revert <{first.url}>", drew_only, [], ""),
        (f"fix the #{third.number} cause of crashes", drew_only, [], ""),
        ("what is #1 about?", read, [("acme/shop#1", "asked_about")], ""),
        ("fix #2", read, [("acme/shop#2", "asked_about")], "acme/shop#2 is closed"),
        ("fix #3", read, [], "was deleted"),
        ("fix #4", read, [], "was transferred"),
        ("fix #99", read, [], "can't find acme/shop#99"),
        (f"add a workaround for <{world.github.url}/some/library/issues/5>", drew_only, [], "not set up for"),
        (f"fix the crash in <{world.github.url}/acme/shop/discussions/5>", drew_only, [], "is a discussion"),
    ]
    for text, expected, held, line in rows:
        thread = await routed(world, text)
        assert (shape(thread), issues(thread)) == (expected, held), text
        assert line in thread.posts[0] and len(thread.posts) == (2 if line else 1), text
    assert world.model.router_requests == []


async def test_the_router_settles_a_doubt_and_its_silence_gives_a_reference(world):
    pr = world.open_pr()
    thread = await routed(world, f"add a retry using the helper in <{pr.url}>")
    assert shape(thread) == ("write", "", []) and f"reply `work on acme/shop#{pr.number}`" in thread.posts[0]
    assert "helper in PR[1]" in world.model.router_requests[0].conversation
    await reply(world, thread, f"work on acme/shop#{pr.number}")
    assert shape(thread) == ("write", pr.head, [pr.number])

    other = world.open_pr("alice/other")
    world.model.route = lambda request: "write\ntargets: 1"
    thread = await routed(world, f"use pathlib in <{other.url}>")
    assert shape(thread) == ("write", other.head, [other.number])


async def test_go_ahead_inherits_the_issue_and_never_the_reference(world):
    world.github.open_issue("Tax is zero")
    pr = world.open_pr()
    thread = await routed(world, f"why does #1 happen? Is it the same as <{pr.url}>?")
    assert shape(thread) == ("read", "", [])
    await reply(world, thread, "go ahead")
    assert (shape(thread), issues(thread)) == (("write", "", []), [("acme/shop#1", "fix")])


async def test_a_small_number_in_a_thread_about_a_pull_request_is_an_item_of_its_list(world):
    world.github.open_issue("Unrelated")
    pr = world.open_pr()
    thread = await routed(world, f"what is wrong with <{pr.url}>?")
    await reply(world, thread, "please fix the #2 and fix #1")
    assert (shape(thread), issues(thread)) == (("write", pr.head, [pr.number]), [])


async def test_only_a_writer_adds_an_issue_to_a_chat(world):
    world.configure(slack={"writers": [ALICE]})
    world.github.open_issue("Tax is zero")
    thread = await routed(world, "fix the rounding")
    await reply(world, thread, "fix #1", BOB)
    assert issues(thread) == []


async def test_an_issue_in_another_repository_is_fixed_there(world):
    billing = world.add_repo("acme/billing")
    world.github.open_issue("Transferred").transfer(world.github.repo_state(billing))
    for text in ("fix acme/billing#1", "fix #1 in billing", "fix #1"):
        thread = await routed(world, text)
        assert (thread.chat.repo, thread.chat.capability) == ("acme/billing", "write"), text
        assert issues(thread) == [("acme/billing#1", "fix")]


@on_process_runner
@with_light_cli
async def test_the_terminal_names_an_issue_too(world):
    world.github.open_issue("Tax is zero")
    world.model.script("Done.")
    assert (await world.drew("chat", "--turn", "Fix #1")).code == 0
    [turn] = world.turns
    assert "Issue #1 is open (by bob). You are asked to fix it" in turn.message


async def test_on_github_the_issue_is_the_target_and_a_pull_request_may_be_a_reference(world):
    issue, pr = world.github.open_issue("Tax is zero"), world.open_pr()
    await world.start(slack=None, github={"commands": True})
    world.model.script("Done.")
    issue.comment(f"/drew fix this the way #{pr.number} did")
    await world.tick()
    [chat] = world.state.chats.values()
    assert (chat.capability, chat.watches, [one.role for one in chat.issues]) == ("write", (), ["fix"])


async def test_on_a_pull_request_a_review_of_another_watches_only_that_one(world):
    other, here = world.open_pr("alice/other"), world.open_pr("alice/here")
    await world.start(slack=None, github={"commands": True})
    world.model.script("Done.")
    here.comment(f"/drew review PR {other.number}")
    await world.tick()
    [chat] = world.state.chats.values()
    assert (chat.work.branch, [watch.pr for watch in chat.watches]) == (other.head, [other.number])
