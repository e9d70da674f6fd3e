"""Takes each run that the ledger has decided on to its chat."""

import hashlib

import structlog
from ulid import ULID

from drew.config.schema import Config
from drew.errors import DrewError, Unavailable, cause_of
from drew.github.pr_facts import PrFacts
from drew.model.front_ends.origin import SlackThread, Terminal
from drew.model.posts.routines import PauseReason
from drew.model.routines.routine import RoutineRun
from drew.routines.events import AuthorLost, RunNotStarted, RunPlaced
from drew.routines.starting import Place, channel_id, depends_on_author, what_author_has_lost, why_not_started
from drew.slack.threads import chat_in
from drew.slack.wire import position_of
from drew.wording.routines.runs import LOST_IN_RESTORE
from engine.chats.admission import MessageReader
from engine.ports.ids import NewId
from engine.runtime.lanes import Lanes
from engine.slack.outgoing.channel_posts import ChannelPosts, can_reach
from engine.store.chat_folders import turn_numbers
from engine.store.ledger import Ledger

log = structlog.get_logger()


class Starter:
    def __init__(
        self, ledger: Ledger, config: Config, slack: ChannelPosts | None, reader: MessageReader, new_id: NewId
    ) -> None:
        self._ledger = ledger
        self._config = config
        self._slack = slack
        self._reader = reader
        self._new_id = new_id
        self.lanes = Lanes("routine", ledger, self._unstarted, self._start, self._give_up)

    def _unstarted(self) -> list[str]:
        unstarted = (run for run in self._ledger.state.routines.runs if not run.chat_id)
        return [run.id for run in unstarted if can_reach(run.channel, self._slack, self._config)]

    async def _start(self, run_id: str) -> None:
        if (run := self._ledger.state.routines.run(run_id)) is None:
            return
        try:
            if run.channel and self._slack:
                await self._slack.look_at(run.channel)
            if cause := why_not_started(self._ledger.state, self._config, run.channel, run.repo):
                raise DrewError(cause)
            if run.channel and self._slack:
                await self._slack.compare_schedules(channel_id(self._ledger.state, run.channel))
                if self._ledger.state.routines.run(run_id) is None:
                    return
            if reason := await self._check_author(run):
                self._ledger.apply(AuthorLost(run_id, reason))
                return
            prs = await self._look_up_prs(run)
            place = await self._in_slack(run) if run.channel else self._in_terminal(run)
        except DrewError as refusal:
            await self._give_up(run_id, refusal)
        else:
            self._ledger.apply(RunPlaced(run_id, place, prs))

    async def _give_up(self, run_id: str, error: Exception) -> None:
        log.warning("a routine's run could not start", run=run_id, cause=cause_of(error))
        self._ledger.apply(RunNotStarted(run_id, cause_of(error)))

    async def _check_author(self, run: RoutineRun) -> PauseReason | None:
        if not (self._slack and depends_on_author(run)):
            return None
        is_in_channel = await self._slack.can_speak_in(channel_id(self._ledger.state, run.channel), run.author)
        return what_author_has_lost(self._ledger.state, self._config, run, is_in_channel)

    async def _look_up_prs(self, run: RoutineRun) -> tuple[PrFacts, ...]:
        prs = tuple([await self._reader.look_up(key) for key in run.prs])
        if any(pr.state == "unreachable" for pr in prs):
            raise Unavailable("GitHub cannot be reached.")
        return prs

    async def _in_slack(self, run: RoutineRun) -> Place:
        assert self._slack
        channel = channel_id(self._ledger.state, run.channel)
        ts = await self._slack.post_once(channel, run.thread_ts, run.id, run.heading, run.due_at)
        thread_id, link = await self._slack.thread_at(channel, run.thread_ts or ts)
        # Nothing is awaited from here to the commit, so the chat is as the ledger has it.
        chat = chat_in(self._ledger.state, thread_id) or self._ledger.archive.chat_in(thread_id)
        origin = SlackThread(thread_id, link, since_ts=ts)
        return Place(origin=origin, new_chat_id=self._new_id(), chat=chat, ref=ts, position=position_of(ts))

    def _in_terminal(self, run: RoutineRun) -> Place:
        """With no thread to show that a run has taken place, its chat's id does: that is derived from the run's."""
        entropy = hashlib.sha256(run.id.encode()).digest()[:10]
        chat_id = str(ULID(int(run.due_at * 1000).to_bytes(6) + entropy))
        is_known = chat_id in self._ledger.state.chats or chat_id in self._ledger.archive.ids()
        if not is_known and turn_numbers(self._ledger.paths, chat_id):
            raise DrewError(LOST_IN_RESTORE)
        return Place(origin=Terminal(), new_chat_id=chat_id, chat=self._ledger.find(chat_id) if is_known else None)
