"""The small model that decides what the rules of routing leave open."""

from typing import Protocol

from drew.chats.intent import Routing


class Router(Protocol):
    async def route(self, words: str) -> Routing:
        """Whether the words ask for a change or a review. Never raises."""
