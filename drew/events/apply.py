"""The one function from a state and an event to the next state."""

from msgspec.structs import replace

from drew.chats.github_copies import with_replies_copied
from drew.chats.my_work import with_replies_conformed
from drew.chats.upkeep.permits import with_lost_permits_told
from drew.chats.upkeep.restore import without_approvals
from drew.chats.upkeep.restrictions import with_chats_conformed
from drew.comments.events import CommentEvent, apply_comment_event
from drew.config.schema import Config
from drew.events.chats import ChatEvent, apply_chat_event
from drew.events.history import with_history_kept
from drew.events.operator import OperatorEvent, Transition, apply_operator_event
from drew.events.prs import PrEvent, apply_pr_event
from drew.events.spend import SpendEvent, apply_spend_event
from drew.events.turns import EngineStarted, TurnAbandoned, TurnEnded, TurnEvent, apply_turn_event
from drew.github_in.events import RequestEvent, apply_request_event
from drew.github_in.marks import with_marks_in_force
from drew.model.state import State
from drew.model.turns.turn import ResultName
from drew.routines.events import RoutineEvent, apply_routine_event
from drew.routines.following import with_runs_followed
from drew.schedules.events import ScheduleEvent, apply_schedule_event
from drew.schedules.firing import with_config_taken_up
from drew.slack.access import AccessEvent, apply_access_event
from drew.slack.alerts import AlertHeard, with_alert_heard, with_alert_triggers_begun
from drew.slack.events import SlackEvent, apply_slack_event
from drew.triggers.events import TriggerEvent, apply_trigger_event
from drew.triggers.marks import with_triggers_in_force
from drew.turns.settle import record_of

Event = (
    TurnEvent
    | SpendEvent
    | PrEvent
    | ChatEvent
    | OperatorEvent
    | SlackEvent
    | AccessEvent
    | RequestEvent
    | CommentEvent
    | RoutineEvent
    | ScheduleEvent
    | TriggerEvent
    | AlertHeard
)


def apply(state: State, event: Event, config: Config, now: float) -> Transition:
    """Whatever the event, its result is held to the config in force. The config changes only across a start."""
    if isinstance(event, EngineStarted):
        state = with_lost_permits_told(with_chats_conformed(None, state, config, now), config)
        state = state.with_chats(map(without_approvals, state.chats.values()))
        state = with_marks_in_force(state, config)
        state = with_alert_triggers_begun(with_triggers_in_force(state, config), config, now)
        state = with_config_taken_up(state, config, now)
    transition = _apply_rule(state, event, config, now)
    conformed = with_replies_conformed(with_chats_conformed(state, transition.state, config, now), config)
    followed = with_runs_followed(state, conformed, _turn_result(state, event, config, now))
    return replace(transition, state=with_history_kept(state, with_replies_copied(state, followed), event, now))


def _turn_result(state: State, event: Event, config: Config, now: float) -> ResultName | None:
    if isinstance(event, TurnEnded) and state.routines.runs:
        return record_of(state.chats[event.chat_id], event.outcome, event.summary, config, now).result
    return "failed" if isinstance(event, TurnAbandoned) else None


def _apply_rule(state: State, event: Event, config: Config, now: float) -> Transition:
    if isinstance(event, AccessEvent):
        return Transition(apply_access_event(state, event))
    if isinstance(event, RoutineEvent):
        return Transition(apply_routine_event(state, event, config, now))
    if isinstance(event, ScheduleEvent):
        return Transition(apply_schedule_event(state, event, config, now))
    if isinstance(event, TriggerEvent):
        return Transition(apply_trigger_event(state, event, config, now))
    if isinstance(event, AlertHeard):
        return Transition(with_alert_heard(state, event.alert, config, now))
    if isinstance(event, CommentEvent):
        return Transition(apply_comment_event(state, event, now))
    if isinstance(event, RequestEvent):
        return Transition(apply_request_event(state, event, config, now))
    if isinstance(event, TurnEvent):
        return Transition(apply_turn_event(state, event, config, now))
    if isinstance(event, SpendEvent):
        return Transition(apply_spend_event(state, event, config, now))
    if isinstance(event, PrEvent):
        return Transition(apply_pr_event(state, event, config, now))
    if isinstance(event, ChatEvent):
        return Transition(apply_chat_event(state, event, config, now))
    if isinstance(event, OperatorEvent):
        return apply_operator_event(state, event, config, now)
    return Transition(apply_slack_event(state, event, config, now))
