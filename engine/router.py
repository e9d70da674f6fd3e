"""Reads a message for what it asks: rules first, then the small model, then GitHub for the pull requests it names."""

import asyncio
import re
from collections import deque

import aiohttp
import structlog

from drew.arming import PrFacts
from drew.chat import Chat, Message
from drew.config import Config
from drew.errors import DrewError, Unavailable
from drew.pr_links import PrLink, find_links, without_links
from drew.prices import API_VERSION, Usage, cost_usd, model_id
from drew.promotion import Reading
from drew.routing import ROUTER_PROMPT, router_input, rule_on
from drew.secrets import Secrets
from drew.slack_text import own_words
from worker.gateway.credentials import Credentials
from worker.pr_lookup import pr_by_number

log = structlog.get_logger()

_MOST_LINKS = 20
_MODEL_TIMEOUT = aiohttp.ClientTimeout(total=10)


class Router:
    def __init__(self, config: Config, secrets: Secrets, github: Credentials, http: aiohttp.ClientSession) -> None:
        self._config = config
        self._secrets = secrets
        self._github = github
        self._http = http
        # A request that is held through an outage is read many times, and paid for once.
        self._requests: deque[str] = deque(maxlen=200)

    async def read(self, text: str, message: Message, chat: Chat | None, profile: str) -> Reading:
        """`text` has each link as its bare address, because a label can say anything."""
        web_url = self._config.github.web_url
        links = find_links(own_words(text), web_url)[:_MOST_LINKS]
        can_rise = message.may_write and self._config.profile(profile).max_capability == "write"
        could_change = can_rise and (bool(links) or chat is None or chat.capability == "read")
        words = without_links(text, web_url)
        ruling, spent_usd = rule_on(words), 0.0
        is_request = ruling == "write"
        if ruling is None and could_change and not (is_request := message.id in self._requests):
            is_request, spent_usd = await self._ask_model(router_input(words))
            self._requests.extend([message.id] * is_request)
        inherited = bool(is_request and could_change and not links and chat)
        if inherited and chat:
            links = [PrLink(chat.repo.lower(), number) for number in chat.started_on]
        return Reading(is_request, tuple(await asyncio.gather(*map(self.look_up, links))), inherited, spent_usd)

    async def look_up(self, link: PrLink) -> PrFacts:
        if not self._config.find_repo(link.repo):
            return PrFacts(link=link, state="unconfigured")
        try:
            if self._github.exist:
                return await self._with_one_retry(link)
        except Unavailable:
            return PrFacts(link=link, state="unreachable")
        except DrewError as error:
            log.warning("cannot look up a pull request", pr=str(link), cause=str(error))
        return PrFacts(link=link, state="no_access")

    async def _with_one_retry(self, link: PrLink) -> PrFacts:
        try:
            return await pr_by_number(self._github, link)
        except Unavailable as outage:
            if outage.retry_after_s:
                raise
        return await pr_by_number(self._github, link)

    async def _ask_model(self, words: str) -> tuple[bool, float]:
        """Any answer but the one word, and any failure, is "read"."""
        model = model_id(self._config.model.router)
        messages = [{"role": "user", "content": f"<message>\n{words.replace('<', '‹')}\n</message>"}]
        try:
            async with self._http.post(
                f"{self._config.model.base_url}/v1/messages",
                json={"model": model, "max_tokens": 256, "system": ROUTER_PROMPT, "messages": messages},
                headers={"x-api-key": self._secrets.anthropic_api_key, "anthropic-version": API_VERSION},
                allow_redirects=False,
                raise_for_status=True,
                timeout=_MODEL_TIMEOUT,
            ) as response:
                answer = await response.json()
            said = "".join(block.get("text", "") for block in answer["content"])
            usage = Usage(model, answer["usage"]["input_tokens"], answer["usage"]["output_tokens"])
        except (aiohttp.ClientError, TimeoutError, ValueError, KeyError, TypeError) as error:
            log.warning("the router's model failed, so the message is read-only", cause=type(error).__name__)
            return False, 0
        return bool(re.fullmatch(r"\W*write\W*", said, re.I)), cost_usd([usage], self._config.model.prices)
