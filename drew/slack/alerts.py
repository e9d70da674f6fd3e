"""The trigger `slack_message`: an alert gets a run in its own thread, once."""

import re
from collections.abc import Iterator

from msgspec import Struct
from msgspec.structs import replace

from drew.config.schema import Config, Trigger
from drew.model.chat import Chat
from drew.model.front_ends.slack import SlackMessage
from drew.model.posts.triggers import AlertRun
from drew.model.routines.trigger import AlertCursor
from drew.model.state import State
from drew.pattern import is_found
from drew.permissions.in_force import channel_refusal
from drew.routines.starting import channel_id
from drew.slack.incoming.alert_text import asks_for_follow_ups, is_follow_up, readings_of, text_for_agent, whole_text
from drew.slack.incoming.bots import Bot, is_same_name
from drew.slack.incoming.catch_up import REMEMBER_S
from drew.slack.incoming.message import from_history
from drew.slack.threads import chat_in
from drew.slack.values import Json
from drew.slack.wire import ts_at, ts_order
from drew.triggers import marks
from drew.wording.routines import triggers as wording


class Alert(Struct, frozen=True):
    """A bot's message in a channel that a trigger looks at. Whether it fires one is still open."""

    message: SlackMessage
    bot: Bot


class AlertHeard(Struct, frozen=True):
    alert: Alert


def with_alert_triggers_begun(state: State, config: Config, now: float) -> State:
    """At a start, and when Slack has said which channels the config means. What came before a trigger is history."""
    for trigger in config.triggers:
        if trigger.on != "slack_message":
            continue
        cursor, channel = marks.cursor_of(state, trigger), channel_id(state, trigger.channel)
        if not isinstance(cursor, AlertCursor) or _is_elsewhere(state, cursor, channel):
            state = marks.without_trigger(state, trigger.name) if cursor else state
            state = marks.with_cursor(state, trigger, AlertCursor(after_ts=ts_at(now), channel=channel))
        elif channel and channel != cursor.channel:
            state = marks.with_cursor(state, trigger, replace(cursor, channel=channel))
    return state


def _is_elsewhere(state: State, cursor: AlertCursor, channel: str) -> bool:
    return bool(channel and cursor.channel) and channel_id(state, cursor.channel) != channel


def bot_message(raw: Json, channel: str) -> SlackMessage | None:
    """A reply counts only if it is also sent to the channel, as Sentry does when an issue comes back."""
    message = from_history(raw, channel)
    is_in_channel = raw.get("thread_ts", raw.get("ts")) == raw.get("ts") or raw.get("subtype") == "thread_broadcast"
    return message if message and message.bot_id and is_in_channel else None


def triggers_for(state: State, config: Config, message: SlackMessage) -> list[Trigger]:
    """Those that have yet to judge it. An edit must not bring a thread that one trigger has had to another."""
    cursors = [
        marks.cursor_of(state, one) for one in config.triggers if channel_id(state, one.channel) == message.channel
    ]
    if any(isinstance(cursor, AlertCursor) and message.thread_ts in cursor.taken for cursor in cursors):
        return []
    return [
        trigger
        for trigger in config.triggers
        if isinstance(cursor := marks.cursor_of(state, trigger), AlertCursor)
        and channel_id(state, trigger.channel) == message.channel
        and ts_order(message.ts) > ts_order(cursor.after_ts)
    ]


def _cursor(state: State, trigger: Trigger) -> AlertCursor:
    cursor = marks.cursor_of(state, trigger)
    assert isinstance(cursor, AlertCursor)
    return cursor


def is_sender(state: State, trigger: Trigger, bot: Bot) -> bool:
    cursor = marks.cursor_of(state, trigger)
    known_id = cursor.sender_id if isinstance(cursor, AlertCursor) else ""
    if bot.has_id(trigger.sender):
        return True
    return bot.owner_id == known_id if known_id else is_same_name(trigger.sender, bot.name)


def is_lookalike(state: State, trigger: Trigger, alert: Alert) -> bool:
    names = alert.message.bot, alert.bot.name
    return any(is_same_name(trigger.sender, name) for name in names) and not is_sender(state, trigger, alert.bot)


