"""Delivers the posts of chats that have no thread. They are kept beside the turns, where `drew logs` finds them."""

import structlog

from drew.errors import Unavailable, cause_of
from drew.events.chats import PostDelivered
from drew.host.files import write_whole
from drew.model.front_ends.origin import Terminal
from drew.model.posts.post import Line, Post
from drew.wording.lines import plain_words
from engine.runtime.lanes import Lanes
from engine.store.ledger import Ledger

log = structlog.get_logger()


class LocalOutbox:
    def __init__(self, ledger: Ledger) -> None:
        self._ledger = ledger
        self.lanes = Lanes("local outbox", ledger, self._chats_with_posts, self._deliver, self._drop_post)

    def _chats_with_posts(self) -> list[str]:
        chats = self._ledger.state.chats.values()
        return [chat.id for chat in chats if chat.outbox.posts and isinstance(chat.origin, Terminal)]

    def _next_post(self, chat_id: str) -> Post | None:
        return next(iter(self._ledger.state.chats[chat_id].outbox.posts), None)

    async def _deliver(self, chat_id: str) -> None:
        folder = self._ledger.paths.local_posts(chat_id)
        folder.mkdir(parents=True, exist_ok=True)
        if post := self._next_post(chat_id):
            try:
                # Its answers and files are in its turns' folders. They are posts only for the sake of a copy on GitHub.
                if isinstance(post.content, Line):
                    write_whole(folder / f"{post.id}.txt", plain_words(post.content, post.by_operator).encode())
            except OSError as error:
                raise Unavailable(cause_of(error)) from error
            self._ledger.apply(PostDelivered(chat_id, post.id))

    async def _drop_post(self, chat_id: str, error: Exception) -> None:
        """The operator is the only reader of a local chat, and also reads the log."""
        if post := self._next_post(chat_id):
            log.warning("a local chat's line could not be filed", chat=chat_id, line=repr(post.content))
            self._ledger.apply(PostDelivered(chat_id, post.id))
