"""Posts that DREW makes with no chat and no message to answer, such as the heading of a routine's run."""

from drew.config.schema import Config
from drew.model.front_ends.origin import ThreadId
from drew.model.posts.post import Line
from drew.permissions.in_force import is_direct
from drew.permissions.reach import last_known
from drew.slack.access import PersonSeen
from drew.slack.outgoing.posts import Part, delivery_id, to_mrkdwn
from drew.slack.wire import ts_at, ts_order
from drew.wording.lines import words_for
from engine.ports.clock import Clock
from engine.ports.slack import SlackRefused, SlackWorkspace
from engine.slack.channels import Channels
from engine.slack.recovery.comparison import Comparison
from engine.slack.recovery.schedule_comparison import ScheduleComparison
from engine.store.ledger import Ledger

# By which this machine's clock and Slack's may differ.
_SKEW_S = 3600


class ChannelPosts:
    def __init__(
        self,
        ledger: Ledger,
        slack: SlackWorkspace,
        channels: Channels,
        comparison: Comparison,
        schedules: ScheduleComparison,
        clock: Clock,
    ) -> None:
        self._ledger = ledger
        self._slack = slack
        self._channels = channels
        self._comparison = comparison
        self._schedules = schedules
        self._clock = clock

    async def look_at(self, typed: str) -> None:
        """Brings up to date what the ledger knows of a channel, as the config spells it: its id, and who shares it."""
        if last_known(self._ledger.state, typed) is None:
            await self._channels.refresh()
        if known := last_known(self._ledger.state, typed):
            await self._channels.check_sharing(known.id)

    async def compare_schedules(self, channel: str) -> None:
        """It may remove or pause any of the channel's schedules, and drop their runs that have not started."""
        await self._schedules.ensure(channel)

    async def can_speak_in(self, channel: str, user: str) -> bool:
        """Any member can join a public channel. This also brings up to date what the ledger knows of the person."""
        person = await self._slack.person(user)
        self._ledger.apply(PersonSeen(person))
        if is_direct(self._ledger.state, channel) or not (await self._slack.channel(channel)).get("is_private"):
            return True
        return not set(person.ids).isdisjoint(await self._slack.members(channel))

    async def post_once(self, channel: str, thread_ts: str, post_id: str, line: Line, not_before: float) -> str:
        """The post's ts. It is always looked for first, since nothing on disk shows that the ledger is a backup."""
        if not channel:
            raise SlackRefused("channel_not_found")
        part = Part(post_id, to_mrkdwn(words_for(line)))
        if thread_ts:
            thread_id = ThreadId(channel, thread_ts)
            return await self._slack.find_post(thread_id, post_id) or await self._slack.post(thread_id, part)
        return await self._find(channel, post_id, not_before) or await self._slack.post_in_channel(channel, part)

    async def _find(self, channel: str, post_id: str, not_before: float) -> str:
        since = min(not_before, self._clock())
        if mark := self._ledger.state.channels.get(channel):
            # This is a time by Slack's clock, so the post is found even if this machine's has jumped ahead.
            since = min(since, ts_order(mark.read_ts)[0])
        bot_id = (await self._slack.identity()).bot_id
        history = await self._slack.history(channel, ts_at(max(0, since - _SKEW_S)))
        return next(
            (str(one["ts"]) for one in history if one.get("bot_id") == bot_id and delivery_id(one) == post_id), ""
        )

    async def thread_at(self, channel: str, thread_ts: str) -> tuple[ThreadId, str]:
        """The thread and its link, once the ledger has whatever chat the thread shows."""
        thread_id = ThreadId(channel, thread_ts)
        await self._comparison.ensure(thread_id)
        return thread_id, await self._slack.link(thread_id)


def can_reach(channel: str, posts: ChannelPosts | None, config: Config) -> bool:
    """A command that runs with no engine may lack Slack's token. Then the work waits for the engine."""
    return bool(posts or not channel or not config.slack)
