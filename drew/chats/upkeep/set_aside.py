"""Moving a restricted chat's work out of every other rule's sight, and back."""

from msgspec.structs import replace

from drew.model.activity import Idle, Waiting
from drew.model.chat import Chat, with_outbox, with_pending
from drew.model.posts.access import NotServed, Restricted
from drew.model.posts.chats import NotAMember, NotTaken
from drew.model.posts.commands import (
    Cancelled,
    Help,
    SchedulesAreElsewhere,
    Status,
    StopTooLate,
    TurnStopped,
    Unwatched,
    WhichWatch,
)
from drew.model.posts.post import Content
from drew.model.prs.watch import Watch


def with_work_set_aside(chat: Chat) -> Chat:
    """A read-only chat gives up its watches and their events. A suspended one gives up its messages and posts too."""
    restriction = chat.restriction
    if restriction is None:
        return chat
    is_suspended = restriction.is_suspension
    messages = tuple(message for message in chat.pending if is_suspended or message.cause)
    posts = tuple(post for post in chat.outbox.posts if is_suspended and not tells_nothing_of_repo(post.content))
    if not (chat.watches or messages or posts):
        return chat
    held = {watch.key for watch in restriction.watches}
    restriction = replace(
        restriction,
        watches=restriction.watches + tuple(_at_rest(watch) for watch in chat.watches if watch.key not in held),
        messages=restriction.messages + messages,
        posts=restriction.posts + posts,
    )
    chat = with_pending(chat, tuple(message for message in chat.pending if message not in messages))
    chat = with_outbox(chat, posts=tuple(post for post in chat.outbox.posts if post not in posts))
    return replace(
        chat,
        restriction=restriction,
        repos={name: replace(work, watches=()) for name, work in chat.repos.items()},
        activity=Idle() if isinstance(chat.activity, Waiting) and not chat.pending else chat.activity,
    )


def with_work_taken_back(chat: Chat) -> Chat:
    """Its watches and messages, for a rule that has to see them. A watch outranks one armed anew, which knows less."""
    restriction = chat.restriction
    if restriction is None:
        return chat
    held = {watch.key for watch in restriction.watches}
    watches = [*restriction.watches, *(watch for watch in chat.watches if watch.key not in held)]
    repos = {
        name: replace(work, watches=tuple(watch for watch in watches if watch.repo == name))
        for name, work in chat.repos.items()
    }
    emptied = replace(restriction, watches=(), messages=())
    return replace(chat, repos=repos, inbox=restriction.messages + chat.inbox, restriction=emptied)


def tells_nothing_of_repo(content: Content) -> bool:
    """Whether it may be posted in a suspended chat. A kind of post that is not listed here may not."""
    match content:
        case Restricted() | NotServed() | NotTaken() | NotAMember():
            return True
        case Help() | TurnStopped() | StopTooLate() | SchedulesAreElsewhere():
            return True
        case WhichWatch():
            return not content.repos
        case Status():
            return not content.repo
        case Cancelled():
            return not content.unwatched
        case Unwatched():
            return not content.prs
    return False


def _at_rest(watch: Watch) -> Watch:
    """It has to be judged again, and an approval has to be read again, before either leads to anything."""
    return replace(watch, due="", judged_at_turn=-1, offer=watch.offer and replace(watch.offer, approved_by=""))
