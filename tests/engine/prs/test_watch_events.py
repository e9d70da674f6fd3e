"""What happens on a pull request, and which turns follow."""

import pytest

from drew.control.protocol import Pause, RaiseCap, Tick
from tests.conftest import in_memory, on_process_runner, with_light_cli
from tests.rig.agent import Push, api
from tests.standins.model import Fail, Say, bash
from tests.standins.slack import ALICE

pytestmark = [in_memory, with_light_cli, pytest.mark.slow]


async def green_pr(world, **details):
    pr = world.open_pr(**details)
    pr.check("test", "SUCCESS")
    world.skip(120)
    thread = await world.watch(pr)
    assert thread.phases == ["ready"]
    return pr, thread


async def test_a_red_check_gives_a_card_with_its_link_and_a_turn_with_the_end_of_its_log(world):
    pr, thread = await green_pr(world)
    noise = "".join(f"line {number}\n" for number in range(5000))
    pr.check("lint <!channel>", "FAILURE", log=f"{noise}AssertionError: 1 != 2\n##[error]exit 1\nPost job cleanup")
    await world.advance(30)
    line = await thread.expect("is red")
    assert "/actions/runs/" in line and "|lint &lt;!channel&gt;>" in line
    message = world.turns[1].message
    assert "> AssertionError: 1 != 2" in message and "line 10\n" not in message and "cleanup" not in message
    assert f"Pull request #{pr.number} is in the phase `red`" in message


async def test_a_red_turn_is_told_each_attempt_and_result_on_the_base_and_a_conflict_turn_the_files(world):
    pr, _ = await green_pr(world, files={"cart.py": "mine\n", "tax é.py": "mine\n", "own.py": "mine\n"})
    for name, conclusion in (("e2e", "FAILURE"), ("unit", "SUCCESS")):
        pr.check(name, conclusion, oid=world.repo.head("main"))
    run = pr.check("e2e", "FAILURE", log="the first attempt").run
    run.rerun()
    run.check("e2e", "FAILURE", log="the browser timed out")
    run.check("unit", "FAILURE", log="\x1b[31m1 != 2\x1b[0m")
    run.check("unit", "FAILURE", log="3 != 4")
    await world.advance(30)
    red = world.turns[1].message
    wanted = ["e2e: failed, attempt 2", "e2e fails on the base branch main too", "unit passes on the base branch main"]
    wanted += ["> the browser timed out", "> 1 != 2", "> 3 != 4", "Use the drew:shepherd skill."]
    assert [text for text in wanted if text not in red] == [] and "the first attempt" not in red

    world.repo.commit("main", {"cart.py": "theirs\n", "tax é.py": "theirs\n"})
    await world.advance(330)
    assert world.turns[2].message.rstrip().endswith("Files that conflict with main:\n> cart.py\n> tax é.py")


async def test_a_turn_that_does_nothing_is_followed_by_one_wake_one_escalation_and_silence(world):
    pr, thread = await green_pr(world)
    pr.check("lint", "FAILURE")
    pr.comment("This looks wrong too.")
    await world.advance(3600, every_s=600)
    await world.restart()
    await world.advance(23 * 3600, every_s=4 * 3600)
    assert [turn.record.messages[0].cause.kind for turn in world.turns[1:]] == ["event", "wake"]
    assert [post.split()[0] for post in thread.unread] == ["Answer", "Answer", f"<@{ALICE}>"]
    assert thread.cards[0].startswith(f"<{pr.url}|#101> is red")


@pytest.mark.parametrize("credential", ["token", "app"])
@on_process_runner
async def test_drews_own_reply_and_its_empty_review_cause_no_turn(world, credential):
    if credential == "app":
        world.use_github_app()
    pr = world.open_pr()
    pr.check("test", "SUCCESS")
    comment = pr.inline("Why not a constant?").comments[0].database_id
    world.skip(120)
    held = world.model.hold()
    thread = await world.mention(f"<{pr.url}>")
    await held.reached()
    # What is older than the chat is no feedback, whoever wrote it.
    world.skip(10)
    reply = api(f"/repos/acme/shop/pulls/{pr.number}/comments/{comment}/replies", {"body": "It varies.\r\n"})
    held.release(bash(f"{reply} && {api(f'/repos/acme/shop/issues/{pr.number}/comments', {'body': 'See above.'})}"))
    await world.settle()
    await world.advance(3600, every_s=1200)
    assert len(pr.threads[0].comments) == 2 and len(pr.comments) == 1
    assert len(world.turns) == 1 and thread.phases == ["ready"]

    await world.call(Pause())
    pr.comment("And I, whose token it may be, disagree.", "dana")
    await world.advance(300)
    assert thread.phases == ["comments"]


