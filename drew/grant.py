"""The gateway's seam: all that it knows of the engine."""

import hashlib
from collections.abc import Mapping
from typing import Protocol

from msgspec import Struct
from msgspec.structs import replace

from drew.arming import PrFacts, arm_opened
from drew.chat import Chat, Refusal, Run, with_run
from drew.config import Capability, Config
from drew.prices import Usage
from drew.spend import left_usd
from drew.state import State
from drew.turn import TurnId
from drew.watch import Push
from drew.write_set import WriteSet, write_set_of

_REFUSALS_KEPT = 200
_COMMENTS_KEPT = 300


class Grant(Struct, frozen=True, kw_only=True):
    turn: TurnId
    repo: str
    profile: str
    capability: Capability
    left_usd: float
    write_set: WriteSet = WriteSet()
    # The pull requests that it may act on, each with its branch.
    prs: dict[int, str] = {}


class TokenIssued(Struct, frozen=True, tag="token"):
    token_hash: str


class Used(Struct, frozen=True, tag="usage"):
    """A later record with the same `key` replaces this one, so recording twice counts once."""

    key: str
    usage: Usage


class Refused(Struct, frozen=True, tag="refusal"):
    key: str
    refusal: Refusal


class Pushing(Struct, frozen=True, tag="push"):
    """Recorded before the push goes upstream, so that a crash leaves no branch whose chat is unknown."""

    branch: str
    oid: str
    replaced: str


class Commenting(Struct, frozen=True, tag="comment"):
    """With a person's token, the text is all that tells DREW's comments from that person's."""

    digest: str


class PrOpened(Struct, frozen=True, tag="pr_opened"):
    pr: PrFacts


Record = TokenIssued | Used | Refused | Pushing | Commenting | PrOpened


class Authority(Protocol):
    async def grant(self, token_hash: str) -> Grant | None: ...

    async def record(self, turn: TurnId, record: Record) -> None:
        """Returns once the record is durable."""


def text_digest(text: str) -> str:
    """GitHub trims a comment and changes its line ends."""
    return hashlib.sha256(" ".join(text.split()).encode(errors="replace")).hexdigest()[:12]


def grant_for(
    state: State, token_hash: str, archived: Mapping[str, Mapping[str, str]], config: Config, now: float
) -> Grant | None:
    for chat in state.chats.values():
        if chat.run and chat.run.token_hash == token_hash and not chat.run.stopping:
            grant = Grant(
                turn=TurnId(chat.id, chat.run.number),
                repo=chat.repo,
                profile=chat.profile,
                capability=chat.run.capability,
                left_usd=left_usd(state, chat, config, now),
            )
            if grant.capability == "read":
                return grant
            prs = {source.pr: source.branch for source in chat.merged_sources} | {w.pr: w.branch for w in chat.watches}
            return replace(grant, write_set=write_set_of(state, chat, archived.get(chat.repo.lower())), prs=prs)
    return None


def with_record(state: State, turn: TurnId, record: Record, now: float) -> State:
    chat = state.chats[turn.chat]
    match record:
        case Pushing():
            return state.with_chat(_with_push(state, chat, record, now))
        case Commenting() if record.digest not in chat.comment_digests:
            return state.with_chat(
                replace(chat, comment_digests=(*chat.comment_digests, record.digest)[-_COMMENTS_KEPT:])
            )
        case PrOpened():
            return state.with_chat(arm_opened(state, chat, record.pr, now))
    run = chat.run
    return state.with_chat(_with_run_record(chat, run, record)) if run and run.number == turn.number else state


def _with_push(state: State, chat: Chat, pushing: Pushing, now: float) -> Chat:
    # Two chats can pass the guard with one new branch at once. The first to be recorded has it.
    if write_set_of(state, chat).refusal(pushing.branch):
        return chat
    before = chat.pushes.get(pushing.branch)
    push = Push(pushing.oid, pushing.replaced, now, before.first_at if before else now)
    return replace(chat, pushes=chat.pushes | {pushing.branch: push})


def _with_run_record(chat: Chat, run: Run, record: Record) -> Chat:
    match record:
        case TokenIssued():
            return with_run(chat, token_hash=record.token_hash)
        case Used():
            return with_run(chat, usage=run.usage | {record.key: record.usage})
        case Refused() if len(run.refusals) < _REFUSALS_KEPT:
            return with_run(chat, refusals=run.refusals | {record.key: record.refusal})
    return chat
