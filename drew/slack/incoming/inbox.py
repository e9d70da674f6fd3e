"""Slack's messages between their arrival and their chat, and those that get no turn."""

import re
from collections.abc import Sequence

from msgspec.structs import replace

from drew.chats.admission import Arrival, admit, refusal_before_routing
from drew.chats.commands import Command, parse_command, run_command
from drew.chats.parsing.corrections import is_correction
from drew.chats.steering import with_ban_kept
from drew.config.schema import Config
from drew.model.chat import Chat
from drew.model.front_ends.origin import ThreadId
from drew.model.front_ends.slack import Accepted, LoosePost, Notice, SlackMessage
from drew.model.outbox import queue_post, with_post_changed
from drew.model.posts.access import NotServed
from drew.model.posts.chats import NotAMember, NotTaken
from drew.model.posts.commands import Help
from drew.model.posts.post import Line, Post
from drew.model.posts.turns import ErrorText, GitHubAway, WillRetry
from drew.model.state import State
from drew.permissions.in_force import channel_refusal, suspension_of
from drew.permissions.reach import repos_of_channel
from drew.schedules.commands import run_routine_command
from drew.schedules.here import routines_in
from drew.schedules.phrases import RoutineCommand, routine_command
from drew.slack.access import with_person_seen
from drew.slack.incoming.catch_up import RECENT_S, REMEMBER_S
from drew.slack.incoming.people import Person, as_asker
from drew.slack.threads import chat_in, has_seen, thread_of, with_thread
from drew.slack.wire import position_of, to_plain, ts_at, ts_order, without_mention

# Many people can be behind one workflow. But a bot may answer each notice with a new mention, so there is a limit.
_BOT_NOTICES_A_DAY = 3
_TELL_OF_DELAY_AFTER_S = 60
_LONGEST_HOLD_S = 6 * 3600
_MENTION = re.compile(r"<@[^<>]*>")


def is_known(state: State, message: SlackMessage) -> bool:
    chat = chat_in(state, message.thread_id)
    return (
        Accepted(message.thread_id, message.ts) in state.accepted_without_chat
        or is_waiting(state, message)
        or (chat is not None and has_seen(chat, message.ts))
    )


def is_waiting(state: State, message: SlackMessage) -> bool:
    return any(waiting.id == message.id for waiting in state.inbox)


def waiting_in(state: State, thread_id: ThreadId) -> list[SlackMessage]:
    return sorted((one for one in state.inbox if one.thread_id == thread_id), key=lambda one: ts_order(one.ts))


def next_to_take(waiting: Sequence[SlackMessage], drew_ids: Sequence[str]) -> SlackMessage:
    """The oldest, except that a command does not wait behind a message that is held."""
    commands = (one for one in waiting if is_command(one, drew_ids))
    return next(commands, waiting[0]) if waiting[0].held else waiting[0]


def is_command(message: SlackMessage, drew_ids: Sequence[str]) -> bool:
    return parse_command(to_plain(without_mention(message.text, *drew_ids))) is not None


def asks_for_own_work(state: State, message: SlackMessage, drew_ids: Sequence[str]) -> bool:
    """Outside any chat, `status` asks for a list of its author's work."""
    command = parse_command(to_plain(without_mention(message.text, *drew_ids)))
    return command == Command("status") and chat_in(state, message.thread_id) is None


def is_exempt_from(refusal: NotTaken | None, state: State, message: SlackMessage, drew_ids: Sequence[str]) -> bool:
    """A list of one's own work starts no chat, so it is given in a direct message even while `dms` is off."""
    return refusal == NotTaken("dms_off") and message.is_direct and asks_for_own_work(state, message, drew_ids)


def corrections_in(state: State) -> list[SlackMessage]:
    """Those that may be corrections of a running turn. Who DREW is need not be known for that."""
    for_turns = (one for one in state.inbox if (chat := chat_in(state, one.thread_id)) and chat.run)
    return [one for one in for_turns if is_correction(_words_of(one))]


def _words_of(message: SlackMessage) -> str:
    return to_plain(_MENTION.sub(" ", message.text))


def with_heard(state: State, message: SlackMessage, archived: Chat | None) -> State:
    if is_known(state, message) or (archived and has_seen(archived, message.ts)):
        return state
    return replace(state.with_chat(archived) if archived else state, inbox=(*state.inbox, message))


