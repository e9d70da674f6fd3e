"""Delivers posts to Slack. Each thread's posts go out in order, and each exactly once."""

import contextlib
from dataclasses import dataclass

import structlog
from msgspec.structs import replace

from drew.chats.upkeep.set_aside import tells_nothing_of_repo
from drew.errors import DrewError, Unavailable, cause_of
from drew.host.files import write_whole
from drew.model.front_ends.origin import ThreadId
from drew.model.outbox import has_failed_too_long
from drew.model.posts.post import Post
from drew.model.posts.turns import Answer, File
from drew.slack.events import FileUploaded, MessagesDeleted, PartSent, PlaceRefused, PostRefused, UploadFailed
from drew.slack.incoming.deletion import Deletion, is_withdrawn_question, needs_deletion_check
from drew.slack.outgoing.delivery import is_queued, next_part, next_posts, parked_by
from drew.slack.outgoing.posts import Part
from drew.slack.outgoing.refusals import is_about_the_place
from drew.slack.threads import chat_in
from engine.ports.clock import Clock
from engine.ports.slack import SlackFiles, SlackRefused, SlackWorkspace, ThreadGone
from engine.runtime.lanes import Lanes
from engine.runtime.tasks import retry
from engine.slack.channels import Channels
from engine.slack.incoming.deletions import withdraw_deleted
from engine.slack.recovery.comparison import Comparison
from engine.store.ledger import Ledger

log = structlog.get_logger()

_DELETE_ATTEMPTS = 10


@dataclass
class _Failures:
    since: float
    count: int = 0


