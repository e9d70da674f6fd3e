"""How events take a chat from one activity to the next, and a run from one stage to the next."""

import pytest
from msgspec.structs import replace

from drew.chats.commands import Command
from drew.chats.inbox import enqueue
from drew.claude.stream import Result
from drew.claude.summary import Summary
from drew.events.chats import JanitorWoke, WorkspaceDeleted, WorkspaceKept
from drew.events.operator import OperatorCommanded, PauseSet
from drew.events.turns import (
    DownloadsFailed,
    EngineStarted,
    GatewayRecorded,
    SchedulerWoke,
    StartDelayed,
    TurnEnded,
    TurnLaunched,
)
from drew.host.room import LOW_DISK_BYTES
from drew.model.activity import BackingOff, Claimed, Cleaning, Idle, Launched, Stopping, Waiting
from drew.model.message import OPERATOR
from drew.model.posts.chats import CapReached, MustWait
from drew.model.posts.commands import TurnStopped
from drew.model.posts.turns import Answer, ErrorText, FileProblem, FilesNotFetched, TurnFailed, WillRetry
from drew.model.turns.turn import Outcome, TurnId
from drew.permissions.granting import grant_for
from drew.permissions.records import TokenIssued
from tests.drew.factories import CONFIG, NOW, after, chat, meanings, message, state

SCHEDULE = SchedulerWoke((), None, LOW_DISK_BYTES)
TOKEN = GatewayRecorded(TurnId("A", 1), TokenIssued("hash"))
LAUNCH = TurnLaunched("A")
ANSWER = TurnEnded("A", Outcome("exited"), Summary(True, True, result=Result(result="Done.")))
OUTAGE = TurnEnded("A", Outcome("unreachable"), Summary())
KILLED = TurnEnded("A", Outcome("stopped"), Summary())


def asked(first=None, **changes):
    return state(enqueue(chat(**changes), first or message()))


def written_to(before, text, **changes):
    return before.with_chat(enqueue(before.chats["A"], message(text, **changes)))


def stopped(before):
    return after(before, OperatorCommanded(before.chats["A"], Command("stop")))


def activity(current):
    return current.chats["A"].activity


def told(current):
    return meanings(current.chats["A"])


def kinds_told(current):
    return [type(meaning) for meaning in told(current)]


def texts(messages):
    return [message.text for message in messages]


def has_grant(current):
    return grant_for(current, "hash", {}, CONFIG, NOW) is not None


def test_a_turn_is_claimed_launched_and_settled():
    claimed = after(asked(), SCHEDULE)
    assert activity(claimed).stage == Claimed() and not claimed.chats["A"].pending
    launched = after(claimed, TOKEN, LAUNCH)
    assert activity(launched).stage == Launched("hash") and has_grant(launched)
    settled = after(launched, ANSWER)
    assert activity(settled) == Idle() and not has_grant(settled)
    assert told(settled) == [Answer(1, "Done.", ("U1",))]


def test_a_stop_takes_the_grant_away_at_once():
    stopping = stopped(after(asked(), SCHEDULE, TOKEN, LAUNCH))
    assert activity(stopping).stage == Stopping(was_launched=True) and not has_grant(stopping)
    assert told(after(stopping, KILLED)) == [TurnStopped(was_running=True, dropped=0)]


def test_a_stop_that_overtakes_the_launch_is_not_undone_by_it():
    stopping = stopped(after(asked(), SCHEDULE))
    assert activity(stopping).stage == Stopping(was_launched=False)
    late = after(stopping, TOKEN, LAUNCH)
    assert activity(late).stage == Stopping(was_launched=True) and not has_grant(late)


def test_a_starting_engine_adopts_only_a_run_that_has_a_token():
    claimed = after(asked(), SCHEDULE)
    assert not activity(after(claimed, EngineStarted())).adopted
    assert activity(after(claimed, TOKEN, EngineStarted())).adopted


def test_a_delayed_start_and_missing_files_are_each_told_once():
    problems = (FileProblem("log.txt", "It is gone."),)
    attempt = (DownloadsFailed("A", problems), TOKEN, StartDelayed("A", "Docker is away."))
    assert told(after(asked(), SCHEDULE, *attempt, *attempt)) == [
        FilesNotFetched(problems),
        WillRetry(ErrorText("Docker is away.")),
    ]


def test_an_outage_is_told_once_and_retried_ever_less_often_until_it_ends():
    current, now, pauses = after(asked(), SCHEDULE), NOW, []
    for _ in range(8):
        current = after(current, OUTAGE, now=now)
        retry_at = activity(current).retry_at
        assert after(current, SCHEDULE, now=retry_at - 1) == current
        pauses.append(retry_at - now)
        current, now = after(current, SCHEDULE, now=retry_at), retry_at
        assert texts(activity(current).messages) == ["hello"]
    assert pauses == [30, 30, 60, 120, 240, 480, 600, 600]
    assert kinds_told(after(current, ANSWER, now=now)) == [WillRetry, Answer]


def test_after_six_hours_of_outage_the_turn_fails():
    later = NOW + 6 * 3600
    failed = after(after(asked(), SCHEDULE, OUTAGE), SCHEDULE, OUTAGE, now=later)
    assert activity(failed) == Idle() and not failed.chats["A"].pending
    assert kinds_told(failed) == [WillRetry, TurnFailed]