def with_delayed(state: State, message: SlackMessage, cause: str, now: float) -> State:
    is_late = now - ts_order(message.ts)[0] > _TELL_OF_DELAY_AFTER_S
    return _hold(state, message, WillRetry(ErrorText(cause))) if is_late and not message.bot else state


def gets_reaction(state: State, message: SlackMessage, author: Person) -> bool:
    """The reaction shows that DREW has taken the message. One that is held got it the first time."""
    return author.membership == "member" and not message.held and is_waiting(state, message)


def screened(
    state: State, message: SlackMessage, author: Person, command: Command | None, config: Config, now: float
) -> State:
    """Refuses a non-member, runs a command, or refuses a message that cannot have a turn. Any other stays."""
    if author.membership != "member":
        return _refuse_person(state, message, author, now)
    state = with_person_seen(state, author)
    if about_routines := _routine_command_in(state, message, command, config):
        return _take_routine_command(state, message, author, about_routines, config, now)
    if command:
        return _take_command(state, message, command, now)
    if refused := _refused_by_config(state, message, config, now):
        return refused
    refusal = refusal_before_routing(chat_in(state, message.thread_id))
    return reply_only(state, message, refusal) if refusal else state


def with_routed(state: State, message: SlackMessage, arrival: Arrival, config: Config) -> State:
    if not is_waiting(state, message):
        return state
    # The channel may have become shared while the router read the message.
    if refused := _refused_by_config(state, message, config, arrival.message.at):
        return refused
    if arrival.intent.must_wait_for_github and arrival.message.at - ts_order(message.ts)[0] < _LONGEST_HOLD_S:
        return _hold(state, message, WillRetry(GitHubAway()))
    admitted = admit(state, chat_in(state, message.thread_id), arrival, config)
    return _taken_by(state, admitted, message) if isinstance(admitted, Chat) else reply_only(state, message, admitted)


def with_failed(state: State, message: SlackMessage, cause: str, may_be_writers: bool) -> State:
    if may_be_writers and (chat := chat_in(state, message.thread_id)):
        state = state.with_chat(with_ban_kept(chat, _words_of(message), position_of(message.ts)))
    return reply_only(state, message, ErrorText(cause))


def _refused_by_config(state: State, message: SlackMessage, config: Config, now: float) -> State | None:
    chat = chat_in(state, message.thread_id)
    if chat is None:
        if refusal := channel_refusal(state, config, message.channel):
            # DREW had accepted it, so it gets the line even if its author has read that in another thread.
            return turn_away(state, message, NotTaken(refusal), now, is_owed=True)
        has_repo = repos_of_channel(state, config, message.channel)
        return None if has_repo else reply_only(state, message, NotTaken("no_repo"))
    reason = suspension_of(state, chat, config)
    if reason is None:
        return None
    # Often it is this very message that shows the channel to be shared. Then the chat's line is its answer.
    is_answered = reason == "shared_channel" and chat.restriction and chat.restriction.told_at >= float(message.ts)
    return reply_only(state, message, None if is_answered else NotServed(reason))


def _refuse_person(state: State, message: SlackMessage, person: Person, now: float) -> State:
    if person.membership == "bot":
        return turn_away(state, message, NotTaken("from_bot"), now)
    line = NotAMember(person.id, is_identified=person.membership != "unknown")
    if person.membership == "unknown":
        return turn_away(state, message, line, now)
    if person.id in state.refused_people:
        return reply_only(state, message, None)
    return reply_only(replace(state, refused_people=(*state.refused_people, person.id)), message, line)


def turn_away(state: State, message: SlackMessage, reason: Line, now: float, is_owed: bool = False) -> State:
    """Says why a message is not served: once a day in each channel to a person, and in a few threads to a bot."""
    author = message.user or message.bot_id or message.bot
    notices = tuple(notice for notice in state.notices if now - notice.at < RECENT_S)
    told_in = [one.thread_id for one in notices if one.author == author and one.thread_id.channel == message.channel]
    has_heard = message.thread_id in told_in or len(told_in) >= (_BOT_NOTICES_A_DAY if message.bot else 1)
    if not has_heard:
        notices += (Notice(message.thread_id, author, now),)
    # The catch-up forgets what was accepted in the channels that it reads, and in no others.
    accepted = tuple(
        seen
        for seen in state.accepted_without_chat
        if seen.thread_id.channel in state.channels or now - ts_order(seen.ts)[0] < REMEMBER_S
    )
    line = reason if is_owed or not has_heard else None
    return reply_only(replace(state, notices=notices, accepted_without_chat=accepted), message, line)


