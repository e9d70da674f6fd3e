"""Each row of the router's table, and promotion."""

import json

import pytest

from drew.control.protocol import AddWatch, Pause, RemoveWatch, Send
from drew.errors import Unavailable
from engine.chats import api_router
from engine.github import adapter
from tests.conftest import (
    in_memory,
    on_process_runner,
    on_remote_runner,
    with_light_cli,
)
from tests.rig.agent import Push, commit, open_pr, push_new
from tests.rig.repository import git
from tests.standins.model import Fail, bash
from tests.standins.slack import ALICE, BOB

pytestmark = [in_memory, with_light_cli]


async def routed(world, text, user=ALICE, **extra):
    """The thread, once its message is in a chat. Nothing runs, so this is quick."""
    if not world.running:
        await world.start()
        await world.call(Pause())
    thread = await world.mention(text, user, **extra)
    await world.settle()
    return thread


def shape(thread):
    chat = thread.chat
    return chat and (chat.capability, chat.work.branch, [watch.pr for watch in chat.watches])


async def test_the_first_message_decides_capability_checkout_and_watches(world):
    prs = [world.open_pr(f"alice/p{number}") for number in range(7)]
    bare, asked, first, second, merged, closed, comma = *prs[:6], world.open_pr("alice/a,b")
    fork = world.github.open_pr("develop", fork=True)
    for name in ("HEAD", "release"):
        git(world.repo.path, "update-ref", f"refs/heads/{name}", "refs/heads/main")
    reserved, release = world.github.open_pr("HEAD"), world.github.open_pr("main", "release")
    merged.merge()
    closed.close()
    rows = [
        (f"<{bare.url}/files?w=1&amp;x=2#diff-1|why is this the label?>", ("write", bare.head, [bare.number]), ""),
        (f"what does <{asked.url}> do?", ("read", asked.head, []), ""),
        (
            f"please review acme/shop#{first.number} and <{second.url}>",
            ("write", first.head, [first.number, second.number]),
            "",
        ),
        (f"<{merged.url}>", ("write", "", []), ""),
        (f"<{fork.url}>", ("comment", "", []), "comes from a fork"),
        (f"<{closed.url}>", ("read", "", []), "is closed"),
        (f"<{comma.url}>", ("write", "alice/a,b", [comma.number]), ""),
        (f"<{reserved.url}>", ("read", "", []), "uses the name `HEAD`"),
        (f"<{release.url}>", ("write", "main", [release.number]), "comes from the default branch"),
        ("acme/shop#999", ("read", "", []), "can't find acme/shop#999"),
        ("other/repo#1", ("read", "", []), "not set up for"),
        ("hello", ("read", "", []), ""),
        ("fix the rounding", ("write", "", []), ""),
        (f"is <{bare.url}> safe?", ("read", bare.head, []), ""),
    ]
    for text, expected, line in rows:
        thread = await routed(world, text)
        assert shape(thread) == expected, text
        assert line in thread.posts[0] and len(thread.posts) == (2 if line else 1), text
    assert world.model.router_requests == []


async def test_links_past_the_twentieth_are_named_and_one_that_times_out_holds_no_other(world, monkeypatch):
    prs = [world.open_pr("alice/a"), world.open_pr("alice/b")]
    look_up = adapter.pr_by_number

    async def one_times_out(github, link):
        if link.number == prs[0].number:
            raise Unavailable("timed out")
        return await look_up(github, link)

    monkeypatch.setattr(adapter, "pr_by_number", one_times_out)
    unknown = " ".join(f"acme/shop#{number}" for number in range(1, 19))
    thread = await routed(world, f"review {unknown} <{prs[0].url}> <{prs[1].url}> acme/shop#31 acme/shop#32 a/b#7")
    assert "left out acme/shop#31, #32; a/b#7." in thread.posts[0] and "GitHub did not answer" in thread.posts[0]
    assert shape(thread) == ("write", "alice/b", [prs[1].number])


async def test_a_branch_named_drew_is_named_before_a_request_that_needs_a_new_branch(world):
    pr = world.open_pr()
    world.repo.commit("drew", {})
    for text, is_told in (("fix the rounding", True), ("what is the rate?", False), (f"<{pr.url}>", False)):
        assert ("has a branch named `drew`" in (await routed(world, text)).posts[0]) == is_told


