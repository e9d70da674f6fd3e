import pytest

from drew.chats.commands import parse_command
from drew.model.routines.routine import RoutineId
from drew.schedules.phrases import RoutineCommand, routine_command

FLAKY, NIGHTLY = RoutineId("schedule", "flaky-tests"), RoutineId("schedule", "nightly")
ALERTS = RoutineId("trigger", "alerts-datadog")


def understood(text, here=(FLAKY, NIGHTLY, ALERTS), own=""):
    return routine_command(text, parse_command(text), here, own)


@pytest.mark.parametrize(
    "text",
    [
        "Schedules?",
        "list schedules",
        "show my schedules",
        "Can you show me all the schedules in this channel, please?",
        "what schedules do we have?",
        "what’s scheduled",
        "schedule list",
        "list triggers",
        "show scheduled tasks",
    ],
)
def test_ways_to_ask_for_the_list(text):
    assert understood(text) == RoutineCommand("list")


@pytest.mark.parametrize(
    ("text", "action", "routine"),
    [
        ("unschedule Flaky Tests", "remove", FLAKY),
        ("unschedule flaky_tests", "remove", FLAKY),
        ("delete the schedule “Flaky tests”.", "remove", FLAKY),
        ("please remove my nightly schedule", "remove", NIGHTLY),
        ("stop the schedule called *flaky-tests*", "pause", FLAKY),
        ("pause flaky tests for now", "pause", FLAKY),
        ("schedule pause nightly", "pause", NIGHTLY),
        ("unpause 'nightly'", "resume", NIGHTLY),
        ("Resume schedule: flakytests", "resume", FLAKY),
        ("turn off the trigger alerts datadog", "pause", ALERTS),
        ("pause schedule alerts-datadog", "pause", ALERTS),
        ("unschedule", "remove", None),
        ("delete the schedule", "remove", None),
        ("delete schedule weekly report", "remove", None),
        ("remove the flaky schedule", "remove", None),
        ("pause flakey tests", "pause", None),
        ("pause weekly", "pause", None),
        ("resume weekly-report", "resume", None),
        ("pause all schedules", "pause", None),
        ("resume the weekly schedule", "resume", None),
        ("pause trigger sentry", "pause", None),
    ],
)
def test_only_a_name_that_fits_is_acted_on_and_the_rest_get_the_choices(text, action, routine):
    assert understood(text) == RoutineCommand(action, routine)


@pytest.mark.parametrize(
    "text",
    [
        "remove flaky tests",
        "disable flaky tests",
        "remove the schedule column",
        "remove the schedule from ci.yml",
        "delete the schedule trigger in the nightly workflow",
        "remove the schedule nightly and add a weekly one to the Helm chart",
        "remove the retry schedule",
        "delete the trigger audit_log",
        "unschedule the job in ci.yml",
        "why is the nightly schedule slow?",
        "list schedules in celery.py",
        "show the schedule",
        "how do we pause a schedule?",
        "resume",
        "resume work",
        "resume the review",
        "pause the upload when the tab is hidden",
        "> unschedule nightly",
        "stop",
        "cancel",
    ],
)
def test_what_is_about_code_or_about_the_chat_is_left_alone(text):
    assert understood(text) is None


def test_the_channel_and_the_thread_settle_what_words_leave_open():
    for text in ("show me the triggers", "list scheduled jobs", "remove the schedule"):
        assert understood(text) and not understood(text, here=())
    assert understood("stop this schedule", own=NIGHTLY.key) == RoutineCommand("pause", NIGHTLY)
    assert understood("delete this schedule", own=NIGHTLY.key) == RoutineCommand("remove")
    namesakes = (NIGHTLY, trigger := RoutineId("trigger", "nightly"))
    assert [understood(f"pause {noun}nightly", namesakes).routine for noun in ("", "schedule ", "trigger ")] == [
        None,
        NIGHTLY,
        trigger,
    ]
