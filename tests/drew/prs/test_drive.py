"""The drive, on arbitrary histories."""

import pytest
from hypothesis import example, given, settings
from hypothesis import strategies as st
from msgspec.structs import replace

from drew.chats.inbox import enqueue
from drew.github.snapshot import Check
from drew.model.chat import with_work
from drew.model.prs.watch import Cause, Push
from drew.prs.drive import next_step
from tests.drew.factories import CONFIG, NOW, comment, message, review, snapshot, watching
from tests.drew.prs.history import ANSWERED, History


def mostly(usual, *others):
    return st.sampled_from([usual, usual, usual, *others])


snapshots = st.builds(
    snapshot,
    head=st.sampled_from(["h1", "h2", "h3", "h4"]),
    in_queue=mostly(False, True),
    is_draft=mostly(False, True),
    mergeable=mostly("MERGEABLE", "CONFLICTING"),
    merge_state=mostly("CLEAN", "BLOCKED", "BEHIND"),
    checks=st.lists(
        st.builds(
            Check, name=st.sampled_from("ab"), state=st.sampled_from(["failed", "running", "expected", "passed"])
        ),
        max_size=2,
    ).map(tuple),
    comments=mostly((), (comment(),), (comment(), comment("More."))),
    standing_reviews=mostly((), (review("CHANGES_REQUESTED", "No."),)),
    requested_reviewers=mostly((), ("bob",)),
)
actions = st.one_of(
    st.tuples(st.just("snapshot"), snapshots),
    st.tuples(st.just("wait"), st.sampled_from([1, 3, 7, 14, 60])),
    st.tuples(st.sampled_from(["reply", "restart"]), st.none()),
    st.tuples(st.just("pause"), st.booleans()),
    st.tuples(st.just("turns end"), st.sampled_from([ANSWERED, "failed", "stopped"])),
)


@pytest.mark.slow
@settings(max_examples=100)
@example([(("pause", True), 0), (("snapshot", snapshot(checks=(Check(name="a", state="failed"),))), 15)])
@given(st.lists(st.tuples(actions, st.sampled_from([0, 1, 8, 15])), max_size=25))
def test_nothing_is_done_twice_and_nothing_stuck_is_left_in_silence(steps):
    history = History()
    for (action, value), ticks in steps:
        history.do(action, value)
        history.wait(ticks)


def stuck_on(history, head):
    history.do("snapshot", snapshot(head=head, checks=(Check(name="a", state="expected"),)))
    history.wait(20)


def test_the_wake_budget_ends_in_one_line_and_a_reply_renews_it():
    history = History()
    for head in ("h1", "h2", "h3", "h4"):
        stuck_on(history, head)
    assert history.wakes_alone == 2 and sum("keep trying" in line for line in history.lines) == 1
    history.do("reply", None)
    history.wait(10)
    assert history.wakes_alone == 1


def test_after_its_lifetime_the_drive_ends_with_one_line_and_a_new_event_arms_it_again():
    history = History()
    history.wait(400)
    stuck_on(history, "h2")
    assert sum("stop chasing" in line for line in history.lines) == 1 and not history.done
    history.do("snapshot", snapshot(head="h2", checks=(Check(name="a", state="failed"),)))
    history.wait(20)
    assert [kind for kind, _ in history.done] == ["event", "wake", "escalation"]


def test_a_fix_that_cannot_start_is_reported_after_the_drive_has_ended_and_during_a_question():
    chat = replace(watching(phase="red", fingerprint="new"), needs_person=True)
    ended = replace(chat.watches[0].drive, ended=True)
    waits, has_had_its_turn = (replace(chat.watches[0], drive=replace(ended, fired=one)) for one in ((), ("new",)))
    assert next_step(chat, waits, CONFIG, NOW).what == "escalate"
    assert next_step(chat, has_had_its_turn, CONFIG, NOW) is None


def test_a_fix_that_cannot_start_is_reported_after_the_wakes_are_used_up():
    chat = watching(phase="red", fingerprint="new")
    spent = replace(chat.watches[0].drive, gave_up="wakes")
    waits, has_had_its_turn = (replace(chat.watches[0], drive=replace(spent, fired=one)) for one in ((), ("new",)))
    assert next_step(chat, waits, CONFIG, NOW).what == "escalate"
    assert next_step(chat, has_had_its_turn, CONFIG, NOW).what == "end"


def test_the_drive_does_not_give_up_while_its_last_attempt_waits_to_be_tried_again():
    history = History(replace(CONFIG, drive=replace(CONFIG.drive, max_fix_attempts=1)))
    history.pr = snapshot(checks=(Check(name="a", state="failed"),))
    history.tick()
    [watch] = history.chat.watches
    assert next_step(history.chat, watch, history.config, NOW).what == "out_of_attempts"
    again = replace(message(), cause=Cause("event", watch.pr, watch.fingerprint, repo=watch.repo))
    assert next_step(enqueue(history.chat, again), watch, history.config, NOW) is None


def test_a_check_that_is_out_of_attempts_asks_for_a_person_again_after_drews_push_for_a_conflict():
    history = History(replace(CONFIG, drive=replace(CONFIG.drive, max_fix_attempts=1)))
    red = snapshot(checks=(Check(name="a", state="failed"),))
    for pr in (red, replace(red, mergeable="CONFLICTING")):
        history.do("snapshot", pr)
        history.wait(3)
    [asked] = [line for line in history.lines if "<@" in line]
    pushed = Push("h2", "h1", history.now, history.now)
    history.state = history.state.with_chat(with_work(history.chat, pushes={"b": pushed}))
    history.do("snapshot", replace(red, head="h2"))
    history.wait(30)
    assert history.lines.count(asked) == 2 and history.done.total() == 2
