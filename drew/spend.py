"""Money: what a turn cost, and what is left."""

from collections.abc import Iterable, Mapping
from datetime import date

from msgspec import Struct
from msgspec.structs import replace

from drew.chat import Chat
from drew.config import Config
from drew.prices import Price, Usage, cost_usd
from drew.state import State
from drew.stream import Summary


class Cost(Struct, frozen=True):
    usd: float
    estimated: bool


def turn_cost(summary: Summary, metered: Iterable[Usage], prices: Mapping[str, Price]) -> Cost:
    """The CLI's figure, plus list prices for the tokens that the gateway saw and no result accounts for.

    Never less than the gateway's own count, because the agent can write a result that says its tokens were free.
    """
    metered_usd = cost_usd(metered, prices)
    unaccounted_usd = max(0.0, metered_usd - cost_usd(summary.reported_usage, prices))
    total = max(summary.reported_usd + unaccounted_usd, metered_usd)
    return Cost(round(total, 6), estimated=total - summary.reported_usd > 1e-6)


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
    """Running turns count as they go, or several at once could each spend the same rest."""
    running_usd = sum(running_cost_usd(chat, config.model.prices) for chat in state.chats.values() if chat.run)
    return daily_cap_usd(state, config, now) - state.spend_by_day.get(day_of(now), 0) - running_usd


def running_cost_usd(chat: Chat, prices: Mapping[str, Price]) -> float:
    return cost_usd(chat.run.usage.values(), prices) if chat.run else 0


def left_usd(state: State, chat: Chat, config: Config, now: float) -> float:
    chat_left_usd = chat.cap_usd - chat.spend_usd - running_cost_usd(chat, config.model.prices)
    return round(min(chat_left_usd, day_left_usd(state, config, now)), 6)


def raised(chat: Chat, by_usd: float) -> Chat:
    return replace(chat, cap_usd=round(max(chat.cap_usd, chat.spend_usd) + by_usd, 6))


def raised_by_reply(chat: Chat, author: str, config: Config) -> Chat:
    return raised(chat, config.chat_spend_step_usd) if chat.is_capped and author == chat.requester else chat


def with_day_raised(state: State, by_usd: float, config: Config, now: float) -> State:
    cap_usd = max(daily_cap_usd(state, config, now), state.spend_by_day.get(day_of(now), 0)) + by_usd
    return replace(state, added_to_day={day_of(now): cap_usd - config.daily_spend_cap_usd})
