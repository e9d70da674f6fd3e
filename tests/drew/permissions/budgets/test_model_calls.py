"""Reservations, as changes to the ledger. A million tokens of input cost $4 here."""

import pytest
from hypothesis import given
from hypothesis import strategies as st
from msgspec.structs import replace

from drew.claude.summary import Summary
from drew.config.schema import Runners
from drew.events.spend import CallReserved, CallsLost, RouterReserved, RouterSettled
from drew.events.turns import GatewayRecorded, TurnAbandoned, TurnEnded
from drew.model.budget import Budget
from drew.model.turns.turn import Outcome, TurnId
from drew.model.turns.usage import Usage
from drew.permissions.budgets.model_calls import (
    CallReleased,
    CallRenewed,
    CallRequest,
    UsageMetered,
    call_verdict,
    router_verdict,
)
from drew.permissions.budgets.spend import chat_left_usd, day_left_usd, day_of
from drew.turns.claiming import claim
from tests.drew.claude.events import OPUS
from tests.drew.factories import CONFIG, NOW, after, chat, message, state

TOMORROW = NOW + 86400
ENDED = TurnEnded("A", Outcome("lost"), Summary())


def dollars(usd, estimated=False):
    return Usage(OPUS, input=round(usd * 250_000), estimated=estimated)


def running(*chat_ids, cap_usd=25):
    return state(*(claim(chat(one, budget=Budget(cap_usd)), (message(),), "read", NOW) for one in chat_ids or "A"))


def reserved(key, worst_usd, chat_id="A"):
    return CallReserved(chat_id, CallRequest(key, dollars(worst_usd), dollars(0.5, estimated=True)))


def recorded(record, chat_id="A"):
    return GatewayRecorded(TurnId(chat_id, 1), record)


def settled(key, usd, chat_id="A"):
    return recorded(UsageMetered(key, dollars(usd)), chat_id)


def verdict(ledger, chat_id="A", key="next", config=CONFIG, now=NOW):
    return call_verdict(ledger, ledger.chats[chat_id], key, config, now)


def test_a_call_waits_for_reservations_and_is_refused_only_for_what_was_spent():
    assert verdict(running(cap_usd=0.01)) == "go"
    one = after(running(cap_usd=5), reserved("a", 3))
    two = after(one, reserved("b", 3))
    assert (verdict(one), verdict(two)) == ("go", "wait")
    assert verdict(after(two, settled("a", 1))) == "go"
    assert verdict(after(two, settled("a", 3), settled("b", 2))) == "over_cap"


def test_chats_and_the_router_share_the_day():
    config = replace(CONFIG, daily_spend_cap_usd=3)
    for first, ended in [(reserved("a", 3), settled("a", 3)), (RouterReserved("r", 3), RouterSettled("r", 3))]:
        held = after(running("A", "B"), first)
        assert verdict(held, "B", config=config) == router_verdict(held, config, NOW) == "wait"
        spent = after(held, ended)
        assert verdict(spent, "B", config=config) == router_verdict(spent, config, NOW) == "over_cap"


@given(st.lists(st.tuples(st.sampled_from("AB"), st.sampled_from("abcd"), st.integers(0, 3)), min_size=20))
def test_in_any_order_calls_pass_a_cap_by_less_than_one_call(steps):
    config, ledger = replace(CONFIG, daily_spend_cap_usd=8), running("A", "B", cap_usd=5)
    in_flight = {}
    for number, (chat_id, lane, usd) in enumerate(steps):
        if key := in_flight.pop((chat_id, lane), None):
            ledger = after(ledger, settled(key, usd, chat_id))
        elif verdict(ledger, chat_id, config=config) == "go":
            in_flight[chat_id, lane] = str(number)
            ledger = after(ledger, reserved(str(number), 3, chat_id))
    ledger = after(ledger, *(settled(key, 3, chat_id) for (chat_id, _), key in in_flight.items()))
    assert day_left_usd(ledger, config, NOW) > -3
    assert all(chat_left_usd(one, config, NOW) > -3 for one in ledger.chats.values())


def test_a_request_or_a_record_that_arrives_twice_or_late_changes_nothing():
    held = after(running(cap_usd=1), reserved("a", 3))
    assert verdict(held, key="a") == "go" and after(held, reserved("a", 3)) == held
    done = after(held, settled("a", 1))
    late = (recorded(CallRenewed("a", dollars(2, True))), recorded(CallReleased("a")), reserved("a", 3))
    assert after(done, settled("a", 1), *late) == done


def test_a_call_that_the_api_turned_down_leaves_no_trace():
    assert after(running(), reserved("a", 3), recorded(CallReleased("a"))) == running()


@pytest.mark.parametrize("ending", [ENDED, TurnAbandoned(TurnId("A", 1), "It broke.")])
def test_a_call_that_a_kill_cut_counts_as_its_last_estimate_and_holds_nothing(ending):
    renewed = recorded(CallRenewed("b", dollars(1, estimated=True)))
    lost = after(running(cap_usd=5), reserved("a", 9), settled("a", 2), reserved("b", 9), renewed, CallsLost())
    assert verdict(lost) == "go" and chat_left_usd(lost.chats["A"], CONFIG, NOW) == 2
    ended = after(lost, ending)
    assert ended.chats["A"].budget == Budget(5, 3, is_estimate=True) and ended.spend_by_day == {day_of(NOW): 3}


def test_a_remote_runners_reservation_outlives_the_engine_and_lapses_if_the_runner_is_gone():
    config = replace(CONFIG, runners=Runners(listen="127.0.0.1:1"))
    restarted = after(after(running(cap_usd=5), reserved("a", 9)), CallsLost(), config=config, now=NOW + 100)
    assert [verdict(restarted, now=NOW + age_s) for age_s in (110, 200)] == ["wait", "go"]
    assert chat_left_usd(restarted.chats["A"], config, NOW + 200) == 4.5
    renewed = after(restarted, recorded(CallRenewed("a", dollars(1, True))), now=NOW + 190)
    assert verdict(renewed, now=NOW + 200) == "wait"


def test_each_call_of_a_turn_that_spans_midnight_counts_on_its_own_day():
    config = replace(CONFIG, daily_spend_cap_usd=3)
    evening = after(running(), reserved("a", 9), settled("a", 3))
    assert verdict(evening, config=config) == "over_cap" and verdict(evening, config=config, now=TOMORROW) == "go"
    morning = after(evening, reserved("b", 9), settled("b", 1), ENDED, now=TOMORROW)
    assert morning.spend_by_day == {day_of(NOW): 3, day_of(TOMORROW): 1} and morning.chats["A"].budget.spent_usd == 4


def test_a_router_call_that_a_kill_cut_costs_its_worst_once():
    lost = after(state(), RouterReserved("r", 0.01), CallsLost(), CallsLost(), RouterSettled("r", 1))
    assert lost == state(spend_by_day={day_of(NOW): 0.01}, router_spend=lost.router_spend)
    assert sum(lost.router_spend.values()) == 0.01