def _hold(state: State, message: SlackMessage, line: Line) -> State:
    """Keeps a message in the inbox through an outage, and says so once."""
    if message.held:
        return state
    inbox = tuple(replace(one, held=True) if one.id == message.id else one for one in state.inbox)
    post = LoosePost(message.thread_id, Post(id=f"{message.id}:held", content=line, answers=(message.ts,)))
    chat = chat_in(state, message.thread_id)
    told = state.with_chat(queue_post(chat, line)) if chat else replace(state, loose_posts=(*state.loose_posts, post))
    return replace(told, inbox=inbox)


def _take_command(state: State, message: SlackMessage, command: Command, now: float) -> State:
    earlier = [
        one for one in state.inbox if one.thread_id == message.thread_id and ts_order(one.ts) < ts_order(message.ts)
    ]
    if command.name in ("stop", "cancel"):
        for overtaken in earlier:
            state = reply_only(state, overtaken, NotTaken("overtaken"))
    chat = chat_in(state, message.thread_id)
    if chat is None:
        return reply_only(state, message, Help() if command.name == "help" else NotTaken("no_chat"))
    after, line = run_command(chat, command, now, position_of(message.ts))
    kept = _refs_in_work(after)
    dropped = [ts for ts in _refs_in_work(chat) if ts not in kept]
    return reply_only(state.with_chat(after), message, line, dropped)


def _routine_command_in(
    state: State, message: SlackMessage, command: Command | None, config: Config
) -> RoutineCommand | None:
    chat, here = chat_in(state, message.thread_id), routines_in(state, config, message.channel)
    return routine_command(_words_of(message), command, here, chat.routine if chat else "")


def _take_routine_command(
    state: State, message: SlackMessage, author: Person, command: RoutineCommand, config: Config, now: float
) -> State:
    """It needs no chat. A chat hears commands even in a channel that DREW no longer serves, and these it must not."""
    chat = chat_in(state, message.thread_id)
    if reason := suspension_of(state, chat, config) if chat else channel_refusal(state, config, message.channel):
        return reply_only(state, message, NotServed(reason))
    asker = as_asker(author, config)
    state, line = run_routine_command(state, command, message.channel, message.ts, asker, config, now)
    return reply_only(state, message, line)


def _refs_in_work(chat: Chat) -> list[str]:
    running = chat.run.messages if chat.run and not chat.run.is_stopping else ()
    return [message.ref for message in (*running, *chat.pending) if message.ref]


def reply_only(state: State, message: SlackMessage, line: Line | None, dropped: Sequence[str] = ()) -> State:
    """Ends a message that starts no turn, with one line or none. `dropped` has the ts of those that it has stopped."""
    if chat := chat_in(state, message.thread_id):
        if line:
            chat = queue_post(chat, line)
            chat = with_post_changed(chat, chat.outbox.posts[-1].id, ends=(*dropped, message.ts))
        return _taken_by(state, chat, message)
    posts = (LoosePost(message.thread_id, Post(id=message.id, content=line, answers=(message.ts,))),) if line else ()
    return replace(
        _out_of_inbox(state, message),
        accepted_without_chat=(*state.accepted_without_chat, Accepted(message.thread_id, message.ts)),
        loose_posts=state.loose_posts + posts,
    )


def _taken_by(state: State, chat: Chat, message: SlackMessage) -> State:
    # What the thread had before it got a chat moves to the chat, which never forgets.
    thread = thread_of(chat)
    earlier = (seen.ts for seen in state.accepted_without_chat if seen.thread_id == thread.id)
    chat = with_thread(
        chat,
        accepted=tuple(dict.fromkeys((*earlier, *thread.accepted, message.ts))),
        last_reply_ts=max(thread.last_reply_ts, message.ts, key=ts_order),
    )
    return _out_of_inbox(state.with_chat(chat), message)


def _out_of_inbox(state: State, message: SlackMessage) -> State:
    return replace(state, inbox=tuple(waiting for waiting in state.inbox if waiting.id != message.id))


def history_cutoff_ts(state: State, first: SlackMessage) -> str:
    """The `since_ts` of a new chat. Mentions over a day old, or from before DREW listened, start no turn."""
    mark = state.channels.get(first.channel)
    recent = ts_at(ts_order(first.ts)[0] - RECENT_S)
    return min(max(mark.since_ts, recent, key=ts_order), first.ts, key=ts_order) if mark else first.ts
