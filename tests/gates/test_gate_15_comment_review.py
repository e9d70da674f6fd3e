import re

import pytest

from tests.conftest import on_runners
from tests.rig.agent import call_tool, commit
from tests.rig.reviews import finding, places, suggestions
from tests.standins.model import bash

CART = (
    "def total(prices):\n    return int(sum(prices))\n\n\ndef mean(prices):\n    return total(prices) / len(prices)\n"
)
CENTS = finding(
    line=2,
    title="The total loses its cents",
    problem="`int` cuts off the fraction, so each order is charged up to 99 cents too little.",
    evidence="`total([1.5, 2.25])` gives 3.75 on the base and 3 on the head.",
    replacement="    return round(sum(prices), 2)",
)
EMPTY = finding(
    line=6,
    severity="minor",
    title="An empty cart divides by zero",
    problem="With no prices, `mean` raises `ZeroDivisionError`.",
    evidence="```\n>>> mean([])\nZeroDivisionError: division by zero\n```",
)


@pytest.mark.contract
@on_runners("remote")
async def test_a_review_that_may_not_push_comments_once_and_repeats_nothing(world):
    pr = world.open_pr(files={"cart.py": CART})
    before = world.repo.refs()
    review = call_tool("submit_review", commit=pr.head_oid, summary="Not ready.", findings=[CENTS, EMPTY])
    world.model.script(review, review, bash(f"{commit()} && git push origin HEAD:{pr.head}"), "Two findings.")

    thread = await world.mention(f"Review <{pr.url}>, don't push")
    await thread.expect("Two findings.")
    await world.settle()

    posted, retried, pushed = world.model.requests[-1].tool_results
    assert [review.state for review in pr.reviews] == ["COMMENTED"]
    assert pr.reviews[0].url in posted
    assert pr.reviews[0].url in retried
    assert places(pr) == [("cart.py", "RIGHT", None, 2), ("cart.py", "RIGHT", None, 6)]
    assert suggestions(pr.threads[0].comments[0].body) == ["    return round(sum(prices), 2)\n"]
    assert "DREW refused this" in pushed
    assert world.repo.refs() == before
    assert not thread.chat.watches

    await world.restart()
    head = world.repo.commit(pr.head, {"cart.py": "# Prices.\n" * 9 + CART.replace("int(sum(prices))", "sum(prices)")})
    again = EMPTY | {"line": 15, "title": "`mean` fails for an empty cart", "problem": "It is a division by zero."}
    fixed = re.findall(r"\(id (\w+),", posted)[:1]
    review = call_tool("submit_review", commit=head, summary="Nearly there.", findings=[again], fixed=fixed)
    world.model.script(review, "One is left.")

    await thread.reply("Please look again")
    await thread.expect("One is left.")

    assert (len(pr.reviews), len(pr.threads)) == (2, 2)
    assert re.search(f"Fixed.*{CENTS['title']}.*Still open.*{EMPTY['title']}", pr.reviews[1].body, re.DOTALL)
