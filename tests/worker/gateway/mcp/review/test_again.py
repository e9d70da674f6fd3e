"""A second review."""

import re

import pytest

from tests.conftest import in_memory
from tests.rig.reviews import finding
from tests.worker.gateway.mcp.review.conftest import changed, text

# The tool reads the pull request from a real mirror.
pytestmark = [in_memory, pytest.mark.slow]

RETRY = finding(
    "job.py", 5, "A failed job is retried for ever", problem="Nothing counts attempts, so the queue stalls."
)
LOCK = finding("job.py", 40, "The lock is never released", problem="An exception skips the release, and workers hang.")
OUTSIDE = finding("cart.py", 2, "Callers still pass floats", problem="They now need whole cents.")


def ids_in(said):
    return re.findall(r"\(id (\w+),", said)


async def test_it_names_what_is_fixed_and_repeats_nothing_after_a_force_push(world, reviewer):
    pr = reviewer.open_pr()
    first = pr.head_oid
    retry, _, _ = ids_in(await reviewer.submit(RETRY, LOCK, OUTSIDE))
    assert "nothing has changed" in await reviewer.error(fixed=[retry])
    world.repo.commit(pr.head, {"job.py": text(["# new"] * 20 + changed(_40="    forty()"))}, start="main")
    assert "never found" in await reviewer.error(fixed=["12345678"])
    assert "which you list as fixed" in await reviewer.error(RETRY | {"line": 25}, fixed=[retry])

    reworded = finding("job.py", 60, "Workers hang on a held lock", problem="If it raises, the lock is not released.")
    other = finding("job.py", 60, "The timeout is in the wrong unit", problem="It takes seconds, and gets minutes.")
    said = await reviewer.submit(reworded, other, OUTSIDE, fixed=[retry])

    assert f"Finding 1 was dropped as a repeat of DREW {pr.threads[1].comments[0].url}" in said
    assert "Finding 3 was dropped" in said
    assert ["wrong unit" in thread.comments[0].body for thread in pr.threads] == [False, False, True]
    fixed, still_open = pr.reviews[1].body.split("Fixed since")[1].split("Still open")
    assert (RETRY["title"] in fixed, LOCK["title"] in still_open, OUTSIDE["title"] in still_open) == (True,) * 3
    assert f"compare/{first}..{pr.head_oid}" in still_open
    assert "adds nothing" in await reviewer.submit(reworded, other, OUTSIDE, fixed=[retry])

    assert "dropped" in await reviewer.submit(LOCK | {"path": "cart.py", "line": 1, "problem": "Seen from here."})

    world.repo.commit(pr.head, {"job.py": text(changed(_5="    five()"))})
    assert "is inline" in await reviewer.submit(RETRY), "A fault that comes back is news."


async def test_other_peoples_findings_are_not_repeated_unless_the_agent_insists(reviewer):
    pr = reviewer.open_pr()
    pr.inline("Doesn't this leave the lock unreleased on an exception? Workers would hang.", path="job.py", line=40)
    pr.comment("Two things:\n- Nice tests!\n- A job that fails gets retried for ever, as nothing counts the attempts.")

    assert (await reviewer.submit(RETRY, LOCK)).count("dropped as a repeat of bob") == 2
    assert len(pr.threads) == 1
    await reviewer.submit(LOCK | {"not_a_repeat": True})
    assert len(pr.threads) == 2


async def test_a_marker_that_someone_else_posts_counts_for_nothing(reviewer):
    pr = reviewer.open_pr()
    (retry,) = ids_in(await reviewer.submit(RETRY))
    marker = pr.reviews[0].body.splitlines()[-1]
    pr.reviews.clear()
    pr.threads.clear()
    pr.review("COMMENTED", marker, "stranger")

    assert "never found" in await reviewer.error(fixed=[retry])
    assert "Posted one review" in await reviewer.submit(summary=f"Fine.\n\n{marker}")
    assert "is inline" in await reviewer.submit(RETRY)


async def test_a_finding_that_people_resolved_is_neither_listed_nor_made_again(world, reviewer):
    pr = reviewer.open_pr()
    await reviewer.submit(RETRY, LOCK)
    pr.threads[0].resolve()
    world.repo.commit(pr.head, {"other.py": "x\n"})

    await reviewer.submit(RETRY)

    assert (RETRY["title"] in pr.reviews[1].body, LOCK["title"] in pr.reviews[1].body) == (False, True)
