"""From a message to a chat."""

from msgspec.structs import replace

from drew.backstop import RECENT_S
from drew.chat import Binding, Chat, Message, Post, say, session_for, with_people
from drew.commands import Command, obey
from drew.config import Config
from drew.people import Person
from drew.slack_message import SlackMessage
from drew.slack_text import ts_at, ts_order
from drew.state import Accepted, LoosePost, State
from drew.text import one_line
from drew.watch_turns import after_reply
from drew.wording import chats as wording


def is_known(state: State, message: SlackMessage) -> bool:
    chat = state.chat_in(message.binding)
    return (
        Accepted(message.binding, message.ts) in state.accepted_without_chat
        or any(waiting.id == message.id for waiting in state.inbox)
        or (chat is not None and chat.has_seen(message.ts))
    )


def refuse_person(state: State, message: SlackMessage, person: Person) -> State:
    if person.standing == "bot" or person.id in state.refused_people:
        return reply_only(state, message, "")
    told = replace(state, refused_people=(*state.refused_people, person.id))
    return reply_only(told, message, wording.not_allowed(person.id, person.standing))


def hold(state: State, message: SlackMessage, line: str) -> State:
    """Keeps a message in the inbox through an outage, and says so once."""
    if message.held:
        return state
    inbox = tuple(replace(one, held=True) if one.id == message.id else one for one in state.inbox)
    post = LoosePost(message.binding, Post(id=f"{message.id}:held", text=line))
    chat = state.chat_in(message.binding)
    told = state.with_chat(say(chat, line)) if chat else replace(state, loose_posts=(*state.loose_posts, post))
    return replace(told, inbox=inbox)


def take_command(state: State, message: SlackMessage, command: Command, now: float) -> State:
    earlier = [one for one in state.inbox if one.binding == message.binding and ts_order(one.ts) < ts_order(message.ts)]
    for overtaken in earlier if command.name in ("stop", "cancel") else ():
        state = reply_only(state, overtaken, wording.DROPPED_UNSTARTED)
    chat = state.chat_in(message.binding)
    if chat is None:
        return reply_only(state, message, wording.HELP if command.name == "help" else wording.NO_CHAT)
    chat, line = obey(chat, command, now, message.ts)
    return reply_only(state.with_chat(chat), message, line)


def reply_only(state: State, message: SlackMessage, line: str) -> State:
    """Ends a message that starts no turn, with one line or none."""
    if chat := state.chat_in(message.binding):
        return taken_by(state, say(chat, line) if line else chat, message)
    posts = (LoosePost(message.binding, Post(id=message.id, text=line)),) if line else ()
    return replace(
        _out_of_inbox(state, message),
        accepted_without_chat=(*state.accepted_without_chat, Accepted(message.binding, message.ts)),
        loose_posts=state.loose_posts + posts,
    )


def taken_by(state: State, chat: Chat, message: SlackMessage) -> State:
    # What the thread had before it got a chat moves to the chat, which never forgets.
    earlier = (seen.ts for seen in state.accepted_without_chat if seen.binding == chat.binding)
    chat = replace(
        chat,
        accepted=tuple(dict.fromkeys((*earlier, *chat.accepted, message.ts))),
        last_reply_ts=max(chat.last_reply_ts, message.ts, key=ts_order),
    )
    return _out_of_inbox(state.with_chat(chat), message)


def _out_of_inbox(state: State, message: SlackMessage) -> State:
    return replace(state, inbox=tuple(waiting for waiting in state.inbox if waiting.id != message.id))


def history_ends(state: State, first: SlackMessage) -> str:
    """In a thread that gets a chat, mentions that are old, or from before DREW listened, are only history."""
    mark = state.channels.get(first.channel)
    recent = ts_at(ts_order(first.ts)[0] - RECENT_S)
    return min(max(mark.since_ts, recent, key=ts_order), first.ts, key=ts_order) if mark else first.ts


def new_chat(
    chat_id: str,
    first: Message,
    repo: str,
    profile: str,
    config: Config,
    binding: Binding | None = None,
    link: str = "",
    since_ts: str = "",
) -> Chat:
    return Chat(
        id=chat_id,
        title=one_line(first.text or first.quoted, 80) or "(no text)",
        profile=profile,
        repo=repo,
        binding=binding,
        link=link,
        since_ts=since_ts,
        requester=first.author,
        requester_name=first.author_name,
        session_id=session_for(chat_id, 1),
        capability="read",
        state="active",
        watches=(),
        spend_usd=0,
        cap_usd=config.chat_spend_cap_usd,
        created_at=first.at,
        updated_at=first.at,
    )


def is_full(chat: Chat) -> bool:
    return len(chat.pending) >= wording.MAX_PENDING


def enqueue(chat: Chat, message: Message) -> Chat:
    # A message that the backstop found late goes before the Slack messages that were written after it.
    later = (i for i, other in enumerate(chat.pending) if message.ts and ts_order(other.ts) > ts_order(message.ts))
    place = next(later, len(chat.pending))
    return replace(
        with_people(after_reply(chat, message.at), message.author),
        pending=(*chat.pending[:place], message, *chat.pending[place:]),
        state="active",
        outage=chat.outage and replace(chat.outage, retry_at=0),
        updated_at=message.at,
    )
