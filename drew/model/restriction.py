"""What a chat keeps while the config in force allows it less than it had."""

from drew.model.access import RestrictionReason, is_suspension
from drew.model.message import Message
from drew.model.posts.post import Post
from drew.model.prs.watch import Watch
from drew.model.stored import Stored


class Restriction(Stored, frozen=True, kw_only=True):
    """What the chat may not act on is set aside in here, where no other part of the engine looks."""

    reason: RestrictionReason
    # When the chat was told. A chat that is done is told only once it is revived.
    told_at: float = 0
    watches: tuple[Watch, ...] = ()
    messages: tuple[Message, ...] = ()
    posts: tuple[Post, ...] = ()

    @property
    def is_suspension(self) -> bool:
        return is_suspension(self.reason)

    @property
    def holds_work(self) -> bool:
        return bool(self.watches or self.messages or self.posts)
