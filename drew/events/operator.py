"""What the operator does. An event carries the chat itself, as it is now, because the chat may be in the archive."""

from msgspec import Struct
from msgspec.structs import replace

from drew.chats.admission import Arrival, admit
from drew.chats.commands import Command, run_command
from drew.chats.operator import announced, require_can_watch, require_not_suspended, with_repo_of
from drew.config.schema import Config
from drew.errors import DrewError
from drew.github.pr_facts import PrFacts
from drew.model.chat import Chat, with_sponsor
from drew.model.message import OPERATOR
from drew.model.outbox import posts_added
from drew.model.posts.chats import RoutingNotes
from drew.model.posts.commands import CapRaised, NowWatching, WhichWatch
from drew.model.posts.post import Line
from drew.model.posts.prs import PrLink
from drew.model.state import State
from drew.permissions.budgets.spend import with_cap_raised, with_day_raised
from drew.prs.arming import start_work_on
from drew.wording.lines import plain_words


class Transition(Struct, frozen=True):
    state: State
    # For the operator, who waits for an answer. Everyone else is answered through a chat's outbox.
    replies: tuple[Line, ...] = ()


class OperatorSent(Struct, frozen=True):
    chat: Chat | None
    arrival: Arrival


class OperatorCommanded(Struct, frozen=True):
    chat: Chat
    command: Command


class WatchAdded(Struct, frozen=True):
    chat: Chat
    pr: PrFacts


class ChatCapRaised(Struct, frozen=True):
    chat: Chat
    by_usd: float


class DailyCapRaised(Struct, frozen=True):
    by_usd: float


class PauseSet(Struct, frozen=True):
    paused: bool


OperatorEvent = OperatorSent | OperatorCommanded | WatchAdded | ChatCapRaised | DailyCapRaised | PauseSet


def apply_operator_event(state: State, event: OperatorEvent, config: Config, now: float) -> Transition:
    match event:
        case OperatorSent():
            return _sent(state, event, config)
        case OperatorCommanded():
            chat, reply = run_command(event.chat, event.command, now)
            if isinstance(reply, WhichWatch):
                raise DrewError(f"That chat watches a #{reply.number} in several repositories. Give owner/name#number.")
        case WatchAdded():
            key = event.pr.key
            chat = with_repo_of(state, event.chat, key, config)
            require_can_watch(state, chat, event.pr, config)
            chat = with_sponsor(start_work_on(chat, event.pr, now), OPERATOR)
            reply = NowWatching(PrLink(key.number, event.pr.url, "" if key.repo == chat.work.key else key.repo))
        case ChatCapRaised():
            chat = with_cap_raised(event.chat, event.by_usd)
            reply = CapRaised(chat.budget.cap_usd)
        case DailyCapRaised():
            return Transition(with_day_raised(state, event.by_usd, config, now))
        case PauseSet():
            return Transition(replace(state, paused=event.paused))
    return Transition(announced(state, event.chat, chat, reply), (reply,))


def _sent(state: State, event: OperatorSent, config: Config) -> Transition:
    if event.chat:
        require_not_suspended(state, event.chat, config)
    chat = admit(state, event.chat, event.arrival, config)
    if isinstance(chat, RoutingNotes):
        raise DrewError(plain_words(chat))
    added = posts_added(event.chat, chat) if event.chat else chat.outbox.posts
    notes = tuple(post.content for post in added if isinstance(post.content, RoutingNotes))
    return Transition(state.with_chat(chat), notes)
