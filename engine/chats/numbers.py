"""Asks GitHub whether each number in a message is a pull request or an issue."""

import asyncio
from collections.abc import Awaitable, Callable, Collection, Sequence
from dataclasses import dataclass

from msgspec.structs import replace

from drew.chats.parsing.numbered import Numbered, placed
from drew.errors import DrewError, Unavailable
from drew.github.issue_facts import IssueFacts
from drew.github.pr_facts import PrFacts
from drew.model.chat import Chat
from drew.model.prs.pr_key import PrKey
from engine.ports.github import GitHub


@dataclass(frozen=True)
class NumberFinder:
    github: GitHub
    # In lower case. Any other repository is taken exactly like one that is not configured.
    reachable: Collection[str]
    look_up_pr: Callable[[PrKey], Awaitable[PrFacts]]

    async def find(self, numbered: Sequence[Numbered], chat: Chat | None, default_repo: str) -> list[Numbered]:
        """Those with a repository go first, because they may tell where the others are."""
        first = await asyncio.gather(*map(self._with_facts, numbered))
        return await asyncio.gather(*(self._with_facts(placed(one, first, chat, default_repo)) for one in first))

    async def _with_facts(self, one: Numbered) -> Numbered:
        if one.found or not one.key.repo or one.form == "discussion_link":
            return one
        return replace(one, found=await self._look_up(one.key))

    async def _look_up(self, typed: PrKey, follows_transfer: bool = True) -> PrFacts | IssueFacts:
        key = PrKey((await self.github.names.configured_name(typed.repo)).lower(), typed.number)
        if key.repo not in self.reachable:
            # The present name of a repository that is out of reach is not given away either.
            return PrFacts(key=typed, state="unconfigured")
        pr = await self.look_up_pr(key)
        if pr.state != "unknown":
            return pr
        try:
            issue = await self.github.issue(key)
        except Unavailable:
            return PrFacts(key=key, state="unreachable")
        except DrewError:
            return pr
        if issue.moved_to and follows_transfer:
            moved = await self._look_up(issue.moved_to, follows_transfer=False)
            return moved if isinstance(moved, IssueFacts) else issue
        return pr if issue.state == "unknown" or issue.is_pr else issue
