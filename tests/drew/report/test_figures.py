"""The report's figures, from events as the engine applies them."""

from datetime import datetime

import pytest
from msgspec.structs import replace

from drew.chats.commands import Command
from drew.events.chats import RepoRenamed
from drew.events.operator import OperatorCommanded
from drew.model.chat import RepoWork, with_work
from drew.model.prs.pr_key import PrKey
from drew.model.prs.watch import Cause, PrBranch
from drew.permissions.budgets.spend import day_of
from drew.wording import report as wording
from tests.drew.factories import NOW, PR, chat, watching
from tests.drew.report.story import DAY, HOUR, RED, Story, shop

API = PrKey("acme/api", 1)


def writer(chat_id="A", **changes):
    return chat(chat_id, capability="write", **changes)


def spend_of(rows):
    return {row.name: row.spend_usd for row in rows}


def event_on(key):
    return {"author": "watcher", "cause": Cause("event", key.number, repo=key.repo)}


def test_each_dollar_is_counted_once_and_the_total_is_the_ledgers():
    both = writer(repos={"acme/shop": RepoWork(name="acme/shop"), "acme/api": RepoWork(name="acme/api")})
    story = Story(both, chat("B"), chat("C", capability="comment"))
    story.route(0.25)
    story.turn("A", 6, opens=[shop(1), API])
    story.turn("A", 1.5, **event_on(API))
    story.turn("B", 0.3, author="U2", capability="read")
    story.turn("C", 0.6, author="operator", routine="trigger:new-prs", capability="comment", to_review=(shop(9),))
    story.begin("B", author="U2", capability="read")
    story.spend("B", 0.15)
    made = story.report()
    assert made.spend.total_usd == pytest.approx(sum(story.state.spend_by_day.values())) == 8.8
    assert (
        wording.spend_parts(made.spend) == "Spent ~$8.80: driving ~$7.50, reviews ~$0.60, no PR ~$0.45, router $0.25."
    )
    assert [(pr.repo, pr.outcome, pr.turns, pr.cost_usd) for pr in made.prs] == [
        ("acme/api", "open", 2, 4.5),
        ("acme/shop", "open", 1, 3),
        ("acme/shop", "reviewed", 1, 0.6),
    ]
    assert spend_of(made.repositories) == {"acme/api": 4.5, "acme/shop": 4.05}
    assert spend_of(made.people) == {"U1": 7.5, "trigger new-prs": 0.6, "U2": 0.45}
    assert (made.total.driven, made.total.reviewed, made.total.turns, made.notes) == (2, 1, 5, ())


def test_the_work_before_a_pr_is_part_of_its_cost_and_a_question_is_not():
    story = Story(writer())
    story.turn("A", 0.3, capability="read")
    story.turn("A", 3, author="U2", author_name="Bob")
    story.turn("A", 1.5, author="U2", opens=[shop(1)])
    story.turn("A", 0.6, **event_on(shop(1)))
    made = story.report()
    assert [(pr.person, pr.turns, pr.cost_usd) for pr in made.prs] == [("Bob", 3, 5.1)]
    assert spend_of(made.people) == {"Bob": 5.1, "U1": 0.3}


def test_a_pr_that_straddles_the_period_has_its_whole_cost_but_only_its_recent_spend():
    story = Story(writer())
    story.route(0.5)
    story.turn("A", 6, opens=[shop(1), shop(2)])
    story.read("A", shop(2), state="closed")
    story.wait(2 * HOUR)
    since = story.now
    story.route(0.25)
    story.turn("A", 1.5, **event_on(shop(1)))
    story.read("A", shop(1), state="merged")
    made = story.report(since)
    assert [(pr.number, pr.cost_usd, pr.period_usd) for pr in made.prs] == [(1, 4.5, 1.5)]
    assert (made.total.merged, made.total.closed, made.total.usd_per_pr, made.spend.total_usd) == (1, 0, 4.5, 1.75)
    assert wording.outcomes(story.report().total).startswith("2 pull requests driven: 1 merged, 1 closed unmerged.")
    assert wording.is_empty(story.report(story.now + 2 * DAY))


def test_a_turn_across_midnight_is_one_turn_on_two_days():
    story = Story(writer())
    story.now = midnight = datetime(2027, 2, 1).timestamp()
    story.wait(-60)
    story.begin("A")
    story.spend("A", 3)
    story.wait(120)
    story.spend("A", 1.5)
    story.end("A")
    assert story.report(midnight).spend.total_usd == story.state.spend_by_day["2027-02-01"] == 1.5
    assert story.report().total.turns == 1


def test_time_to_ready_runs_until_drew_first_says_so():
    story = Story(writer())
    story.watch("A", PR)
    story.begin("A")
    story.read("A", PR)
    story.wait(HOUR - 1)
    story.end("A")
    assert story.report().total.median_time_to_ready_s is None
    story.read("A", PR)
    story.wait(HOUR)
    story.read("A", PR, head="h2", **RED)
    story.wait(HOUR)
    story.read("A", PR, head="h3")
    assert [(pr.time_to_ready_s, pr.relapses) for pr in story.report().prs] == [(HOUR, 1)]


