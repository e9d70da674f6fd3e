"""When a turn has a progress message, and what its Stop button does."""

from msgspec.structs import replace

from drew.chats.commands import Command, run_command
from drew.model.activity import Launched, Running
from drew.model.chat import Chat
from drew.model.outbox import queue_post
from drew.model.state import State
from drew.model.turns.turn import TurnId
from drew.slack.incoming.people import Person
from drew.slack.outgoing.delivery import next_posts
from drew.slack.threads import slack_chats, thread_of

_SHOWN_AFTER_S = 5
_NEW_TOOL_AFTER_S = 3
_NEW_TIME_AFTER_S = 15


def shows_progress(run: Running, now: float) -> bool:
    return isinstance(run.stage, Launched) and now - run.claimed_at >= _SHOWN_AFTER_S


def is_edit_due(has_new_tool: bool, since_last_edit_s: float) -> bool:
    return since_last_edit_s >= (_NEW_TOOL_AFTER_S if has_new_tool else _NEW_TIME_AFTER_S)


def posts_go_first(state: State, chat: Chat) -> bool:
    """Slack allows a channel about one post a second, and answers have the first claim on that."""
    return bool(chat.outbox.parked) or thread_of(chat).id.channel in channels_with_posts(state)


def channels_with_posts(state: State) -> set[str]:
    parked = {thread.id for chat, thread in slack_chats(state) if chat.outbox.parked}
    return {thread_id.channel for thread_id in next_posts(state).keys() - parked}


def stopped_by_button(state: State, turn: TurnId, person: Person, now: float) -> State:
    """The button names its turn, so an old one cannot end a new turn."""
    chat = state.chats.get(turn.chat)
    if chat is None or chat.run is None or chat.run.number != turn.number or chat.run.is_stopping:
        return state
    if person.membership != "member":
        return state
    chat, reply = run_command(chat, Command("stop"), now)
    return state.with_chat(queue_post(chat, replace(reply, by=person.name)))
