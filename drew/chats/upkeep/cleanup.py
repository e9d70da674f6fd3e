"""When a chat is done, loses its checkout or its whole workspace, and leaves the ledger."""

from collections.abc import Collection, Iterator

from msgspec.structs import replace

from drew.config.schema import Config
from drew.host.room import LOW_DISK_BYTES
from drew.model.activity import Cleaning, CleanupScope, Idle
from drew.model.chat import Chat, Workspace, with_session, with_workspace
from drew.model.outbox import REFUSED_POSTS_WAIT_S, queue_post
from drew.model.posts.chats import QuestionLapsed
from drew.model.prs.watch import FIXING, Watch
from drew.model.state import State
from drew.prs.observe import turn_allowed_at
from drew.turns.questions import retired

DONE_CHATS_KEPT = 1000
# Each is a container, and a chat can start no turn until its own is over. So no more are claimed than are begun.
_CLEANUPS_AT_ONCE = 2
_QUESTION_WAITS_S = 7 * 86400
_SAVE_AGAIN_AFTER_S = 3600
# An event is due only once the watcher has read the pull request again.
_NEXT_READING_WITHIN_S = 600


def with_idle_chats_done(state: State, config: Config, now: float) -> State:
    idle = {
        chat.id: replace(_without_question(chat), state="done", needs_person=False, updated_at=now)
        for chat in state.chats.values()
        if chat.state == "active"
        and now - chat.updated_at >= max(config.chat_idle_s, _QUESTION_WAITS_S if chat.question else 0)
        and not (chat.watches or _has_work(chat))
    }
    return replace(state, chats=state.chats | idle) if idle else state


def _without_question(chat: Chat) -> Chat:
    return queue_post(retired(chat), QuestionLapsed(chat.question.people[0])) if chat.question else chat


def with_cleanups_claimed(
    state: State, leaving: Collection[str], free_disk_bytes: int, config: Config, now: float
) -> State:
    """The claim and the scheduler's both replace `Idle` in one commit, so only one of the two can have a chat."""
    cleaning = {chat.id for chat in state.chats.values() if isinstance(chat.activity, Cleaning)}
    for chat, scope in _cleanups_due(state, leaving, free_disk_bytes < LOW_DISK_BYTES, config, now):
        if len(cleaning) >= _CLEANUPS_AT_ONCE:
            break
        if chat.id not in cleaning:
            cleaning.add(chat.id)
            state = state.with_chat(replace(chat, activity=Cleaning(scope)))
    return state


def _cleanups_due(
    state: State, leaving: Collection[str], is_disk_low: bool, config: Config, now: float
) -> Iterator[tuple[Chat, CleanupScope]]:
    """The most urgent first. A chat may come twice, and then the first counts."""
    stored = [
        chat for chat in state.chats.values() if chat.workspace.is_on_disk and type(chat.activity) is not Cleaning
    ]
    checkouts = [chat for chat in stored if chat.workspace.exists]
    done = [chat for chat in stored if chat.state == "done"]

    for chat in done:
        is_hog = chat.workspace.overflowed or is_disk_low
        if chat.workspace.exists and chat.workspace.cancelled and is_hog and _is_at_rest(chat, now):
            yield chat, "trimmed_checkout"

    ended = [chat for chat in done if _has_expired(chat, config, now)]
    if len(done) > DONE_CHATS_KEPT:
        ended += [chat for chat in sorted(done, key=_eviction_order)[:-DONE_CHATS_KEPT] if not chat.workspace.exists]
    yield from ((chat, "workspace") for chat in ended if _is_free(chat, config, now))
    # Such a chat's event cannot run until the chat has left its runner.
    yield from ((chat, "workspace") for chat in stored if chat.id in leaving and _is_at_rest(chat, now))

    yield from ((chat, "checkout") for chat in _to_evict(checkouts, is_disk_low, config, now))


