"""How a model call is paid for: its worst cost is reserved before it is sent, and settled when it ends."""

from typing import Literal, TypeVar

from msgspec import Struct
from msgspec.structs import replace

from drew.claude.prices import cost_usd
from drew.config.schema import Config
from drew.model.chat import Chat, with_run
from drew.model.state import State
from drew.model.turns.reservation import Reservation
from drew.model.turns.usage import Usage
from drew.permissions.budgets.spend import chat_left_usd, day_left_usd, is_live, with_day_spend

T = TypeVar("T")
CallVerdict = Literal["go", "wait", "over_cap", "turn_over"]


class CallRequest(Struct, frozen=True):
    """Asking again with the same `key` reserves nothing more."""

    key: str
    worst: Usage
    # What the call is counted as if nothing more is heard of it.
    if_lost: Usage


class CallRenewed(Struct, frozen=True, tag="call_renewed"):
    key: str
    if_lost: Usage


class CallReleased(Struct, frozen=True, tag="call_released"):
    """It was never sent, or the API turned it down. It costs nothing."""

    key: str


class UsageMetered(Struct, frozen=True, tag="usage"):
    """Settles a call. A later record with the same `key` replaces this one, so recording twice counts once."""

    key: str
    usage: Usage


CallRecord = CallRenewed | CallReleased | UsageMetered


def call_verdict(state: State, chat: Chat, key: str, config: Config, now: float) -> CallVerdict:
    """A call goes if money is left even should every call in flight cost its worst.

    Its own cost plays no part. So the last cent of a cap can be used, and only the last call can pass the cap.
    """
    if chat.run is None:
        return "turn_over"
    if key in chat.run.reservations:
        return "go"
    chat_usd, day_usd = chat_left_usd(chat, config, now), day_left_usd(state, config, now)
    if min(chat_usd, day_usd) <= 0:
        return "over_cap"
    has_room = chat_usd > _reserved_usd(chat.run.reservations, now) and day_usd > _day_reserved_usd(state, now)
    return "go" if has_room else "wait"


def router_verdict(state: State, config: Config, now: float) -> CallVerdict:
    """The router's calls belong to no chat, so only the day's cap applies."""
    day_usd = day_left_usd(state, config, now)
    if day_usd <= 0:
        return "over_cap"
    return "go" if day_usd > _day_reserved_usd(state, now) else "wait"


def _reserved_usd(reservations: dict[str, Reservation], now: float) -> float:
    return sum(reservation.worst_usd for reservation in reservations.values() if is_live(reservation, now))


def _day_reserved_usd(state: State, now: float) -> float:
    for_turns_usd = sum(_reserved_usd(chat.run.reservations, now) for chat in state.chats.values() if chat.run)
    return for_turns_usd + _reserved_usd(state.router_reservations, now)


def with_call_reserved(chat: Chat, call: CallRequest, config: Config, now: float) -> Chat:
    run = chat.run
    if run is None or call.key in run.usage:
        return chat
    # A configured price for cache writes may be lower than that for input.
    uncached = replace(call.worst, input=call.worst.input + call.worst.cache_write, cache_write=0, cache_write_1h=0)
    worst_usd = max(cost_usd([usage], config.model.prices) for usage in (call.worst, uncached))
    reservations = run.reservations | {call.key: Reservation(worst_usd, now)}
    return with_run(chat, usage=run.usage | {call.key: call.if_lost}, reservations=reservations)


def with_call_record(state: State, chat: Chat, record: CallRecord, config: Config, now: float) -> State:
    run, key = chat.run, record.key
    assert run
    reservation, others = run.reservations.get(key), _without(run.reservations, key)
    match record:
        case CallRenewed() if reservation:
            renewed = others | {key: replace(reservation, renewed_at=now)}
            return state.with_chat(with_run(chat, usage=run.usage | {key: record.if_lost}, reservations=renewed))
        case CallReleased() if reservation:
            return state.with_chat(with_run(chat, usage=_without(run.usage, key), reservations=others))
        case UsageMetered():
            usage = run.usage | {key: record.usage}
            # A call counts on the day that it ends. An estimate waits for the turn's end, which may correct it.
            exact_usd = round(cost_usd((one for one in usage.values() if not one.estimated), config.model.prices), 6)
            chat = with_run(chat, usage=usage, reservations=others, in_day_spend_usd=exact_usd)
            return with_day_spend(state.with_chat(chat), exact_usd - run.in_day_spend_usd, now)
    return state


def with_router_reserved(state: State, key: str, worst_usd: float, now: float) -> State:
    # One that has lapsed could not be settled, because the ledger could not be written.
    for lapsed, reservation in state.router_reservations.items():
        if not is_live(reservation, now):
            state = with_router_settled(state, lapsed, reservation.worst_usd, reservation.renewed_at)
    return replace(state, router_reservations=state.router_reservations | {key: Reservation(worst_usd, now)})


def with_router_settled(state: State, key: str, usd: float, now: float) -> State:
    if key not in state.router_reservations:
        return state
    return with_day_spend(replace(state, router_reservations=_without(state.router_reservations, key)), usd, now)


def with_lost_calls_counted(state: State, config: Config, now: float) -> State:
    """Calls end with their engine, except those of remote runners, which get time to renew their reservations."""
    for key, reservation in state.router_reservations.items():
        state = with_router_settled(state, key, reservation.worst_usd, reservation.renewed_at)
    for chat in state.chats.values():
        if chat.run and chat.run.reservations:
            kept = chat.run.reservations if config.runners.listen else {}
            renewed = {key: replace(reservation, renewed_at=now) for key, reservation in kept.items()}
            state = state.with_chat(with_run(chat, reservations=renewed))
    return state


def _without(by_key: dict[str, T], key: str) -> dict[str, T]:
    return {other: value for other, value in by_key.items() if other != key}
