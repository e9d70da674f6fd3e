"""The one way into a chat, for a message from any front end."""

from msgspec import Struct
from msgspec.structs import replace

from drew.chats.answers import with_answer
from drew.chats.inbox import MAX_PENDING, is_full, new_chat
from drew.chats.intent import Intent, repo_for
from drew.chats.issues import with_issues_named
from drew.chats.promotion import promote
from drew.chats.steering import after_admission
from drew.config.schema import Config
from drew.model.chat import Chat
from drew.model.front_ends.origin import Origin, Terminal
from drew.model.message import OPERATOR, Message
from drew.model.outbox import queue_post
from drew.model.posts.chats import InboxFull, OperatorWrote, RoutingNotes
from drew.model.posts.turns import FilesNotTaken
from drew.model.state import State


class NewChat(Struct, frozen=True, kw_only=True):
    """What a message starts, if it is for no chat that exists."""

    id: str
    origin: Origin
    profile: str
    repo: str
    # If not, a link to a pull request in another configured repository outranks it.
    repo_was_chosen: bool = False


class Arrival(Struct, frozen=True, kw_only=True):
    """A message that is ready to be admitted: it is known what it asks for."""

    message: Message
    intent: Intent
    new_chat: NewChat
    files_left_out: tuple[str, ...] = ()
    is_click: bool = False


def refusal_before_routing(chat: Chat | None) -> InboxFull | None:
    """Routing costs money, so a front end asks this first."""
    return InboxFull(MAX_PENDING) if chat and is_full(chat) else None


def admit(state: State, chat: Chat | None, arrival: Arrival, config: Config) -> Chat | RoutingNotes:
    """The chat with the message in its inbox, or the only reply when the message gets no chat."""
    message, new = arrival.message, arrival.new_chat
    is_new = chat is None
    chat = chat or new_chat(new.id, message, new.origin, _repo_for(arrival, config), new.profile, config)
    chat, message = with_answer(chat, message, arrival.is_click)
    if message.choice:
        # Only a writer's own words ask for work, and a choice is the agent's.
        arrival = replace(arrival, intent=Intent())
    if message.author == OPERATOR and not message.routine and not isinstance(chat.origin, Terminal):
        chat = queue_post(chat, OperatorWrote(message.text))
    admitted = promote(state, chat, message, arrival.intent, config)
    if isinstance(admitted, Chat):
        admitted = with_issues_named(admitted, message, arrival.intent, is_new)
        admitted = after_admission(state, chat, admitted, message.id, config)
    if isinstance(admitted, Chat) and arrival.files_left_out:
        return queue_post(admitted, FilesNotTaken(arrival.files_left_out))
    return admitted


def _repo_for(arrival: Arrival, config: Config) -> str:
    if arrival.new_chat.repo_was_chosen:
        return arrival.new_chat.repo
    return repo_for(arrival.intent, arrival.new_chat.repo, config)
