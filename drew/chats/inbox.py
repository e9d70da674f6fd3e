"""Starting a chat, and the messages that wait in one."""

from msgspec.structs import replace

from drew.config.schema import Config
from drew.model.activity import BackingOff, Idle, Waiting
from drew.model.budget import Budget
from drew.model.chat import Chat, RepoWork, Session, session_for, with_pending, with_people
from drew.model.front_ends.origin import Origin
from drew.model.message import Message
from drew.prs.watch_turns import after_reply
from drew.text import one_line
from drew.turns.steering import with_steering

MAX_PENDING = 100


def new_chat(chat_id: str, first: Message, origin: Origin, repo: str, profile: str, config: Config) -> Chat:
    return Chat(
        id=chat_id,
        title=one_line(first.text or first.quoted, 80) or "(no text)",
        profile=profile,
        origin=origin,
        requester=first.author,
        requester_name=first.author_name,
        capability="read",
        state="active",
        session=Session(id=session_for(chat_id, 1)),
        budget=Budget(config.chat_spend_cap_usd),
        configured_cap_usd=config.chat_spend_cap_usd,
        repos={repo.lower(): RepoWork(name=repo)},
        created_at=first.at,
        updated_at=first.at,
    )


def is_full(chat: Chat) -> bool:
    return len(chat.pending) >= MAX_PENDING


def enqueue(chat: Chat, message: Message) -> Chat:
    # A message that reached DREW late goes before those that were written after it.
    later = (index for index, other in enumerate(chat.inbox) if other.was_written_after(message.position))
    place = next(later, len(chat.inbox))
    # Someone who writes during an outage may know that it is over.
    activity = replace(chat.activity, retry_at=0) if isinstance(chat.activity, BackingOff) else chat.activity
    return replace(
        with_people(after_reply(chat, message.at), message.author),
        inbox=(*chat.inbox[:place], message, *chat.inbox[place:]),
        activity=activity,
        state="active",
        updated_at=message.at,
    )


def keeping_only(chat: Chat, kept: tuple[Message, ...] = ()) -> Chat:
    """Drops the other pending messages. If the chat has to wait again, it is told again."""
    if chat.run:
        dropped = {one.id for one in chat.pending if one not in kept}
        steers = tuple(one for one in chat.run.steering.steers if one.message.id not in dropped)
        chat = with_steering(chat, steers=steers)
    chat = with_pending(chat, kept)
    return replace(chat, activity=Idle()) if isinstance(chat.activity, Waiting) else chat