async def test_a_pr_that_another_chat_watches_gets_no_chat_and_a_link_to_that_thread(world):
    pr = world.open_pr()
    first, second = await routed(world, f"<{pr.url}>"), await routed(world, f"fix <{pr.url}>", BOB)
    assert second.chat is None
    assert second.posts == [f"acme/shop#{pr.number} is handled in <{first.chat.origin.link}|this thread>."]
    await world.restart()
    await world.advance(30)
    assert len(second.posts) == 1


async def test_a_link_or_a_channel_picks_the_repository(world):
    world.slack.add_channel("C0000000002", "billing")
    billing = world.add_repo("acme/billing", channels=["#billing"])
    billing.commit("alice/x", {"x": "x"})
    theirs, ours = world.github.open_pr("alice/x", repo=billing), world.open_pr()
    assert (await routed(world, "hello", channel="C0000000002")).chat.repo == "acme/billing"

    assert (await routed(world, f"what is <{ours.url}>?", channel="C0000000002")).chat.repo == "acme/shop"

    thread = await routed(world, f"<{theirs.url}> <{ours.url}>", channel="C0000000002")
    assert thread.chat.repo == "acme/billing" and shape(thread) == ("write", "alice/x", [theirs.number, ours.number])


@pytest.mark.parametrize(
    ("answer", "capability"), [("write", "write"), ("read", "read"), ("write, I think", "read"), (Fail(529), "read")]
)
async def test_the_small_model_settles_the_rest_and_doubt_gives_read(world, monkeypatch, answer, capability):
    monkeypatch.setattr(api_router, "ROUTER_PAUSES_S", (0, 0))
    world.expect_warnings("the router's model failed")
    world.model.route = lambda _: answer
    thread = await routed(world, "the cart needs some love")
    assert thread.chat.capability == capability
    assert {request.body["model"] for request in world.model.router_requests} == {"claude-haiku-5-5"}


@pytest.mark.slow
async def test_promotion_changes_the_header_and_not_the_system_prompt(world):
    pr = world.open_pr()
    specs = []

    def note_spec(_):
        specs.extend(turn.spec for turn in world.memory_runner.turns.values())
        return "Done."

    world.model.default = note_spec
    thread = await world.mention(f"is <{pr.url}> right?")
    await thread.expect("Done.")
    await thread.reply("fix it")
    await thread.expect("Done.")
    given = [(spec.capability, spec.branch, spec.write_set) for spec in specs]
    assert given == [("read", pr.head, ""), ("write", pr.head, f"{pr.head},drew/")]

    first, second = world.model.requests[0], world.model.requests[-1]
    assert "Capability: read" in first.prompt and "Capability: write" in second.prompt
    assert f"Watching #{pr.number}" in second.prompt
    assert second.system == first.system and second.session == first.session
    assert thread.posts[:2] == ["Done.", f"Done.\ndrew: chat={thread.chat.id} prs={pr.number}"]


async def test_promotion_on_a_forks_pr_leaves_its_branch_name_out_of_the_write_set(world):
    world.repo.commit("develop", {})
    fork = world.github.open_pr("develop", fork=True)
    thread, _ = await world.run(text=f"is <{fork.url}> right?")
    held = world.model.hold()
    await thread.reply("fix it")
    await held.reached()
    grant = await world.memory_runner.grant_in(thread.chat.id)
    assert grant.write_set.refusal("develop").rule == "write-set" and shape(thread) == ("write", "", [])


async def test_only_a_writers_own_words_promote(world):
    world.configure(slack={"writers": [ALICE]})
    world.model.route = lambda request: "write" if "fix" in request.conversation else "read"
    thread = await routed(world, "fix the cart", BOB)
    assert "not among DREW's `writers`" in thread.posts[0]
    await thread.say("fix it")
    await thread.reply("see below\n&gt; fix it")
    await thread.reply("", attachments=[{"is_share": True, "text": "fix it"}])
    assert thread.chat.capability == "read"
    await thread.reply("fix it")
    assert thread.chat.capability == "write"


