"""Reading GitHub: paging, errors, limits, cost, webhooks, and merging on approval."""

import io
import json

import aiohttp
import graphql
import pytest

from drew.control.protocol import Pause
from drew.github.webhook import Hint, hint_from, is_signed
from drew.model.chat import with_work
from drew.model.front_ends.origin import Terminal
from drew.model.prs.pr_key import PrKey
from drew.model.prs.watch import new_watch
from engine.github.snapshots import queries
from tests.conftest import in_memory
from tests.drew import factories
from tests.rig.ledgers import force_chat
from tests.standins.server import free_address
from tests.standins.slack import ALICE, BOB, GUEST
from worker.github import merge_plans, pr_lookup

pytestmark = [in_memory, pytest.mark.slow]


def test_every_query_is_valid_for_the_real_github(real_schema):
    texts = [queries.PROBE, queries.snapshots([1, 2]), *(queries.next_page(1, path) for path in queries.PAGED)]
    texts += [queries.MERGE, queries.ENQUEUE, queries.MERGE_METHODS, queries.NEXT_PAGE_OF_THREAD]
    texts += [
        queries.checks_of_commit(1),
        queries.merge_states([1]),
        queries.PING,
        queries.BRANCH_TIP,
        queries.NEWEST_PRS,
    ]
    texts += [*merge_plans.PLAN_QUERIES, merge_plans.DISABLE]
    for text in (*texts, pr_lookup.BY_NUMBER, pr_lookup.BY_BRANCH, pr_lookup.BY_NODE):
        assert graphql.validate(real_schema, graphql.parse(text)) == []


async def test_each_way_github_shows_a_pr_gives_its_phase(world):
    rules = world.github.rules
    rules.required_checks, rules.resolved_conversations = ["test"], True
    prs = {}

    def pr(expected, passing=True, **details):
        made = prs[expected] = world.open_pr(f"alice/p{len(prs)}", **details)
        if passing:
            made.check("test", "SUCCESS")
        return made

    superseded = pr("is ready to merge", passing=False)
    superseded.check("test", "CANCELLED")
    superseded.check("test", "SUCCESS")
    pr(") (cancelled) failed", passing=False).check("test", "CANCELLED")
    pr("test, required but not reported yet", passing=False)
    pr("someone has to approve", passing=False).run_awaiting_approval()
    pr("is red").status("test", "FAILURE")
    pr("is a draft", draft=True)
    pr("conflicts with main", files={"cart.py": "mine\n"}).check("slow")
    pr("waiting for a review from bob").request_review("bob")
    pr("1 unresolved thread").inline("Why?", "stranger")
    pr("someone has to put it back").eject("manual")
    many_checks = pr(") to finish", passing=False)
    for number in range(150):
        many_checks.check(f"check {number}", "SUCCESS")
    many_checks.check("test")
    many_threads = pr("has new feedback from bob")
    for _ in range(120):
        many_threads.inline("Done?").resolve()
    many_threads.inline("The last one.")
    world.repo.commit("main", {"cart.py": "theirs\n"})

    await world.start()
    await world.call(Pause())
    thread = await world.mention(" ".join(f"<{one.url}>" for one in prs.values()))
    await world.advance(300, every_s=100)
    reasons = {watch.pr: factories.reason(watch) for watch in thread.chat.watches}
    assert {expected: reasons[one.number] for expected, one in prs.items() if expected not in reasons[one.number]} == {}


async def test_a_pr_that_cannot_be_read_changes_nothing_stops_no_other_and_is_said_once(world):
    other_repo = world.add_repo("acme/billing")
    other_repo.commit("x", {})
    broken, partial, undecided, fine = (world.open_pr(f"alice/p{number}") for number in range(4))
    world.skip(120)
    thread = await world.watch(broken, partial, undecided, fine)
    elsewhere = await world.watch(world.github.open_pr("x", repo=other_repo))
    await world.advance(120)
    elsewhere.skip()
    billing = world.github.repos.pop("acme/billing")
    world.github.pr(101).broken, partial.broken_fields, undecided.mergeable_unknown = True, {"statusCheckRollup"}, True
    for pr in (broken, partial, undecided):
        pr.check("test", "FAILURE")
    fine.close()
    await world.advance(30)
    await thread.expect("was closed")

    await world.advance(3600, every_s=900)
    await elsewhere.expect("have not been able to read")
    world.github.repos["acme/billing"] = billing
    await world.restart()
    await world.advance(3600, every_s=1800)
    assert [post.count("have not been able to read") for post in thread.unread] == [1, 1, 1]
    assert thread.phases == ["ready"] * 3 and len(world.turns) == 2


@pytest.mark.parametrize("limit", ["primary", "secondary"])
async def test_a_rate_limit_is_waited_out(world, limit):
    world.expect_warnings("github is down")
    pr = world.open_pr()
    thread = await world.watch(pr)
    if limit == "primary":
        world.github.remaining = 0
    else:
        world.github.retry_after = 600
        world.github.fail("graphql", "secondary")
    await world.advance(30)
    calls = len(world.github.requests)
    pr.close()
    await world.advance(300, every_s=30)
    assert len(world.github.requests) == calls
    await world.advance(3600)
    await thread.expect("was closed")


async def test_a_restart_and_a_rerun_repeat_no_line(world):
    pr = world.open_pr()
    pr.check("test", "SUCCESS")
    world.skip(120)
    thread = await world.watch(pr)
    await world.restart()
    rerun = pr.check("test")
    await world.advance(30)
    rerun.finish("SUCCESS")
    await world.advance(30)
    await thread.expect_silence()
    assert thread.phases == ["ready"]


