"""A time fires once."""

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from msgspec.structs import replace

from drew.control.routines import all_routines
from drew.errors import DrewError
from drew.events.operator import PauseSet
from drew.events.turns import SchedulerWoke
from drew.model.front_ends.origin import SlackThread, ThreadId
from drew.model.routines.routine import RoutineId
from drew.routines.events import RunPlaced
from drew.routines.starting import Place
from drew.schedules.events import RoutinePauseSet, RunAskedFor, ScheduleRemoved
from drew.slack.access import SharingSeen
from drew.slack.events import PlaceRefused
from drew.wording.lines import plain_words
from tests.drew.factories import said
from tests.drew.schedules.conftest import DAILY, DAY, HOUR, NINE, Ledger

ID = RoutineId("schedule", "daily")


def test_a_time_fires_when_it_has_come_and_not_again_after_a_restart(ledger):
    ledger.start(DAILY)
    assert [ledger.tick(now) for now in (NINE - 1, NINE, NINE + 30)] == [[], [NINE], []]
    ledger.start()
    assert [ledger.tick(now) for now in (NINE + 60, NINE + DAY)] == [[], [NINE + DAY]]


def test_a_tick_with_nothing_due_changes_nothing(ledger):
    ledger.start(DAILY)
    before = ledger.state
    ledger.tick(NINE - 1)
    assert ledger.state == before


def test_after_a_week_of_downtime_one_run_catches_up(ledger):
    ledger.start(replace(DAILY, cron="*/5 * * * *"))
    ledger.start(DAILY)
    ledger.now = NINE + 7 * DAY + HOUR
    ledger.start()
    assert ledger.tick(ledger.now, result=None) == [NINE + 7 * DAY]
    assert "catching up on Fri 22 Jan 2027 09:00 UTC" in plain_words(ledger.state.routines.runs[0].heading)
    ledger.end_runs()
    assert ledger.tick(ledger.now + 30) == []


def test_a_clock_that_goes_back_repeats_nothing(ledger):
    ledger.start(DAILY)
    ledger.tick(NINE)
    assert [ledger.tick(now) for now in (NINE - HOUR, NINE + 1, NINE + DAY)] == [[], [], [NINE + DAY]]


def test_a_clock_that_jumps_a_year_ahead_and_back_does_not_silence_the_schedule(ledger):
    ledger.start(DAILY)
    ledger.tick(NINE)
    assert ledger.tick(NINE + 365 * DAY + 5) == [NINE + 365 * DAY]
    assert [ledger.tick(now) for now in (NINE + HOUR, NINE + DAY)] == [[], [NINE + DAY]]


def test_a_clock_that_is_wrong_for_a_moment_does_not_fire_a_time_from_before_the_schedule(ledger):
    ledger.start(DAILY)
    assert [ledger.tick(now) for now in (86400, NINE - 60, NINE)] == [[], [], [NINE]]


@settings(max_examples=40)
@given(st.lists(st.sampled_from([-3 * DAY, -DAY, -HOUR, 30, HOUR, DAY, DAY, 3 * DAY]), max_size=18))
def test_whatever_the_clock_does_no_time_fires_twice_or_early(jumps):
    ledger, fired = Ledger(), []
    ledger.start(DAILY)
    for jump in jumps:
        fired += (new := ledger.tick(ledger.now + jump))
        assert all(0 <= ledger.now - time < DAY for time in new)
    assert len(fired) == len(set(fired))


@pytest.mark.parametrize("change", [{"cron": "30 8 * * *"}, {"timezone": "Europe/Berlin"}, {"name": "other"}])
def test_a_changed_or_new_rule_does_not_fire_for_the_past(ledger, change):
    ledger.start(DAILY)
    ledger.now = NINE + 3 * DAY + HOUR
    ledger.start(replace(DAILY, **change))
    assert ledger.tick(ledger.now + 30) == []
    assert len(ledger.tick(ledger.now + DAY)) == 1


def test_a_changed_prompt_keeps_the_catch_up_and_reaches_a_run_that_has_not_begun(ledger):
    ledger.start(replace(DAILY, capability="write"))
    ledger.tick(NINE, result=None)
    ledger.start(replace(DAILY, prompt="Look again."))
    (run,) = ledger.state.routines.runs
    assert (run.prompt, run.capability, run.due_at) == ("Look again.", "read", NINE)
    ledger.start(schedules=())
    assert (
        ledger.state.routines.runs == () and not ledger.state.routines.known and not ledger.state.schedules.timetables
    )


def test_runs_never_overlap_and_the_times_that_came_meanwhile_make_one_run(ledger):
    ledger.start(DAILY)
    assert [ledger.tick(NINE + days * DAY, result=None) for days in range(3)] == [[NINE], [], []]
    with pytest.raises(DrewError, match="never overlap"):
        ledger.apply(RunAskedFor("daily"))
    ledger.end_runs()
    assert [ledger.tick(ledger.now + 30), ledger.tick(ledger.now + 30)] == [[NINE + 2 * DAY], []]


def test_three_failures_in_a_row_pause_it_with_one_line_and_a_resume_does_not_catch_up(ledger):
    ledger.start(DAILY)
    results = ["failed", "failed", "answered", "failed", "stopped", "failed", "failed", "failed"]
    fired = [len(ledger.tick(NINE + day * DAY, result)) for day, result in enumerate(results)]
    assert fired == [1] * 7 + [0] and ledger.routine().paused == "failures"
    (notice,) = ledger.state.routines.notices
    assert "its last three runs failed" in plain_words(notice.line)
    assert all_routines(ledger.state, ledger.config, ledger.now)[0].next_at is None
    ledger.apply(RoutinePauseSet(ID, paused=False))
    assert ledger.tick(ledger.now + 30) == []
    assert len(ledger.tick(ledger.now + DAY, "failed")) == 1 and not ledger.routine().paused


def test_a_run_by_hand_leaves_the_times_alone_and_only_the_config_removes_its_own(ledger):
    ledger.start(DAILY)
    ledger.apply(RunAskedFor("daily"))
    ledger.end_runs()
    assert (ledger.tick(NINE), ledger.routine().runs) == ([NINE], 2)
    with pytest.raises(DrewError, match="in the config"):
        ledger.apply(ScheduleRemoved("daily"))


@pytest.mark.parametrize("obstacle", ["refused", "shared"])
def test_a_run_that_cannot_have_its_turn_fails_with_a_line_and_holds_up_no_other(ledger, obstacle):
    ledger.start(DAILY)
    ledger.tick(NINE, result=None)
    thread_id = ThreadId("C1", "5.0")
    ledger.apply(
        RunPlaced(ledger.state.routines.runs[0].id, Place(origin=SlackThread(thread_id), new_chat_id="A", ref="5.0"))
    )
    if obstacle == "refused":
        ledger.apply(PauseSet(True), SchedulerWoke((), None, 2**40))
        ledger.apply(PlaceRefused(thread_id, ledger.state.chats["A"].outbox.posts[0], "is_archived"))
    else:
        ledger.apply(SharingSeen("C1", is_shared=True), SharingSeen("C1", is_shared=False))
    chat = ledger.state.chats["A"]
    assert not chat.pending and "This run did not take place" in said(chat)[-1]
    assert ledger.routine().failures == 1 and ledger.tick(NINE + DAY) == [NINE + DAY]
