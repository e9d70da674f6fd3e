"""What each request on the control socket does."""

from collections.abc import Awaitable, Callable
from dataclasses import dataclass

from msgspec.structs import replace

from drew import protocol
from drew.arming import obstacle, take_on
from drew.chat import Chat, say
from drew.commands import Command, obey
from drew.config import Config
from drew.errors import DrewError
from drew.pr_links import PrLink, parse_pr
from drew.protocol import AnyRequest, Check, Exported
from drew.slack_text import to_plain
from drew.spend import daily_cap_usd, raised, with_day_raised
from drew.text import usd
from drew.wording import chats as wording
from drew.wording.prs import merged_source, now_watching
from engine.control.local_turns import LocalTurns
from engine.control.server import Peer
from engine.control.streams import stream_ledger, stream_transcript
from engine.ledger import Ledger
from engine.router import Router
from engine.scheduler import Scheduler
from engine.tasks import Clock


@dataclass(frozen=True)
class Commands:
    ledger: Ledger
    config: Config
    router: Router
    scheduler: Scheduler
    local_turns: LocalTurns
    tick: Callable[[], Awaitable[dict[str, str]]]
    health: Callable[[], dict[str, Check]]
    rebuild: Callable[[], Awaitable[str]]
    export: Callable[[Chat], Awaitable[Exported]]
    clock: Clock
    is_service: bool

    async def handle(self, request: AnyRequest, peer: Peer) -> object:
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
                return self._obey(request.chat, Command("stop"))
            case protocol.Cancel():
                return self._obey(request.chat, Command("cancel"))
            case protocol.AddWatch():
                return await self._add_watch(request)
            case protocol.RemoveWatch():
                number = self._pr_of(self._chat(request.chat), request.pr).number if request.pr else 0
                return self._obey(request.chat, Command("stop watching", number))
            case protocol.Pause() | protocol.Resume():
                return self._set_paused(isinstance(request, protocol.Pause))
            case protocol.RaiseCap():
                return self._raise_cap(request)
            case protocol.GetHealth():
                return self.health()
            case protocol.Rebuild():
                return await self.rebuild()
            case protocol.Export():
                return await self.export(self._chat(request.chat))
            case protocol.Tick():
                return await self._tick()

    async def _tick(self) -> str:
        if failures := await self.tick():
            raise DrewError(" ".join(f"The tick's {job} failed: {cause}" for job, cause in failures.items()))
        return "Ticked."

    def _chat(self, typed_id: str) -> Chat:
        return self.ledger.find(typed_id)

    def _pr_of(self, chat: Chat, typed: str) -> PrLink:
        link = parse_pr(typed, chat.repo, self.config.github.web_url)
        if link.repo != chat.repo.lower():
            raise DrewError(f"{link} is not in that chat's repository, {chat.repo}.")
        return link

    def _announce(self, before: Chat, after: Chat, line: str) -> str:
        """Commits a change with its line. A command that changed nothing says so only to the operator."""
        if replace(after, updated_at=before.updated_at) != before:
            self.ledger.commit(self.ledger.state.with_chat(say(after, wording.by_operator(line))))
        return to_plain(line)

    def _obey(self, typed_id: str, command: Command) -> str:
        before = self._chat(typed_id)
        chat, line = obey(before, command, self.clock())
        if chat.run and chat.run.stopping:
            self.scheduler.include(chat.id)
        return self._announce(before, chat, line)

    async def _add_watch(self, request: protocol.AddWatch) -> str:
        pr = await self.router.look_up(self._pr_of(self._chat(request.chat), request.pr))
        before = self._chat(request.chat)
        if self.config.profile(before.profile).max_capability == "read":
            raise DrewError(f"That chat's profile, {before.profile}, is read-only, and a read chat has no watches.")
        if problem := obstacle(self.ledger.state, before, pr) or (pr.state == "merged" and merged_source(pr.link)):
            raise DrewError(to_plain(problem))
        chat = take_on(before, pr, self.clock())
        watch = chat.watch(pr.link.number)
        assert watch
        return self._announce(before, chat, now_watching(watch))

    def _set_paused(self, paused: bool) -> str:
        self.ledger.commit(replace(self.ledger.state, paused=paused))
        return "Paused. Running turns finish; no new one starts until `drew resume`." if paused else "Resumed."

    def _raise_cap(self, request: protocol.RaiseCap) -> str:
        if request.chat:
            before = self._chat(request.chat)
            chat = raised(before, request.by_usd)
            return self._announce(before, chat, wording.cap_raised(chat))
        now = self.clock()
        self.ledger.commit(with_day_raised(self.ledger.state, request.by_usd, self.config, now))
        return f"Today's spend cap is now {usd(daily_cap_usd(self.ledger.state, self.config, now))}."
