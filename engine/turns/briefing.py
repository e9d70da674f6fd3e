"""Gathers what a turn is told and given, and writes its folder."""

import asyncio
import contextlib
from collections.abc import Awaitable, Callable, Iterable

import structlog
from msgspec.structs import replace

from drew.config.schema import Config
from drew.errors import DrewError, Unavailable
from drew.events.turns import DownloadsFailed
from drew.model.activity import Running
from drew.model.attachment import MOST_FILES, Attachment
from drew.model.chat import Chat, RepoWork
from drew.model.front_ends.origin import GitHubThread
from drew.model.message import Message
from drew.model.posts.turns import FileProblem
from drew.permissions.granting import repos_of_turn
from drew.permissions.public import is_sealed
from drew.turns.briefing import Gathered, remarks_from_records, turn_spec
from drew.turns.prompt.frame import Remark
from drew.turns.prompt.gaps import has_earlier_messages
from drew.turns.prompt.header import GitHubView, prs_in_header
from drew.turns.prompt.issue_lines import issues_in_header
from drew.turns.spec import TurnSpec
from drew.wording.turns.files import THE_THREAD
from engine.ports.clock import Clock
from engine.ports.front_end import FrontEnd, FrontEnds
from engine.ports.github import GitHub
from engine.store.ledger import Ledger
from engine.store.ledger_file import read_record

log = structlog.get_logger()

_PATIENCE_FOR_ISSUES_S = 5


class Briefing:
    def __init__(
        self,
        ledger: Ledger,
        config: Config,
        front_ends: FrontEnds,
        github: GitHub,
        clock: Clock,
        before_turn: Callable[[Chat], Awaitable[None]],
    ) -> None:
        self._ledger = ledger
        self._config = config
        self._front_ends = front_ends
        self._github = github
        self._clock = clock
        self._before_turn = before_turn

    async def confirm(self, chat: Chat) -> None:
        """Before a turn starts. If its messages turn out to have been answered, the chat is left without the run."""
        await self._before_turn(chat)
        if front_end := self._front_ends.get(type(chat.origin)):
            await front_end.confirm(chat)
        if not isinstance(chat.origin, GitHubThread) and (github := self._front_ends.get(GitHubThread)):
            # Some of its messages may have been asked, and answered, on GitHub.
            await github.confirm(chat)

    async def prepare(self, chat: Chat, run: Running) -> TurnSpec:
        (remarks, gaps), views = await asyncio.gather(self._remarks(chat, run), self._views(chat, run))
        nearby = [file for remark in remarks for file in remark.files][-MOST_FILES:]
        files = await self._fetch(chat, [*(file for message in run.messages for file in message.files), *nearby], gaps)
        run = replace(run, messages=tuple([await self._with_evidence(chat, one) for one in run.messages]))
        gathered = Gathered(
            remarks=remarks, lacks_thread=bool(gaps), files=files, views=views, has_github=self._github.is_configured
        )
        spec = turn_spec(self._ledger.state, chat.id, run, gathered, self._config, self._clock())
        folder = self._ledger.paths.turn(chat.id, run.number)
        folder.frame.write_bytes(spec.frame.encode())
        folder.message.write_bytes(spec.message.encode())
        return spec

    async def _views(self, chat: Chat, run: Running) -> dict[str, GitHubView]:
        works = repos_of_turn(chat, run)
        views = await asyncio.gather(*(self._view(chat, run, work) for work in works))
        return {work.key: view for work, view in zip(works, views, strict=True)}

    async def _view(self, chat: Chat, run: Running, work: RepoWork) -> GitHubView:
        view = await self._github.view(work.name, prs_in_header(work, run, self._config.github.web_url))
        keys = [issue.key for issue in issues_in_header(chat, run) if issue.key.repo == work.key]
        # The agent can read an issue itself, so a slow GitHub does not hold the turn up for long.
        with contextlib.suppress(DrewError, Unavailable, TimeoutError):
            async with asyncio.timeout(_PATIENCE_FOR_ISSUES_S):
                return replace(view, issues={key: await self._github.issue(key) for key in keys})
        return view

    async def _with_evidence(self, chat: Chat, message: Message) -> Message:
        work = chat.repos.get(message.cause.repo if message.cause else "", chat.work)
        return await self._github.with_evidence(message, work.name)

    async def _fetch(self, chat: Chat, wanted: Iterable[Attachment], gaps: list[FileProblem]) -> tuple[str, ...]:
        """The names of the files that are there for the turn. The thread is told of the others and of `gaps`, once."""
        folder, problems = self._ledger.paths.attachments(chat.id), list(gaps)
        files = {file.file_name: file for file in wanted}
        at_once = asyncio.Semaphore(3)

        async def fetch(front_end: FrontEnd, name: str) -> None:
            try:
                async with at_once:
                    await front_end.download(files[name], folder / name)
            except (DrewError, Unavailable) as problem:
                problems.append(FileProblem(files[name].name, str(problem)))

        if front_end := self._front_ends.get(type(chat.origin)):
            await asyncio.gather(*(fetch(front_end, name) for name in files if not (folder / name).exists()))
        if problems:
            self._ledger.apply(DownloadsFailed(chat.id, tuple(problems)))
        return tuple(name for name in files if (folder / name).exists())

    async def _remarks(self, chat: Chat, run: Running) -> tuple[list[Remark], list[FileProblem]]:
        """Also returns why the thread is missing from them, if it is."""
        if is_sealed(chat, run):
            return self._recorded_turns(chat, run), []
        gaps = []
        if front_end := self._front_ends.get(type(chat.origin)):
            try:
                return await front_end.remarks(chat, run), []
            except DrewError as error:
                # `heard_up_to` stays where it is, so the next turn is given what this one misses.
                log.warning("the turn goes without the thread", chat=chat.id, cause=str(error))
                if has_earlier_messages(chat, run):
                    gaps.append(FileProblem(THE_THREAD, str(error)))
        return [] if run.resume else self._recorded_turns(chat, run), gaps

    def _recorded_turns(self, chat: Chat, run: Running) -> list[Remark]:
        records = (read_record(self._ledger.paths.turn(chat.id, number)) for number in range(1, run.number))
        return remarks_from_records(chat, run, filter(None, records))
