"""Posts each line about a routine in its channel."""

import structlog

from drew.config.schema import Config
from drew.errors import DrewError, cause_of
from drew.routines.events import NoticeRefused, NoticeSettled
from drew.routines.starting import channel_id
from drew.wording.lines import plain_words
from engine.runtime.lanes import Lanes
from engine.slack.outgoing.channel_posts import ChannelPosts, can_reach
from engine.store.ledger import Ledger

log = structlog.get_logger()


class Notices:
    def __init__(self, ledger: Ledger, config: Config, slack: ChannelPosts | None) -> None:
        self._ledger = ledger
        self._config = config
        self._slack = slack
        # Those that could not be posted, and wait for the next tick.
        self._parked: set[str] = set()
        self.lanes = Lanes("notice", ledger, self._due, self._post, self._park)

    def retry_parked(self) -> None:
        self._parked.clear()
        self.lanes.wake()

    def _due(self) -> list[str]:
        waiting = (notice for notice in self._ledger.state.routines.notices if notice.id not in self._parked)
        return [notice.id for notice in waiting if can_reach(notice.channel, self._slack, self._config)]

    async def _post(self, notice_id: str) -> None:
        if (notice := self._ledger.state.routines.notice(notice_id)) is None:
            return
        if not (self._slack and notice.channel):
            log.warning("a routine needs attention", line=plain_words(notice.line))
            self._ledger.apply(NoticeSettled(notice_id))
            return
        try:
            channel = channel_id(self._ledger.state, notice.channel)
            await self._slack.post_once(channel, "", notice.id, notice.line, notice.at)
        except DrewError as refusal:
            await self._park(notice_id, refusal)
        else:
            self._ledger.apply(NoticeSettled(notice_id))

    async def _park(self, notice_id: str, error: Exception) -> None:
        notice = self._ledger.state.routines.notice(notice_id)
        if notice and notice.refused_at is None:
            log.warning("a routine needs attention", line=plain_words(notice.line), not_posted=cause_of(error))
        self._parked.add(notice_id)
        self._ledger.apply(NoticeRefused(notice_id))
