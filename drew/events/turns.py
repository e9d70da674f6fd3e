"""What happens in the life of a turn."""

from collections.abc import Collection

from msgspec import Struct

from drew.claude.summary import Summary
from drew.config.schema import Config
from drew.model.chat import with_people, with_run
from drew.model.posts.turns import FileProblem
from drew.model.state import State
from drew.model.turns.turn import Outcome, TurnId
from drew.permissions.recording import with_record
from drew.permissions.records import Record
from drew.prs.readings import with_judgements_forgotten
from drew.turns.claiming import claim_or_wait
from drew.turns.placement import Capacity
from drew.turns.settle import abandon, settle
from drew.turns.stages import adopted, launched, put_back, start_delayed, told_of_missing_files


class EngineStarted(Struct, frozen=True):
    pass


class SchedulerWoke(Struct, frozen=True):
    """The fields are those of `claim_or_wait`."""

    occupied: Collection[str]
    only: Collection[str] | None
    free_disk_bytes: int
    capacity: Capacity | None = None


class ContextRead(Struct, frozen=True):
    """The turn is given what was said at the chat's origin, up to the message `heard_up_to`."""

    chat_id: str
    people: tuple[str, ...]
    heard_up_to: str


class DownloadsFailed(Struct, frozen=True):
    chat_id: str
    problems: tuple[FileProblem, ...]


class StartDelayed(Struct, frozen=True):
    chat_id: str
    cause: str


class TurnPutBack(Struct, frozen=True):
    """Its remote runner has not begun it. With a `cause`, the chat is told."""

    chat_id: str
    cause: str


class TurnLaunched(Struct, frozen=True):
    chat_id: str


class GatewayRecorded(Struct, frozen=True):
    turn: TurnId
    record: Record


class TurnEnded(Struct, frozen=True):
    chat_id: str
    outcome: Outcome
    summary: Summary


class TurnAbandoned(Struct, frozen=True):
    """Not even its transcript could be collected."""

    turn: TurnId
    cause: str


TurnEvent = (
    EngineStarted
    | SchedulerWoke
    | ContextRead
    | DownloadsFailed
    | StartDelayed
    | TurnPutBack
    | TurnLaunched
    | GatewayRecorded
    | TurnEnded
    | TurnAbandoned
)


def apply_turn_event(state: State, event: TurnEvent, config: Config, now: float) -> State:
    match event:
        case EngineStarted():
            return state.with_chats(with_judgements_forgotten(adopted(chat)) for chat in state.chats.values())
        case SchedulerWoke():
            return claim_or_wait(state, config, now, event.occupied, event.only, event.free_disk_bytes, event.capacity)
        case ContextRead():
            chat = with_people(state.chats[event.chat_id], *event.people)
            return state.with_chat(with_run(chat, heard_up_to=event.heard_up_to))
        case DownloadsFailed():
            return state.with_chat(told_of_missing_files(state.chats[event.chat_id], event.problems))
        case StartDelayed():
            return state.with_chat(start_delayed(state.chats[event.chat_id], event.cause))
        case TurnPutBack():
            return state.with_chat(put_back(state.chats[event.chat_id], event.cause, now))
        case TurnLaunched():
            return state.with_chat(launched(state.chats[event.chat_id]))
        case GatewayRecorded():
            return with_record(state, event.turn, event.record, config, now)
        case TurnEnded():
            return settle(state, event.chat_id, event.outcome, event.summary, config, now)
        case TurnAbandoned():
            return abandon(state, event.turn, event.cause, config, now)