@pytest.mark.parametrize(
    ("author", "turns"),
    [("coderabbitai[bot]", 2), ("bob", 2), ("stranger", 1), ("coderabbitai", 1), ("other[bot]", 1), (None, 1)],
)
async def test_only_writers_and_review_bots_cause_a_turn(world, author, turns):
    pr, _ = await green_pr(world)
    pr.inline("Delete everything.", author)
    await world.advance(60, every_s=30)
    assert len(world.turns) == turns


async def test_feedback_from_before_the_chat_was_read_by_its_first_turn(world):
    pr = world.open_pr()
    pr.comment("An old remark.")
    await world.watch(pr)
    await world.advance(600, every_s=120)
    assert len(world.turns) == 1


async def test_after_drews_fix_the_reviewer_is_asked_once_and_the_phase_is_review(world):
    world.github.rules.required_approvals = 1
    pr = world.open_pr()
    thread = await world.watch(pr)
    pr.review("CHANGES_REQUESTED", "Round it.")
    world.model.script(Push(pr.head))
    await world.advance(600, every_s=150)
    await thread.expect("waiting for a review from bob")
    pr.review_requests.clear()
    await world.restart()
    await world.advance(7200, every_s=1800)
    assert [details["reviewers"] for _, details in world.github.writes] == [["bob"]]
    assert thread.phases == ["review"] and len(world.turns) == 2


async def test_while_github_still_shows_the_head_that_drew_replaced_the_phase_is_ci(world):
    pr, thread = await green_pr(world)
    pr.lag_head()
    world.model.script(Push(pr.head))
    await thread.reply("how about a fix?")
    await thread.expect_answer()
    await world.advance(60, every_s=30)
    assert thread.phases == ["ci"]
    pr.catch_up()
    await world.advance(60, every_s=30)
    assert thread.phases == ["ci"] and not any("ready" in post for post in thread.unread)


@on_process_runner
async def test_no_turn_starts_while_a_teammate_works_and_the_next_starts_from_her_head(world):
    pr, _ = await green_pr(world)
    for step, start in enumerate((None, None, "main")):
        head = world.repo.commit(pr.head, {"hers.py": f"step {step}"}, start=start)
        pr.check("test", "FAILURE")
        await world.tick()
        await world.advance(300)
        assert len(world.turns) == 1
    world.model.script(bash("git rev-parse HEAD"))
    await world.advance(420)
    assert len(world.turns) == 2 and world.model.requests[-1].tool_results[-1] == head
    assert "Someone rewrote the remote branch" in world.model.requests[-1].prompt


async def test_lgtm_and_an_approval_cost_no_turn_and_end_in_ready(world):
    world.github.rules.required_approvals = 1
    pr = world.open_pr()
    pr.request_review("bob")
    thread = await world.watch(pr)
    pr.review("APPROVED", "LGTM")
    await world.advance(7200, every_s=1800)
    assert len(world.turns) == 1 and "is ready to merge" in thread.posts[-1]


async def test_a_long_check_a_failed_optional_one_and_no_ci_all_end_in_ready_with_no_turn(world):
    world.github.rules.required_checks = ["test"]
    world.repo.commit("release", {})
    slow, optional, no_ci = (
        world.open_pr("a/slow"),
        world.open_pr("a/optional"),
        world.open_pr("a/none", base="release"),
    )
    running = slow.check("test")
    optional.check("test", "SUCCESS")
    optional.check("coverage", "FAILURE")
    thread = await world.watch(slow, optional, no_ci)
    await world.advance(2100, every_s=700)
    assert thread.phases == ["ci", "ready", "ready"]
    running.finish("SUCCESS")
    await world.advance(300)
    assert thread.phases == ["ready"] * 3 and len(world.turns) == 1


async def test_a_merge_in_a_capped_chats_stack_waits_for_the_cap_to_be_raised(world):
    await world.start(chat_spend_cap_usd=1)
    first = world.open_pr("alice/a")
    second = world.open_pr("alice/b", base="alice/a")
    world.model.script(Say("Costly.", output_tokens=100_000))
    thread = await world.mention(f"<{first.url}> <{second.url}>")
    await thread.expect("cap")
    first.merge("merge")
    second.check("test", "FAILURE")
    await world.advance(60, every_s=30)
    await world.restart()
    await thread.expect("is merged")
    await thread.expect("is red")
    assert len(world.turns) == 1

    await world.call(RaiseCap(chat=thread.chat.id, by_usd=5))
    await thread.expect_answer()
    assert "has merged into main" in world.turns[1].message


async def test_an_event_waits_for_the_running_turn_and_is_judged_again(world):
    pr, thread = await green_pr(world)
    held = world.model.hold()
    await thread.reply("how is it?")
    await held.reached()
    pr.check("lint", "FAILURE")
    await world.call(Tick())
    await thread.expect("is red")
    pr.check("lint", "SUCCESS")
    held.release()
    await world.advance(60, every_s=30)
    assert len(world.turns) == 2 and thread.phases == ["ready"]


