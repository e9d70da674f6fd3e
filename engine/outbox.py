"""The only part that posts. Each thread's posts go out in order, and each exactly once."""

import asyncio

import structlog

from drew.chat import Binding, Post
from drew.delivery import Address, delivered, in_words, next_posts, undeliverable, with_upload_id
from drew.errors import DrewError
from drew.files import write_whole
from drew.mrkdwn import render
from drew.wording.files import WHOLE_ANSWER, not_uploaded
from engine.ledger import Ledger
from engine.slack import files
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
            elif post.file:
                if not await self._upload(address, post):
                    continue
            elif not (ts := await self._send(address, post)):
                return
            self._ledger.commit(delivered(self._ledger.state, post, ts))
            self._in_doubt.discard(post.id)

    def _file(self, chat_id: str, post: Post) -> None:
        """A local chat has no thread. Its lines are kept beside its turns, where `drew logs` finds them."""
        folder = self._ledger.paths.local_posts(chat_id)
        folder.mkdir(parents=True, exist_ok=True)
        write_whole(folder / post.id, post.text.encode())

    async def _upload(self, binding: Binding, post: Post) -> bool:
        """False if it was put in words instead. An upload has no metadata, so it is found again by its file's id."""
        chat = self._ledger.state.chat_in(binding)
        assert self._slack and chat
        path = self._ledger.paths.chat(chat.id) / post.file
        try:
            if post.upload_id and await files.is_shared(self._slack, binding, post.upload_id):
                return True
            upload_id = post.upload_id or await files.upload(self._slack, path)
            self._ledger.update_chat(chat.id, lambda chat: with_upload_id(chat, upload_id))
            await files.share(self._slack, binding, upload_id, path.name, post.text)
        except DrewError as refusal:
            is_answer = post.text.startswith(WHOLE_ANSWER) and path.exists()
            rest = render(path.read_text(encoding="utf-8"), chat.people)[1:] if is_answer else []
            texts = rest or [not_uploaded(post.file, str(refusal))]
            self._ledger.update_chat(chat.id, lambda chat: in_words(chat, texts))
            return False
        return True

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
