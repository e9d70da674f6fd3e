"""Follows each run in its chat. `apply` ends every event with this, so no other rule has to know about routines."""

from collections.abc import Iterable

from msgspec.structs import replace

from drew.chats.inbox import keeping_only
from drew.chats.upkeep.set_aside import with_work_set_aside
from drew.model.chat import Chat
from drew.model.message import Message
from drew.model.outbox import queue_post, with_post_changed
from drew.model.posts.routines import RunGivenUp
from drew.model.routines.routine import RoutineRun, RunResult
from drew.model.state import State
from drew.model.turns.turn import ResultName
from drew.routines.runs import with_run_ended
from drew.wording.routines import runs as wording


def with_runs_followed(before: State, after: State, turn_result: ResultName | None) -> State:
    """`turn_result` is that of the turn which this step has ended, if it has ended one."""
    if not after.routines.known and not after.routines.runs:
        return after
    if after.chats is not before.chats:
        after = _with_costs_counted(before, after)
    for run in after.routines.runs:
        if run.chat_id:
            after = _followed(before, after, run, turn_result)
    return after


def _followed(before: State, state: State, run: RoutineRun, turn_result: ResultName | None) -> State:
    chat = state.chats.get(run.chat_id)
    if chat and chat.run and _is_among(run, chat.run.messages):
        return state
    # A run that cannot have its turn is given up. Kept for later, it would hold up every run after it.
    if chat and chat.restriction and _is_among(run, chat.restriction.messages):
        held = replace(chat.restriction, messages=_others(run, chat.restriction.messages))
        return _given_up(state, replace(chat, restriction=held), run, chat.restriction.messages, wording.CHAT_SUSPENDED)
    if chat and _is_among(run, chat.pending):
        if cause := _why_stuck(chat):
            return _given_up(state, keeping_only(chat, _others(run, chat.pending)), run, chat.pending, cause)
        return state
    earlier = before.chats.get(run.chat_id)
    was_running = earlier and earlier.run and _is_among(run, earlier.run.messages)
    result: RunResult = turn_result if was_running and turn_result and turn_result != "retried" else "dropped"
    return with_run_ended(state, run, result)


def _given_up(state: State, chat: Chat, run: RoutineRun, waiting: Iterable[Message], cause: str) -> State:
    """`waiting` had the run's message, which `chat` no longer has. Its thread is told once it can be."""
    refs = tuple(message.ref for message in waiting if message.id == run.id and message.ref)
    chat = queue_post(chat, RunGivenUp(cause))
    chat = with_work_set_aside(with_post_changed(chat, chat.outbox.posts[-1].id, ends=refs))
    return with_run_ended(state.with_chat(chat), run, "failed", cause)


def _why_stuck(chat: Chat) -> str:
    if chat.outbox.parked:
        return wording.thread_refused(chat.outbox.parked)
    return wording.AT_CAP if chat.budget.is_used_up else ""


def _is_among(run: RoutineRun, messages: Iterable[Message]) -> bool:
    return any(message.id == run.id for message in messages)


def _others(run: RoutineRun, messages: Iterable[Message]) -> tuple[Message, ...]:
    return tuple(message for message in messages if message.id != run.id)


def _with_costs_counted(before: State, state: State) -> State:
    for chat in state.chats.values():
        if not chat.routine or (routine := state.routines.known.get(chat.routine)) is None:
            continue
        # A chat that comes back from the archive was counted while it ran.
        added_usd = chat.budget.spent_usd - before.chats.get(chat.id, chat).budget.spent_usd
        if added_usd:
            last = routine.last
            if last and last.chat_id == chat.id:
                last = replace(last, cost_usd=chat.budget.spent_usd)
            counted = replace(routine, spent_usd=round(routine.spent_usd + added_usd, 6), last=last)
            state = state.with_routines(known=state.routines.known | {chat.routine: counted})
    return state
