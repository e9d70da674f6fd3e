"""Finds out what a message asks for, whichever front end it came from: asks the router, and looks its links up."""

import asyncio
from collections import deque
from collections.abc import Collection, Sequence

import structlog
from msgspec.structs import replace

from drew.chats import interpreting as rules
from drew.chats.admission import Arrival, NewChat
from drew.chats.answers import choice_in
from drew.chats.intent import (
    Intent,
    Routing,
    needs_new_branch,
    repo_for,
)
from drew.chats.parsing.numbered import words_of
from drew.chats.parsing.routing import router_input
from drew.config.schema import Config, Repo
from drew.errors import DrewError, Unavailable
from drew.github.pr_facts import PrFacts
from drew.model.chat import Chat
from drew.model.message import Message
from drew.model.prs.pr_key import PrKey
from drew.permissions.write_set import NAMESPACE
from engine.chats.numbers import NumberFinder
from engine.ports.github import GitHub
from engine.ports.router import Router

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
        parsed = rules.parse_message(message, text, chat, new, reachable, about, self._config)
        names = {repo.name.lower() for repo in reachable}
        numbered = await NumberFinder(self._github, names, self.look_up).find(parsed.numbered, chat, new.repo)
        parsed = replace(parsed, numbered=tuple(numbered))
        meaning = rules.interpret(parsed, await self._route(parsed))
        inherited = await asyncio.gather(*(self._look_up_among(names, key) for key in meaning.inherited_prs))
        intent = replace(meaning.intent, prs=(*meaning.intent.prs, *inherited))
        if meaning.wants_write and needs_new_branch(intent.prs):
            repo = repo_for(intent, chat.repo if chat else new.repo, self._config)
            intent = replace(intent, namespace_blocked=await self._is_namespace_blocked(repo))
        return Arrival(message=replace(message, references=intent.named.references), intent=intent, new_chat=new)

    async def _route(self, parsed: rules.ParsedMessage) -> Routing:
        web_url = self._config.github.web_url
        by_rules = rules.routing_by_rules(parsed, web_url)
        if by_rules and rules.is_complete(by_rules, parsed):
            return by_rules
        if known := dict(self._known_requests).get(parsed.message.id):
            return known
        if not rules.routing_matters(parsed):
            return by_rules or Routing(is_request=False)
        words = words_of(parsed.text, web_url, parsed.numbered, marked=True)
        routing = rules.combined_routing(by_rules, await self._router.route(router_input(words)))
        if routing.is_request:
            self._known_requests.append((parsed.message.id, routing))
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
