import pytest

from drew.claude.api_errors import REFUSED_CODE, classify
from drew.claude.result_errors import model_error_in
from drew.claude.stream import Result
from drew.model.turns.api_error import ModelError, ModelErrorCause
from drew.slack.outgoing.posts import to_mrkdwn
from drew.turns.result import failure_in
from drew.wording.agent import refusals
from drew.wording.turns.failures import failure_words
from worker.gateway.request import refusal_text


@pytest.mark.parametrize(
    ("status", "message", "cause"),
    [
        (400, "You have reached your specified workspace API usage limits.", "spend_limit"),
        (429, "enforced_spend_limit_reached", "spend_limit"),
        (429, "Your organization has reached its monthly spend limit", "spend_limit"),
        (429, "You've hit your session limit · resets 4pm (UTC)", "spend_limit"),
        (400, "Budget has been exceeded! Team=a Current cost: 3000.1, Max budget: 3000.0", "spend_limit"),
        (400, "ExceededBudget: User=a over budget. Spend=10.6, Budget=10.0", "spend_limit"),
        (429, "Insufficient balance", "no_credit"),
        (401, "key not allowed to access model. Tried to access claude-opus-5-6", "forbidden"),
        (400, "Invalid model name passed in model=claude-opus-9", "no_such_model"),
        (403, "This organization has been disabled.", "organisation_disabled"),
        (429, "This request would exceed your organization's rate limit of 30,000 tokens a minute", "rate_limit"),
        (429, "Server is temporarily limiting requests (not your usage limit)", "rate_limit"),
        (429, "spend limit unavailable", "rate_limit"),
        (400, "tools.12.custom.defer_loading: Extra inputs are not permitted", "unsupported_feature"),
        (400, "messages.3.content.0.caller: Extra inputs are not permitted", "invalid_request"),
        (504, "", "overloaded"),
    ],
)
def test_an_error_is_known_by_its_words_where_its_status_misleads(status, message, cause):
    assert classify(status, message).cause == cause


def test_an_outage_during_compaction_is_not_blamed_on_the_session():
    text = "Prompt is too long · automatic compaction failed: API Error: 529 Overloaded."
    result = Result(is_error=True, result=text, terminal_reason="prompt_too_long", api_error_status=400)
    assert model_error_in(result) == ModelError("overloaded", 529, "Overloaded.")


def test_a_refusal_by_drews_own_gateway_is_not_blamed_on_the_key():
    text = f"API Error: 403 {refusal_text(refusals.model_feature('container'))}"
    line = failure_words(
        failure_in(
            Result(
                is_error=True,
                result=text,
                terminal_reason="api_error",
                api_error_status=403,
                api_error_code=REFUSED_CODE,
            )
        )
    )
    assert "(model-feature)" in line and "give the key access" not in line


@pytest.mark.parametrize("cause", ModelErrorCause.__args__)
def test_every_cause_is_one_line_in_which_the_apis_words_stay_text(cause):
    line = to_mrkdwn(failure_words(ModelError(cause, 500, "see\n<!here> {status}")))
    assert line.endswith(".") and "\n" not in line and "<" not in line and "see 500" not in line
