"""A Slack thread, as the people in it see it."""

from drew.chat import Binding
from tests.rig.waiting import until
from tests.standins.slack import ALICE


class Thread:
    def __init__(self, world, channel, ts):
        self.world = world
        self.channel = channel
        self.ts = ts
        self._read = 0

    @property
    def chat(self):
        return self.world.state.chat_in(Binding(self.channel, self.ts))

    @property
    def messages(self):
        return self.world.slack.thread(self.channel, self.ts)

    @property
    def posts(self):
        """What DREW has said, but for its progress messages."""
        ours = (message for message in self.messages if message.get("bot_id") == self.world.slack.bot_id)
        return [message["text"] for message in ours if not message.get("blocks")]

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
        """Waits for a post with `text` that is later than the last one expected."""

        def find():
            return next(((i, post) for i, post in enumerate(self.posts) if i >= self._read and text in post), None)

        index, post = await until(find, lambda: f"a post with {text!r}; unread: {self.unread}")
        self._read = index + 1
        return post

    async def expect_answer(self):
        """An answer that the model made up because its script was empty."""
        return await self.expect("Answer ")

    async def expect_silence(self):
        await self.world.settle()
        assert self.unread == []

    def skip(self):
        self._read = len(self.posts)
