"""Money is set aside for a model call. What becomes of a turn's call afterwards, the gateway records."""

from msgspec import Struct

from drew.config.schema import Config
from drew.model.state import State
from drew.permissions.budgets.model_calls import (
    CallRequest,
    with_call_reserved,
    with_lost_calls_counted,
    with_router_reserved,
    with_router_settled,
)


class CallReserved(Struct, frozen=True):
    chat_id: str
    call: CallRequest


class CallsLost(Struct, frozen=True):
    """The engine that reserved the calls in the ledger has stopped."""


class RouterReserved(Struct, frozen=True):
    key: str
    worst_usd: float


class RouterSettled(Struct, frozen=True):
    key: str
    usd: float


SpendEvent = CallReserved | CallsLost | RouterReserved | RouterSettled


def apply_spend_event(state: State, event: SpendEvent, config: Config, now: float) -> State:
    match event:
        case CallReserved():
            return state.with_chat(with_call_reserved(state.chats[event.chat_id], event.call, config, now))
        case CallsLost():
            return with_lost_calls_counted(state, config, now)
        case RouterReserved():
            return with_router_reserved(state, event.key, event.worst_usd, now)
        case RouterSettled():
            return with_router_settled(state, event.key, event.usd, now)
