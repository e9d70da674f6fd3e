"""Finds out what a message asks for, whichever front end it came from: asks the router, and looks its links up."""

import asyncio
from collections import deque
from collections.abc import Collection, Sequence

import structlog
from msgspec.structs import replace

from drew.chats.admission import Arrival, NewChat
from drew.chats.answers import choice_in
from drew.chats.intent import (
    MOST_LINKS,
    Intent,
    could_change_access,
    inherited_links,
    names_new_work,
    needs_new_branch,
    repo_for,
    repo_of_numbers,
    stays_at_comment,
)
from drew.chats.issues import issue_asked_about, with_repos_of_issues
from drew.chats.parsing.corrections import calls_off_pushes
from drew.chats.parsing.numbered import Numbered, numbered_in, settle, words_of
from drew.chats.parsing.repo_names import repos_named, with_full_names
from drew.chats.parsing.routing import is_only_about_a_review, request_kind, route_by_rules, router_input
from drew.config.schema import Config, Repo
from drew.errors import DrewError, Unavailable
from drew.github.pr_facts import PrFacts
from drew.model.chat import Chat
from drew.model.message import Message
from drew.model.prs.pr_key import PrKey
from drew.permissions.write_set import NAMESPACE
from engine.chats.numbers import NumberFinder
from engine.ports.github import GitHub
from engine.ports.router import Router, Routing

log = structlog.get_logger()


class MessageReader:
    def __init__(self, config: Config, router: Router, github: GitHub) -> None:
        self._config = config
        self._router = router
        self._github = github
        # A request that is held through an outage is read many times, and paid for once.
        self._known_requests: deque[tuple[str, Routing]] = deque(maxlen=200)

    async def read(
        self, message: Message, text: str, chat: Chat | None, new: NewChat, reachable: Sequence[Repo], about: str = ""
    ) -> Arrival:
        """`text` has each link as its bare address, because a label can say anything.

        `about` is the address of the issue or pull request on which the message was written, if any.
        A link to a repository that is not `reachable` is taken exactly like one to a repository that is not configured.
        Raises `DrewError` with what to tell the message's author.
        """
        if choice_in(chat, message):
            return Arrival(message=message, intent=Intent(), new_chat=new)
        web_url = self._config.github.web_url
        choices = [repo.name for repo in reachable]
        held = [work.name for work in chat.repos.values()] if chat else [new.repo]
        text = with_full_names(text, choices, held)
        naming = repos_named(text, choices, held, web_url)
        names = {repo.name.lower() for repo in reachable}
        typed = numbered_in(text, web_url, repo_of_numbers(naming, "").lower(), chat, about)
        numbered = await NumberFinder(self._github, names, self.look_up).find(typed[:MOST_LINKS], chat, new.repo)
        profile = self._config.profile(chat.profile if chat else new.profile)
        # For a repository that it cannot write in yet, a chat is as good as new.
        known = None if chat and names_new_work(naming, chat) else chat
        matters = could_change_access(message, [one.key for one in numbered if one.counts], known, profile)
        # "Fix it" is about the issue that was last asked about, in a write chat too.
        matters = matters or (message.may_write and chat is not None and bool(issue_asked_about(chat)))
        calls_off = bool(chat and chat.capability == "write") and message.may_write and calls_off_pushes(message.text)
        if calls_off:
            routing = Routing(is_request=True, kind="comment")
        else:
            routing = await self._route(text, numbered, message.id, may_ask_router=matters)
        if chat and chat.capability == "comment" and routing.kind == "change" and is_only_about_a_review(text):
            routing = replace(routing, kind="review")
        only_comments = routing.is_request and stays_at_comment(routing.kind, chat)
        named = settle(numbered, text, routing.is_request, routing.targets, only_comments)
        is_request = calls_off or (routing.is_request and not named.is_blocked)
        wants_write = is_request and matters and not only_comments
        has_target = bool(named.prs) or named.is_about_an_issue
        inherited = (wants_write or (only_comments and message.may_write)) and not has_target and chat is not None
        prs = named.prs
        if inherited and chat:
            places = [name.lower() for name in naming.targets] or ([] if naming.unclear else list(chat.repos))
            links = [key for key in inherited_links(chat, routing.kind) if key.repo in places]
            links = [key for key in links if key not in named.references][:MOST_LINKS]
            prs = tuple(await asyncio.gather(*(self._look_up_among(names, key) for key in links)))
        intent = Intent(
            is_request=is_request,
            kind=routing.kind,
            prs=prs,
            # "Wait, don't push, #7 must land first" is about the chat's own work too.
            inherited=inherited or calls_off,
            left_out=tuple(one.key for one in typed[MOST_LINKS:] if one.key.repo),
            router_failure="" if routing.is_request else routing.failure,
            naming=with_repos_of_issues(naming, named, chat if inherited else None, choices),
            named=named,
        )
        if wants_write and needs_new_branch(intent.prs):
            repo = repo_for(intent, held[0], self._config)
            intent = replace(intent, namespace_blocked=await self._is_namespace_blocked(repo))
        return Arrival(message=replace(message, references=named.references), intent=intent, new_chat=new)

    async def _route(self, text: str, numbered: Sequence[Numbered], message_id: str, may_ask_router: bool) -> Routing:
        words = words_of(text, self._config.github.web_url, numbered)
        by_rules = route_by_rules(words)
        if by_rules == "read":
            return Routing(is_request=False)
        ruled = Routing(is_request=True, kind=request_kind(words, by_rules)) if by_rules else None
        if ruled and (ruled.kind == "comment" or not any(one.is_unsettled for one in numbered)):
            return ruled
        if known := dict(self._known_requests).get(message_id):
            return known
        if not may_ask_router:
            return ruled or Routing(is_request=False)
        marked = words_of(text, self._config.github.web_url, numbered, marked=True)
        routing = await self._router.route(router_input(marked))
        if ruled:
            routing = replace(ruled, targets=() if routing.failure else routing.targets)
        if routing.is_request:
            self._known_requests.append((message_id, routing))
        return routing

    async def as_configured(self, key: PrKey) -> PrKey:
        return PrKey(await self.configured_name(key.repo), key.number)

    async def configured_name(self, repo: str) -> str:
        """In lower case. A repository that was renamed has more names than the one in the config."""
        return (await self._github.names.configured_name(repo)).lower()

    async def _is_namespace_blocked(self, repo: str) -> bool:
        """With no answer the message goes on. The turn's header, which is made from a fetch, has the same news."""
        try:
            return self._github.is_configured and await self._github.has_branch(repo, NAMESPACE.rstrip("/"))
        except (DrewError, Unavailable):
            return False

    async def _look_up_among(self, repos: Collection[str], key: PrKey) -> PrFacts:
        return await self.look_up(key) if key.repo in repos else PrFacts(key=key, state="unconfigured")

    async def look_up(self, key: PrKey) -> PrFacts:
        if not self._config.find_repo(key.repo):
            return PrFacts(key=key, state="unconfigured")
        try:
            if self._github.is_configured:
                return await self._with_one_retry(key)
        except Unavailable:
            return PrFacts(key=key, state="unreachable")
        except DrewError as error:
            log.warning("cannot look up a pull request", pr=str(key), cause=str(error))
        return PrFacts(key=key, state="no_access")

    async def _with_one_retry(self, key: PrKey) -> PrFacts:
        try:
            return await self._github.pr(key)
        except Unavailable as outage:
            if outage.retry_after_s:
                raise
        return await self._github.pr(key)
