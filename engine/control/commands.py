"""What each request on the control socket does."""

from collections.abc import Awaitable, Callable
from dataclasses import dataclass

from drew import protocol
from drew.chat import say
from drew.commands import Command, obey
from drew.errors import DrewError
from drew.protocol import AnyRequest, Check
from drew.slack_text import to_plain
from drew.state import resolve_id
from drew.wording import chats as wording
from engine.control.local_turns import LocalTurns
from engine.control.server import Peer
from engine.ledger import Ledger
from engine.scheduler import Scheduler
from engine.tasks import Clock


@dataclass(frozen=True)
class Commands:
    ledger: Ledger
    scheduler: Scheduler
    local_turns: LocalTurns
    tick: Callable[[], Awaitable[dict[str, str]]]
    health: Callable[[], dict[str, Check]]
    clock: Clock

    async def handle(self, request: AnyRequest, peer: Peer) -> object:
        match request:
            case protocol.Send():
                return await self.local_turns.send(request, peer)
            case protocol.Stop():
                return self._obey(request.chat, Command("stop"))
            case protocol.Cancel():
                return self._obey(request.chat, Command("cancel"))
            case protocol.GetHealth():
                return self.health()
            case protocol.Tick():
                if failures := await self.tick():
                    raise DrewError(" ".join(f"The tick's {job} failed: {cause}" for job, cause in failures.items()))
                return "Ticked."

    def _obey(self, typed_id: str, command: Command) -> str:
        before = self.ledger.state.chats[resolve_id(typed_id, self.ledger.state.chats)]
        chat, line = obey(before, command, self.clock())
        nothing_to_stop = command.name == "stop" and not (before.run or before.pending)
        if not nothing_to_stop:
            self.ledger.commit(self.ledger.state.with_chat(say(chat, wording.by_operator(line))))
        if chat.run and chat.run.stopping:
            self.scheduler.include(chat.id)
        return to_plain(line)
