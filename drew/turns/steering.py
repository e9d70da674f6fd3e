"""Which of the messages that were sent into a turn it has dealt with when it ends."""

import uuid
from collections.abc import Collection

from msgspec.structs import replace

from drew.model.access import lowest
from drew.model.activity import Running
from drew.model.chat import Chat, with_run
from drew.model.front_ends.origin import GitHubThread
from drew.model.message import Message
from drew.model.turns.steering import AnsweredEarly, Steer
from drew.model.turns.turn import TurnId, TurnRecord

_ANSWERED_EARLY_KEPT = 20


def steer_id(turn: TurnId, message: Message) -> str:
    """Derived rather than drawn, so that an engine which sends it again after a crash sends the same one."""
    return str(uuid.uuid5(uuid.NAMESPACE_URL, f"drew:{turn.chat}:{turn.number}:{message.id}"))


def with_taken_joined(chat: Chat, taken: Collection[str]) -> Chat:
    """For a run that is ending. The messages that it took, and that need no turn of their own, become its own."""
    run = chat.run
    if run is None or not run.steering.steers:
        return chat
    turn = TurnId(chat.id, run.number)
    sent = [one.message for one in run.steering.steers if steer_id(turn, one.message) in taken]
    sent_ids, joined = {one.id for one in sent}, []
    for message in in_line(chat):
        if message.id not in sent_ids:
            break
        joined.append(message)
    chat = _without_waiting(chat, joined)
    known = {*run.steering.fitting, *(one.id for one in _waiting(chat))}
    is_in_order = not any(one.may_write for one in _waiting(chat))
    unrouted = [one for one in sent if is_in_order and one.id not in known and shares_answer(chat, run, one)]
    early = (*chat.answered_early, *(AnsweredEarly(one.id, run.capability) for one in unrouted if not one.files))
    joined += [one for one in unrouted if not one.files]
    chat = replace(chat, answered_early=early[-_ANSWERED_EARLY_KEPT:])
    left = tuple(one for one in run.steering.steers if one.message.id not in {other.id for other in joined})
    return with_run(with_steering(chat, steers=left), messages=(*run.messages, *joined))


def as_recorded(chat: Chat, record: TurnRecord) -> Chat:
    """For a run that has ended and is settled again. It must come to the same posts, which may be out already.

    A ledger from a backup lacks what the run asked since, and which messages it took.
    """
    run = chat.run
    if run is None or run.is_withdrawn or record.result == "retried":
        return chat
    own, taken = record.messages[: len(run.messages)], record.messages[len(run.messages) :]
    steers, waiting = tuple(Steer(message=one) for one in taken), {one.id for one in _waiting(chat)}
    chat = with_steering(chat, steers=steers, fitting=tuple(one.id for one in taken if one.id in waiting))
    return with_run(chat, messages=own, ask=record.ask, capability=lowest(run.capability, record.capability))


def taken_as_recorded(turn: TurnId, taken: Collection[str], record: TurnRecord) -> tuple[str, ...]:
    """A message that the record lacks was left for a turn of its own, and an answer may be out without it."""
    recorded = {steer_id(turn, message) for message in record.messages}
    return tuple(one for one in taken if one in recorded)


def shares_answer(chat: Chat, run: Running, message: Message) -> bool:
    """Whether the turn's answer may be posted where the message was written, and its words where the answer goes."""
    home = chat.origin.place if isinstance(chat.origin, GitHubThread) else None
    # A watcher's turn has no place of its own, and takes that of the first message that joins it.
    asked = [one for one in run.messages if not one.cause] or [
        one for one in _waiting(chat) if one.id in run.steering.fitting[:1]
    ]
    if places := {one.reply_to or home for one in asked}:
        return places == {message.reply_to or home}
    return home is not None or not message.is_public


def in_line(chat: Chat) -> list[Message]:
    """The pending messages that this turn can deal with, up to the first writer's that has to wait for the next."""
    assert chat.run
    line = []
    for message in _waiting(chat):
        if message.id in chat.run.steering.fitting:
            line.append(message)
        elif message.may_write and not message.cause:
            break
    return line


def _waiting(chat: Chat) -> tuple[Message, ...]:
    """A chat that is suspended during its turn has its messages set aside."""
    if chat.restriction and chat.restriction.is_suspension:
        return (*chat.restriction.messages, *chat.inbox)
    return chat.inbox


def _without_waiting(chat: Chat, gone: Collection[Message]) -> Chat:
    if chat.restriction:
        set_aside = tuple(one for one in chat.restriction.messages if one not in gone)
        chat = replace(chat, restriction=replace(chat.restriction, messages=set_aside))
    return replace(chat, inbox=tuple(one for one in chat.inbox if one not in gone))


def with_steering(chat: Chat, **changes: object) -> Chat:
    return with_run(chat, steering=replace(chat.run.steering, **changes)) if chat.run else chat
