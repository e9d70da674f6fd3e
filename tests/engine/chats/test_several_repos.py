"""A chat that holds more than one repository."""

import pytest

from drew.control.protocol import AddWatch, Rebuild, RemoveWatch
from drew.errors import DrewError
from drew.permissions.granting import capability_in
from engine.github.requests import WebRequests
from tests.conftest import in_memory
from tests.engine.chats.test_routing_table import routed
from tests.engine.slack.recovery.test_restore import Backup
from tests.standins.slack import ALICE, BOB

pytestmark = in_memory


@pytest.fixture
def billing(world):
    world.slack.add_channel("C0000000002", "payroll")
    world.add_repo("acme/payroll", channels=["#payroll"])
    return world.add_repo("acme/billing")


@pytest.fixture
def twins(world, billing):
    """A pull request in each repository, with the same number and the same branch."""
    billing.commit("alice/tax", {"x": "x"})
    ours, theirs = world.open_pr("alice/tax"), world.github.open_pr("alice/tax", repo=billing)
    assert ours.number == theirs.number
    return ours, theirs


def access(thread):
    return {work.name: capability_in(work, thread.chat.capability) for work in thread.chat.repos.values()}


def watched(thread):
    return [watch.label for watch in thread.chat.watches]


async def say(world, thread, text, user=ALICE):
    thread.skip()
    await thread.reply(text, user)
    await world.settle()
    return "\n".join(thread.unread)


async def test_only_a_writers_request_makes_a_named_repository_writable(world, twins):
    site = twins[0].url.partition("/acme")[0]
    world.configure(slack={**world.config["slack"], "writers": [ALICE]})
    assert access(await routed(world, "fix the rounding in billing")) == {"acme/billing": "write"}
    thread = await routed(world, "fix the rounding")
    await say(world, thread, "&gt; fix it in acme/billing\nwhat does that mean?")
    assert access(thread) == {"acme/shop": "write"}
    for text, user in (
        ("what is in the billing repo?", ALICE),
        ("fix the rounding in acme/billing", BOB),
        ("fix it the way acme/billing does", ALICE),
    ):
        await say(world, thread, text, user)
        assert access(thread) == {"acme/shop": "write", "acme/billing": "read"}, text
    await say(world, thread, f"fix it in <{site}/ACME/billing.git|there>")
    assert access(thread) == {"acme/shop": "write", "acme/billing": "write"}
    assert "Also on acme/billing, write access" in await say(world, thread, "status")


async def test_a_repository_out_of_reach_is_refused_like_one_that_does_not_exist(world, billing):
    hidden, unknown = [await routed(world, f"fix the rounding in acme/{name}") for name in ("payroll", "nothing")]
    assert hidden.posts[0].replace("payroll", "nothing") == unknown.posts[0]
    assert hidden.posts[0].endswith("I can work in: acme/shop, acme/billing.")
    assert access(hidden) == {"acme/shop": "read"}
    with pytest.raises(DrewError, match="not in a repository that this chat can reach"):
        await world.call(AddWatch(hidden.chat.id, "acme/payroll#101"))


async def test_a_chat_holds_at_most_five(world):
    names = [world.add_repo(f"acme/r{number}") and f"acme/r{number}" for number in range(6)]
    thread = await routed(world, f"fix the typo in {', '.join(names)}")
    assert list(thread.chat.repos) == names[:5] and "so I left out acme/r5" in thread.posts[0]


async def test_one_number_in_two_repositories(world, twins):
    thread = await routed(world, "review shop#101 and billing#101")
    assert watched(thread) == ["#101", "acme/billing#101"]
    reply = await say(world, thread, "stop watching #101")
    assert "`stop watching acme/billing#101`" in reply and reply.endswith("prs=101,acme/billing#101")
    with pytest.raises(DrewError, match="several repositories"):
        await world.call(RemoveWatch(thread.chat.id, "101"))
    assert "not watching payroll#101" in await say(world, thread, "stop watching payroll#101")
    assert "|acme/billing#101>" in await say(world, thread, "Stop watching `Billing#101`")
    assert watched(thread) == ["#101"]
    await world.call(AddWatch(thread.chat.id, "billing#101"))
    await say(world, thread, f"stop watching <{twins[0].url}/files>")
    assert watched(thread) == ["acme/billing#101"]


async def test_an_event_names_its_repository_and_moves_only_that_checkout(world, twins):
    thread, _ = await world.run(text="fix the cart")
    await world.run(thread=thread, text=f"<{twins[1].url}>")
    twins[1].check("test", "FAILURE")
    world.model.script("Fixed.")
    await world.advance(30)
    await thread.expect("|acme/billing#101> is red")
    await thread.expect("Fixed.")
    message = world.turns[-1].message
    assert "Pull request acme/billing#101 is in the phase `red`" in message and "checkout of acme/billing" in message
    assert "In acme/billing: write, under the same rules. Write set: alice/tax, drew/*." in message
    assert "Capability: write. Write set: drew/*." in message
    assert [work.branch for work in thread.chat.repos.values()] == ["", "alice/tax"]


async def test_a_review_of_a_fork_reaches_no_other_repository(world, billing):
    fork = world.github.open_pr("patch", repo=billing, fork=True)
    thread, _ = await world.run(text="fix the cart")
    await world.run(thread=thread, text=f"review <{fork.url}>")
    message = world.turns[-1].message
    header = "\n".join(line for line in message.splitlines() if line.startswith("[DREW]"))
    assert "Capability: comment, on acme/billing#101." in header and "acme/shop" not in header


async def test_a_backup_and_a_rebuild_bring_back_every_repository(world, twins):
    thread = await world.watch(twins[0])
    backup = Backup(world)
    await world.run(thread=thread, text=f"<{twins[1].url}>")
    await world.advance(300, every_s=60)
    await backup.restore(whole=True)
    assert watched(thread) == ["#101", "acme/billing#101"]

    await world.stop()
    world.paths.ledger.unlink()
    await world.start()
    assert await world.call(Rebuild()) == "Rebuilt 1 chat."
    assert watched(thread) == ["#101", "acme/billing#101"] and access(thread)["acme/billing"] == "write"


async def test_losing_one_repository_suspends_the_chat_whose_session_has_seen_it(world, billing):
    thread, _ = await world.run(text="fix the cart")
    await world.run(thread=thread, text="what is in the billing repo?")
    await world.stop()
    world.configure(repos=world.config["repos"][:-1])
    await world.start()
    await thread.expect("This chat is suspended")
    assert "billing" not in await say(world, thread, "status")


async def test_a_writer_to_only_the_second_repository_gets_a_write_turn_there(world, twins, monkeypatch):
    async def writers_among(self, repo, logins):
        return set(logins) if repo == "acme/billing" else set()

    monkeypatch.setattr(WebRequests, "writers_among", writers_among)
    ours, theirs = twins
    await world.start(github={"commands": True})
    thread = await world.watch(ours)
    world.model.script("Watching.", "One.", "Two.")
    await say(world, thread, f"fix {theirs.url}")
    for request in ("/drew fix the rounding", "/drew fix the total"):
        world.skip(10)
        theirs.comment(request, "dana")
        await world.tick()
        await world.tick()

    last = world.turns[-1]
    assert last.record.capability == "write" and "the total" in last.message and "acme/shop" not in last.message