async def test_in_a_write_chat_someone_elses_message_is_a_read_turn_of_its_own(world):
    await world.start(slack={"writers": [ALICE]})
    held = world.model.hold()
    thread = await world.mention("fix the cart")
    await held.reached()
    bobs = world.model.hold(when="my branch")
    await thread.reply("where is my branch?", BOB)
    await thread.reply("how is it going?")
    held.release()
    await bobs.reached()
    assert (await world.memory_runner.grant_in(thread.chat.id)).capability == "read"
    bobs.release()
    await world.settle()
    assert [turn.record.capability for turn in world.turns] == ["write", "read", "write"]


@pytest.mark.contract
@on_remote_runner
async def test_stop_watching_takes_a_branch_out_of_the_write_set_at_once(world):
    world.model.script(bash(f"{push_new('drew/x')} && {open_pr('drew/x')}"))
    held = world.model.hold()
    thread = await world.mention("fix the cart")
    await held.reached()
    [pr] = world.github.prs()
    await thread.reply(f"Stop watching #{pr.number}.")
    await thread.expect("Stopped watching")
    held.release(bash(f"{commit('more.py')} && git push origin drew/x"))
    await thread.expect_answer()
    assert "(ended-pr)" in world.model.requests[-1].tool_results[-1] and thread.chat.watches == ()


@pytest.mark.slow
async def test_a_pr_is_armed_by_a_tick_after_a_failed_look_up_and_never_again_after_stop_watching(world):
    def open_it_and_fail(_):
        world.github.open_pr("drew/x", author=world.github.user)
        world.github.fail("PrsByBranch", "502")
        return Fail(403, "no", "permission_error")

    world.model.script(Push("drew/x"), open_it_and_fail)
    thread = await world.mention("fix the cart")
    assert "prs=101" not in await thread.expect("denied the request")
    await world.advance(30)
    assert [watch.pr for watch in thread.chat.watches] == [101]

    await thread.reply("Stop watching #101.")
    await thread.expect("Stopped watching")
    await world.advance(300, every_s=30)
    assert thread.chat.watches == ()
    world.model.script(Push("drew/x", "more.py"))
    await world.run(text="acme/shop#101", thread=thread)
    assert world.repo.read("drew/x", "more.py")


@on_process_runner
async def test_a_pr_is_armed_even_if_the_turn_fails_and_githubs_answers_are_lost(world):
    def open_it(_):
        world.github.fail("POST /repos/acme/shop/pulls", "drop_after")
        world.github.fail("PrsByBranch", "502")
        return bash(open_pr("drew/x"))

    world.model.script(bash(push_new("drew/x")), open_it)
    world.model.default = lambda _: Fail(403, "no", "permission_error")
    thread = await world.mention("fix the cart")
    line = await thread.expect("denied the request")
    assert line.endswith("prs=101")
    assert [watch.pr for watch in thread.chat.watches] == [101]


@pytest.mark.slow
async def test_watches_by_hand_are_idempotent_and_obey_the_table(world):
    pr, fork = world.open_pr(), world.github.open_pr("develop", fork=True)
    await world.start()
    await world.call(Send(text="hello"))
    [chat] = world.state.chats
    for typed in (f"{pr.url}/files", f"#{pr.number}"):
        await world.call(AddWatch(chat=chat, pr=typed))
    refused = await world.drew("watch", "add", chat, str(fork.number))
    assert refused.code == 1 and "fork" in refused.err
    [status] = json.loads((await world.drew("status", "--json")).out)["chats"]
    assert (status["capability"], [watch["pr"] for watch in status["watches"]]) == ("write", [pr.number])

    assert (await world.drew("watch", "remove", chat, str(pr.number))).code == 0
    assert world.state.chats[chat].watches == ()
    await world.call(RemoveWatch(chat=chat, pr=str(pr.number)))


async def test_with_no_github_credentials_a_link_gives_a_read_chat_and_says_why(world):
    del world.secrets["GITHUB_TOKEN"]
    thread = await routed(world, f"<{world.open_pr().url}>")
    assert shape(thread) == ("read", "", []) and "no working GitHub credentials" in thread.posts[0]
