"""Compares each thread with the ledger once after a start, before anything is done in it.

Nothing on disk can tell that the ledger came from a backup, so every start is treated as if it had.
"""

import asyncio
import contextlib
from collections.abc import Sequence

import structlog
from msgspec.structs import replace

from drew.chats.inbox import new_chat
from drew.config.schema import Config
from drew.errors import Unavailable
from drew.model.chat import Chat
from drew.model.front_ends.origin import SlackThread, ThreadId
from drew.model.message import Message
from drew.model.posts.post import Post
from drew.model.posts.turns import Answer
from drew.permissions.reach import profile_of_channel
from drew.slack.events import ThreadCompared
from drew.slack.incoming.message import addresses, from_history
from drew.slack.recovery.receipts import digest_of
from drew.slack.recovery.restore import posts_ahead
from drew.slack.recovery.restore_watches import rivals_for
from drew.slack.recovery.shown import ShownThread, last_receipt, shown_in
from drew.slack.threads import chat_in, thread_of
from drew.slack.values import Json
from drew.slack.wire import ts_at, ts_order, without_mention
from engine.ports.clock import Clock
from engine.ports.slack import SlackRefused, SlackWorkspace
from engine.store.chat_folders import read_chat_folder
from engine.store.ledger import Ledger

log = structlog.get_logger()


