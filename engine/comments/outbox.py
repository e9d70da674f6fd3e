"""Delivers posts to GitHub. Those of an issue or a pull request go out in order, and each exactly once.

Each step first reads what is there, so it is the same step after a crash, a lost reply or a restored backup.
"""

import asyncio
import contextlib
from collections.abc import Awaitable, Callable
from dataclasses import dataclass
from itertools import product

import structlog

from drew.comments import delivery as rules
from drew.comments.bodies import LARGEST_SHOWN_FILE_BYTES, Readers, bodies_of, not_posted_line
from drew.comments.delivery import Delivery
from drew.comments.events import CommentsDelivered, CommentsRefused
from drew.config.schema import Config
from drew.errors import DrewError, Unavailable, cause_of
from drew.github.comments.marker import Marker, with_marker
from drew.github_in.restore import note_of
from drew.model.front_ends.origin import GitHubPlace
from drew.model.outbox import has_failed_too_long
from drew.model.posts.post import Line, Post
from drew.model.posts.turns import File
from drew.wording import comments as wording
from drew.wording.lines import plain_words
from engine.comments.comparison import Comparison
from engine.ports.clock import Clock
from engine.ports.comments import Comments, TextRefused
from engine.runtime.health import Health
from engine.runtime.lanes import Lanes
from engine.store.ledger import Ledger

log = structlog.get_logger()

_HEALTH = "github comments"


@dataclass
class _Attempt:
    """A delivery, and what has gone wrong with it so far."""

    delivery: Delivery
    failures: int = 0
    failing_since: float = 0
    refused_since: float = 0
    refusal: str = ""
    # If it is set, a line that gives this cause is sent in place of the rest.
    given_up: str = ""


