"""One PR that GitHub cannot serve stops no other."""

import pytest

from engine.github.snapshots.poller import Poller

pytestmark = pytest.mark.slow


async def poller_of(shop, count):
    shop.open_pr(branch="idle")
    prs = [*shop.github.prs(), *(shop.github.open_pr("idle") for _ in range(count - 1))]
    return Poller(shop.reader, shop.clock), {pr.number: 0 for pr in prs}


async def test_snapshots_that_time_out_are_found_named_and_asked_for_less_and_less(shop):
    poller, wanted = await poller_of(shop, 6)
    shop.github.fault_hook = lambda text: "502" if "pr101:" in text or "pr105:" in text else None
    await poller.read(wanted)
    assert poller.troubles == dict.fromkeys((101, 105), "GitHub answered 502.") and not poller.outage
    assert sorted(poller.known) == [102, 103, 104, 106]

    calls = len(shop.github.requests)
    for _ in range(20):
        shop.now += 30
        await poller.read({101: 0})
    assert sum("pr101:" in request.body for request in shop.github.requests[calls:]) == 4

    shop.github.fault_hook = None
    shop.now += 300
    await poller.read(wanted)
    assert poller.troubles == {}


async def test_a_probe_that_times_out_gives_way_to_snapshots_of_that_pr_alone(shop):
    poller, wanted = await poller_of(shop, 4)
    await poller.read(wanted)
    heavy = shop.github.pr(102)
    shop.github.fault_hook = lambda text: "502" if heavy.node_id in text else None
    shop.github.pr(104).comment("Why?")
    assert await poller.changed(wanted) == {102, 104} and poller.troubles == {}
    calls = len(shop.github.requests)
    assert await poller.changed(wanted) == {102, 104} and len(shop.github.requests) == calls + 1


async def test_an_outage_is_not_taken_apart_pr_by_pr(shop):
    poller, wanted = await poller_of(shop, 30)
    shop.github.down = True
    await poller.read(wanted)
    assert [request.path for request in shop.github.requests].count("/graphql") == 2
    assert poller.outage and poller.troubles.keys() == wanted.keys()


async def test_a_pr_too_heavy_for_one_query_is_read_whole_in_small_pages(shop):
    poller, wanted = await poller_of(shop, 1)
    for number in range(12):
        shop.github.pr(101).inline(f"Remark {number}.")
    shop.github.fault_hook = lambda text: "502" if "pr101:" in text and "reviewThreads(first: 50" in text else None
    for _ in range(3):
        await poller.read(wanted)
    assert len(poller.snapshot(101).threads) == 12


async def test_a_slow_server_is_asked_for_fewer_at_once_from_then_on(shop):
    poller, wanted = await poller_of(shop, 12)
    timeouts = []

    def too_slow_for_five(text):
        if text.count("pullRequest(number:") >= 5:
            timeouts.append(text.count("pullRequest(number:"))
            return "502"
        return None

    shop.github.fault_hook = too_slow_for_five
    await poller.read(wanted)
    await poller.read(wanted)
    assert poller.troubles == {} and timeouts.count(12) == 1
