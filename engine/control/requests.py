"""What each request on the control socket does."""

import asyncio
from collections.abc import Awaitable, Callable
from dataclasses import dataclass

from drew.chats.commands import Command
from drew.chats.parsing.repo_names import with_full_names
from drew.config.digests import changed_keys
from drew.config.schema import Config
from drew.control import protocol
from drew.control.protocol import AnyRequest, Exported
from drew.errors import DrewError
from drew.events.operator import ChatCapRaised, DailyCapRaised, OperatorCommanded, OperatorEvent, PauseSet, WatchAdded
from drew.github.pr_links import parse_pr
from drew.model.chat import Chat
from drew.model.health import HealthCheck
from drew.model.prs.pr_key import PrKey
from drew.model.report import Report
from drew.permissions.budgets.spend import daily_cap_usd
from drew.report.period import parse_since
from drew.slack.events import OperatorOvertook
from drew.wording import operator as wording
from drew.wording.lines import plain_words
from engine.chats.admission import MessageReader
from engine.control.local_turns import LocalTurns
from engine.control.routines import handle_routine_request
from engine.control.server import Peer
from engine.control.streams import stream_ledger, stream_transcript
from engine.ports.clock import Clock
from engine.store.ledger import Ledger
from engine.store.report import read_report
from engine.turns.scheduler import Scheduler


@dataclass(frozen=True)
class RequestHandler:
    ledger: Ledger
    config: Config
    reader: MessageReader
    scheduler: Scheduler
    local_turns: LocalTurns
    tick: Callable[[], Awaitable[dict[str, str]]]
    health: Callable[[], dict[str, HealthCheck]]
    rebuild: Callable[[], Awaitable[str]]
    export: Callable[[Chat], Awaitable[Exported]]
    clock: Clock
    is_service: bool

    async def handle(self, request: AnyRequest, peer: Peer) -> object:
        if isinstance(request, protocol.RoutineRequest):
            return handle_routine_request(self.ledger, self.config, request, self.clock(), self.is_service)
        if isinstance(request, protocol.GetReport):
            return await self._report(request.since)
        return await self._handle_other(request, peer)

    async def _handle_other(self, request: protocol.EngineRequest, peer: Peer) -> object:
        match request:
            case protocol.Subscribe():
                if not self.is_service:
                    # A subscription never ends, and would keep that command from exiting.
                    raise DrewError("No engine is running, only a drew command. Start one with `drew engine`.")
                return await stream_ledger(self.ledger, self.config, self.health, self.clock, request.id, peer)
            case protocol.Transcript():
                return await stream_transcript(self.ledger, self._chat(request.chat).id, request, peer)
            case protocol.Send():
                return await self.local_turns.send(request, peer)
            case protocol.Stop():
                return self._run_command(request.chat, Command("stop"))
            case protocol.Cancel():
                return self._run_command(request.chat, Command("cancel"))
            case protocol.AddWatch():
                return await self._add_watch(request)
            case protocol.RemoveWatch():
                return await self._remove_watch(request)
            case protocol.Pause() | protocol.Resume():
                return self._set_paused(isinstance(request, protocol.Pause))
            case protocol.RaiseCap():
                return self._raise_cap(request)
            case protocol.GetHealth():
                return self._health(request)
            case protocol.Rebuild():
                return await self.rebuild()
            case protocol.Export():
                return await self.export(self._chat(request.chat))
            case protocol.Tick():
                return await self._tick()

    def _health(self, request: protocol.GetHealth) -> dict[str, HealthCheck]:
        changed = changed_keys(self.config, request.config)
        return self.health() | ({"config": HealthCheck(False, wording.config_differs(changed))} if changed else {})

    async def _tick(self) -> str:
        if failures := await self.tick():
            raise DrewError(" ".join(f"The tick's {job} failed: {cause}" for job, cause in failures.items()))
        return "Ticked."

    async def _report(self, typed_since: str) -> Report:
        now = self.clock()
        since = parse_since(typed_since, now)
        return await asyncio.to_thread(read_report, self.ledger.state, self.ledger.archive, self.config, since, now)

    def _chat(self, typed_id: str) -> Chat:
        return self.ledger.find(typed_id)

    async def _pr_of(self, chat: Chat, typed: str) -> PrKey:
        typed = with_full_names(typed, [repo.name for repo in self.config.repos], [w.name for w in chat.repos.values()])
        return await self.reader.as_configured(parse_pr(typed, chat.repo, self.config.github.web_url))

    async def _remove_watch(self, request: protocol.RemoveWatch) -> str:
        if not request.pr:
            return self._run_command(request.chat, Command("stop watching"))
        chat = self._chat(request.chat)
        key = await self._pr_of(chat, request.pr)
        if key.repo not in chat.repos:
            raise DrewError(f"{key} is not in that chat's repositories: {', '.join(chat.repos)}.")
        is_bare = request.pr.strip().lstrip("#").isdecimal() or not chat.further_repos
        return self._run_command(request.chat, Command("stop watching", key.number, "" if is_bare else key.repo))

    def _apply(self, event: OperatorEvent) -> str:
        return "\n".join(map(plain_words, self.ledger.apply(event)))

    def _run_command(self, typed_id: str, command: Command) -> str:
        waiting = len(self.ledger.state.inbox)
        if command.name in ("stop", "cancel"):
            self.ledger.apply(OperatorOvertook(self._chat(typed_id).id))
        chat = self._chat(typed_id)
        reply = self._apply(OperatorCommanded(chat, command)) + wording.overtaken(
            waiting - len(self.ledger.state.inbox)
        )
        if (run := self._chat(chat.id).run) and run.is_stopping:
            self.scheduler.include(chat.id)
        return reply

    async def _add_watch(self, request: protocol.AddWatch) -> str:
        pr = await self.reader.look_up(await self._pr_of(self._chat(request.chat), request.pr))
        return self._apply(WatchAdded(self._chat(request.chat), pr))

    def _set_paused(self, paused: bool) -> str:
        self.ledger.apply(PauseSet(paused))
        return wording.PAUSED if paused else wording.RESUMED

    def _raise_cap(self, request: protocol.RaiseCap) -> str:
        if request.chat:
            return self._apply(ChatCapRaised(self._chat(request.chat), request.by_usd))
        self.ledger.apply(DailyCapRaised(request.by_usd))
        return wording.daily_cap_is(daily_cap_usd(self.ledger.state, self.config, self.clock()))
