"""Which chats have a container waiting for their next turn, and what that turn is expected to be."""

from collections.abc import Iterable

from msgspec import Struct
from msgspec.structs import replace

from drew.config.schema import Config
from drew.host.room import LOW_DISK_BYTES
from drew.model.access import Capability
from drew.model.activity import Idle
from drew.model.chat import Chat, RepoWork
from drew.model.state import State
from drew.model.turns.turn import TurnId
from drew.permissions.budgets.spend import chat_left_usd
from drew.permissions.write_set import WriteSet, allowed_for
from drew.turns.claiming import global_hold
from drew.turns.spec import FurtherRepo, TurnSpec

LONGEST_WAIT_S = 900


class Expected(Struct, frozen=True):
    spec: TurnSpec
    since: float


def write_set_text(chat: Chat, capability: Capability, work: RepoWork) -> str:
    return str(WriteSet(allowed_for(chat, work.key))) if capability == "write" else ""


def expected_after(last: TurnSpec, chat: Chat, config: Config, now: float) -> Expected | None:
    """A turn like the last, in the chat as that left it. A wrong guess costs only time, since the runner compares."""
    if last.workspace_use == "copy" or not chat.session.exists or chat.session.interrupted:
        return None
    if chat.workspace.overflowed or chat.activity != Idle():
        return None
    further = (work for one in last.further if (work := chat.repos.get(one.repo.lower())))
    spec = replace(
        without_message(last),
        turn=TurnId(chat.id, chat.turns + 1),
        session_id=chat.session.id,
        resume=True,
        # As for any reply in a session that is resumed.
        expects_follow_up=True,
        budget_usd=chat_left_usd(chat, config, now),
        workspace_use="own",
        was_evicted=False,
        follows_overflow=False,
        branch=chat.work.branch,
        write_set=write_set_text(chat, last.capability, chat.work),
        further=tuple(
            FurtherRepo(work.name, work.branch, write_set_text(chat, last.capability, work)) for work in further
        ),
    )
    return Expected(spec, now)


def without_message(spec: TurnSpec) -> TurnSpec:
    """All of a turn that a container can be started with beforehand."""
    return replace(spec, message="", attachments=())


def still_expected(
    expected: Iterable[Expected], state: State, config: Config, now: float, free_disk_bytes: int
) -> list[Expected]:
    """Those that keep their containers, the newest first. They only fill slots that no turn is using."""
    claimed, waiting = [], []
    for one in sorted(expected, key=lambda one: -one.since):
        chat = state.chats.get(one.spec.turn.chat)
        if chat and chat.run and chat.run.number == one.spec.turn.number:
            claimed.append(one)
        elif chat and chat.turns < one.spec.turn.number and _may_wait(chat) and abs(now - one.since) < LONGEST_WAIT_S:
            waiting.append(one)
    if not waiting or free_disk_bytes < LOW_DISK_BYTES or global_hold(state, config, now):
        return claimed
    free_slots = config.max_running_turns - sum(chat.run is not None for chat in state.chats.values())
    return claimed + waiting[: max(0, min(config.standby_turns, free_slots))]


def _may_wait(chat: Chat) -> bool:
    if chat.state != "active" or chat.restriction or chat.outbox.parked or chat.budget.is_used_up:
        return False
    return chat.activity == Idle() and chat.workspace.exists and not chat.workspace.cancelled