def _to_evict(checkouts: list[Chat], is_disk_low: bool, config: Config, now: float) -> list[Chat]:
    if is_disk_low:
        # Saving a chat that filled the disk would only write the same again.
        others = (chat for chat in checkouts if not chat.workspace.overflowed and _is_free(chat, config, now))
        return sorted(others, key=_eviction_order)
    # One that could not be saved is tried again, but it does not count: another chat would lose its own instead.
    again = [chat for chat in checkouts if chat.workspace.save_failed_at and _is_free(chat, config, now)]
    counted = [chat for chat in checkouts if not chat.workspace.save_failed_at]
    excess = len(counted) - config.chat_max_workspaces
    if excess <= 0:
        return again
    return sorted((chat for chat in counted if _is_free(chat, config, now)), key=_eviction_order)[:excess] + again


def with_cancel_noted(chat: Chat) -> Chat:
    """A checkout that was too large to save gets a new attempt at once, since now it may be trimmed."""
    if not chat.workspace.exists or chat.workspace.cancelled:
        return chat
    return with_workspace(chat, cancelled=True, save_failed_at=0)


def cleaned(chat: Chat, saved_work: str) -> Chat:
    if not isinstance(chat.activity, Cleaning):
        return chat
    before, keeps_session = chat.workspace, chat.activity.scope != "workspace"
    workspace = Workspace(evicted=keeps_session, saved_work=saved_work or before.saved_work)
    return replace(
        with_session(chat, exists=chat.session.exists and keeps_session), activity=Idle(), workspace=workspace
    )


def not_cleaned(chat: Chat, cause: str, now: float) -> Chat:
    if not isinstance(chat.activity, Cleaning):
        return chat
    return replace(with_workspace(chat, save_failed_at=now, save_error=cause), activity=Idle())


def to_archive(state: State, in_use: Collection[str], config: Config, now: float) -> list[Chat]:
    """Done chats with no workspace: those past their TTL, and the oldest beyond what a commit can carry lightly.

    `in_use` has the ids of chats that a front end still has business with.
    """

    def can_leave(chat: Chat) -> bool:
        if chat.workspace.is_on_disk or chat.id in in_use or (chat.restriction and chat.restriction.holds_work):
            return False
        has_waited = bool(chat.outbox.parked) and now - chat.updated_at >= REFUSED_POSTS_WAIT_S
        return not _has_work(chat) and (not chat.outbox.posts or has_waited)

    done = [chat for chat in state.chats.values() if chat.state == "done" and not chat.workspace.exists]
    resting = sorted(filter(can_leave, done), key=lambda chat: chat.updated_at)
    return resting[: max(len(done) - DONE_CHATS_KEPT, sum(_has_expired(chat, config, now) for chat in resting))]


def without_archived(state: State, archived: Collection[Chat], in_use: Collection[str]) -> State:
    """A chat that was revived while its file was written stays."""
    gone = {chat.id for chat in archived if state.chats.get(chat.id) == chat and chat.id not in in_use}
    return replace(state, chats={chat.id: chat for chat in state.chats.values() if chat.id not in gone})


def _eviction_order(chat: Chat) -> tuple[bool, float]:
    return chat.state != "done", chat.updated_at


def _has_expired(chat: Chat, config: Config, now: float) -> bool:
    return chat.state == "done" and now - chat.updated_at >= config.chat_ttl_s


def _has_work(chat: Chat) -> bool:
    return bool(chat.run or chat.pending)


def _is_at_rest(chat: Chat, now: float) -> bool:
    failed_at = chat.workspace.save_failed_at
    failed_lately = bool(failed_at) and abs(now - failed_at) < _SAVE_AGAIN_AFTER_S
    return isinstance(chat.activity, Idle) and not chat.inbox and not failed_lately


def _is_free(chat: Chat, config: Config, now: float) -> bool:
    # The events of a chat at its cap run no turn.
    awaits_event = not chat.budget.is_used_up and any(_awaits_turn(watch, config, now) for watch in chat.watches)
    return _is_at_rest(chat, now) and not awaits_event


def _awaits_turn(watch: Watch, config: Config, now: float) -> bool:
    """Its event is due, or only waits for running checks, a cooldown or a person's grace."""
    is_new = watch.phase in FIXING and watch.fingerprint not in watch.drive.fired
    is_held = watch.checks_running or now < turn_allowed_at(watch, config) + _NEXT_READING_WITHIN_S
    return bool(watch.due) or (is_new and is_held)
