"""Reads what was said in a thread that the session has not heard."""

from dataclasses import dataclass

from drew.model.activity import Running
from drew.model.chat import Chat
from drew.model.front_ends.origin import ThreadId
from drew.slack.incoming import context as rules
from drew.slack.incoming.deletion import Deletion, absent_from
from drew.slack.incoming.message import is_own
from drew.slack.wire import ts_before, ts_order
from drew.turns.prompt.frame import Remark
from engine.ports.slack import SlackRefused, SlackWorkspace
from engine.runtime.tasks import retry_briefly


@dataclass(frozen=True)
class ThreadContext:
    remarks: list[Remark]
    people: list[str]
    newest_ts: str
    # Set if a message of this turn, or the whole thread, has been deleted.
    deletion: Deletion | None = None


async def thread_context(slack: SlackWorkspace, thread_id: ThreadId, chat: Chat, run: Running) -> ThreadContext:
    """For a warm turn, what people said to each other since the last one. For a cold turn, everything."""
    return await retry_briefly(lambda: _read(slack, thread_id, chat, run))


async def _read(slack: SlackWorkspace, thread_id: ThreadId, chat: Chat, run: Running) -> ThreadContext:
    me = await slack.identity()
    asked = {message.ref: message for message in run.messages if message.ref}
    heard_ts = rules.heard_up_to(chat, run)
    # From before the turn's own messages, to see that they are still there.
    after_ts = min([heard_ts, *map(ts_before, asked)], key=ts_order)
    try:
        thread = await slack.replies(thread_id, after_ts)
    except SlackRefused as refusal:
        if refusal.code != "thread_not_found":
            raise
        return ThreadContext([], [], "", await slack.deleted(thread_id, asked))
    if absent_from(thread, asked) and (deletion := await slack.deleted(thread_id, asked)):
        return ThreadContext([], [], "", deletion)

    remarks, people = [], []
    for message in rules.unheard_or_asked(thread, chat, run, me.ids):
        if message.ts in asked:
            remarks += rules.late_previews(await slack.readable(message.quoted), message.files, asked[message.ts])
        elif is_own(message, *me.ids):
            remarks.append(rules.own_remark(await slack.readable(message.text), message.files))
        elif rules.is_context(message, author := await slack.author(message), chat, run, me.ids):
            text = await slack.readable("\n".join(filter(None, (message.text, message.quoted))))
            if author.membership == "bot" and chat.routine:
                remarks += rules.bot_in_routine(author, message, text, run)
            else:
                remarks.append(rules.remark_by(author, text, message.files))
            if author.membership != "bot":
                people.append(author.id)
    return ThreadContext(remarks, people, max([heard_ts, *(raw["ts"] for raw in thread)], key=ts_order))
