"""Money: what a turn cost, and what is left."""

from collections.abc import Collection, Mapping
from datetime import date

from msgspec import Struct
from msgspec.structs import replace

from drew.claude.prices import Price, base_cost_usd, cost_usd
from drew.claude.summary import Summary
from drew.config.schema import Config
from drew.model.activity import Running
from drew.model.budget import Budget
from drew.model.chat import Chat
from drew.model.message import Message
from drew.model.state import State
from drew.model.turns.reservation import Reservation
from drew.model.turns.usage import Usage

RENEW_EVERY_S = 10
# A reservation that goes so long without renewal has lost its call, as when a remote runner is killed.
_LAPSES_AFTER_S = 45


class Cost(Struct, frozen=True):
    usd: float
    estimated: bool


def turn_cost(summary: Summary, metered: Collection[Usage], prices: Mapping[str, Price]) -> Cost:
    """Claude Code's figure, plus list prices for the tokens that the gateway saw and Claude Code did not report.

    Never less than the gateway's own count, because the agent can forge a report that says its tokens were free.
    """
    if _reports_the_lost_call(summary, metered):
        metered = [call for call in metered if not call.estimated]
    metered_usd = cost_usd(metered, prices)
    # Claude Code adds its calls up, which hides their surcharges. So the two counts are compared without any.
    metered_base_usd, reported_base_usd = base_cost_usd(metered, prices), base_cost_usd(summary.reported_usage, prices)
    unaccounted_share = max(0.0, 1 - reported_base_usd / metered_base_usd) if metered_base_usd else 0
    total = max(summary.reported_usd + unaccounted_share * metered_usd, metered_usd)
    return Cost(round(total, 6), estimated=total - summary.reported_usd > 1e-6)


def _reports_the_lost_call(summary: Summary, metered: Collection[Usage]) -> bool:
    """Whether Claude Code saw the end of a call that the gateway could only estimate.

    Its report has only totals. They tell about one call only if it made every call, and the others are known exactly.
    """
    exact, reported = [call for call in metered if not call.estimated], summary.reported_usage
    if summary.had_broken_call or len(metered) != len(exact) + 1 or summary.model_messages != len(metered):
        return False
    has_more_prompt = sum(usage.prompt for usage in reported) > sum(call.prompt for call in exact)
    return has_more_prompt and sum(usage.output for usage in reported) > sum(call.output for call in exact)


def day_of(now: float) -> str:
    return date.fromtimestamp(now).isoformat()


def with_day_spend(state: State, usd: float, now: float) -> State:
    if not usd:
        return state
    day = day_of(now)
    return replace(state, spend_by_day=state.spend_by_day | {day: round(state.spend_by_day.get(day, 0) + usd, 6)})


def daily_cap_usd(state: State, config: Config, now: float) -> float:
    return config.daily_spend_cap_usd + state.added_to_day.get(day_of(now), 0)


def day_left_usd(state: State, config: Config, now: float) -> float:
    """Running turns count as they go, or several at once could each spend all that is left."""
    runs = [chat.run for chat in state.chats.values() if chat.run]
    running_usd = sum(_ended_calls_usd(run, config, now) - run.in_day_spend_usd for run in runs)
    return round(daily_cap_usd(state, config, now) - state.spend_by_day.get(day_of(now), 0) - running_usd, 6)


def chat_left_usd(chat: Chat, config: Config, now: float) -> float:
    running_usd = _ended_calls_usd(chat.run, config, now) if chat.run else 0
    return round(chat.budget.cap_usd - chat.budget.spent_usd - running_usd, 6)


def left_usd(state: State, chat: Chat, config: Config, now: float) -> float:
    return min(chat_left_usd(chat, config, now), day_left_usd(state, config, now))


def is_live(reservation: Reservation, now: float) -> bool:
    """The clock may have gone back since it was renewed."""
    return abs(now - reservation.renewed_at) < _LAPSES_AFTER_S


def _ended_calls_usd(run: Running, config: Config, now: float) -> float:
    in_flight = {key for key, reservation in run.reservations.items() if is_live(reservation, now)}
    return round(cost_usd((usage for key, usage in run.usage.items() if key not in in_flight), config.model.prices), 6)


def running_cost_usd(chat: Chat, prices: Mapping[str, Price]) -> float:
    """What its running turn has cost, without the calls in flight."""
    run = chat.run
    return cost_usd((usage for key, usage in run.usage.items() if key not in run.reservations), prices) if run else 0


def with_cap_raised(chat: Chat, by_usd: float) -> Chat:
    cap_usd = round(max(chat.budget.cap_usd, chat.budget.spent_usd) + by_usd, 6)
    return replace(chat, budget=replace(chat.budget, cap_usd=cap_usd))


def with_cost_charged(chat: Chat, cost: Cost) -> Chat:
    budget = chat.budget
    spent_usd = round(budget.spent_usd + cost.usd, 6)
    return replace(chat, budget=Budget(budget.cap_usd, spent_usd, budget.is_estimate or cost.estimated))


def with_cap_raised_by_reply(chat: Chat, message: Message, config: Config) -> Chat:
    """Nobody asked for a routine's chat, so there any writer stands in for the requester."""
    may_raise = message.author == chat.requester or (bool(chat.routine) and message.may_write)
    if chat.budget.is_used_up and may_raise and not message.routine:
        return with_cap_raised(chat, config.chat_spend_step_usd)
    return chat


def with_day_raised(state: State, by_usd: float, config: Config, now: float) -> State:
    cap_usd = max(daily_cap_usd(state, config, now), state.spend_by_day.get(day_of(now), 0)) + by_usd
    return replace(state, added_to_day={day_of(now): cap_usd - config.daily_spend_cap_usd})
