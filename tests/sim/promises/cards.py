"""A watch has one card, which is true once the world has settled, and Slack's rate limit holds."""

import re
from collections import defaultdict

from drew.model.front_ends.origin import SlackThread
from drew.slack.outgoing.posts import CARD_ID, delivery_id, to_mrkdwn
from drew.wording.prs.watches import phase_words

_EDITS_A_MINUTE = 50
_ENDED = re.compile("is merged|was closed|no longer watched|not watched for now|shows nothing")


def is_card(message):
    return delivery_id(message).startswith(CARD_ID)


def _cards(world):
    """By their thread and the part of their id that names the pull request."""
    cards = defaultdict(list)
    for message in world.slack.posts:
        if is_card(message) and not message.get("deleted"):
            cards[message.get("thread_ts"), delivery_id(message).split(":")[2]].append(message)
    return cards


def no_pr_has_two_cards(world):
    for (thread_ts, _), messages in _cards(world).items():
        if thread_ts and len(messages) > 1:
            yield f"thread {thread_ts[-10:]} has {len(messages)} cards for one pull request"


def each_card_is_true(world):
    cards = _cards(world)
    for chat in world.witness.state.chats.values():
        if not isinstance(chat.origin, SlackThread) or not world.has_thread(chat.origin.id):
            continue
        thread_ts = chat.origin.id.thread_ts
        # The thread may have cards of an earlier chat, which a restore has lost.
        texts = [one["text"] for (ts, _), messages in cards.items() for one in messages if ts == thread_ts]
        live = [text for text in texts if f"chat={chat.id}" in text and not _ENDED.search(text.split("\n")[0])]
        for watch in chat.watches:
            shown = [text for text in live if re.match(rf"(<[^|]*\|)?[\w/]*#{watch.pr}\b", text)]
            live = [text for text in live if text not in shown]
            words = re.sub(r"<[^|]*\||>", "", to_mrkdwn(phase_words(watch.detail)))
            if not watch.detail or any(words in re.sub(r"<[^|]*\||>", "", text) for text in shown):
                continue
            if shown:
                yield f"the card of {watch.key} does not say that it {words}"
            elif thread_ts not in world.threads_with_deleted_cards:
                yield f"{watch.key} has no card"
        if live:
            yield f"chat {chat.id[-4:]} has a live card for a pull request that it does not watch"


def edits_are_within_the_rate_limit(world):
    times = world.slack.edited_at
    if any(later - at < 60 for at, later in zip(times, times[_EDITS_A_MINUTE:], strict=False)):
        yield f"more than {_EDITS_A_MINUTE} messages were edited within a minute"


TO_COME_TRUE = (each_card_is_true,)
NEVER_FALSE = (no_pr_has_two_cards, edits_are_within_the_rate_limit)
