"""Retires idle chats, deletes workspaces once their work is saved, and archives what is past its TTL."""

import asyncio
from collections.abc import Collection

import structlog
from msgspec.structs import replace

from drew import cleanup
from drew.config import Config
from drew.errors import DrewError, Unavailable
from drew.turn import WorkspaceId
from engine.ledger import Ledger
from engine.tasks import Clock, Lanes, on_every_change
from worker.runner import Runner

log = structlog.get_logger()

_ARCHIVED_PER_TICK = 500


class Janitor:
    def __init__(self, ledger: Ledger, config: Config, runner: Runner, reserved: Collection[str], clock: Clock) -> None:
        self._ledger = ledger
        self._config = config
        self._runner = runner
        self._reserved = reserved
        self._clock = clock
        self._is_enabled = False
        self._nudge = asyncio.Event()
        self._lanes = Lanes("janitor", self._clean, self._nudge.set)
        # Each is a container, and a week's chats can expire at once.
        self._at_once = asyncio.Semaphore(2)

    async def run(self) -> None:
        try:
            await on_every_change("janitor", self._ledger, self._nudge, self._step)
        finally:
            await self._lanes.close()

    def is_idle(self) -> bool:
        return not self._lanes.busy and not self._nudge.is_set()

    def enable(self) -> None:
        """Saving work takes a container, so a lone command cleans up only if it can run turns."""
        self._is_enabled = True
        self._nudge.set()

    def _step(self) -> None:
        if not self._is_enabled:
            return
        self._ledger.commit(
            cleanup.with_cleanups_claimed(self._ledger.state, self._runner.leaving(), self._config, self._clock())
        )
        for chat in self._ledger.state.chats.values():
            if chat.cleaning and chat.id not in self._reserved:
                self._lanes.ensure(chat.id)

    async def tick(self) -> None:
        ledger, now = self._ledger, self._clock()
        ledger.commit(cleanup.with_idle_chats_done(ledger.state, self._config, now))
        self._nudge.set()
        if expired := cleanup.to_archive(ledger.state, self._config, now)[:_ARCHIVED_PER_TICK]:
            await asyncio.to_thread(ledger.archive.put, expired)
            # One that was revived while the files were written stays.
            still = {chat.id for chat in cleanup.to_archive(ledger.state, self._config, now)}
            gone = {chat.id for chat in expired if chat.id in still and ledger.state.chats[chat.id] is chat}
            ledger.commit(
                replace(ledger.state, chats={k: chat for k, chat in ledger.state.chats.items() if k not in gone})
            )

    async def _clean(self, chat_id: str) -> None:
        chat = self._ledger.state.chats[chat_id]
        try:
            async with self._at_once:
                saved = await self._runner.discard(WorkspaceId(chat.id, chat.repo, chat.turns))
        except (DrewError, Unavailable, OSError) as error:
            # Not tried again at once: the chat can start no turn while it is being cleaned.
            log.warning("a workspace is kept, as its work could not be saved", chat=chat_id, cause=str(error))
            self._ledger.update_chat(chat_id, lambda chat: cleanup.not_cleaned(chat, self._clock()))
        else:
            log.info("workspace deleted", chat=chat_id, saved=saved)
            self._ledger.update_chat(chat_id, lambda chat: cleanup.cleaned(chat, saved))
