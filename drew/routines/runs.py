"""A routine's runs in the ledger, from the decision to start one to the count of its result."""

from msgspec.structs import replace

from drew.model.message import OPERATOR
from drew.model.outbox import REFUSED_POSTS_WAIT_S
from drew.model.posts.post import Line
from drew.model.posts.routines import PauseReason, RoutinePaused
from drew.model.routines.routine import ChannelNotice, LastRun, RoutineId, RoutineRun, RunResult
from drew.model.state import State

MOST_FAILURES = 3


def with_routine(state: State, routine: RoutineId, **changes: object) -> State:
    changed = replace(state.routines.of(routine), **changes)
    return state.with_routines(known=state.routines.known | {routine.key: changed})


def with_run_queued(state: State, run: RoutineRun, now: float) -> State:
    """The one way to start a run. Whether a pause or another run forbids it is for the caller to decide."""
    if state.routines.run(run.id):
        return state
    state = with_routine(state, run.routine, runs=state.routines.of(run.routine).runs + 1, last=LastRun(at=now))
    return state.with_routines(runs=(*state.routines.runs, run))


def with_run_changed(state: State, run: RoutineRun) -> State:
    return state.with_routines(runs=tuple(run if old.id == run.id else old for old in state.routines.runs))


def with_run_ended(state: State, run: RoutineRun, result: RunResult, cause: str = "") -> State:
    """A run that was stopped or dropped says nothing about whether the routine works."""
    routine = state.routines.of(run.routine)
    state = state.with_routines(runs=tuple(other for other in state.routines.runs if other.id != run.id))
    if run.routine.key not in state.routines.known:
        return state
    failures = {"answered": 0, "failed": routine.failures + 1}.get(result, routine.failures)
    if result == "failed" and run.new_pr and not run.chat_id:
        state = with_routine(state, run.routine, unstarted=(*routine.unstarted, run.new_pr))
        # A pull request counts once, so that one which can never start does not pause the trigger for all.
        failures = failures if run.new_pr.attempts == 1 else routine.failures
    last = routine.last
    if last and last.chat_id == run.chat_id:
        last = replace(last, result=result, cause=cause)
    state = with_routine(state, run.routine, failures=failures, last=last)
    if result != "failed" or failures < MOST_FAILURES or routine.paused:
        return state
    chat = state.chats.get(run.chat_id)
    line = replace(pause_line(run.routine, "failures", run.author), was_at_cap=bool(chat and chat.budget.is_used_up))
    return with_notice(with_paused(state, run.routine, "failures"), f"{run.id}:paused", run.channel, line, run.due_at)


def pause_line(routine: RoutineId, reason: PauseReason, author: str) -> RoutinePaused:
    maker = "" if author == OPERATOR else author
    return RoutinePaused(kind=routine.kind, name=routine.name, reason=reason, user=maker)


def with_paused(state: State, routine: RoutineId, reason: PauseReason) -> State:
    return with_routine(state, routine, paused=reason)


def with_resumed(state: State, routine: RoutineId) -> State:
    """A line about the pause that the channel has refused so far would now be false."""
    notices = tuple(one for one in state.routines.notices if not _is_refused_pause_line(one, routine))
    return with_routine(state.with_routines(notices=notices), routine, paused=None, failures=0)


def _is_refused_pause_line(notice: ChannelNotice, routine: RoutineId) -> bool:
    line = notice.line
    is_about_it = isinstance(line, RoutinePaused) and RoutineId(line.kind, line.name).key == routine.key
    return is_about_it and notice.refused_at is not None


def without_routine(state: State, routine: RoutineId) -> State:
    """A run that has its chat goes on, as any chat does. One that has none yet never starts."""
    known = {key: one for key, one in state.routines.known.items() if key != routine.key}
    runs = tuple(run for run in state.routines.runs if run.routine.key != routine.key or run.chat_id)
    return state.with_routines(known=known, runs=runs)


def with_notice(state: State, notice_id: str, channel: str, line: Line, at: float) -> State:
    """Queues a line for the channel. With no channel, it goes to the log."""
    if state.routines.notice(notice_id):
        return state
    notice = ChannelNotice(id=notice_id, at=at, channel=channel, line=line)
    return state.with_routines(notices=(*state.routines.notices, notice))


def with_notice_refused(state: State, notice_id: str, now: float) -> State:
    """It is kept for as long as a thread's post would be."""
    notice = state.routines.notice(notice_id)
    if notice is None:
        return state
    if notice.refused_at is None:
        notices = (replace(one, refused_at=now) if one is notice else one for one in state.routines.notices)
        return state.with_routines(notices=tuple(notices))
    return state if now - notice.refused_at < REFUSED_POSTS_WAIT_S else without_notice(state, notice_id)


def without_notice(state: State, notice_id: str) -> State:
    return state.with_routines(notices=tuple(one for one in state.routines.notices if one.id != notice_id))
