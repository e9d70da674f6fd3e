"""How people answer the agent's questions."""

import contextvars
import copy
import re

from drew.model.front_ends.origin import ThreadId
from drew.slack.outgoing.buttons import has_buttons
from tests.sim.actions.registry import action
from tests.sim.people import NAMES, SPEAKERS
from tests.standins.slack import events


@action(4)
async def click_a_choice(world, random, tag):
    """Often on a screen that is out of date, and sometimes Slack sends it twice."""
    asked = [message for message in world.witness.shown_questions.values() if _is_there(world, message)]
    if live := [message for message in asked if has_buttons(message)][-2:]:
        await _click(world, random, random.choice(live))


def click_soon(world, message):
    """People answer most questions within moments, which steps that are drawn beforehand would seldom do."""
    if not has_buttons(message) or message["ts"] in world.witness.shown_questions:
        return
    random, seen = world.random_for(message["text"]), copy.deepcopy(message)
    for _ in range(random.choice([0, 1, 1, 2])):
        delay_s = random.choice([0, 0.5, 3, 3, 30])
        world.loop.call_later(delay_s, lambda: world.spawn(_click(world, random, seen)), context=contextvars.Context())


async def _click(world, random, message):
    if not _is_there(world, message):
        return
    user = random.choice(SPEAKERS)
    row = next(block for block in message["blocks"] if block["type"] == "actions")
    payload = events.block_actions(world.slack, message, row, random.choice(row["elements"]), user)
    world.note(f"{NAMES[user]} clicks a choice", is_step=True)
    for _ in range(random.choice([1, 1, 2])):
        await world.slack.send_payload(payload, "interactive")


@action(3)
async def reply_without_a_mention(world, random, tag):
    if asked := [message for message in world.witness.shown_questions.values() if _is_there(world, message)]:
        user = re.match(r"<@(\w+)>", asked[-1]["text"])
        world.note("someone answers a question without a mention", is_step=True)
        text = random.choice(["1", "2.", "what is the difference?"])
        await world.slack.say(text, user[1] if user else random.choice(SPEAKERS), asked[-1]["thread_ts"])


def _is_there(world, message):
    return "thread_ts" in message and world.has_thread(ThreadId(message["channel"], message["thread_ts"]))
