"""A Slack thread, as the people in it see it."""

import re

from drew.model.front_ends.origin import ThreadId
from drew.slack.outgoing.posts import CARD_ID, PROGRESS_ID, delivery_id
from drew.slack.threads import chat_in
from tests.rig.waiting import until
from tests.standins.slack import ALICE

# These phases get a post as well, and that is what a test means when it expects them.
_ALSO_POSTED = re.compile(r"> (is ready to merge|may be ready|is held|is merged|was closed)")


class Thread:
    def __init__(self, world, channel, ts):
        self.world = world
        self.channel = channel
        self.ts = ts
        self._read = 0
        self._cards_read = 0

    @property
    def chat(self):
        return chat_in(self.world.state, ThreadId(self.channel, self.ts))

    @property
    def messages(self):
        return self.world.slack.thread(self.channel, self.ts)

    @property
    def posts(self):
        """What DREW has said, but for its progress messages and its cards."""
        return self._ours(lambda delivery: not delivery.startswith((PROGRESS_ID, CARD_ID)))

    @property
    def cards(self):
        return self._ours(lambda delivery: delivery.startswith(CARD_ID))

    def _card_versions(self):
        """All that its cards have shown, in order. A phase may be over before a test looks."""
        cards = {message["ts"] for message in self.messages if delivery_id(message).startswith(CARD_ID)}
        return [
            call["text"]
            for method, call, *_ in self.world.slack.calls
            if (method == "chat.update" and call.get("ts") in cards)
            or (
                method == "chat.postMessage"
                and call.get("thread_ts") == self.ts
                and CARD_ID in str(call.get("metadata"))
            )
        ]

    def _ours(self, is_wanted):
        ours = (message for message in self.messages if message.get("bot_id") == self.world.slack.bot_id)
        return [message["text"] for message in ours if is_wanted(delivery_id(message))]

    @property
    def phases(self):
        return [watch.phase for watch in self.chat.watches]

    @property
    def unread(self):
        return self.posts[self._read :]

    async def say(self, text, user=ALICE, **extra):
        return await self.world.slack.say(text, user, self.ts, self.channel, **extra)

    async def reply(self, text, user=ALICE, **extra):
        """Mentions DREW, and returns once the message is in its chat."""
        ts = await self.say(f"<@{self.world.slack.bot_user}> {text}", user, **extra)
        await self.world.taken()
        return ts

    async def expect(self, text):
        """Waits for a post with `text` that is later than the last one expected, or for a card to come to show it."""

        def find():
            for index, post in enumerate(self.unread, start=self._read):
                if text in post:
                    self._read = index + 1
                    return post
            for index, card in enumerate(self._card_versions()[self._cards_read :], start=self._cards_read):
                if text and text in card and not _ALSO_POSTED.search(card):
                    self._cards_read = index + 1
                    return card
            return None

        return await until(find, lambda: f"a post with {text!r}; unread: {self.unread}; cards: {self.cards}")

    async def expect_card(self, text):
        """Waits until a card shows `text`, whether or not it did before."""

        def find():
            return next((card for card in self.cards if text in card), None)

        return await until(find, lambda: f"a card with {text!r}; cards: {self.cards}")

    async def expect_answer(self):
        """An answer that the model made up because its script was empty."""
        return await self.expect("Answer ")

    async def expect_silence(self):
        await self.world.settle()
        assert self.unread == [], f"DREW said: {self.unread}"

    def skip(self):
        self._read, self._cards_read = len(self.posts), len(self._card_versions())
