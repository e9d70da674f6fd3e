"""A review is posted once, whatever happens on the way."""

import asyncio

import pytest

from drew.permissions.records import Commenting
from drew.text import text_digest
from tests.conftest import in_memory
from tests.rig.reviews import finding

# The tool reads the pull request from a real mirror.
pytestmark = [in_memory, pytest.mark.slow]

FOUND = finding("job.py", 5)


def posting(pr):
    return f"POST /repos/acme/shop/pulls/{pr.number}/reviews"


@pytest.mark.parametrize("fault", ["drop_after", "502_after"])
async def test_a_lost_reply_is_found_on_the_pull_request(world, reviewer, fault):
    pr = reviewer.open_pr()
    world.github.fail(posting(pr), fault)

    assert pr.url in await reviewer.submit(FOUND)
    assert "already on the pull request" in await reviewer.submit(FOUND | {"not_a_repeat": True}, summary="Reworded.")

    (review,), (thread,) = pr.reviews, pr.threads
    for body in (review.body, thread.comments[0].body):
        assert Commenting(text_digest(body), "acme/shop") in reviewer.door.records


async def test_a_failed_post_can_be_repeated_even_twice_at_once(world, reviewer):
    pr = reviewer.open_pr()
    world.github.fail(posting(pr), "502")
    assert "Call again" in await reviewer.error(FOUND)
    await asyncio.gather(reviewer.submit(FOUND), reviewer.submit(FOUND))
    assert len(pr.reviews) == len(pr.threads) == 1


@pytest.mark.parametrize(("fault", "advice"), [("secondary", "Wait 1 seconds"), ("too_quickly", "Wait 60 seconds")])
async def test_a_rate_limit_says_how_long_to_wait(world, reviewer, fault, advice):
    world.github.fail(posting(reviewer.open_pr()), fault)
    assert advice in await reviewer.error(FOUND)


async def test_nothing_is_posted_while_the_past_cannot_be_read(world, reviewer):
    world.github.fail(posting(reviewer.open_pr()).replace("POST", "GET"), "502")
    assert "502" in await reviewer.error(FOUND)


async def test_a_persons_draft_is_left_alone(world, reviewer):
    reviewer.open_pr().review("PENDING", "Half a thought", world.github.user)
    assert "unfinished review" in await reviewer.error(FOUND)


@pytest.mark.parametrize("credential", ["app"])
async def test_the_apps_own_draft_is_discarded(world, reviewer):
    pr = reviewer.open_pr()
    pr.review("PENDING", "", world.github.app_login)
    await reviewer.submit(FOUND)
    assert "already on" in await reviewer.submit(FOUND)
    assert [review.state for review in pr.reviews] == ["COMMENTED"]


async def test_what_cannot_be_posted_says_why(reviewer):
    pr = reviewer.open_pr()
    long = [finding("cart.py", 1, f"Fault {number}", evidence="x" * 8000, not_a_repeat=True) for number in range(9)]
    assert "Shorten" in await reviewer.error(*long)
    assert f"#{pr.number}" in await reviewer.error(FOUND, pr=pr.number - 1)
    pr.locked = True
    assert "is locked" in await reviewer.error(FOUND)
    reviewer.capability = "read"
    assert "needs comment access" in await reviewer.error(FOUND)