def with_alert_heard(state: State, alert: Alert, config: Config, now: float) -> State:
    """A thread has one chat, so the first trigger that fits an alert is the only one to get it."""
    message = alert.message
    for trigger in config.triggers:
        cursor = marks.cursor_of(state, trigger)
        if not isinstance(cursor, AlertCursor) or channel_id(state, trigger.channel) != message.channel:
            continue
        if not is_sender(state, trigger, alert.bot):
            continue
        if not cursor.sender_id and not alert.bot.has_id(trigger.sender):
            state = marks.with_cursor(state, trigger, replace(cursor, sender_id=alert.bot.owner_id))
        if fits(trigger, message):
            is_new = trigger in triggers_for(state, config, message)
            return _with_alert_taken(state, trigger, alert, config, now) if is_new else state
    return state


def fits(trigger: Trigger, message: SlackMessage) -> bool:
    if is_follow_up(message) and not asks_for_follow_ups(trigger.match):
        return False
    return any(is_found(trigger.match, text) for text in readings_of(message))


def is_left_to_trigger(state: State, config: Config, alert: Alert) -> bool:
    """Whether it is an alert, or a follow-up on one. A mention of DREW in those is no request, so it is not refused."""
    return any(
        trigger.on == "slack_message"
        and channel_id(state, trigger.channel) == alert.message.channel
        and is_sender(state, trigger, alert.bot)
        and (fits(trigger, alert.message) or is_follow_up(alert.message))
        for trigger in config.triggers
    )


def _needs_look(state: State, trigger: Trigger, message: SlackMessage) -> bool:
    chat = chat_in(state, message.thread_id)
    # After a restore, the thread can bring the run's own chat back before the run has had its answer.
    if chat and not (chat.routine == marks.id_of(trigger).key and message.ts == message.thread_ts):
        return False
    text = whole_text(message).lower()
    traces = (trace.lower() for chat in state.chats.values() if chat.state == "active" for trace in _traces_of(chat))
    return not any(re.search(rf"{re.escape(trace)}(?![\w-])", text) for trace in traces if trace in text)


def _traces_of(chat: Chat) -> Iterator[str]:
    """What another bot would name in a report on this chat's work. A run for such a report could start a loop."""
    if chat.origin.link:
        yield chat.origin.link
    for work in chat.repos.values():
        ended = {one.branch for one in work.ended}
        yield from (branch for branch in work.pushes if branch.startswith("drew/") and branch not in ended)
        reviewed = (one.pr for one in work.to_review if chat.routine)
        for number in (*(watch.pr for watch in work.watches), *reviewed):
            yield f"{work.key}/pull/{number}"
    yield from (f"{one.key.repo}/issues/{one.key.number}" for one in chat.issues if one.role == "opened")


def _with_alert_taken(state: State, trigger: Trigger, alert: Alert, config: Config, now: float) -> State:
    """One that gets no run is noted too. The catch-up reads it again, when the reason may have passed."""
    cursor, message = _cursor(state, trigger), alert.message
    posted_at, needs_look = ts_order(message.ts)[0], _needs_look(state, trigger, message)
    is_off = marks.is_paused(state, trigger) or channel_refusal(state, config, message.channel)
    if is_off or (needs_look and marks.is_at_limit(state, trigger, now)):
        # One ts stands for all that a storm leaves out, so the ledger does not grow with it.
        state = marks.with_cursor(state, trigger, replace(cursor, after_ts=message.ts))
        return state if is_off else marks.with_storm_told(state, trigger, message.ts, posted_at, now)
    after_ts = max(cursor.after_ts, ts_at(posted_at - REMEMBER_S), key=ts_order)
    taken = {thread_ts: ts for thread_ts, ts in cursor.taken.items() if ts_order(ts)[0] >= posted_at - REMEMBER_S}
    cursor = replace(cursor, after_ts=after_ts, taken=taken | {message.thread_ts: message.ts})
    state = marks.with_cursor(state, trigger, cursor)
    if not needs_look:
        return state
    quoted = wording.alert_for_agent(alert.bot.name or trigger.sender, text_for_agent(message))
    run = marks.run_for(trigger, f"alert:{message.ts}", posted_at, AlertRun(trigger.name), quoted)
    return marks.with_fired(state, trigger, replace(run, thread_ts=message.thread_ts), now)
