"""Which chats get a turn now, and why the others wait."""

from collections.abc import Collection
from itertools import takewhile

from msgspec.structs import replace

from drew.config.schema import Config
from drew.host.room import LOW_DISK_BYTES
from drew.model.access import Capability, allows
from drew.model.activity import BackingOff, Claimed, Cleaning, Idle, RetryReason, Running, Waiting, WaitReason
from drew.model.chat import Chat, session_for, with_run
from drew.model.message import Message
from drew.model.outbox import queue_post
from drew.model.posts.chats import MustWait, NotAWriter, RoutingNotes
from drew.model.state import State
from drew.permissions.budgets.spend import day_left_usd
from drew.permissions.in_force import is_from_writer, turn_capability
from drew.prs.brief import due_message
from drew.prs.watch_turns import due_watch, with_turn_dispatched
from drew.turns.non_writers import before_turn, workspace_use
from drew.turns.placement import Capacity, Placement
from drew.turns.questions import before_newer_turn
from drew.turns.visits import visit_for

LONGEST_PAUSE_S = 3600
# A runner's restart, or a short turn ahead in line, is not worth a line in the thread.
QUIET_WAIT_S = 30
_FOR_ROOM = ("slot", "runner_full", "runner_away")
# A chat that filled the disk may run with this much free, so that it can delete things.
_ROOM_TO_TIDY_BYTES = 2**20


def claim_or_wait(
    state: State,
    config: Config,
    now: float,
    occupied: Collection[str],
    only: Collection[str] | None,
    free_disk_bytes: int,
    capacity: Capacity | None = None,
) -> State:
    """`occupied` chats may still have a container, though their turn is settled. `only` limits which chats count.

    `capacity` is that of the remote runners, if there are any. A chat that waits for one holds up no chat behind it.
    """
    # Most chats are at rest, and this runs after every commit.
    active = [
        chat for chat in state.chats.values() if chat.state == "active" or chat.inbox or type(chat.activity) is not Idle
    ]
    state = _with_waits_over(state, active, config, now)
    chats = [chat for chat in active if _wants_turn(chat) and (only is None or chat.id in only)]
    waiting = sorted((chat for chat in chats if _may_start(chat, now)), key=_place_in_line)
    unplaced = [chat for chat in chats if capacity and chat.run and chat.run.holds_slot and chat.run.needs_runner]
    if not waiting and not unplaced:
        return state
    running = {chat.id for chat in chats if chat.run and chat.run.holds_slot}
    placement = None
    if capacity:
        counted = (chat for chat in active if only is None or chat.id in only)
        placement = Placement(capacity, counted, (chat for chat in waiting if not chat.budget.is_used_up))
        # A turn that is started again at once has its slot already, so it goes before the line.
        for chat in unplaced:
            if no_room := placement.wait_reason(chat.id):
                running.remove(chat.id)
                state = state.with_chat(_with_wait(chat, Waiting(no_room, since=now)))
            else:
                state = state.with_chat(with_run(chat, runner=placement.take(chat.id)))
    free = config.max_running_turns - len(running | set(occupied))
    soon_free = config.max_running_turns - len(running)
    hold = global_hold(state, config, now)
    for chat in waiting:
        no_room = placement.wait_reason(chat.id) if placement else None
        reason = _wait_reason(chat, hold or _disk_hold(chat, free_disk_bytes), soon_free, no_room)
        if reason and placement and reason in _FOR_ROOM:
            chat = _waiting_for_room(chat, reason, now)
        elif reason:
            chat = _told_to_wait(chat, reason)
        else:
            soon_free -= 1
            runner = placement.take(chat.id) if placement else ""
            if free > 0 and chat.id not in occupied:
                chat = with_run(_claim_next(state, chat, config, now), runner=runner)
                free -= 1
        state = state.with_chat(chat)
    return state


def waits_for_room(chat: Chat) -> bool:
    """On remote runners. Time alone can end such a wait, or make it worth a line."""
    if isinstance(chat.activity, BackingOff):
        return chat.activity.told in _FOR_ROOM
    wait = _wait_of(chat)
    return wait is not None and wait.reason in _FOR_ROOM


def global_hold(state: State, config: Config, now: float) -> WaitReason | None:
    """What keeps every chat from starting a turn."""
    if state.paused:
        return "pause"
    return "daily_cap" if day_left_usd(state, config, now) <= 0 else None


def claim(
    chat: Chat, messages: tuple[Message, ...], capability: Capability, now: float, retry: RetryReason | None = None
) -> Chat:
    number = chat.turns + 1
    visit_repo, visit = visit_for(chat, messages, capability)
    use = "copy" if visit else workspace_use(chat, messages, capability)
    chat = before_turn(before_newer_turn(chat, messages), messages, use)
    resume = chat.session.exists and not visit and retry not in ("no_session", "session_rejected")
    run = Running(
        number=number,
        messages=messages,
        capability=capability,
        session_id=chat.session.id if resume else session_for(chat.id, number),
        resume=resume,
        claimed_at=now,
        workspace_use=use,
        visit=visit,
        visit_repo=visit_repo,
        retry=retry,
    )
    workspace = replace(chat.workspace, exists=True, cancelled=False)
    return replace(chat, activity=run, turns=number, workspace=workspace, updated_at=now)


def _with_waits_over(state: State, chats: Collection[Chat], config: Config, now: float) -> State:
    """An event that waited may have passed. The chat must be told again the next time that it waits."""
    over = [chat for chat in chats if isinstance(chat.activity, Waiting) and not _wants_turn(chat)]
    hold = global_hold(state, config, now) if over else None
    for chat in over:
        if hold is None or chat.activity != Waiting(hold):
            state = state.with_chat(replace(chat, activity=Idle()))
    return state


