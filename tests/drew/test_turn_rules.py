import json

import pytest

from drew.commands import Command, obey
from drew.intake import enqueue
from drew.prices import Price, Usage, price_of
from drew.schedule import claim
from drew.spend import Cost, turn_cost
from drew.stream import summarise
from drew.turn import Outcome
from drew.verdict import Answered, Failed, judge
from tests.drew.factories import NOW, chat, message

OPUS = "claude-opus-5-6"


def result(text=None, usd=0, tokens=0, **more):
    used = {OPUS: {"inputTokens": tokens, "costUSD": usd}}
    return {"type": "result", "result": text, "model_usage_since_last_result": used, **more}


def said(text):
    return {"type": "assistant", "message": {"model": OPUS, "content": [{"type": "text", "text": text}]}}


def summary(*events):
    return summarise(json.dumps(event).encode() for event in events)


def verdict(*events, ending="exited"):
    return judge(claim(chat(), (message(),), "read", NOW).run, Outcome(ending), summary(*events), 600)


def test_of_several_results_the_last_is_the_answer_and_all_are_paid_for():
    events = [result("Interim.", 1), said("Final."), result("Final.", 2), {"type": "command_lifecycle"}]
    assert verdict(*events) == Answered("Final.")
    assert summary(*events).reported_usd == 3


def test_an_interim_result_is_no_answer_to_a_turn_that_went_on_and_timed_out():
    assert isinstance(verdict(result("Interim."), said("More work"), ending="timeout"), Failed)


def test_an_answer_that_crossed_the_budget_is_still_posted():
    exhausted = result(is_error=True, terminal_reason="budget_exhausted")
    assert verdict(said("All of it."), exhausted) == Answered("All of it.")
    assert "budget" in verdict(exhausted).line


def test_the_limit_of_steps_is_named():
    assert "limit of steps" in verdict(result(is_error=True, terminal_reason="max_turns")).line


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
    assert price_of("claude-new-9", {}).output == 40


def test_a_stop_that_the_backstop_finds_late_spares_newer_work():
    running = claim(chat(), (message(ts="10.0"),), "read", NOW)
    assert obey(running, Command("stop"), NOW, ts="9.0")[0] == running
    queued = enqueue(enqueue(running, message("later", ts="13.0")), message("earlier", ts="11.0"))
    assert [waiting.text for waiting in queued.pending] == ["earlier", "later"]
    stopped, _ = obey(queued, Command("stop"), NOW, ts="12.0")
    assert stopped.run.stopping and [waiting.text for waiting in stopped.pending] == ["later"]
