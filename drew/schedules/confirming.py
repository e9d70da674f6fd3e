"""A click on a proposal's Confirm button."""

from msgspec import Struct
from msgspec.structs import replace

from drew.config.schema import Config
from drew.cron import local_time
from drew.model.access import allows
from drew.model.front_ends.origin import SlackThread, ThreadId
from drew.model.outbox import queue_post
from drew.model.posts.schedules import ScheduleMade
from drew.model.routines.schedule import MOST_SCHEDULES, Proposal
from drew.model.state import State
from drew.permissions.in_force import highest_capability, suspension_of
from drew.permissions.proposals import PROPOSAL_LASTS_S, schedule_names
from drew.schedules.in_force import with_schedules_conformed
from drew.schedules.listing import next_run_at
from drew.wording.routines.schedules import ConfirmRefusal


class Asker(Struct, frozen=True):
    """Someone who clicks, or types a command."""

    id: str
    name: str
    is_writer: bool


def find_proposal(state: State, proposal_id: str) -> Proposal | None:
    return next((one for one in state.schedules.proposals if one.id == proposal_id and not one.is_replaced), None)


def confirm_refusal(
    state: State, proposal_id: str, thread_id: ThreadId, asker: Asker, config: Config, now: float
) -> ConfirmRefusal | None:
    if not asker.is_writer:
        return "not_a_writer"
    if any(one.proposal == proposal_id for one in state.schedules.made.values()):
        return "confirmed"
    proposal = find_proposal(state, proposal_id)
    chat = state.chats.get(proposal.chat_id) if proposal else None
    if proposal is None or chat is None or chat.state == "done" or abs(now - proposal.at) > PROPOSAL_LASTS_S:
        return "stale"
    if not isinstance(chat.origin, SlackThread) or chat.origin.id != thread_id:
        return "stale"
    if suspension_of(state, chat, config) or proposal.schedule.repo.lower() not in chat.repos:
        return "not_served"
    if not allows(highest_capability(state, chat, config), proposal.schedule.capability):
        return "over_limit"
    names = schedule_names(state, config)
    if proposal.schedule.name in names:
        return "name_taken"
    return "too_many" if len(names) >= MOST_SCHEDULES else None


def with_confirmed(
    state: State, proposal_id: str, thread_id: ThreadId, asker: Asker, config: Config, now: float
) -> State:
    """Whoever confirms it is its maker, whoever asked for it."""
    if confirm_refusal(state, proposal_id, thread_id, asker, config, now):
        return state
    proposal = find_proposal(state, proposal_id)
    assert proposal
    schedule = replace(
        proposal.schedule, channel=thread_id.channel, maker=asker.id, maker_name=asker.name, proposal=proposal_id
    )
    state = state.with_schedules(
        made=state.schedules.made | {schedule.name: schedule},
        proposals=tuple(one for one in state.schedules.proposals if one is not proposal),
    )
    state = with_schedules_conformed(state, config, now)
    first_time = local_time(next_run_at(state, schedule, now) or now, schedule.timezone)
    line = ScheduleMade(name=schedule.name, user=asker.id, first_time=first_time)
    return state.with_chat(queue_post(state.chats[proposal.chat_id], line))