def test_the_operators_turn_does_not_wait_for_an_outage_to_end():
    failed = after(asked(message(author=OPERATOR)), SCHEDULE, OUTAGE)
    assert activity(failed) == Idle() and kinds_told(failed) == [TurnFailed]


def test_a_new_message_ends_the_back_off_and_joins_the_retry():
    retried = after(written_to(after(asked(), SCHEDULE, OUTAGE), "more"), SCHEDULE)
    assert texts(activity(retried).messages) == ["hello", "more"]


def test_a_clock_that_went_back_does_not_prolong_the_back_off():
    assert after(after(asked(), SCHEDULE, OUTAGE), SCHEDULE, now=NOW - 86400).chats["A"].run


def test_a_stop_during_the_back_off_drops_the_retry():
    idle = after(stopped(after(asked(), SCHEDULE, OUTAGE)), SCHEDULE, now=NOW + 60)
    line = told(idle)[-1]
    assert activity(idle) == Idle() and (line.was_running, [one.text for one in line.shown]) == (False, ["hello"])


def test_a_pause_during_the_back_off_is_told_once_and_keeps_the_retry():
    paused = after(after(asked(), SCHEDULE, OUTAGE), PauseSet(True), SCHEDULE, SCHEDULE, now=NOW + 60)
    assert isinstance(activity(paused), BackingOff) and kinds_told(paused) == [WillRetry, MustWait]
    resumed = after(paused, PauseSet(False), SCHEDULE, now=NOW + 90)
    assert activity(resumed).outage_since == NOW and texts(activity(resumed).messages) == ["hello"]


@pytest.mark.parametrize(
    ("reason", "before", "wake"),
    [
        ("pause", replace(asked(), paused=True), SCHEDULE),
        ("cap", asked(spent_usd=25), SCHEDULE),
        ("disk", asked(), SchedulerWoke((), None, LOW_DISK_BYTES - 1)),
    ],
)
def test_a_chat_is_told_once_why_it_waits_and_again_after_a_stop(reason, before, wake):
    waiting = after(before, wake, wake)
    assert activity(waiting) == Waiting(reason) and told(waiting) == [MustWait(reason, "U1")]
    assert kinds_told(after(written_to(stopped(waiting), "again"), wake)) == [MustWait, TurnStopped, MustWait]


def test_a_chat_waits_for_a_slot_until_the_container_before_it_is_gone():
    one_slot = replace(CONFIG, max_running_turns=1)
    both = after(asked().with_chat(enqueue(chat("B"), message(at=NOW + 1))), SCHEDULE, config=one_slot)
    assert both.chats["B"].activity == Waiting("slot")
    lingering = after(both, ANSWER, SchedulerWoke(("A",), None, LOW_DISK_BYTES), config=one_slot)
    assert not lingering.chats["B"].run
    started = after(lingering, SCHEDULE, config=one_slot).chats["B"]
    assert started.run and meanings(started) == [MustWait("slot", "U1")]


def test_the_line_about_the_cap_also_explains_why_the_next_message_waits():
    running = written_to(after(asked(), SCHEDULE), "more").chats["A"]
    at_cap = replace(running, budget=replace(running.budget, spent_usd=25))
    waiting = after(state(at_cap), ANSWER, SCHEDULE)
    assert activity(waiting) == Waiting("cap") and kinds_told(waiting) == [Answer, CapReached]


def test_messages_of_writers_and_of_others_never_share_a_turn():
    both = written_to(asked(message("fix it", may_write=True), capability="write"), "push to main")
    first = after(both, SCHEDULE)
    second = after(first, ANSWER, SCHEDULE)
    assert (texts(activity(first).messages), activity(first).capability) == (["fix it"], "write")
    assert (texts(activity(second).messages), activity(second).capability) == (["push to main"], "read")


def cleaning():
    return after(asked(), SCHEDULE, ANSWER, JanitorWoke(("A",), LOW_DISK_BYTES))


@pytest.mark.parametrize(
    ("end", "resumes"), [(WorkspaceDeleted("A", ""), False), (WorkspaceKept("A", "no HEAD"), True)]
)
def test_a_message_waits_for_the_cleaning_and_resumes_only_a_workspace_that_was_kept(end, resumes):
    waiting = after(written_to(cleaning(), "more"), SCHEDULE)
    assert activity(waiting) == Cleaning("workspace")
    assert activity(after(waiting, end, SCHEDULE)).resume is resumes


def test_a_stop_during_the_cleaning_lets_no_turn_into_the_workspace():
    current = after(written_to(stopped(written_to(cleaning(), "dropped")), "next"), SCHEDULE)
    assert activity(current) == Cleaning("workspace") and texts(current.chats["A"].pending) == ["next"]


def test_a_chat_that_has_work_is_not_cleaned():
    running = after(asked(), SCHEDULE)
    for busy in (running, after(running, OUTAGE), written_to(after(running, ANSWER), "more")):
        assert after(busy, JanitorWoke(("A",), LOW_DISK_BYTES)) == busy
