"""Asks Slack whether the questions that a thread still waits on are there, and tidies up after a deleted thread."""

import contextlib

import structlog

from drew.errors import Unavailable
from drew.model.front_ends.origin import ThreadId
from drew.slack.events import MessagesDeleted, StraysRemoved
from drew.slack.incoming.deletion import unanswered
from drew.slack.outgoing.strays import strays_in, to_look_after
from engine.ports.slack import SlackRefused, SlackWorkspace
from engine.store.ledger import Ledger

log = structlog.get_logger()


async def withdraw_deleted(ledger: Ledger, slack: SlackWorkspace, thread_id: ThreadId) -> bool:
    """True if anything was deleted. No answer is held back because Slack is too busy to say."""
    try:
        deletion = await slack.deleted(thread_id, unanswered(ledger.state, thread_id))
    except Unavailable:
        return False
    if deletion:
        log.info("deleted in Slack", thread=thread_id, messages=sorted(deletion.ts), whole_thread=deletion.whole_thread)
        ledger.apply(MessagesDeleted(deletion))
    return deletion is not None


async def remove_strays(ledger: Ledger, slack: SlackWorkspace, now: float) -> None:
    """After an outage, the next tick tries again. What Slack refuses, it would refuse then too."""
    for thread in to_look_after(ledger.state, now):
        channel, me = thread.id.channel, await slack.identity()
        with contextlib.suppress(SlackRefused):
            for ts in strays_in(await slack.history(channel, thread.id.thread_ts), me.bot_id):
                with contextlib.suppress(SlackRefused):
                    await slack.delete(channel, ts)
        ledger.apply(StraysRemoved(thread.id))
