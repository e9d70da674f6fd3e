"""Which messages enter a running turn.

A correction is sent as soon as its author is known, and is routed meanwhile like any message. If it turns out to need
more than the turn has, it stays pending and gets a turn of its own as well.
"""

from collections.abc import Sequence

from msgspec.structs import replace

from drew.chats.parsing.corrections import calls_off_pushes, forbids_pushing, is_correction
from drew.config.schema import Config
from drew.model.access import Capability, allows, lowest
from drew.model.activity import Running
from drew.model.chat import Chat, with_run
from drew.model.front_ends.origin import GitHubThread
from drew.model.message import Message
from drew.model.prs.watch import PrToReview
from drew.model.state import State
from drew.model.turns.steering import Gains, Steer
from drew.permissions.gains import added_up, as_its_turn_has_it, gains_between
from drew.permissions.in_force import is_from_writer, suspension_of, turn_capability
from drew.permissions.public import is_sealed
from drew.turns.steering import in_line, shares_answer, with_steering
from drew.turns.visits import visit_for

_MOST_STEERS = 50


def with_correction(state: State, chat: Chat, message: Message, config: Config) -> Chat:
    """Takes a message that has not been routed yet. Any but a writer's correction changes nothing."""
    if not is_correction(message.text) or not _may_steer(state, chat, message, config):
        return chat
    message = replace(message, wants_no_push=forbids_pushing(message.text))
    chat = _entered(chat, message, interrupts=True)
    return _without_pushes(chat, message.id) if message.wants_no_push else chat


def with_ban_kept(chat: Chat, text: str, position: int = 0) -> Chat:
    """For a message that DREW has failed to take. A push cannot be taken back, so its "don't push" holds anyway."""
    undone = (*(chat.run.messages if chat.run else ()), *chat.inbox)
    if not calls_off_pushes(text) or all(one.was_written_after(position) for one in undone):
        return chat
    return _without_pushes(chat, message_id="")


def after_admission(state: State, before: Chat, chat: Chat, message_id: str, config: Config) -> Chat:
    """`chat` is `before` with the message routed and in its inbox."""
    message = next(one for one in reversed(chat.inbox) if one.id == message_id)
    gains = gains_between(before, chat)
    needed = turn_capability(state, chat, [message], config)
    takes_pushes = message.wants_no_push or forbids_pushing(message.text)
    visit = visit_for(chat, [message], needed)[1]

    def fits(capability: Capability, checked_out: PrToReview | None = None) -> bool:
        has_enough = allows(capability, lowest(needed, "comment") if takes_pushes else needed)
        return has_enough and gains == Gains() and not message.files and visit in (None, checked_out)

    if early := next((one for one in chat.answered_early if one.message_id == message_id), None):
        chat = replace(chat, answered_early=tuple(one for one in chat.answered_early if one != early))
        if fits(early.capability) and _is_last_word(before, message):
            return replace(chat, inbox=before.inbox)
    run = chat.run
    if run is None or not _may_steer(state, chat, message, config):
        return chat
    if fits(run.capability, run.visit) and shares_answer(chat, run, message):
        chat = with_steering(chat, fitting=(*run.steering.fitting, message_id))
    interrupts = is_correction(message.text)
    is_late = any(one.interrupts and one.message.was_written_after(message.position) for one in run.steering.steers)
    if interrupts:
        chat = _entered(chat, message, interrupts=True)
        chat = with_steering(chat, withheld=added_up(run.steering.withheld, gains))
    elif (is_late or config.mid_turn == "steer") and message in in_line(chat):
        chat = _entered(chat, message, is_late=is_late)
    else:
        return chat
    return _without_pushes(chat, message_id) if takes_pushes else chat


def _is_last_word(chat: Chat, message: Message) -> bool:
    """A writer's earlier message that is still to be done may be what it corrects, unless both are tried again."""
    undone = (*(chat.run.messages if chat.run and not chat.run.is_withdrawn else ()), *chat.pending)
    earlier = (one for one in undone if not one.was_written_after(message.position))
    return any(one.id == message.id for one in undone) or not any(one.may_write and not one.cause for one in earlier)


def _may_steer(state: State, chat: Chat, message: Message, config: Config) -> bool:
    run = chat.run
    if run is None or run.is_stopping or suspension_of(state, chat, config):
        return False
    # A message can reach DREW late. It is not about what was asked for after it.
    if all(one.was_written_after(message.position) for one in run.messages):
        return False
    return message.may_write and not message.cause and is_from_writer(state, config, message, chat)


def _may_enter(chat: Chat, run: Running, message: Message) -> bool:
    if run.is_on_fork or not all(one.may_write for one in run.messages):
        return False
    if is_sealed(chat, run):
        return shares_answer(chat, run, message)
    # It waits for a sealed turn, because this one has heard the thread.
    if message.is_public and not isinstance(chat.origin, GitHubThread):
        return False
    # One place's words are not for the readers of a public one.
    if any(one.is_public for one in run.messages) and not shares_answer(chat, run, message):
        return False
    # Write access to one repository on GitHub says nothing about the others that the turn has.
    if message.reply_to and not any(one.reply_to == message.reply_to for one in run.messages):
        return list(as_its_turn_has_it(chat).repos) == [message.reply_to.repo] and not chat.has_read_submodule
    return True


def _entered(chat: Chat, message: Message, interrupts: bool = False, is_late: bool = False) -> Chat:
    """What waits before it goes in first, since that may be what it corrects."""
    run = chat.run
    assert run
    sent = {one.id for one in run.heard}
    if message.id in sent or len(run.steering.steers) >= _MOST_STEERS or not _may_enter(chat, run, message):
        return chat
    earlier = (one for one in in_line(chat) if one.id != message.id and not one.was_written_after(message.position))
    steers = [Steer(message=one) for one in earlier if one.id not in sent and _may_enter(chat, run, one)]
    steers.append(Steer(message=message, interrupts=interrupts, is_late=is_late))
    return with_steering(chat, steers=(*run.steering.steers, *steers))


def _without_pushes(chat: Chat, message_id: str) -> Chat:
    """The message and those before it keep the limit, so that it holds if they get another turn."""

    def limited(messages: Sequence[Message]) -> tuple[Message, ...]:
        return tuple(replace(one, wants_no_push=True) if one.may_write else one for one in messages)

    end = next((place for place, one in enumerate(chat.inbox, start=1) if one.id == message_id), len(chat.inbox))
    if chat.run:
        chat = with_run(chat, messages=limited(chat.run.messages), capability=lowest(chat.run.capability, "comment"))
    return replace(chat, inbox=limited(chat.inbox[:end]) + chat.inbox[end:])