def test_a_pr_that_two_chats_watched_is_one_and_the_gap_is_not_its_time():
    story = Story(writer(), writer("B"))
    story.turn("A", 3, opens=[PR])
    story.wait(HOUR)
    story.apply(OperatorCommanded(story.state.chats["A"], Command("stop watching")))
    assert story.report().prs[0].outcome == "dropped"
    story.wait(5 * DAY)
    story.watch("B", PR)
    story.turn("B", 1.5, author="U2")
    story.wait(HOUR - 1)
    story.read("B", PR)
    story.read("B", PR, state="merged")
    archived = [story.state.chats["A"], writer("B", spent_usd=99)]
    story.state = replace(story.state, chats={"B": story.state.chats["B"]})
    made = story.report(archived=archived)
    assert [(pr.person, pr.outcome, pr.cost_usd, pr.time_to_ready_s) for pr in made.prs] == [
        ("U1", "merged", 4.5, 2 * HOUR)
    ]
    assert (made.total.driven, made.spend.total_usd, made.notes) == (1, 4.5, ())


def test_a_merge_while_the_engine_was_down_has_githubs_date():
    story = Story(writer())
    story.turn("A", 3, opens=[PR])
    story.wait(3 * DAY)
    story.read("A", PR, state="merged", closed_at=NOW + HOUR)
    assert [story.report(since).total.merged for since in (NOW, NOW + DAY)] == [1, 0]


def test_one_person_in_slack_and_on_github_is_one_row_and_namesakes_are_two():
    chats = chat(requester_name="Ada"), chat("B", requester="github:ada", requester_name="ada"), chat("C")
    story = Story(*chats, people={"U1": "Ada"})
    story.turn("A", 3)
    story.turn("B", 1.5, author="github:ada")
    story.turn("C", 0.6, author="U2", author_name="Sam")
    story.turn("C", 0.3, author="U3", author_name="Sam")
    assert spend_of(story.report().people) == {"Ada (@ada)": 4.5, "Sam (U2)": 0.6, "Sam (U3)": 0.3}


def test_a_renamed_repository_keeps_its_history():
    story = Story(writer())
    story.turn("A", 3, opens=[PR])
    story.apply(RepoRenamed("acme/shop", "acme/api"))
    story.read("A", API, state="merged")
    assert [(pr.repo, pr.outcome, pr.cost_usd) for pr in story.report().prs] == [("acme/api", "merged", 3)]


def test_what_format_1_did_not_keep_is_unknown_and_not_zero():
    old = replace(watching(phase="red"), budget=replace(chat().budget, spent_usd=7), turns=3, created_at=NOW - 9 * DAY)
    ended = (PrBranch(2, "b2", merged=True), PrBranch(3, "b3"))
    recent = with_work(writer("B", repo="acme/api", spent_usd=2, turns=2), ended=ended)
    story = Story(old, recent)
    story.state = replace(story.state, spend_by_day={day_of(NOW - 9 * DAY): 4, day_of(NOW): 5})
    story.read("A", PR)
    made = story.report()
    assert {row.name: wording.cells(row) for row in made.repositories} == {
        "acme/api": ["2", "1+?", "?", "?", "?", "$2.00"],
        "acme/shop": ["1", "0", "?", "?", "?", "?"],
    }
    assert {(pr.turns, pr.cost_usd, pr.time_to_ready_s) for pr in made.prs} == {(None, None, None)}
    assert (made.spend.total_usd, made.spend.unknown_usd) == (5, 5)


def test_a_ledger_that_lost_its_days_says_so():
    story = Story(writer())
    story.turn("A", 3)
    story.state = replace(story.state, spend_by_day={})
    assert story.report().spend.total_usd == 3 and "lacks $3.00" in story.report().notes[0]


def test_the_routers_old_hours_are_folded_into_days():
    story = Story()
    for _ in range(60):
        story.wait(8 * HOUR)
        story.route(0.25)
    assert len(story.state.router_spend) < 42
    assert story.report().spend.router_usd == story.report().spend.total_usd == 15


def test_amounts_have_one_precision_and_only_those_with_an_estimate_are_marked():
    story = Story(writer(), chat("B", repo="acme/api"))
    story.turn("A", 0.3, opens=[PR])
    story.begin("B", author="U2", capability="read")
    story.spend("B", 0.006)
    made = story.report()
    assert wording.spend_parts(made.spend) == "Spent ~$0.31: driving ~$0.30, reviews $0.00, no PR <$0.01, router $0.00."
    assert [wording.cells(row)[-2:] for row in made.repositories] == [["~$0.30", "~$0.30"], ["-", "<$0.01"]]
    assert wording.pr_cells(made.prs[0])[-1] == "~$0.30"
