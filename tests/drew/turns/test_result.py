import pytest

from drew.model.chat import with_session
from drew.model.turns.turn import Outcome
from drew.turns.claiming import claim
from drew.turns.result import Again, Answered, Failed, Later, result_of
from drew.wording.turns.failures import failure_words
from tests.drew.claude.events import OPUS, result, said, summary
from tests.drew.factories import NOW, chat, message


def ended(*events, ending="exited"):
    return result_of(claim(chat(), (message(),), "read", NOW).run, Outcome(ending), summary(*events), 600)


def test_of_several_results_the_last_is_the_answer_and_all_are_paid_for():
    events = [result("Interim.", 1), said("Final."), result("Final.", 2), {"type": "command_lifecycle"}]
    assert ended(*events) == Answered("Final.")
    assert summary(*events).reported_usd == 3


def test_an_interim_result_is_no_answer_to_a_turn_that_went_on_and_timed_out():
    assert isinstance(ended(result("Interim."), said("More work"), ending="timeout"), Failed)


def test_an_answer_that_crossed_the_budget_is_still_posted():
    exhausted = result(is_error=True, terminal_reason="budget_exhausted")
    assert ended(said("All of it."), exhausted) == Answered("All of it.")
    assert "budget" in failure_words(ended(exhausted).failure)


def test_findings_before_an_interim_result_are_part_of_the_answer():
    findings = "The total in cart.py drops a cent on line 3, and tax.py rounds before it adds instead of after."
    events = [said(findings), result(findings), said("The tests ended too."), result("The tests ended too.")]
    assert ended(*events) == Answered(f"{findings}\n\nThe tests ended too.")


def test_an_answer_that_a_limit_cut_as_it_crossed_the_budget_is_not_passed_off_as_whole():
    failure = ended(said("Half"), result(is_error=True, terminal_reason="budget_exhausted", stop_reason="max_tokens"))
    assert failure.partial_markdown == "Half" and "budget" in failure_words(failure.failure)


def test_a_turn_whose_time_went_on_the_model_api_says_so():
    init, retry = {"type": "system", "subtype": "init"}, {"type": "system", "subtype": "api_retry", "error_status": 529}
    assert isinstance(ended(init, said("Working"), retry, ending="timeout"), Later)
    assert "pick up where" in failure_words(ended(init, retry, said("Working"), ending="timeout").failure)
    assert "before the model API had answered" in failure_words(ended(init, ending="timeout").failure)


@pytest.mark.parametrize(
    ("status", "text", "replaced"),
    [
        (413, "Request too large", True),
        (400, "API Error: 400 messages.1: tool_use ids must be unique", True),
        (400, "API Error: 400 You have reached your specified API usage limits.", False),
        (400, "Your ANTHROPIC_API_KEY belongs to a disabled organization", False),
        (404, "There's an issue with the selected model (claude-opus-5-6).", False),
    ],
)
def test_a_new_session_is_tried_only_if_the_old_may_be_the_cause_and_nothing_was_done(status, text, replaced):
    run = claim(with_session(chat(), exists=True), (message(),), "read", NOW).run
    init, failure = {"type": "system", "subtype": "init"}, result(text, is_error=True, api_error_status=status)
    tool_call = {"type": "assistant", "message": {"model": OPUS, "content": [{"type": "tool_use"}]}}
    assert isinstance(result_of(run, Outcome("exited"), summary(init, failure), 600), Again) == replaced
    assert isinstance(result_of(run, Outcome("exited"), summary(init, tool_call, failure), 600), Failed)


def test_the_limit_of_steps_is_named():
    assert "limit of steps" in failure_words(ended(result(is_error=True, terminal_reason="max_turns")).failure)
