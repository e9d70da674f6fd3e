"""Requests from GitHub between their arrival and their chat, and those that get no turn."""

from msgspec.structs import replace

from drew.chats.admission import Arrival, admit, refusal_before_routing
from drew.chats.commands import Command, run_command
from drew.chats.steering import with_ban_kept
from drew.config.schema import Config
from drew.github_in.judging import command_in
from drew.model.chat import Chat, with_watch
from drew.model.front_ends.github import GitHubPost, GitHubRequest
from drew.model.front_ends.origin import GitHubPlace, GitHubThread
from drew.model.outbox import queue_post, sent_to
from drew.model.posts.access import NotServed
from drew.model.posts.chats import AskedOnGitHub, NotTaken
from drew.model.posts.commands import Help
from drew.model.posts.post import Line, Post
from drew.model.posts.turns import ErrorText, GitHubAway, WillRetry
from drew.model.prs.pr_key import PrKey
from drew.model.state import State
from drew.permissions.in_force import suspension_of

_LONGEST_HOLD_S = 6 * 3600


def chat_for(state: State, place: GitHubPlace) -> Chat | None:
    """The write chat that watches the pull request, or else the chat that is bound to the place."""
    key = PrKey(place.repo, place.number)
    return next((chat for chat in state.chats.values() if chat.watch(key)), None) or chat_on(state, place)


def chat_on(state: State, place: GitHubPlace) -> Chat | None:
    bound = ((chat, chat.origin) for chat in state.chats.values() if isinstance(chat.origin, GitHubThread))
    return next((chat for chat, origin in bound if origin.place == place.conversation), None)


def waiting_at(state: State, conversation: GitHubPlace) -> list[GitHubRequest]:
    return [one for one in state.github.inbox if one.place.conversation == conversation]


def next_to_take(waiting: list[GitHubRequest]) -> GitHubRequest:
    """The oldest, except that a command does not wait behind a request that is held."""
    return next(filter(command_in, waiting), waiting[0]) if waiting[0].held else waiting[0]


def is_waiting(state: State, request: GitHubRequest) -> bool:
    return any(one.id == request.id for one in state.github.inbox)


def screened(state: State, request: GitHubRequest, archived: Chat | None, config: Config, now: float) -> State:
    """Runs a command, or refuses a request that cannot have a turn. Any other stays."""
    if archived and archived.id not in state.chats and not chat_for(state, request.place):
        state = state.with_chat(archived)
    if command := command_in(request):
        return _take_command(state, request, command, now)
    refusal = _refusal(state, request, config)
    return reply_only(state, request, refusal) if refusal else state


def with_routed(state: State, request: GitHubRequest, arrival: Arrival, config: Config) -> State:
    if refusal := _refusal(state, request, config):
        return reply_only(state, request, refusal)
    if arrival.intent.must_wait_for_github and arrival.message.at - request.written_at < _LONGEST_HOLD_S:
        return _hold(state, request)
    chat = chat_for(state, request.place)
    if chat:
        chat = with_visibility(_shown_in_thread(chat, request), arrival.message.is_public)
        if request.feedback_key and (watch := chat.watch(PrKey(request.place.repo, request.place.number))):
            chat = with_watch(chat, replace(watch, handled=(*watch.handled, request.feedback_key)))
    admitted = admit(state, chat, arrival, config)
    if not isinstance(admitted, Chat):
        return reply_only(state, request, admitted)
    # What it queued says how the request was understood.
    told = sent_to(admitted, len(chat.outbox.posts) if chat else 0, (request.place,))
    return without(state.with_chat(told), request)


def with_failed(state: State, request: GitHubRequest, cause: str) -> State:
    if chat := chat_for(state, request.place):
        state = state.with_chat(with_ban_kept(chat, request.text))
    return reply_only(state, request, ErrorText(cause))


def with_visibility(chat: Chat, is_public: bool) -> Chat:
    if isinstance(chat.origin, GitHubThread):
        return replace(chat, origin=replace(chat.origin, is_public=is_public))
    return chat


def reply_only(state: State, request: GitHubRequest, line: Line) -> State:
    """Ends a request that starts no turn, with one line."""
    chat = chat_for(state, request.place)
    if chat is None:
        return without(
            _with_loose_post(state, request, Post(id=request.id, content=line, settles=(request.id,))), request
        )
    chat = _shown_in_thread(chat, request)
    told = sent_to(queue_post(chat, line), len(chat.outbox.posts), (request.place,), (request.id,))
    return without(state.with_chat(told), request)


def with_answer_found(state: State, request: GitHubRequest, now: float) -> State:
    """The ledger is from a backup. What the command ended must stay ended, though it gets no second reply."""
    chat, command = chat_for(state, request.place), command_in(request)
    # A chat in Slack catches up from its thread.
    if chat and isinstance(chat.origin, GitHubThread) and command and command.name in ("stop watching", "cancel"):
        state = state.with_chat(run_command(chat, command, now)[0])
    return without(state, request)


def without(state: State, request: GitHubRequest) -> State:
    return state.with_github(inbox=tuple(one for one in state.github.inbox if one.id != request.id))


def _refusal(state: State, request: GitHubRequest, config: Config) -> Line | None:
    if not config.github.commands:
        return NotServed("commands_off")
    chat = chat_for(state, request.place)
    if chat and (reason := suspension_of(state, chat, config)):
        return NotServed(reason)
    return refusal_before_routing(chat)


def _take_command(state: State, request: GitHubRequest, command: Command, now: float) -> State:
    if command.name in ("stop", "cancel"):
        waiting = waiting_at(state, request.place.conversation)
        for overtaken in waiting[: [one.id for one in waiting].index(request.id)]:
            state = reply_only(state, overtaken, NotTaken("overtaken"))
    chat = chat_for(state, request.place)
    if chat is None:
        return reply_only(state, request, Help() if command.name == "help" else NotTaken("no_chat_on_github"))
    # The chat is kept in hand, because after `stop watching` the pull request no longer leads to it.
    chat, line = run_command(_shown_in_thread(chat, request), command, now)
    told = sent_to(queue_post(chat, line), len(chat.outbox.posts), (request.place,), (request.id,))
    return without(state.with_chat(told), request)


def _shown_in_thread(chat: Chat, request: GitHubRequest) -> Chat:
    """People who follow the chat somewhere else see what it was asked."""
    if isinstance(chat.origin, GitHubThread):
        return chat
    return queue_post(chat, AskedOnGitHub(request.login, request.text or "/drew", request.link))


def _hold(state: State, request: GitHubRequest) -> State:
    """Keeps a request in the inbox through an outage, and says so once."""
    if request.held:
        return state
    inbox = tuple(replace(one, held=True) if one.id == request.id else one for one in state.github.inbox)
    post = Post(id=f"{request.id}:held", content=WillRetry(GitHubAway()))
    return _with_loose_post(state.with_github(inbox=inbox), request, post)


def _with_loose_post(state: State, request: GitHubRequest, post: Post) -> State:
    return state.with_github(loose_posts=(*state.github.loose_posts, GitHubPost(request.place, post)))
