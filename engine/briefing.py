"""Gathers what a turn is told, and writes its folder."""

import structlog
from msgspec.structs import replace

from drew.chat import Chat, Message, Run, with_people, with_run
from drew.config import Config
from drew.errors import DrewError, Unavailable
from drew.frame import Remark, compose, frame
from drew.spend import left_usd
from drew.turn import TurnId, TurnSpec
from drew.write_set import WriteSet, allowed_for
from engine.github.job_logs import JobLogs
from engine.ledger import Ledger
from engine.ledger_file import read_record
from engine.slack.context import thread_context
from engine.slack.workspace import SlackWorkspace
from engine.tasks import Clock

log = structlog.get_logger()


class Briefing:
    def __init__(
        self, ledger: Ledger, config: Config, slack: SlackWorkspace | None, logs: JobLogs, clock: Clock
    ) -> None:
        self._ledger = ledger
        self._config = config
        self._slack = slack
        self._logs = logs
        self._clock = clock

    async def prepare(self, chat: Chat, run: Run) -> TurnSpec:
        remarks = await self._remarks(chat, run)
        run = replace(run, messages=tuple([await self._with_logs(chat.repo, message) for message in run.messages]))
        chat = self._ledger.state.chats[chat.id]
        budget_usd = left_usd(self._ledger.state, chat, self._config, self._clock())
        spec = TurnSpec(
            turn=TurnId(chat.id, run.number),
            repo=chat.repo,
            profile=chat.profile,
            session_id=run.session_id,
            resume=run.resume,
            capability=run.capability,
            frame=frame(chat, self._config.profile(chat.profile)),
            message=compose(chat, run, remarks, budget_usd, self._config),
            timeout_s=self._config.timeout_s(run.capability),
            budget_usd=budget_usd,
            branch=chat.branch,
            write_set=str(WriteSet(allowed_for(chat))) if run.capability == "write" else "",
        )
        folder = self._ledger.paths.turn(chat.id, run.number)
        folder.frame.write_bytes(spec.frame.encode())
        folder.message.write_bytes(spec.message.encode())
        return spec

    async def _with_logs(self, repo: str, message: Message) -> Message:
        tails = await self._logs.tails(repo, message.cause.log_jobs) if message.cause else ""
        return replace(message, quoted=message.quoted + tails)

    async def _remarks(self, chat: Chat, run: Run) -> list[Remark]:
        if chat.binding and self._slack:
            try:
                context = await thread_context(self._slack, chat.binding, chat, run)
            except (Unavailable, DrewError) as error:
                # The mark stays where it is, so the next turn is given what this one misses.
                log.warning("the turn goes without the thread", chat=chat.id, cause=str(error))
            else:
                self._ledger.update_chat(
                    chat.id, lambda chat: with_run(with_people(chat, *context.people), context_ts=context.newest_ts)
                )
                return context.remarks
        return [] if run.resume else self._recorded_turns(chat, run)

    def _recorded_turns(self, chat: Chat, run: Run) -> list[Remark]:
        remarks = []
        for number in range(1, run.number):
            record = read_record(self._ledger.paths.turn(chat.id, number))
            if record and record.verdict != "retried":
                remarks += [Remark(message.author_name or message.author, message.text) for message in record.messages]
                remarks.append(Remark("DREW", record.reply))
        return remarks