class SlackOutbox:
    def __init__(
        self,
        ledger: Ledger,
        slack: SlackWorkspace,
        files: SlackFiles,
        channels: Channels,
        comparison: Comparison,
        clock: Clock,
    ) -> None:
        self._ledger = ledger
        self._slack = slack
        self._files = files
        self._channels = channels
        self._comparison = comparison
        self._clock = clock
        # Slack may hold the next part of these posts already: the last engine, or a call that got no answer, sent it.
        self._in_doubt = {post.id for post in next_posts(ledger.state).values()}
        self._parked: set[ThreadId] = set()
        self._failures: dict[ThreadId, _Failures] = {}
        # For each thread whose posts are going out, the questions that were just seen to be there.
        self._looked_for: dict[ThreadId, tuple[str, ...]] = {}
        self.lanes = Lanes("outbox", ledger, self._threads_with_posts, self._deliver_next, self._give_up)

    def retry_parked(self) -> None:
        self._parked.clear()
        self.lanes.wake()

    def _threads_with_posts(self) -> list[ThreadId]:
        return [thread_id for thread_id in next_posts(self._ledger.state) if thread_id not in self._parked]

    async def _deliver_next(self, thread_id: ThreadId) -> None:
        await self._comparison.ensure(thread_id)
        looked_for = self._looked_for.pop(thread_id, None)
        post = next_posts(self._ledger.state).get(thread_id)
        if post is None:
            return
        if looked_for != post.answers and not tells_nothing_of_repo(post.content):
            await self._channels.check_sharing(thread_id.channel)
        # The event that tells of a deletion can be missed. One look serves all the posts of an answer.
        if looked_for != post.answers and needs_deletion_check(self._ledger.state, thread_id, post, self._clock()):
            await withdraw_deleted(self._ledger, self._slack, thread_id)
        if not is_queued(self._ledger.state, thread_id, post):
            return
        await self._deliver(thread_id, post, next_part(self._ledger.state, thread_id, post))
        self._failures.pop(thread_id, None)
        if thread_id not in self._parked and thread_id in next_posts(self._ledger.state):
            self._looked_for[thread_id] = post.answers

    async def _deliver(self, thread_id: ThreadId, post: Post, part: Part) -> None:
        try:
            ts = await self._find(thread_id, post, part)
            if ts is None:
                ts = await self._send(thread_id, post, part)
        except ThreadGone:
            self._ledger.apply(MessagesDeleted(Deletion(thread_id, whole_thread=True)))
        except DrewError as refusal:
            # Slack does not hold what it refused.
            self._in_doubt.discard(post.id)
            self._on_refusal(thread_id, post, refusal, is_upload=bool(part.file))
        except _CannotLook as blind:
            self._park(thread_id, post, blind.code)
        else:
            if ts and is_withdrawn_question(self._ledger.state, thread_id, post, ts):
                # What it answers was deleted while it was on its way, and nothing else would remove its buttons.
                await retry("outbox", lambda: self._delete(thread_id, ts), Exception, attempts=_DELETE_ATTEMPTS)
            elif ts is not None:
                self._ledger.apply(PartSent(post, ts))
            self._in_doubt.discard(post.id)

    async def _delete(self, thread_id: ThreadId, ts: str) -> None:
        with contextlib.suppress(SlackRefused):
            await self._slack.delete(thread_id.channel, ts)

    async def _find(self, thread_id: ThreadId, post: Post, part: Part) -> str | None:
        """The part's ts, if Slack has it already. An upload has no metadata, and is found by its file's id."""
        other_ids = (*post.former_ids, *self._comparison.ids_shown_for(post))
        if not (post.id in self._in_doubt or post.id in self._comparison.found_posts or other_ids):
            return None
        try:
            if not part.file:
                for post_id in dict.fromkeys((post.id, *other_ids)):
                    if ts := await self._slack.find_post(thread_id, part.id.replace(post.id, post_id, 1)):
                        return ts
                return None
            files = (file for message in await self._slack.replies(thread_id) for file in message.get("files") or ())
            return "" if any(file.get("id") == post.upload_id for file in files) else None
        except Unavailable:
            # Slack is down, so the failures so far say nothing about this post.
            self._failures.pop(thread_id, None)
            raise
        except DrewError as refusal:
            code = refusal.code if isinstance(refusal, SlackRefused) else str(refusal)
            raise ThreadGone if code == "thread_not_found" else _CannotLook(code) from None

    async def _send(self, thread_id: ThreadId, post: Post, part: Part) -> str | None:
        """None if the post was withdrawn meanwhile."""
        if not is_queued(self._ledger.state, thread_id, post):
            return None
        self._in_doubt.add(post.id)
        failures = self._failures.get(thread_id)
        if failures and has_failed_too_long(failures.count, self._clock() - failures.since):
            raise DrewError("Slack kept failing on it.")
        try:
            return await (self._upload(thread_id, post, part) if part.file else self._post(thread_id, part))
        except Unavailable as outage:
            if not outage.retry_after_s:
                self._failures.setdefault(thread_id, _Failures(self._clock())).count += 1
            raise

    async def _post(self, thread_id: ThreadId, part: Part) -> str:
        try:
            return await self._slack.post(thread_id, part)
        except SlackRefused as refusal:
            if refusal.code != "metadata_too_large":
                raise
        return await self._slack.post(thread_id, replace(part, receipt=""))

    async def _upload(self, thread_id: ThreadId, post: Post, part: Part) -> str | None:
        chat = chat_in(self._ledger.state, thread_id)
        assert chat
        path = self._ledger.paths.chat(chat.id) / part.file
        if isinstance(post.content, Answer):
            write_whole(path, post.content.markdown.encode())
        upload_id = post.upload_id or await self._files.upload(path)
        self._ledger.apply(FileUploaded(chat.id, post.id, upload_id))
        if not is_queued(self._ledger.state, thread_id, post):
            return None
        await self._files.share(thread_id, upload_id, path.name, part.mrkdwn)
        return ""

    def _on_refusal(self, thread_id: ThreadId, post: Post, refusal: DrewError, is_upload: bool) -> None:
        if isinstance(refusal, SlackRefused) and is_about_the_place(refusal.code, is_upload):
            self._park(thread_id, post, refusal.code)
        else:
            self._fall_back(thread_id, post, str(refusal), is_upload)

    async def _give_up(self, thread_id: ThreadId, error: Exception) -> None:
        if post := next_posts(self._ledger.state).get(thread_id):
            is_upload = isinstance(post.content, File) and not post.upload_error
            self._fall_back(thread_id, post, cause_of(error), is_upload)

    def _fall_back(self, thread_id: ThreadId, post: Post, cause: str, is_upload: bool) -> None:
        if post.fallback == "line":
            self._park(thread_id, post, cause)
        elif is_upload and (chat := chat_in(self._ledger.state, thread_id)):
            self._ledger.apply(UploadFailed(chat.id, post.id, cause))
        else:
            log.info("a post is sent another way", thread=thread_id, post=post.id, cause=cause)
            self._ledger.apply(PostRefused(thread_id, post, cause))

    def _park(self, thread_id: ThreadId, post: Post, cause: str) -> None:
        if parked_by(self._ledger.state, thread_id) != cause:
            log.warning("Slack refuses posts in a thread", thread=thread_id, cause=cause)
        self._ledger.apply(PlaceRefused(thread_id, post, cause))
        self._parked.add(thread_id)


class _CannotLook(Exception):
    """Slack will not say whether it has a part already, so nothing may be sent in its place either."""

    def __init__(self, code: str) -> None:
        self.code = code
