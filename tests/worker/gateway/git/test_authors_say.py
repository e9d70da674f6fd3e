"""The notice before a first push to someone's pull request, and the label that keeps DREW off it."""

import pytest

from drew.github.comments.authors_say import is_notice, needs_notice, notice
from drew.github.pr_facts import PrFacts
from drew.model.prs.pr_key import PrKey
from tests.conftest import in_memory, with_light_cli
from tests.rig.agent import commit
from tests.standins.slack import ALICE


@pytest.mark.parametrize(
    ("facts", "login", "is_needed"),
    [
        ({"author": "Ada"}, "ada", False),
        ({"author": "ada"}, "", True),
        ({"author": ""}, "", True),
        ({"author": "ada", "by_bot": True}, "ada", True),
        ({"author": "drew", "by_bot": True, "by_drew": True}, "ada", False),
        ({"author": "owner-of-the-token", "by_drew": True}, "ada", True),
    ],
)
def test_who_gets_a_notice(facts, login, is_needed):
    assert needs_notice(PrFacts(key=PrKey("a/b", 1), state="open", **facts), login, False) == is_needed


def test_a_notice_pings_nobody_and_keeps_slack_s_names_out_of_public():
    name = "Ada` @acme/all\n/merge"
    assert notice("", name, is_private=True).startswith("`Ada acme all merge` asked")
    assert "Ada" not in notice("", name, is_private=False)
    assert is_notice(notice("", name, True)) and not is_notice(f"<!-- {notice('ada', '', True)} -->")


@with_light_cli
async def test_the_first_push_tells_the_author_who_asked_and_the_thread_that_auto_merge_is_off(world):
    world.configure(people={ALICE: "@alice"})
    pr = world.open_pr(author="bob")
    pr.enable_auto_merge()
    thread, _ = await world.run(f"{commit()} && git push -q origin HEAD", text=f"<{pr.url}>")
    assert [comment.body for comment in pr.comments] == [notice("alice", "", True)]
    assert sum("I turned off auto-merge" in post for post in thread.posts) == 1


@in_memory
async def test_under_the_label_nothing_costs_a_turn_until_it_is_removed(world):
    pr = world.open_pr()
    thread = await world.watch(pr)
    pr.set_labels("drew:hands-off")
    pr.check("tests", "FAILURE")
    await world.advance(7200, every_s=600)
    await world.restart()
    await world.advance(60)
    assert thread.chat.turns == 1 and len(thread.posts) == 1
    await thread.expect_card("has the label")
    world.model.script("Fixed.")
    pr.set_labels()
    await world.advance(300)
    assert "has the label" not in thread.cards[0] and "Fixed." in thread.posts[-1]