class CommentOutbox:
    def __init__(
        self, ledger: Ledger, config: Config, comments: Comments, comparison: Comparison, health: Health, clock: Clock
    ) -> None:
        self._ledger = ledger
        self._config = config
        self._comments = comments
        self._comparison = comparison
        self._health = health
        self._clock = clock
        # Each is called for a post that settles requests, and may take it out of the queue.
        self.before_post: list[Callable[[GitHubPlace, Post], Awaitable[None]]] = []
        self._parked: set[GitHubPlace] = set()
        self._attempts: dict[GitHubPlace, _Attempt] = {}
        self.lanes = Lanes("comment outbox", ledger, self._due, self._deliver_next, self._give_up)

    def retry_parked(self) -> None:
        self._parked.clear()
        self.lanes.wake()

    def _due(self) -> list[GitHubPlace]:
        return [lane for lane in rules.next_deliveries(self._ledger.state) if lane not in self._parked]

    def _next(self, lane: GitHubPlace) -> _Attempt | None:
        delivery = rules.next_deliveries(self._ledger.state).get(lane)
        if delivery and (lane not in self._attempts or self._attempts[lane].delivery != delivery):
            self._attempts[lane] = _Attempt(delivery)
        return self._attempts[lane] if delivery else None

    async def _deliver_next(self, lane: GitHubPlace) -> None:
        if not (attempt := self._next(lane)):
            return
        for check, post in product(self.before_post, attempt.delivery.posts):
            if post.settles:
                await check(attempt.delivery.places[0], post)
        try:
            if rules.is_worth_a_comment(attempt.delivery) and rules.is_queued(self._ledger.state, attempt.delivery):
                for place in attempt.delivery.places:
                    await self._show_at(place, attempt)
        except DrewError as refusal:
            self._park(lane, attempt, str(refusal))
        except _Withdrawn:
            self._finish(lane, attempt.delivery)
        else:
            self._finish(lane, attempt.delivery)

    async def _show_at(self, place: GitHubPlace, attempt: _Attempt) -> None:
        delivery, keys = attempt.delivery, rules.keys_of(attempt.delivery)
        conversation = await self._comments.conversation(place.conversation)
        earlier = await self._comparison.compare(place.conversation, conversation)
        shown, is_whole = rules.parts_shown(delivery, place, conversation)
        is_overtaken = delivery.settles and all(earlier.get(one, keys[0]) not in keys for one in delivery.settles)
        if is_whole or is_overtaken:
            return
        readers = Readers(place.repo, await self._comments.is_public(place.repo), delivery.is_from_elsewhere)
        if attempt.given_up:
            bodies = [not_posted_line(attempt.given_up, readers, self._config)]
        else:
            files = self._files_of(delivery)
            # A long answer takes seconds to parse.
            bodies = await asyncio.to_thread(bodies_of, delivery.posts, readers, files, self._config)
            # Since the first parts went out, the repository may have become public, and the rest shorter.
            bodies = bodies[shown:] or bodies[-1:]
        if rules.repeats_last_comment(delivery, bodies[0], conversation):
            return
        chat = self._ledger.state.chats.get(delivery.chat_id)
        note = note_of(chat, self._clock()) if chat else None
        for index, body in enumerate(bodies):
            is_last = index == len(bodies) - 1
            marker = Marker(keys[0], shown + index, is_last, delivery.settles if is_last else (), note)
            try:
                await self._post(place, with_marker(body, marker), attempt)
            except TextRefused as refusal:
                line = not_posted_line(str(refusal), readers, self._config)
                await self._post(place, with_marker(line, marker), attempt)
        if readers.is_public:
            _log_in_full(delivery)

    async def _post(self, place: GitHubPlace, body: str, attempt: _Attempt) -> None:
        # The request can be deleted, or the chat suspended, during any call to GitHub.
        if not rules.is_queued(self._ledger.state, attempt.delivery):
            raise _Withdrawn
        try:
            await self._comments.post(place, body)
        except DrewError:
            if not place.review_thread:
                raise
            # The review thread may have been deleted.
            await self._post(place.conversation, body, attempt)
        except Unavailable as outage:
            if not outage.retry_after_s:
                attempt.failures += 1
                attempt.failing_since = attempt.failing_since or self._clock()
                if has_failed_too_long(attempt.failures, self._clock() - attempt.failing_since):
                    attempt.given_up = wording.KEPT_FAILING
            raise

    def _files_of(self, delivery: Delivery) -> dict[str, bytes]:
        files = {}
        for path in (post.content.path for post in delivery.posts if isinstance(post.content, File)):
            with contextlib.suppress(OSError), (self._ledger.paths.chat(delivery.chat_id) / path).open("rb") as file:
                files[path] = file.read(LARGEST_SHOWN_FILE_BYTES + 1)
        return files

    def _finish(self, lane: GitHubPlace, delivery: Delivery) -> None:
        self._ledger.apply(CommentsDelivered(delivery))
        del self._attempts[lane]
        if not any(attempt.refusal and not attempt.delivery.home for attempt in self._attempts.values()):
            self._health.clear(_HEALTH)

    async def _give_up(self, lane: GitHubPlace, error: Exception) -> None:
        attempt = self._next(lane)
        if attempt and attempt.given_up:
            self._park(lane, attempt, cause_of(error))
        elif attempt:
            attempt.given_up = cause_of(error)

    def _park(self, lane: GitHubPlace, attempt: _Attempt, cause: str) -> None:
        """Until the next tick."""
        if attempt.refusal != cause:
            log.warning("GitHub takes no comment", repo=lane.repo, number=lane.number, cause=cause)
        attempt.refusal, attempt.refused_since = cause, attempt.refused_since or self._clock()
        # It was not the post's fault, so it is sent as it was meant once the place is back.
        attempt.given_up, attempt.failures, attempt.failing_since = "", 0, 0
        if rules.has_waited_too_long(attempt.delivery, self._clock() - attempt.refused_since):
            self._finish(lane, attempt.delivery)
        elif attempt.delivery.home:
            self._ledger.apply(CommentsRefused(attempt.delivery.chat_id, cause))
        else:
            self._health.report(_HEALTH, False, f"a reply on {lane.repo}#{lane.number} waits ({cause})")
        self._parked.add(lane)


def _log_in_full(delivery: Delivery) -> None:
    """A short form sends its reader to the operator, who has to find the rest."""
    for post in delivery.posts:
        if isinstance(post.content, Line):
            log.info("posted in a public repository", chat=delivery.chat_id, in_full=plain_words(post.content))


class _Withdrawn(Exception):
    """The last of the posts has left the queue, and those that belong with it follow."""
