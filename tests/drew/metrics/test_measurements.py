from collections import Counter

from msgspec.structs import replace

from drew.claude.summary import Summary
from drew.events.spend import CallReserved, CallsLost
from drew.events.turns import EngineStarted, GatewayRecorded, SchedulerWoke, TurnEnded, TurnLaunched
from drew.metrics.levels import longest_wait_s, queue_depths, services_up
from drew.metrics.measurements import Measurer
from drew.model.access import Refusal
from drew.model.activity import Waiting
from drew.model.health import HealthCheck
from drew.model.turns.turn import Outcome, TurnId
from drew.model.turns.usage import Usage
from drew.permissions.budgets.github_budget import HourlyBudget, lowest_budget
from drew.permissions.budgets.model_calls import CallRequest, UsageMetered
from drew.permissions.records import Refused
from tests.drew.factories import CONFIG, NOW, after, chat, message, state, watching

TURN, USAGE = TurnId("A", 1), Usage("claude-sonnet-4-5", input=10, cache_read=90, output=1000)
CLAIM, END = SchedulerWoke((), None, 2**40), TurnEnded("A", Outcome("exited"), Summary())
REFUSAL = GatewayRecorded(TURN, Refused("r", Refusal("egress", "not to secret.example")))
WAITING = state(chat(inbox=(message(at=NOW - 5),)))


def call(key):
    return CallReserved("A", CallRequest(key, USAGE, replace(USAGE, estimated=True))), metered(key)


def metered(key):
    return GatewayRecorded(TURN, UsageMetered(key, USAGE))


def engine_life(current, *events):
    """One event a second."""
    measurer, sums = Measurer(CONFIG), Counter()
    for second, event in enumerate(events):
        before, current = current, after(current, event, now=NOW + second)
        for measure, amount, label in measurer.measure(event, before, current, NOW + second):
            sums[measure, label] += amount
    return current, sums


def test_a_turns_stages_add_up_to_its_time():
    _, sums = engine_life(WAITING, CLAIM, TurnLaunched("A"), REFUSAL, *call("1"), *call("2"), END)
    assert [sums["turn_stage", stage] for stage in ("prepare", "start", "agent")] == [1, 2, 4]
    assert (sums["turn_duration", "read"], sums["queue_wait", ""]) == (7, 5)


def test_neither_a_repeat_nor_an_adoption_counts_twice():
    running, first = engine_life(WAITING, CLAIM, TurnLaunched("A"), *call("1"), metered("1"), REFUSAL, call("2")[0])
    ended, second = engine_life(running, CallsLost(), EngineStarted(), metered("1"), REFUSAL, metered("2"), END)
    both = first + second
    assert round(both["spend", "turn"], 6) == ended.chats["A"].budget.spent_usd > 0
    assert (both["tokens", "cache_read"], both["refusals", "egress"], both["turns", "failed"]) == (180, 1, 1)
    assert both["model_calls", "answered"] == 2
    assert not any(measure in ("turn_stage", "queue_wait") for measure, _ in second)


def test_the_queue_by_what_it_waits_for():
    capped = chat("B", inbox=(message(at=NOW - 999),), activity=Waiting("cap"))
    paused = chat("C", inbox=(message(at=NOW - 9), message()), activity=Waiting("pause"))
    current = state(watching(due="event", judged_at_turn=0), capped, paused)
    assert +Counter(queue_depths(current)) == {"slot": 1, "cap": 1, "pause": 2}
    assert longest_wait_s(current, NOW) == 9


def test_no_name_that_a_person_chose_becomes_a_service():
    checks = {"slack": True, "slack channel #layoffs": False, "schedule my-plan": False, "github": None, "new": True}
    checks |= {"tick": True, "tick: watcher": False, "disk": False}
    up = services_up({name: HealthCheck(ok, "") for name, ok in checks.items()})
    assert {name for name in up if up[name]} == {"slack", "checkouts", "repositories", "other"}
    assert {name for name in up if not up[name]} == {"slack_channels", "schedules", "tick", "disk"}


def test_a_budget_whose_hour_is_over_is_full():
    assert lowest_budget([HourlyBudget(5000, 0, NOW), HourlyBudget(5000, 70, NOW + 1)], NOW).remaining == 70
