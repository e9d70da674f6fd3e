"""Which chats get a turn now, and why the others wait."""

from collections.abc import Callable, Collection
from itertools import takewhile

from msgspec.structs import replace

from drew.brief import due_message
from drew.chat import Chat, Message, Retry, Run, Wait, say, session_for
from drew.config import Capability, Config
from drew.spend import day_left_usd
from drew.state import State
from drew.watch_turns import dispatched, due_watch
from drew.wording import chats as wording
from drew.wording.turns import will_retry

LONGEST_PAUSE_S = 600


def schedule(
    state: State,
    config: Config,
    now: float,
    occupied: Collection[str],
    only: Collection[str] | None,
    disk_is_low: Callable[[], bool] = bool,
) -> State:
    """`occupied` chats may still have a container, though their turn is settled. `only` limits which chats count."""
    chats = [chat for chat in state.chats.values() if _wants_turn(chat) and (only is None or chat.id in only)]
    state = _with_waits_over(state, config, now)
    running = {chat.id for chat in chats if chat.run}
    free = config.max_running_turns - len(running | set(occupied))
    soon_free = config.max_running_turns - len(running)
    waiting = sorted((chat for chat in chats if not _is_held(chat, now)), key=_place_in_line)
    brake = (brake_on(state, config, now) or ("disk" if disk_is_low() else "")) if waiting else ""
    for chat in waiting:
        if reason := "cap" if chat.is_capped else brake or ("slot" if soon_free <= 0 else ""):
            # An event's phase line has been posted. That it waits for a slot or at the chat's cap needs no other.
            quiet = not _has_people_waiting(chat) and reason in ("slot", "cap")
            chat = chat if quiet else _told(chat, reason)
        else:
            soon_free -= 1
            if free > 0 and chat.id not in occupied:
                chat = _claim_pending(chat, now) if chat.pending else _claim_event(chat, now)
                free -= 1
        state = state.with_chat(chat)
    return state


def _with_waits_over(state: State, config: Config, now: float) -> State:
    """An event that waited may have passed. The chat must be told again the next time that it waits."""
    over = [chat for chat in state.chats.values() if chat.waiting_for and not _wants_turn(chat)]
    for chat in over if over and not brake_on(state, config, now) else ():
        state = state.with_chat(replace(chat, waiting_for=""))
    return state


def brake_on(state: State, config: Config, now: float) -> Wait:
    """What keeps every chat from starting a turn."""
    return "pause" if state.paused else "daily_cap" if day_left_usd(state, config, now) <= 0 else ""


def _claim_pending(chat: Chat, now: float) -> Chat:
    """All that waits becomes one turn, but the words of someone who may not write never run with write access."""
    first = chat.pending[0]
    batch = tuple(takewhile(lambda m: chat.capability == "read" or m.may_write == first.may_write, chat.pending))
    capability = chat.capability if first.may_write else "read"
    return claim(
        replace(chat, pending=chat.pending[len(batch) :], waiting_for=""),
        batch,
        capability,
        now,
        "outage" if chat.outage else "",
    )


def _claim_event(chat: Chat, now: float) -> Chat:
    watch = due_watch(chat)
    assert watch
    message = due_message(watch, chat.turns + 1, now)
    return claim(replace(dispatched(chat, watch, now), waiting_for=""), (message,), "write", now)


def _is_held(chat: Chat, now: float) -> bool:
    # A pause that looks longer than any that is set means that the clock went back.
    backing_off = chat.outage and 0 < chat.outage.retry_at - now <= LONGEST_PAUSE_S
    return bool(chat.run or chat.parked or chat.cleaning or backing_off)


def _wants_turn(chat: Chat) -> bool:
    return bool(chat.run or chat.pending or (chat.watches and due_watch(chat)))


def _has_people_waiting(chat: Chat) -> bool:
    return any(not message.cause for message in chat.pending)


def _place_in_line(chat: Chat) -> tuple[bool, float]:
    return not _has_people_waiting(chat), chat.pending[0].at if chat.pending else chat.updated_at


def told_of_outage(chat: Chat, cause: str) -> Chat:
    """For a turn that is claimed and cannot be started."""
    return chat if chat.waiting_for == "outage" else say(replace(chat, waiting_for="outage"), will_retry(cause))


def _told(chat: Chat, reason: Wait) -> Chat:
    return chat if chat.waiting_for == reason else say(replace(chat, waiting_for=reason), wording.waiting(reason, chat))


def claim(chat: Chat, messages: tuple[Message, ...], capability: Capability, now: float, retry: Retry = "") -> Chat:
    number = chat.turns + 1
    resume = chat.has_session and retry not in ("no_session", "session_rejected")
    run = Run(
        number=number,
        messages=messages,
        capability=capability,
        session_id=chat.session_id if resume else session_for(chat.id, number),
        resume=resume,
        claimed_at=now,
        retry=retry,
    )
    return replace(chat, run=run, turns=number, has_workspace=True, updated_at=now)
