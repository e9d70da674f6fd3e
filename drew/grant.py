"""The gateway's seam: all that it knows of the engine."""

from typing import Protocol

from msgspec import Struct

from drew.chat import Refusal, with_run
from drew.config import Capability, Config
from drew.prices import Usage
from drew.state import State
from drew.turn import TurnId


class Grant(Struct, frozen=True, kw_only=True):
    turn: TurnId
    repo: str
    capability: Capability


class TokenIssued(Struct, frozen=True, tag="token"):
    token_hash: str


class Used(Struct, frozen=True, tag="usage"):
    """A later record with the same `key` replaces this one, so recording twice counts once."""

    key: str
    usage: Usage


class Refused(Struct, frozen=True, tag="refusal"):
    key: str
    refusal: Refusal


Record = TokenIssued | Used | Refused

_REFUSALS_KEPT = 200


class Authority(Protocol):
    async def grant(self, token_hash: str) -> Grant | None: ...

    async def record(self, turn: TurnId, record: Record) -> None:
        """Returns once the record is durable."""


def grant_for(state: State, token_hash: str, config: Config, now: float) -> Grant | None:
    for chat in state.chats.values():
        if chat.run and chat.run.token_hash == token_hash and not chat.run.stopping:
            return Grant(turn=TurnId(chat.id, chat.run.number), repo=chat.repo, capability=chat.run.capability)
    return None


def with_record(state: State, turn: TurnId, record: Record) -> State:
    chat = state.chats[turn.chat]
    run = chat.run
    if run is None or run.number != turn.number:
        return state
    match record:
        case TokenIssued():
            chat = with_run(chat, token_hash=record.token_hash)
        case Used():
            chat = with_run(chat, usage=run.usage | {record.key: record.usage})
        case Refused() if len(run.refusals) < _REFUSALS_KEPT:
            chat = with_run(chat, refusals=run.refusals | {record.key: record.refusal})
    return state.with_chat(chat)
