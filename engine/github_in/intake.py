"""Takes each request from the inbox to its chat, in order within each issue or pull request."""

import asyncio
import contextlib
from collections import deque

from drew.chats.admission import NewChat
from drew.chats.inbox import new_chat
from drew.config.schema import DEFAULT_PROFILE, Config
from drew.errors import DrewError, cause_of
from drew.events.chats import CorrectionHeard
from drew.github.comments.requests import Subject
from drew.github_in import inbox as rules
from drew.github_in.events import (
    ChatNoteFound,
    RequestFailed,
    RequestRouted,
    RequestScreened,
    RequestsWithdrawn,
    RequestWasAnswered,
    RequestWasTransferred,
)
from drew.github_in.judging import message_for, words_to_route
from drew.model.chat import Chat
from drew.model.front_ends.github import GitHubRequest
from drew.model.front_ends.origin import GitHubPlace, GitHubThread
from drew.model.message import Message
from drew.wording.turns.failures import not_taken
from engine.chats.admission import MessageReader
from engine.comments.comparison import Comparison
from engine.ports.clock import Clock
from engine.ports.github_requests import GitHubRequests, Reaction
from engine.ports.ids import NewId
from engine.runtime.lanes import Lanes, drop_step
from engine.store.ledger import Ledger

_HELD_PAUSE_S = 15
_REACTION_WAITS_S = 60
_ROUTED_KEPT = 200


class Intake:
    def __init__(
        self,
        ledger: Ledger,
        config: Config,
        github: GitHubRequests,
        comparison: Comparison,
        reader: MessageReader,
        clock: Clock,
        new_id: NewId,
    ) -> None:
        self._ledger = ledger
        self._config = config
        self._github = github
        self._comparison = comparison
        self._reader = reader
        self._clock = clock
        self._new_id = new_id
        self._taking: dict[GitHubPlace, GitHubRequest] = {}
        self._to_react_to: dict[tuple[GitHubRequest, Reaction], None] = {}
        self._routed: deque[GitHubRequest] = deque(maxlen=_ROUTED_KEPT)
        self.lanes = Lanes("GitHub intake", ledger, self._conversations, self._take_next, self._turn_down)
        self.reactions = Lanes(
            "GitHub reaction", ledger, lambda: list(self._to_react_to), self._react, drop_step, _REACTION_WAITS_S
        )

    def _conversations(self) -> list[GitHubPlace]:
        return [request.place.conversation for request in self._ledger.state.github.inbox]

    async def _take_next(self, conversation: GitHubPlace) -> None:
        if not (before := rules.waiting_at(self._ledger.state, conversation)):
            return
        request = self._taking[conversation] = rules.next_to_take(before)
        await self._take(request)
        del self._taking[conversation]
        waiting = rules.waiting_at(self._ledger.state, conversation)
        if rules.is_waiting(self._ledger.state, request) and len(waiting) == len(before):
            with contextlib.suppress(TimeoutError):
                async with asyncio.timeout(_HELD_PAUSE_S):
                    await self._ledger.until(lambda state: rules.waiting_at(state, conversation) != waiting)

    async def _turn_down(self, conversation: GitHubPlace, error: Exception) -> None:
        if request := self._taking.pop(conversation, None):
            self._ledger.apply(RequestFailed(request, not_taken(cause_of(error))))

    async def _take(self, request: GitHubRequest) -> None:
        ledger, conversation = self._ledger, request.place.conversation
        subject = await self._github.subject(conversation) if self._config.find_repo(conversation.repo) else None
        if subject is None:
            ledger.apply(RequestsWithdrawn((request.id,)))
            return
        if request.id in await self._comparison.settled(conversation):
            await self._take_answered(request, subject)
            return
        # A transfer copies an issue's comments and events under new ids. They were addressed to another repository.
        if request.written_at < subject.transferred_at:
            is_over = await self._comparison.was_answered_before_transfer(request)
            ledger.apply(RequestsWithdrawn((request.id,)) if is_over else RequestWasTransferred(request))
            return
        if not request.held:
            self._to_react_to[request, "eyes"] = None
            self.reactions.wake()
        archived = None if rules.chat_for(ledger.state, conversation) else ledger.archive.chat_on(conversation)
        ledger.apply(RequestScreened(request, archived))
        if rules.is_waiting(ledger.state, request):
            await self._route(request, subject)

    async def _take_answered(self, request: GitHubRequest, subject: Subject) -> None:
        """The ledger is from a backup, so it may also lack the chat that answered, or that chat's watches."""
        place, repo = request.place.conversation, self._config.repo(request.place.repo)
        note = None
        with contextlib.suppress(DrewError):
            note = await self._comparison.note(place)
        if note:
            home = GitHubPlace(place.repo, note.home)
            chat = rules.chat_on(self._ledger.state, home) or self._ledger.archive.chat_on(home)
            if chat is None and home == place:
                origin = await self._origin(place, subject)
                first = message_for(request, subject, origin.is_public, self._clock())
                chat = new_chat(self._new_id(), first, origin, repo.name, DEFAULT_PROFILE, self._config)
            if chat:
                self._ledger.apply(ChatNoteFound(note, chat))
        self._ledger.apply(RequestWasAnswered(request, is_noted=note is not None))

    async def _origin(self, place: GitHubPlace, subject: Subject) -> GitHubThread:
        is_public = await self._github.is_public(place.repo)
        return GitHubThread(place=place, is_pr=subject.is_pr, link=subject.link, is_public=is_public)

    async def _route(self, request: GitHubRequest, subject: Subject) -> None:
        place, repo = request.place.conversation, self._config.repo(request.place.repo)
        origin = await self._origin(place, subject)
        message = message_for(request, subject, origin.is_public, self._clock())
        new = NewChat(id=self._new_id(), origin=origin, profile=DEFAULT_PROFILE, repo=repo.name, repo_was_chosen=True)
        # By the configured name, which the link lacks after a rename.
        about = f"{self._config.github.web_url}/{repo.name}/{'pull' if subject.is_pr else 'issues'}/{place.number}"
        chat = rules.chat_for(self._ledger.state, place)
        self._routed.append(request)
        if chat and chat.run and rules.is_waiting(self._ledger.state, request):
            self._ledger.apply(CorrectionHeard(chat.id, message))
        try:
            arrival = await self._reader.read(message, words_to_route(request), chat, new, [repo], about=about)
        except DrewError as error:
            self._ledger.apply(RequestFailed(request, str(error)))
        else:
            self._ledger.apply(RequestRouted(request, arrival))

    def show_entered(self, chat: Chat, message: Message) -> None:
        if request := next((one for one in self._routed if one.id == message.id), None):
            self._to_react_to[request, "+1"] = None
            self.reactions.wake()

    async def _react(self, reaction: tuple[GitHubRequest, Reaction]) -> None:
        """A courtesy, so it is not in the ledger, and its failure fails nothing. GitHub keeps one of each kind."""
        self._to_react_to.pop(reaction, None)
        with contextlib.suppress(DrewError):
            await self._github.react(*reaction)
