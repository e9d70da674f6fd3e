import pytest

from drew.claude.prices import Price, cost_usd, price_of
from drew.claude.summary import Summary
from drew.model.turns.usage import Usage
from drew.permissions.budgets.spend import Cost, turn_cost
from tests.drew.claude.events import OPUS, result, summary


@pytest.mark.parametrize(
    ("events", "expected"),
    [
        ([result(usd=4, tokens=1_000_000)], Cost(4, False)),
        ([result(usd=7, tokens=1_000_000)], Cost(7, False)),
        ([result(usd=3, tokens=500_000)], Cost(5, True)),
        ([], Cost(4, True)),
        ([result(usd=0, tokens=1_000_000)], Cost(4, True)),
        ([result(usd=-100, tokens=1_000_000)], Cost(4, True)),
    ],
)
def test_a_turn_costs_what_the_cli_says_plus_what_only_the_gateway_saw(events, expected):
    assert turn_cost(summary(*events), [Usage(OPUS, input=1_000_000)], {}) == expected


def test_prices_go_by_the_longest_name_and_an_unknown_model_gets_the_highest():
    assert price_of("claude-haiku-4-5-20251001", {}).input == 1
    assert price_of(OPUS, {"opus": Price(1, 2)}) == Price(1, 2)
    assert price_of("claude-new-9", {}).output == price_of("claude-opus-5-9", {}).output == 75
    assert price_of("claude-opus-4-20250514", {}).input == 15
    assert price_of("anthropic/claude-sonnet-4.6", {}).input == 3
    assert price_of("team-large-2", {"team-large": Price(1, 2)}) == Price(1, 2)


def test_many_short_calls_are_not_priced_as_one_long_one():
    used = {"claude-haiku-5-5": {"inputTokens": 200_000, "costUSD": 0.02}}
    reported = summary({"type": "result", "model_usage_since_last_result": used})
    assert turn_cost(reported, [Usage("claude-haiku-5-5", input=50_000)] * 5, {}) == Cost(0.025, True)


@pytest.mark.parametrize(
    ("messages", "reported", "expected"),
    [
        (2, Usage(OPUS, input=500_000, output=100_000), Cost(4, False)),
        # The lost call's stream broke off, so Claude Code has no count of it.
        (2, Usage(OPUS, input=250_000, output=50_000), Cost(10, True)),
        # One of the calls was another program's.
        (1, Usage(OPUS, input=500_000, output=100_000), Cost(10, True)),
    ],
)
def test_claude_codes_report_replaces_the_estimate_of_a_lost_call_only_if_it_covers_it(messages, reported, expected):
    metered = [Usage(OPUS, input=250_000, output=50_000), Usage(OPUS, input=2_000_000, estimated=True)]
    report = Summary(reported_usd=cost_usd([reported], {}), reported_usage=(reported,), model_messages=messages)
    assert turn_cost(report, metered, {}) == expected
