"""What the ledger keeps about Slack apart from any chat."""

from drew.model.attachment import Attachment
from drew.model.front_ends.origin import ThreadId
from drew.model.posts.post import Post
from drew.model.stored import Stored


class SlackMessage(Stored, frozen=True, kw_only=True):
    """`bot` names the app that posted it. If it has a `user` as well, only Slack knows whether that is a person."""

    channel: str
    ts: str
    thread_ts: str
    user: str
    text: str
    bot: str = ""
    bot_id: str = ""
    quoted: str = ""
    files: tuple[Attachment, ...] = ()
    # It waits through an outage, and its thread has been told so.
    held: bool = False

    @property
    def id(self) -> str:
        return f"{self.channel}:{self.ts}"

    @property
    def thread_id(self) -> ThreadId:
        return ThreadId(self.channel, self.thread_ts)

    @property
    def is_direct(self) -> bool:
        return self.channel.startswith("D")


class LoosePost(Stored, frozen=True):
    """A post for a thread that has no chat."""

    thread_id: ThreadId
    post: Post


class DeletedThread(Stored, frozen=True):
    """Its channel has yet to be searched for posts that were meant for it."""

    id: ThreadId
    seen_at: float


class Accepted(Stored, frozen=True):
    """A message that was dealt with in a thread that has no chat."""

    thread_id: ThreadId
    ts: str


class ChannelMark(Stored, frozen=True):
    """Nothing before `since_ts` is ever answered. The catch-up has read the channel up to `read_ts`."""

    since_ts: str
    read_ts: str
    is_group_dm: bool = False


class KnownChannel(Stored, frozen=True):
    """The channel that an entry of the config was last found to mean."""

    id: str
    name: str
    created: int = 0


class Notice(Stored, frozen=True):
    """DREW told `author`, a person or a bot, that it does not serve them in this thread."""

    thread_id: ThreadId
    author: str
    at: float