async def test_a_hundred_idle_watches_cost_no_model_call_and_few_points(world):
    world.repo.commit("idle", {})
    await world.start(slack=None)
    ledger, now = world.running.engine.ledger, world.clock()
    for number in range(100):
        pr = world.github.open_pr("idle")
        chat = factories.chat(f"C{number}", origin=Terminal(), capability="write", updated_at=now)
        force_chat(ledger, with_work(chat, watches=(new_watch(PrKey(chat.repo, pr.number), "idle", pr.url, now),)))
    await world.advance(3600)
    before = world.github.graphql_points
    # The limit is 500 points with a tick every 30 s. With a third of the ticks, a third of the points must do.
    await world.advance(3600, every_s=90)
    assert 0 < world.github.graphql_points - before <= 500 / 3
    assert {watch.phase for chat in world.state.chats.values() for watch in chat.watches} == {"ready"}
    assert world.model.requests == world.model.router_requests == []


@pytest.fixture
def hook(world):
    address = free_address()
    world.configure(github={"webhook_listen": address})
    world.secrets["GITHUB_WEBHOOK_SECRET"] = "hook-secret"
    return f"http://{address}/"


async def test_a_signed_webhook_starts_the_turn_with_no_tick(world, hook):
    pr = world.open_pr()
    thread = await world.watch(pr)
    pr.check("test", "FAILURE")
    assert await world.github.webhook(hook, "wrong", "check_run", pr.payload("check_run")) == 401
    await thread.expect_silence()
    assert await world.github.webhook(hook, "hook-secret", "check_run", pr.payload("check_run")) == 202
    await thread.expect_answer()

    async with aiohttp.ClientSession() as http, http.post(hook, data=io.BytesIO(bytes(26 * 2**20))) as oversized:
        assert oversized.status == 413


def test_the_signature_is_githubs():
    digest = "sha256=757107ea0eb2509fc211221cce984b8a37570b6d7586c22c46f4379c8b043e17"
    assert is_signed(b"Hello, World!", digest, "It's a Secret to Everybody")
    assert not any(is_signed(b"Hello, World!", wrong, "It's a Secret to Everybody") for wrong in ("", "é", digest[:-1]))


async def test_recorded_webhooks_are_accepted_and_routed_by_number_or_commit(world, hook, recorded):
    await world.start()
    hints = {}
    for path in (recorded / "github/webhooks").iterdir():
        event, payload = path.name.partition(".")[0], json.loads(path.read_text())
        assert await world.github.webhook(hook, "hook-secret", event, payload) == 202
        hints[path.stem] = hint_from(event, payload)
    assert hints["pull_request.synchronize"] == Hint("codertocat/hello-world", (2,))
    by_number = {name for name, hint in hints.items() if hint and hint.numbers}
    assert by_number == {name for name in hints if name.startswith("pull_request")}
    by_commit = {name.partition(".")[0] for name, hint in hints.items() if hint and len(hint.commit) == 40}
    assert by_commit == {"check_run", "check_suite", "status"}


async def offered(world):
    world.configure(drive={"merge": "on_approval"}, slack={"writers": [ALICE]})
    pr = world.open_pr()
    world.skip(120)
    thread = await world.watch(pr)
    assert "React with" in thread.posts[-1]
    ts = thread.chat.watches[0].offer.post_ref

    async def approve(user=ALICE):
        await world.slack.react(thread.channel, ts, "white_check_mark", user)
        await world.settle()

    return pr, thread, approve


@pytest.mark.parametrize("queue", [False, True])
async def test_a_writers_check_mark_merges_or_enqueues_that_head(world, queue):
    world.github.rules.merge_queue = queue
    pr, thread, approve = await offered(world)
    await approve(BOB)
    await approve(GUEST)
    assert world.github.writes == []
    await approve()
    await thread.expect("to the merge queue" if queue else "Merged")
    await world.advance(60, every_s=30)
    [(kind, details)] = world.github.writes
    assert (kind, details["expectedHeadOid"]) == ("enqueuePullRequest" if queue else "mergePullRequest", pr.head_oid)
    assert thread.phases == (["queue"] if queue else [])


@pytest.mark.parametrize(("linear_history", "method"), [(False, "MERGE"), (True, "REBASE")])
async def test_the_merge_is_one_that_the_rules_of_the_base_allow(world, linear_history, method):
    world.github.rules.merge_methods = ("merge", "rebase")
    world.github.rules.linear_history = linear_history
    _, thread, approve = await offered(world)
    await approve()
    await thread.expect("Merged")
    assert [details["mergeMethod"] for _, details in world.github.writes] == [method]


@pytest.mark.parametrize("change", ["new commits", "waiting for a review", "24 hours"])
async def test_an_approval_of_what_is_no_longer_so_merges_nothing(world, change):
    pr, thread, approve = await offered(world)
    if change == "new commits":
        world.repo.commit(pr.head, {"sneaked.py": "x"})
    elif change == "24 hours":
        world.skip(86401)
    else:
        pr.request_review("bob")
    await approve()
    assert change in await thread.expect("I did not merge")
    assert pr.state == "OPEN"


async def test_a_check_mark_given_while_the_engine_was_down_is_found(world):
    pr, thread, _ = await offered(world)
    await world.stop()
    await world.slack.react(thread.channel, thread.chat.watches[0].offer.post_ref, "white_check_mark")
    await world.start()
    await thread.expect("Merged")
    assert pr.state == "MERGED"
