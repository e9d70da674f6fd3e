"""Which turns may propose a schedule, and what a proposal puts in the ledger."""

from itertools import islice

import msgspec
from msgspec import Struct
from msgspec.structs import replace

from drew.config.schema import Config
from drew.cron import in_words, local_time, times_after
from drew.model.access import Capability, Refusal
from drew.model.activity import Running
from drew.model.chat import Chat
from drew.model.front_ends.origin import SlackThread
from drew.model.message import OPERATOR
from drew.model.outbox import queue_post
from drew.model.posts.schedules import ScheduleProposed, ScheduleShown
from drew.model.routines.schedule import MOST_SCHEDULES, Proposal, Schedule
from drew.model.state import State
from drew.permissions.in_force import highest_capability, is_writer
from drew.text import text_digest
from drew.wording.agent import schedules as wording

PROPOSAL_LASTS_S = 86400
MOST_IN_TURN = 5


class Scheduling(Struct, frozen=True, kw_only=True):
    """The part of a grant that the tool `schedule` reads."""

    refusal: Refusal | None = wording.NOT_IN_SLACK
    # The asker's, if Slack gave it.
    timezone: str = ""
    limit: Capability = "read"
    taken_names: tuple[str, ...] = ()
    # The ids of the turn's proposals that are open.
    proposed: tuple[str, ...] = ()


class Proposing(Struct, frozen=True, tag="schedule"):
    """Its values are in their clean form. The chat decides its channel."""

    schedule: Schedule


def schedule_names(state: State, config: Config) -> tuple[str, ...]:
    return (*state.schedules.made, *(one.name for one in config.schedules))


def scheduling_for(state: State, chat: Chat, run: Running, config: Config) -> Scheduling:
    if not isinstance(chat.origin, SlackThread):
        return Scheduling()
    # Otherwise a run, a pull request's text or a bystander could put a button in front of the writers.
    is_asked_by_writers = all(
        one.may_write and not (one.cause or one.routine or one.reply_to) and is_writer(state, config, one.author, chat)
        for one in run.heard
    )
    if not is_asked_by_writers or run.is_on_fork or chat.is_isolated:
        return Scheduling(refusal=wording.NOT_ASKED_BY_WRITER)
    names = schedule_names(state, config)
    return Scheduling(
        refusal=wording.TOO_MANY if len(names) >= MOST_SCHEDULES else None,
        timezone=next((one.timezone for one in reversed(run.heard) if one.timezone), ""),
        limit=highest_capability(state, chat, config),
        taken_names=names,
        proposed=tuple(one.id for one in _of_turn(state, chat, run) if not one.is_replaced),
    )


def _of_turn(state: State, chat: Chat, run: Running) -> list[Proposal]:
    return [one for one in state.schedules.proposals if (one.chat_id, one.turn) == (chat.id, run.number)]


def proposal_id(chat_id: str, turn: int, schedule: Schedule) -> str:
    """Derived, so that a call which a restart makes the agent repeat shows no second button."""
    return f"{chat_id}:{turn}:{text_digest(msgspec.json.encode(schedule).decode())}"


def with_proposal(state: State, chat: Chat, run: Running, schedule: Schedule, config: Config, now: float) -> State:
    """It takes the place of the chat's earlier proposal of that name, whose button is then out of date."""
    proposed = proposal_id(chat.id, run.number, schedule)
    allowed = scheduling_for(state, chat, run, config)
    if allowed.refusal or proposed in allowed.proposed or len(_of_turn(state, chat, run)) >= MOST_IN_TURN:
        return state
    assert isinstance(chat.origin, SlackThread)
    schedule = replace(schedule, channel=chat.origin.id.channel)
    earlier = (
        replace(one, is_replaced=True) if (one.chat_id, one.schedule.name) == (chat.id, schedule.name) else one
        for one in state.schedules.proposals
    )
    proposals = (*earlier, Proposal(id=proposed, chat_id=chat.id, turn=run.number, schedule=schedule, at=now))
    line = ScheduleProposed(proposed, shown(schedule, config, now))
    return state.with_schedules(proposals=proposals).with_chat(queue_post(chat, line))


def shown(schedule: Schedule, config: Config, now: float) -> ScheduleShown:
    times = islice(times_after(schedule.cron, schedule.timezone, now), 3)
    return ScheduleShown(
        name=schedule.name,
        cron=schedule.cron,
        meaning=in_words(schedule.cron),
        timezone=schedule.timezone,
        repo=schedule.repo,
        prompt=schedule.prompt,
        capability=schedule.capability,
        cap_usd=schedule.cap_usd or config.chat_spend_cap_usd,
        next_times=tuple(local_time(time, schedule.timezone) for time in times),
        maker_name="" if schedule.maker == OPERATOR else schedule.maker_name or schedule.maker,
    )
