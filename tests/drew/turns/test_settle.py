"""What a turn's ending does to its chat's session, and what the thread is told."""

from drew.events.turns import TurnEnded
from drew.model.chat import with_session
from drew.model.posts.turns import Answer, TimedOut
from drew.model.turns.turn import Outcome
from drew.turns.claiming import claim
from tests.drew.claude import events
from tests.drew.factories import NOW, after, chat, meanings, message, said, state

INIT = {"type": "system", "subtype": "init"}


def asked(talk):
    return claim(talk, (message(may_write=True),), "read", NOW)


def ended(running, *stream, ending="exited"):
    return after(state(running), TurnEnded("A", Outcome(ending), events.summary(INIT, *stream))).chats["A"]


def test_a_session_is_replaced_only_when_the_model_refuses_it_twice():
    refusal = events.result("API Error", is_error=True, stop_reason="refusal")
    once = ended(asked(with_session(chat(), id="old", exists=True)), refusal)
    assert once.run is None and once.session.id == "old" and "refused to answer" in said(once)[0]

    twice = ended(asked(once), refusal)
    assert not twice.run.resume
    fresh = ended(twice, events.said("Fresh."), events.result("Fresh."))
    assert fresh.session.id == twice.run.session_id != "old" and "started a new one" in said(fresh)[1]


def test_an_answer_that_never_ends_is_posted_as_far_as_it_got_and_then_the_reason():
    limit = events.result("API Error", is_error=True, api_error="max_output_tokens")
    go_on = {"type": "user", "message": {"content": [{"type": "text", "text": "Resume directly"}]}}
    answer, reason = meanings(ended(asked(chat()), events.said("Back up the table"), go_on, limit))
    assert answer == Answer(1, "Back up the table") and reason.failure.cause == "output_limit"


def test_the_error_that_claude_code_reports_when_the_time_limit_interrupts_it_is_not_the_reason():
    interrupted = events.result(is_error=True, subtype="error_during_execution", terminal_reason="aborted_tools")
    timed_out = ended(asked(chat()), events.said("Working"), interrupted, ending="timeout")
    assert meanings(timed_out)[-1].failure == TimedOut(600) and timed_out.session.exists