class Comparison:
    def __init__(self, ledger: Ledger, config: Config, slack: SlackWorkspace, clock: Clock) -> None:
        self._ledger = ledger
        self._config = config
        self._slack = slack
        self._started_ts = ts_at(clock())
        # No earlier engine can have posted in a thread that began after this.
        self._live_since_ts = ""
        self._compared: set[ThreadId] = set()
        # One at a time, so that a backlog waits out a rate limit together, and older chats get their watches first.
        self._reading = asyncio.Lock()
        # The ids of posts that Slack has, whole or in part.
        self.found_posts: set[str] = set()
        # The ids of the posts that earlier engines left in Slack, by their chat and the digest of their content.
        self._ids_shown: dict[tuple[str, str], list[str]] = {}

    def on_event(self, event: Json) -> None:
        """The first event tells the time by Slack's clock. This machine's may have been restored with its disk."""
        if not self._live_since_ts and (message := from_history(event, "")):
            self._live_since_ts = max(message.ts, self._started_ts, key=ts_order)

    def on_parent(self, thread_id: ThreadId, parent: Json) -> None:
        if not parent.get("reply_count") and not parent.get("thread_ts") and self._is_due(thread_id):
            self._compared.add(thread_id)

    def ids_shown_for(self, post: Post) -> list[str]:
        """A ledger from a backup can queue an answer under another id than the one that Slack has part of it under."""
        is_answer = self._ids_shown and isinstance(post.content, Answer)
        return self._ids_shown.get((post.id.rpartition("-")[0], digest_of(post)), []) if is_answer else []

    def _is_due(self, thread_id: ThreadId) -> bool:
        is_new = self._live_since_ts and ts_order(thread_id.thread_ts) >= ts_order(self._live_since_ts)
        return not is_new and thread_id not in self._compared

    async def ensure(self, thread_id: ThreadId) -> None:
        """Raises `Unavailable` while Slack is down. It may change anything about the thread's chat."""
        if self._is_due(thread_id):
            async with self._reading:
                await self._read(thread_id)

    async def _read(self, thread_id: ThreadId, may_read_others: bool = True) -> None:
        while self._is_due(thread_id):
            try:
                thread = await self._slack.replies(thread_id)
            except SlackRefused:
                # The thread is gone, or closed to DREW. Whoever acts in it next finds that out, and deals with it.
                return
            except Unavailable as outage:
                if not outage.retry_after_s:
                    raise
                await asyncio.sleep(outage.retry_after_s)
            else:
                await self.compare(thread_id, thread, may_read_others)
                return

    async def compare(self, thread_id: ThreadId, thread: Sequence[Json], may_read_others: bool = True) -> None:
        """`thread` is the whole of it."""
        if not self._is_due(thread_id) or self._is_archived(thread_id):
            return
        shown = shown_in(thread_id, thread, *(await self._slack.identity()).ids)
        await self._remove_stray_progress(shown)
        lost = None if chat_in(self._ledger.state, thread_id) else await self._lost_chat(shown, thread)
        chat = chat_in(self._ledger.state, thread_id) or lost
        ahead = posts_ahead(chat, shown) if chat else []
        if chat and may_read_others and (last := last_receipt(ahead)):
            # A chat that seems to hold one of these pull requests may have let go of it since the backup.
            for rival in rivals_for(self._ledger.state, chat.id, [watch.key for watch in last.watches]):
                if isinstance(rival.origin, SlackThread):
                    await self._read(rival.origin.id, may_read_others=False)
        if not self._is_due(thread_id):
            return
        with_folder = (lost, read_chat_folder(self._ledger.paths, lost)) if lost else None
        self._ledger.apply(ThreadCompared(shown, with_folder))
        self._compared.add(thread_id)
        # A ledger from a backup can come to queue a line outside any chat again, later than this.
        self.found_posts.update(shown.other_ids)
        if chat := chat_in(self._ledger.state, thread_id):
            in_slack = {post.post_id for post in shown.posts}
            self.found_posts.update(post.id for post in chat.outbox.posts if post.id in in_slack or post.upload_id)
            for post in shown.posts_of(chat.id):
                if post.receipt and post.post_id:
                    self._ids_shown.setdefault((chat.id, post.receipt.digest), []).append(post.post_id)
            if ahead:
                log.info("caught up with a thread that was ahead of the ledger", chat=chat.id, posts=len(ahead))

    async def _remove_stray_progress(self, shown: ShownThread) -> None:
        """A progress message that the ledger does not know of would keep its Stop button for ever."""
        for chat_id, progress in shown.progress.items():
            chat = self._ledger.state.chats.get(chat_id)
            known = chat and thread_of(chat).progress
            if not (known and known.turn == progress.turn):
                with contextlib.suppress(SlackRefused):
                    await self._slack.delete(shown.id.channel, progress.ts)

    def _is_archived(self, thread_id: ThreadId) -> bool:
        """Such a thread is compared when a message brings its chat back."""
        return not chat_in(self._ledger.state, thread_id) and self._ledger.archive.chat_in(thread_id) is not None

    async def _lost_chat(self, shown: ShownThread, thread: Sequence[Json]) -> Chat | None:
        """The thread's chat as it was before its first turn, if the thread shows one that the ledger lacks."""
        last = last_receipt(shown.posts[-1:])
        chat_id = shown.posts[-1].chat_id if shown.posts else ""
        if not last or chat_id in self._ledger.state.chats or chat_id in self._ledger.archive.ids():
            return None
        drew_ids = (await self._slack.identity()).ids
        messages = filter(None, (from_history(raw, shown.id.channel) for raw in thread))
        asked = next((one.text for one in messages if one.user == last.requester and addresses(one, *drew_ids)), "")
        opening = Message(
            id="",
            author=last.requester,
            author_name=(await self._slack.person(last.requester)).name,
            text=await self._slack.readable(without_mention(asked, *drew_ids)),
            at=ts_order(shown.posts_of(chat_id)[0].ts)[0],
        )
        profile = profile_of_channel(self._ledger.state, self._config, shown.id.channel)
        origin = SlackThread(shown.id, await self._slack.link(shown.id))
        # If its repository is out of the config, it comes back suspended, as it would be without the restore.
        repo = configured.name if (configured := self._config.find_repo(last.repo)) else last.repo
        return replace(new_chat(chat_id, opening, origin, repo, profile, self._config), people=(last.requester,))
