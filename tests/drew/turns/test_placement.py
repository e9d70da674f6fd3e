"""Who gets a remote runner's slot, and what becomes of those that get none."""

import pytest
from msgspec.structs import replace

from drew.chats.commands import Command
from drew.chats.inbox import enqueue
from drew.claude.summary import Summary
from drew.events.operator import OperatorCommanded, PauseSet
from drew.events.turns import EngineStarted, SchedulerWoke, TurnEnded, TurnLaunched, TurnPutBack
from drew.model.activity import Idle
from drew.model.chat import with_session
from drew.model.posts.chats import MustWait
from drew.model.posts.turns import WillRetry
from drew.model.turns.turn import Outcome
from drew.turns.claiming import QUIET_WAIT_S
from drew.turns.placement import Capacity, RunnerRoom
from tests.drew.factories import CONFIG, NOW, after, chat, meanings, message, state

FREE, FULL = RunnerRoom(1), RunnerRoom(1, frozenset("Z"))
HOME = {"A": "one"}


def asking(ids):
    """They asked in this order."""
    return state(*(enqueue(chat(id), message(at=NOW - 100 + place)) for place, id in enumerate(ids)))


def scheduled(before, homes, slots=4, later_s=0, occupied=(), **runners):
    woke = SchedulerWoke(occupied, None, 2**40, Capacity(runners, homes))
    return after(before, woke, now=NOW + later_s, config=replace(CONFIG, max_running_turns=slots))


def places(current):
    """Each chat's runner, or why it waits."""

    def place(one):
        wait = one.run.put_back if one.run else one.activity
        return wait.reason if wait else one.run.runner

    return {id: place(one) for id, one in current.chats.items() if one.activity != Idle()}


def lines(current):
    return [line.reason for line in meanings(current.chats["A"]) if isinstance(line, MustWait)]


def test_a_chat_whose_runner_is_full_or_away_holds_no_slot_and_blocks_nobody():
    homes = {"A": "one", "B": "gone", "C": "two"}
    current = scheduled(asking("ABC"), homes, slots=1, one=FULL, two=FREE)
    assert places(current) == {"A": "runner_full", "B": "runner_away", "C": "two"}


def test_a_freed_slot_goes_to_whoever_asked_first_and_a_claim_counts_before_its_runner_knows():
    homes = {"A": "one", "B": "one"}
    freed = scheduled(scheduled(asking("BAN"), homes, one=FULL), homes, one=FREE)
    assert places(freed) == {"B": "one", "A": "runner_full", "N": "runner_full"}
    assert scheduled(after(freed, EngineStarted()), homes, one=FREE).chats == freed.chats


def test_a_chat_keeps_its_place_while_its_last_container_is_removed():
    assert places(scheduled(asking("AN"), HOME, occupied="A", one=FREE)) == {"N": "runner_full"}


def test_a_new_chat_leaves_room_for_one_behind_it_that_has_no_choice():
    assert places(scheduled(asking("NA"), HOME, one=FREE, two=FREE)) == {"N": "two", "A": "one"}


@pytest.mark.parametrize(
    ("doing", "expected"), [("active", "two"), ("done", "one")], ids=["may soon reply", "long since done"]
)
def test_a_new_chat_avoids_the_runner_of_a_chat_that_may_reply(doing, expected):
    before = asking("N").with_chat(chat("A", state=doing))
    assert places(scheduled(before, HOME, one=FREE, two=FREE)) == {"N": expected}


def test_a_draining_runner_serves_only_its_own_chats():
    draining = RunnerRoom(2, takes_new_chats=False)
    assert places(scheduled(asking("NA"), HOME, one=draining)) == {"N": "runner_away", "A": "one"}


def test_a_short_wait_has_no_line_and_a_long_one_has_one_for_each_kind_of_cause():
    current = scheduled(asking("A"), HOME, one=FULL)
    assert scheduled(current, HOME, later_s=QUIET_WAIT_S - 1, one=FULL) == current and lines(current) == []
    current = scheduled(current, HOME, later_s=QUIET_WAIT_S, one=FULL)
    # The engine restarts, and for a moment has heard from no runner.
    current = scheduled(scheduled(current, HOME, later_s=100), HOME, later_s=101, one=FULL)
    assert lines(current) == ["runner_full"]
    for later_s in range(200, 400, 20):
        current = scheduled(current, HOME, later_s=later_s)
    assert lines(current) == ["runner_full", "runner_away"]


def test_the_chat_of_a_lost_runner_moves():
    assert places(scheduled(scheduled(asking("A"), HOME, two=FREE), {}, two=FREE)) == {"A": "two"}


def put_back(cause=""):
    return after(scheduled(asking("A"), HOME, one=FREE), TurnPutBack("A", cause))


def test_a_turn_that_is_put_back_frees_its_slot_and_later_runs_as_the_same_turn():
    before = put_back("It did not take it.").with_chat(enqueue(chat("N"), message()))
    assert places(scheduled(before, HOME, slots=1, two=FREE)) == {"A": "runner_away", "N": "two"}
    back = scheduled(before, HOME, slots=1, one=FREE, two=FREE)
    assert places(back) == {"A": "one", "N": "slot"} and back.chats["A"].turns == 1
    twice = after(back, TurnPutBack("A", "It did not take it."))
    assert [type(line) for line in meanings(twice.chats["A"])] == [WillRetry]


def test_a_turn_that_is_put_back_obeys_a_pause_and_is_told_of_a_long_wait():
    assert places(scheduled(after(put_back(), PauseSet(True)), HOME, one=FREE)) == {"A": "pause"}
    assert lines(scheduled(put_back(), HOME, later_s=QUIET_WAIT_S)) == ["runner_away"]


def test_a_launched_turn_is_never_put_back():
    launched = after(scheduled(asking("A"), HOME, one=FREE), TurnLaunched("A"))
    assert after(launched, TurnPutBack("A", "Late.")) == launched == scheduled(launched, HOME)


def test_a_stop_ends_either_kind_of_wait():
    waiting, claimed = scheduled(asking("A"), HOME, one=FULL), put_back()
    waiting, claimed = (after(one, OperatorCommanded(one.chats["A"], Command("stop"))) for one in (waiting, claimed))
    assert places(scheduled(waiting, HOME, one=FREE)) == {}
    # Holding a slot is what gets it a lane, which settles it.
    run = scheduled(claimed, HOME).chats["A"].run
    assert run.is_stopping and run.holds_slot


def test_a_turn_that_starts_again_is_placed_anew_or_gives_up_its_slot():
    resumed = state(with_session(asking("A").chats["A"], exists=True))
    again = after(scheduled(resumed, {}, one=FREE), TurnEnded("A", Outcome("no_checkout"), Summary()))
    assert places(scheduled(again, {}, two=FREE)) == {"A": "two"}
    assert places(scheduled(again, {}, two=FULL)) == {"A": "runner_full"}