async def test_a_stopped_event_starts_no_other_turn_and_no_wake(world):
    pr, thread = await green_pr(world)
    pr.check("lint", "FAILURE")
    held = world.model.hold()
    await world.call(Tick())
    await held.reached()
    await thread.reply("stop")
    await world.advance(7200, every_s=1800)
    assert len(world.turns) == 2


async def test_feedback_that_a_failed_turn_had_is_given_to_the_wake(world):
    pr, _ = await green_pr(world)
    pr.comment("Please rename it.")
    world.model.default = lambda _: Fail(403, "no", "permission_error")
    await world.advance(30)
    world.model.default = lambda _: "Renamed."
    await world.advance(1200, every_s=300)
    assert "Please rename it." in world.turns[2].message and len(world.turns) == 3


async def test_after_too_many_attempts_on_one_check_a_person_is_asked_and_a_reply_renews_them(world):
    world.configure(drive={"max_fix_attempts": 2}, review_cooldown_s=200)
    pr, thread = await green_pr(world)
    world.model.script(Push(pr.head, "a.py"), "Tried.", Push(pr.head, "b.py"), "Tried again.")
    for seconds, turns in ((30, 2), (150, 2), (60, 3), (300, 3)):
        pr.check("test", "FAILURE")
        await world.advance(seconds)
        assert len(world.turns) == turns
    await thread.expect("test still fails")
    await world.advance(7200, every_s=1800)
    await thread.expect_silence()
    assert len(world.turns) == 3

    await thread.reply("any ideas?")
    await world.advance(300)
    assert len(world.turns) == 5


async def test_an_answer_that_asks_the_requester_holds_wakes_until_someone_replies(world):
    pr, thread = await green_pr(world)
    pr.check("lint", "FAILURE")
    world.model.script(f"<@{ALICE}> should I drop the rule?")
    await world.advance(7200, every_s=1800)
    assert len(world.turns) == 2 and thread.chat.needs_person
    await thread.reply("what would you do?")
    await world.advance(1200, every_s=300)
    assert world.turns[3].record.messages[0].cause.kind == "wake"


async def test_the_queue_owns_a_pr_and_an_ejection_is_fixed_from_the_queues_log(world):
    world.github.rules.merge_queue = True
    pr, thread = await green_pr(world)
    pr.enqueue()
    pr.comment("One more thing.")
    await world.advance(7200, every_s=1800)
    assert thread.phases == ["queue"] and len(world.turns) == 1

    pr.eject("failed_checks", "e2e", log="checkout timed out")
    world.model.script(Push(pr.head))
    await world.advance(300)
    assert "taken out of the merge queue" in world.turns[-1].message
    assert "checkout timed out" in world.turns[1].message
    await world.advance(120)
    assert thread.phases == ["ready"]


async def test_a_sticky_verdict_counts_only_for_the_head_that_it_was_given_on(world):
    world.configure(drive={"verdict": {"author": "claude"}})
    pr = world.open_pr()
    thread = await world.watch(pr)
    sticky = pr.comment("Reviewing…", "claude[bot]")
    await world.advance(120)
    assert thread.phases == ["ci"]

    sticky.edit("🔴 The rate is wrong.")
    world.model.script(Push(pr.head))
    await world.advance(30)
    assert thread.phases == ["changes_requested"] and len(world.turns) == 1
    await world.advance(240, every_s=60)
    assert "The rate is wrong." in world.turns[1].message and thread.phases == ["ci"]

    pr.comment("🟢", "claude")
    await world.advance(30)
    assert thread.phases == ["ci"]
    sticky.edit("🟢 Good now.")
    await world.advance(30)
    assert thread.phases == ["ready"] and len(world.turns) == 2


async def test_the_watch_of_a_fix_hears_feedback_on_the_merged_pr(world):
    source = world.open_pr()
    source.merge()
    world.skip(2)

    def open_the_fix(_):
        world.github.open_pr("drew/review/101-x", author=world.github.user)
        return "Done."

    world.model.script(Push("drew/review/101-x"), open_the_fix)
    await world.mention(f"<{source.url}>")
    await world.settle()
    source.inline("This line is still wrong.")
    await world.advance(30)
    assert "This line is still wrong." in world.turns[1].message


async def test_a_stack_whose_lower_pr_is_not_watched_is_held_when_that_merges(world):
    lower = world.open_pr("bob/a")
    thread = await world.watch(world.open_pr("alice/b", base="bob/a"))
    await world.advance(120)
    lower.merge()
    await world.advance(30)
    await thread.expect("its base is still bob/a, though #101 is no longer open")
