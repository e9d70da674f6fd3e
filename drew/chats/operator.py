"""What the operator may do to a chat. A refusal is a `DrewError`, since the operator waits for the answer."""

from msgspec.structs import replace

from drew.chats.admission import refusal_before_routing
from drew.chats.repos import with_repos_added
from drew.config.schema import Config
from drew.errors import DrewError
from drew.github.pr_facts import PrFacts
from drew.model.chat import Chat
from drew.model.message import OPERATOR
from drew.model.outbox import queue_post
from drew.model.posts.chats import RoutingNotes
from drew.model.posts.post import Line
from drew.model.posts.prs import PrAlreadyMerged
from drew.model.prs.pr_key import PrKey
from drew.model.state import State
from drew.permissions.in_force import highest_capability, suspension_of
from drew.permissions.reach import reachable_repos
from drew.prs.arming import write_blocker
from drew.turns.claiming import global_hold
from drew.wording import operator as wording
from drew.wording.lines import plain_words


def chosen_repo(name: str, config: Config) -> str:
    """As the config spells it."""
    if repo := config.find_repo(name):
        return repo.name
    raise DrewError(wording.unknown_repo(name, [repo.name for repo in config.repos]))


def require_can_send(chat: Chat, repo: str) -> None:
    """`repo` is the one that the operator named, if any."""
    if repo and repo != chat.repo:
        raise DrewError(wording.other_repo(chat.repo, repo))
    if refusal := refusal_before_routing(chat):
        raise DrewError(plain_words(refusal))
    if chat.outbox.parked:
        raise DrewError(wording.parked(chat.outbox.parked))


def require_not_suspended(state: State, chat: Chat, config: Config) -> None:
    """The terminal reaches every repository, but what a chat does is also posted where the chat lives."""
    if reason := suspension_of(state, chat, config):
        raise DrewError(wording.suspended(reason))


def require_can_start(state: State, chat: Chat | None, config: Config, now: float) -> None:
    """For an operator who would otherwise wait at the terminal for hours."""
    # A message from its requester raises a chat's cap.
    if chat and chat.budget.is_used_up and chat.requester != OPERATOR:
        raise DrewError(wording.turn_held("cap"))
    if hold := global_hold(state, config, now):
        raise DrewError(wording.turn_held(hold))


def with_repo_of(state: State, chat: Chat, key: PrKey, config: Config) -> Chat:
    """What the chat does there is posted where it lives, so that place has to reach the repository."""
    if key.repo in chat.repos:
        return chat
    choices = [repo.name for repo in reachable_repos(state, config, chat.origin)]
    if key.repo not in map(str.lower, choices):
        raise DrewError(wording.out_of_reach(key, choices))
    chat, too_many = with_repos_added(chat, [key.repo], config)
    if too_many:
        raise DrewError(plain_words(RoutingNotes(tuple(too_many))))
    return chat


def require_can_watch(state: State, chat: Chat, pr: PrFacts, config: Config) -> None:
    require_not_suspended(state, chat, config)
    if highest_capability(state, chat, config) != "write":
        raise DrewError(wording.read_only_profile(chat.profile))
    if blocker := write_blocker(state, chat, pr):
        raise DrewError(plain_words(blocker))
    if pr.state == "merged":
        raise DrewError(plain_words(PrAlreadyMerged(pr.key)))


def announced(state: State, before: Chat, after: Chat, line: Line) -> State:
    """The chat hears of what the operator changed. That nothing changed, only the operator hears."""
    if replace(after, updated_at=before.updated_at) == before:
        return state
    return state.with_chat(queue_post(after, line, by_operator=True))