def _wants_turn(chat: Chat) -> bool:
    return bool(chat.inbox or isinstance(chat.activity, Running | BackingOff) or due_watch(chat))


def _may_start(chat: Chat, now: float) -> bool:
    if chat.outbox.parked:
        return False
    match chat.activity:
        case Idle() | Waiting():
            return True
        case BackingOff(retry_at=retry_at):
            # A pause that looks longer than any that is set means that the clock went back.
            return not 0 < retry_at - now <= LONGEST_PAUSE_S
        case Running() as run:
            return not run.holds_slot
        case Cleaning():
            return False


def _queued(chat: Chat) -> tuple[Message, ...]:
    return (*chat.run.messages, *chat.pending) if chat.run else chat.pending


def _has_people_waiting(chat: Chat) -> bool:
    return any(not message.cause for message in _queued(chat))


def _place_in_line(chat: Chat) -> tuple[bool, float]:
    queued = _queued(chat)
    return not _has_people_waiting(chat), queued[0].at if queued else chat.updated_at


def _disk_hold(chat: Chat, free_disk_bytes: int) -> WaitReason | None:
    return "disk" if free_disk_bytes < (_ROOM_TO_TIDY_BYTES if chat.workspace.overflowed else LOW_DISK_BYTES) else None


def _wait_reason(
    chat: Chat, hold: WaitReason | None, slots_soon_free: int, no_room: WaitReason | None
) -> WaitReason | None:
    if chat.budget.is_used_up:
        return "cap"
    return hold or ("slot" if slots_soon_free <= 0 and no_room != "runner_away" else no_room)


def _wait_of(chat: Chat) -> Waiting | None:
    if chat.run:
        return chat.run.put_back
    return chat.activity if isinstance(chat.activity, Waiting) else None


def _with_wait(chat: Chat, wait: Waiting) -> Chat:
    match chat.activity:
        case Running(stage=Claimed() as stage):
            return with_run(chat, stage=replace(stage, put_back=wait))
        case BackingOff() as backing_off:
            return replace(chat, activity=replace(backing_off, told=wait.reason))
    return replace(chat, activity=wait)


def _told_to_wait(chat: Chat, reason: WaitReason) -> Chat:
    # An event's phase line has been posted. That it waits for a slot or at the chat's cap needs no other.
    if reason in ("slot", "cap") and not _has_people_waiting(chat):
        return chat
    waiting = _with_wait(chat, Waiting(reason))
    line = MustWait(reason, chat.requester, chat.routine)
    return chat if waiting.activity == chat.activity else queue_post(waiting, line)


def _waiting_for_room(chat: Chat, reason: WaitReason, now: float) -> Chat:
    """However often the reason changes, a wait has at most one line that DREW is busy and one that a runner is away."""
    before = _wait_of(chat)
    since, told = (before.since, before.told) if before and before.since is not None else (now, ())
    is_long = abs(now - since) >= QUIET_WAIT_S
    if reason == "runner_away":
        # Every runner is away for a moment when the engine starts, so this reason gets a quiet time of its own.
        if not (before and before.reason == reason) and (told or is_long):
            since, is_long = now, False
        is_due = is_long and reason not in told
    else:
        is_due = (is_long or reason == "slot") and not told and _has_people_waiting(chat)
    # After an outage the chat has been told that DREW keeps trying.
    if is_due and not isinstance(chat.activity, BackingOff):
        return queue_post(_with_wait(chat, Waiting(reason, since, (*told, reason))), MustWait(reason, chat.requester))
    waiting = _with_wait(chat, Waiting(reason, since, told))
    return chat if waiting.activity == chat.activity else waiting


def _claim_next(state: State, chat: Chat, config: Config, now: float) -> Chat:
    if chat.run and isinstance(chat.run.stage, Claimed):
        return with_run(chat, stage=replace(chat.run.stage, put_back=None), claimed_at=now)
    return _claim_pending(state, chat, config, now) if chat.pending else _claim_event(chat, now)


def _claim_pending(state: State, chat: Chat, config: Config, now: float) -> Chat:
    """All that waits becomes one turn, but the words of someone who may not write never run with write access."""
    first, before = chat.pending[0], chat.activity
    capability = turn_capability(state, chat, [first], config)

    def joins(message: Message) -> bool:
        # An answer goes where it was asked for, and one place's words are not for the readers of another.
        return message.reply_to == first.reply_to and turn_capability(state, chat, [message], config) == capability

    batch = tuple(takewhile(joins, chat.pending))
    authors = (one.author for one in batch if one.may_write and not is_from_writer(state, config, one, chat))
    if former_writers := dict.fromkeys(authors):
        # From here on they count as a non-writer's, so their authors are told once, however often the turn is retried.
        batch = tuple(replace(one, may_write=False) if one.author in former_writers else one for one in batch)
        if allows(chat.capability, "comment") and not chat.restriction:
            chat = queue_post(chat, RoutingNotes(tuple(map(NotAWriter, former_writers))))
    chat = replace(chat, inbox=chat.pending[len(batch) :])
    if isinstance(before, BackingOff):
        return with_run(claim(chat, batch, capability, now, "outage"), outage_since=before.since)
    return claim(chat, batch, capability, now)


def _claim_event(chat: Chat, now: float) -> Chat:
    watch = due_watch(chat)
    assert watch
    return claim(with_turn_dispatched(chat, watch, now), (due_message(watch, chat.turns + 1, now),), "write", now)
