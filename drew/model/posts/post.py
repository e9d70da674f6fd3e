"""A post that waits in an outbox."""

from typing import Literal

from drew.model.front_ends.origin import GitHubPlace
from drew.model.posts.access import AccessLine
from drew.model.posts.chats import ChatLine
from drew.model.posts.commands import CommandReply
from drew.model.posts.my_work import MyWork
from drew.model.posts.prs import PrLine, WatchLine
from drew.model.posts.routines import RoutineLine
from drew.model.posts.schedules import ScheduleLine
from drew.model.posts.turns import Answer, ErrorText, File, FileLine, TurnLine
from drew.model.stored import Stored, Tagged

# What DREW says in its own words. Each fits into one message.
Line = (
    AccessLine
    | ChatLine
    | CommandReply
    | MyWork
    | PrLine
    | RoutineLine
    | ScheduleLine
    | WatchLine
    | TurnLine
    | FileLine
    | ErrorText
)


class SlackText(Tagged, frozen=True):
    """A post whose meaning is not known. It is finished mrkdwn, footer included."""

    mrkdwn: str


Content = Line | Answer | File | SlackText


class Post(Stored, frozen=True, kw_only=True):
    """The front end stores the id with what it delivers, so that after a crash the post can be found there."""

    id: str
    content: Content
    # The ref of each message that it answers. It is dropped if all of them are deleted first.
    answers: tuple[str, ...] = ()
    # The ts of each message that this line is the only reply to. It is posted even if they are deleted.
    ends: tuple[str, ...] = ()
    # The places on GitHub where it was asked for. With none, it goes to its chat's origin.
    reply_to: tuple[GitHubPlace, ...] = ()
    # The ids of the requests from GitHub that need nothing more once it is there.
    settles: tuple[str, ...] = ()
    # The pull requests that were watched when it was queued, or None in a read chat.
    # One outside the chat's first repository is `owner/name#n`.
    watched: tuple[int | str, ...] | None = None
    by_operator: bool = False
    # A post that was set aside comes back with a new id. It may have been on its way under an old one.
    former_ids: tuple[str, ...] = ()
    # How far its delivery has come.
    parts_sent: int = 0
    upload_id: str = ""
    upload_error: str = ""
    # How its next part is sent after a refusal: as plain text, or as a line that stands for the rest. And why.
    fallback: Literal["", "plain", "line"] = ""
    refusal: str = ""
