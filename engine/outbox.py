"""The only part that posts. Each thread's posts go out in order, and each exactly once."""

import asyncio

import structlog

from drew.chat import Binding, Post
from drew.delivery import Address, delivered, next_posts, undeliverable
from drew.files import write_whole
from engine.ledger import Ledger
from engine.slack.api import SlackRefused
from engine.slack.workspace import SlackWorkspace
from engine.tasks import Lanes, on_every_change

log = structlog.get_logger()


class Outbox:
    def __init__(self, ledger: Ledger, slack: SlackWorkspace | None) -> None:
        self._ledger = ledger
        self._slack = slack
        self._nudge = asyncio.Event()
        self._lanes = Lanes("outbox", self._deliver, self._nudge.set)
        # Slack may hold these already: the last engine, or a call that got no answer, may have sent them.
        self._in_doubt = {post.id for post in next_posts(ledger.state).values()}
        self._parked: set[Address] = set()

    async def run(self) -> None:
        try:
            await on_every_change("outbox", self._ledger, self._nudge, self._step)
        finally:
            await self._lanes.close()

    def is_idle(self) -> bool:
        return not self._lanes.busy and not self._nudge.is_set()

    def retry_parked(self) -> None:
        self._parked.clear()
        self._nudge.set()

    def _step(self) -> None:
        for address in next_posts(self._ledger.state):
            if address not in self._parked and (self._slack or isinstance(address, str)):
                self._lanes.ensure(address)

    async def _deliver(self, address: Address) -> None:
        while post := next_posts(self._ledger.state).get(address):
            ts = ""
            if isinstance(address, str):
                self._file(address, post)
            elif not (ts := await self._send(address, post)):
                return
            self._ledger.commit(delivered(self._ledger.state, post, ts))
            self._in_doubt.discard(post.id)

    def _file(self, chat_id: str, post: Post) -> None:
        """A local chat has no thread. Its lines are kept beside its turns, where `drew logs` finds them."""
        folder = self._ledger.paths.local_posts(chat_id)
        folder.mkdir(parents=True, exist_ok=True)
        write_whole(folder / post.id, post.text.encode())

    async def _send(self, binding: Binding, post: Post) -> str:
        """The post's ts, or nothing if Slack will not have it."""
        assert self._slack
        try:
            if post.id in self._in_doubt and (ts := await self._slack.find_post(binding, post.id)):
                return ts
            self._in_doubt.add(post.id)
            return await self._slack.post(binding, post)
        except SlackRefused as refusal:
            before = self._ledger.state
            self._ledger.commit(undeliverable(before, binding, post, refusal.code))
            if self._ledger.state is not before:
                log.warning("Slack refuses posts in a thread", thread=binding, cause=refusal.code)
            self._parked.add(binding)
            return ""
