"""Turns that the operator sends, from `drew chat` or the console."""

from collections.abc import Awaitable, Callable

from ulid import ULID

from drew.chat import OPERATOR, Message, say
from drew.config import DEFAULT_PROFILE, Config
from drew.config_values import repo_name
from drew.errors import DrewError
from drew.intake import enqueue, is_full, new_chat
from drew.protocol import Queued, Send, TurnReply, check_turn_text
from drew.state import resolve_id
from drew.wording import chats as wording
from engine.control.server import Peer
from engine.control.streams import stream_turn
from engine.ledger import Ledger
from engine.ledger_file import read_record
from engine.tasks import Clock


class LocalTurns:
    def __init__(self, ledger: Ledger, config: Config, clock: Clock, admit: Callable[[str], Awaitable[None]]) -> None:
        """`admit` readies the engine to run a chat's turns, or says why it cannot."""
        self._ledger = ledger
        self._config = config
        self._clock = clock
        self._admit = admit

    async def send(self, request: Send, peer: Peer) -> TurnReply | dict[str, str]:
        check_turn_text(request.text, len(request.text.encode()))
        chat_id = resolve_id(request.chat, self._ledger.state.chats) if request.chat else str(ULID())
        repo = self._config.repo(repo_name(request.repo)).name if request.repo else ""
        await self._admit(chat_id)
        message = Message(id=f"local:{ULID()}", author=OPERATOR, text=request.text, at=self._clock())
        self._queue(chat_id, message, repo)
        if not request.wait:
            return {"chat": chat_id}
        await peer.send(Queued(request.id, chat_id))
        return await self._await_reply(chat_id, message, request.id, peer)

    def _queue(self, chat_id: str, message: Message, repo: str) -> None:
        state = self._ledger.state
        chat = state.chats.get(chat_id) or new_chat(
            chat_id, message, repo or self._config.repos[0].name, DEFAULT_PROFILE, self._config
        )
        if repo and repo != chat.repo:
            raise DrewError(f"That chat is on {chat.repo}, not {repo}. Leave out --repo, or start a new chat.")
        if is_full(chat):
            raise DrewError(wording.TOO_MANY_PENDING)
        if chat.parked:
            raise DrewError(f"That chat is parked, because Slack refuses its posts ({chat.parked}).")
        if chat.binding:
            chat = say(chat, wording.from_operator(message.text))
        self._ledger.commit(state.with_chat(enqueue(chat, message)))

    async def _await_reply(self, chat_id: str, message: Message, request_id: int, peer: Peer) -> TurnReply:
        first_possible = max(1, self._ledger.state.chats[chat_id].turns)
        await self._ledger.until(lambda state: message not in state.chats[chat_id].pending)
        cost_usd, number = 0.0, first_possible
        # A turn that has to start again does so under the next number.
        while number <= self._ledger.state.chats[chat_id].turns:
            if self._carries(chat_id, number, message):
                await stream_turn(self._ledger, chat_id, number, request_id, peer)
                record = read_record(self._ledger.paths.turn(chat_id, number))
                assert record
                cost_usd += record.cost_usd
                if record.verdict != "retried":
                    chat = self._ledger.state.chats[chat_id]
                    return TurnReply(
                        chat=chat.id,
                        session_id=chat.session_id,
                        capability=chat.capability,
                        reply=record.reply,
                        cost_usd=round(cost_usd, 6),
                        spend_usd=chat.spend_usd,
                        ok=record.verdict == "answered",
                    )
            number += 1
        raise DrewError("The message was dropped by a stop before its turn began.")

    def _carries(self, chat_id: str, number: int, message: Message) -> bool:
        run = self._ledger.state.chats[chat_id].run
        turn = run if run and run.number == number else read_record(self._ledger.paths.turn(chat_id, number))
        return turn is not None and message in turn.messages
