"""Gathers what a turn is told and given, and writes its folder."""

import asyncio
from collections.abc import Iterable

import structlog
from msgspec.structs import replace

from drew.attachments import MOST_FILES, Attachment
from drew.chat import Chat, Message, Run, say, with_people, with_run
from drew.config import Config
from drew.errors import DrewError, Unavailable
from drew.frame import Remark, compose, frame
from drew.spend import left_usd
from drew.turn import TurnId, TurnSpec
from drew.wording.files import not_fetched
from drew.write_set import WriteSet, allowed_for
from engine.github.job_logs import JobLogs
from engine.ledger import Ledger
from engine.ledger_file import read_record
from engine.slack.context import thread_context
from engine.slack.files import download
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
        nearby = [file for remark in remarks for file in remark.files][-MOST_FILES:]
        files = await self._fetch(chat, run, [*(file for message in run.messages for file in message.files), *nearby])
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
            message=compose(chat, run, remarks, files, budget_usd, self._config),
            timeout_s=self._config.timeout_s(run.capability),
            budget_usd=budget_usd,
            branch=chat.branch,
            write_set=str(WriteSet(allowed_for(chat))) if run.capability == "write" else "",
            attachments=files,
        )
        folder = self._ledger.paths.turn(chat.id, run.number)
        folder.frame.write_bytes(spec.frame.encode())
        folder.message.write_bytes(spec.message.encode())
        return spec

    async def _with_logs(self, repo: str, message: Message) -> Message:
        tails = await self._logs.tails(repo, message.cause.log_jobs) if message.cause else ""
        return replace(message, quoted=message.quoted + tails)

    async def _fetch(self, chat: Chat, run: Run, wanted: Iterable[Attachment]) -> tuple[str, ...]:
        """The names of the files that are there for the turn. The thread is told of the others, once."""
        folder, problems = self._ledger.paths.attachments(chat.id), []
        files = {file.file_name: file for file in wanted}
        at_once = asyncio.Semaphore(3)

        async def fetch(slack: SlackWorkspace, name: str) -> None:
            try:
                async with at_once:
                    await download(slack, files[name], folder / name)
            except (DrewError, Unavailable) as problem:
                problems.append(not_fetched(files[name].name or "a file", str(problem)))

        await asyncio.gather(
            *(fetch(self._slack, name) for name in files if self._slack and not (folder / name).exists())
        )
        if problems and not (run.retry or run.told_of_files):
            line = "\n".join(problems[:MOST_FILES])
            self._ledger.update_chat(chat.id, lambda chat: say(with_run(chat, told_of_files=True), line))
        return tuple(name for name in files if (folder / name).exists())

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
