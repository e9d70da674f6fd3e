"""What turns and replies do to a chat's watches."""

from msgspec.structs import replace

from drew.chat import Chat, Run, with_watch
from drew.watch import Watch, remembered

_HANDLED_KEPT = 1000


def due_watch(chat: Chat) -> Watch | None:
    due = (watch for watch in chat.watches if watch.due and watch.judged_at_turn == chat.turns)
    return min(due, key=lambda watch: watch.dispatched_at, default=None)


def dispatched(chat: Chat, watch: Watch, now: float) -> Chat:
    """Committed together with the turn's claim, so a crash can neither lose the event nor fire it again."""
    assert watch.brief
    state, marks = watch.drive, (watch.fingerprint, watch.brief.fingerprint_after)
    if watch.due == "wake":
        state = replace(state, woken=remembered(state.woken, *marks), wakes=state.wakes + 1)
    elif state.ended:
        state = replace(state, ended=False, began_at=now)
    attempts = {name: state.fix_attempts.get(name, 0) + 1 for name in watch.brief.failed_checks} or state.fix_attempts
    fired = remembered(state.fired, *marks) if watch.phase != "ci" else state.fired
    gave_up = "" if state.gave_up == "attempts" and watch.brief.failed_checks else state.gave_up
    state = replace(state, fired=fired, fix_attempts=attempts, gave_up=gave_up, still_since=now)
    return replace(with_watch(chat, replace(watch, drive=state, due="", dispatched_at=now)), branch=watch.branch)


def after_turn(chat: Chat, run: Run, answered: bool, now: float) -> Chat:
    return replace(chat, watches=tuple(_after_turn(watch, run, answered, now) for watch in chat.watches))


def _after_turn(watch: Watch, run: Run, answered: bool, now: float) -> Watch:
    causes = [message.cause for message in run.messages if message.cause and message.cause.pr == watch.pr]
    state = watch.drive
    if causes or not all(message.cause for message in run.messages):
        state = replace(state, still_since=now)
    for cause in causes:
        if answered:
            watch = replace(watch, handled=remembered(watch.handled, *cause.feedback, limit=_HANDLED_KEPT))
        elif run.stopping:
            marks = (cause.fingerprint,)
            state = replace(state, woken=remembered(state.woken, *marks), escalated=remembered(state.escalated, *marks))
    armed_by_turn = watch.opened_by_drew and watch.armed_at >= run.claimed_at
    took_it_on = armed_by_turn or any(message.at == watch.armed_at for message in run.messages)
    if answered and took_it_on and run.capability == "write":
        watch = replace(watch, reviewed_until=run.claimed_at)
    return replace(watch, drive=state, due="")


def after_reply(chat: Chat, now: float) -> Chat:
    """A person is here, so every budget starts again."""

    def renewed(watch: Watch) -> Watch:
        state = replace(watch.drive, began_at=now, still_since=now, wakes=0, fix_attempts={}, gave_up="", ended=False)
        return replace(watch, drive=state)

    return replace(chat, needs_person=False, watches=tuple(map(renewed, chat.watches)))
