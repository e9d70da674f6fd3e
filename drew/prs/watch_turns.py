"""What turns and replies do to a chat's watches."""

from collections.abc import Callable, Iterable

from msgspec.structs import replace

from drew.model.activity import Running
from drew.model.chat import Chat, with_watch, with_work_in
from drew.model.message import Message
from drew.model.prs.watch import DriveState, Watch, remembered

# More comments than a pull request can hold, since one that is forgotten would be new feedback again.
_HANDLED_KEPT = 20_000


def due_watch(chat: Chat) -> Watch | None:
    due = (watch for watch in chat.watches if watch.due and watch.judged_at_turn == chat.turns)
    return min(due, key=lambda watch: watch.dispatched_at, default=None)


def with_turn_dispatched(chat: Chat, watch: Watch, now: float) -> Chat:
    """Committed together with the turn's claim, so a crash can neither lose the turn nor start it twice."""
    assert watch.brief
    state = replace(watch.drive, still_since=now)
    fingerprints = (watch.fingerprint, watch.brief.fingerprint_after)
    if watch.due == "wake":
        state = replace(state, woken=remembered(state.woken, *fingerprints), wakes=state.wakes + 1)
    elif state.ended:
        state = replace(state, ended=False, began_at=now)
    if watch.phase != "ci":
        state = replace(state, fired=remembered(state.fired, *fingerprints))
    if failing := watch.brief.failed_checks:
        attempts = {name: state.fix_attempts.get(name, 0) + 1 for name in failing}
        state = replace(state, fix_attempts=attempts, gave_up="" if state.gave_up == "attempts" else state.gave_up)
    chat = with_watch(chat, replace(watch, drive=state, due="", dispatched_at=now))
    return with_work_in(chat, watch.repo, branch=watch.branch)


def after_turn(chat: Chat, run: Running, answered: bool, now: float) -> Chat:
    return _with_each_watch(chat, lambda watch: _after_turn(watch, run, answered, now))


def _with_each_watch(chat: Chat, change: Callable[[Watch], Watch]) -> Chat:
    for work in chat.repos.values():
        chat = with_work_in(chat, work.key, watches=tuple(map(change, work.watches)))
    return chat


def _after_turn(watch: Watch, run: Running, answered: bool, now: float) -> Watch:
    causes = [message.cause for message in run.messages if message.cause and message.cause.key == watch.key]
    from_people = [message for message in run.messages if not message.cause]
    state = watch.drive
    if causes or from_people:
        state = replace(state, still_since=now)
    for cause in causes:
        if answered:
            watch = replace(watch, handled=remembered(watch.handled, *cause.feedback, limit=_HANDLED_KEPT))
        elif run.is_stopping:
            state = _after_stop(state, cause.fingerprint)
    opened_by_turn = watch.opened_by_drew and watch.armed_at >= run.claimed_at
    armed_by_its_message = any(message.at == watch.armed_at for message in from_people)
    if answered and run.capability == "write" and (opened_by_turn or armed_by_its_message):
        watch = replace(watch, reviewed_until=run.claimed_at)
    return replace(watch, drive=state, due="")


def with_events_stopped(chat: Chat, dropped: Iterable[Message]) -> Chat:
    """For the messages that a `stop` drops. An event is among them while it waits out an outage."""
    for message in dropped:
        if message.cause and (watch := chat.watch(message.cause.key)):
            chat = with_watch(chat, replace(watch, drive=_after_stop(watch.drive, message.cause.fingerprint)))
    return chat


def _after_stop(state: DriveState, fingerprint: str) -> DriveState:
    """Someone stopped its turn, so the fingerprint gets no wake and no escalation either."""
    return replace(
        state, woken=remembered(state.woken, fingerprint), escalated=remembered(state.escalated, fingerprint)
    )


def after_reply(chat: Chat, now: float) -> Chat:
    """A person has written, so each drive gets its wakes, its attempts and its lifetime anew."""

    def renewed(watch: Watch) -> Watch:
        state = replace(watch.drive, began_at=now, still_since=now, wakes=0, fix_attempts={}, gave_up="", ended=False)
        return replace(watch, drive=state)

    return _with_each_watch(replace(chat, needs_person=chat.question is not None), renewed)
