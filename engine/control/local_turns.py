"""Turns that the operator sends, from `drew chat` or the console."""

from collections.abc import Awaitable, Callable, Sequence

from drew.chats.admission import NewChat
from drew.chats.operator import chosen_repo, require_can_send, require_can_start, require_not_suspended
from drew.config.schema import DEFAULT_PROFILE, Config
from drew.config.values import repo_name
from drew.control.protocol import Queued, Send, TurnReply, check_turn_text
from drew.errors import DrewError
from drew.events.chats import CorrectionHeard
from drew.events.operator import OperatorSent
from drew.model.front_ends.origin import Terminal
from drew.model.message import OPERATOR, Message
from drew.model.turns.turn import TurnRecord
from drew.permissions.reach import reachable_repos
from drew.wording.lines import plain_words
from drew.wording.turns.questions import NO_LONGER_OPEN
from engine.chats.admission import MessageReader
from engine.control.server import Peer
from engine.control.streams import stream_turn
from engine.ports.clock import Clock
from engine.ports.ids import NewId
from engine.store.ledger import Ledger
from engine.store.ledger_file import read_record


def _is_among(message: Message, messages: Sequence[Message]) -> bool:
    """By its id, because admission adds to a message what it found out."""
    return any(one.id == message.id for one in messages)


class LocalTurns:
    def __init__(
        self,
        ledger: Ledger,
        config: Config,
        reader: MessageReader,
        clock: Clock,
        new_id: NewId,
        make_ready: Callable[[str], Awaitable[None]],
    ) -> None:
        """`make_ready` readies the engine to run a chat's turns, or says why it cannot."""
        self._ledger = ledger
        self._config = config
        self._reader = reader
        self._clock = clock
        self._new_id = new_id
        self._make_ready = make_ready

    async def send(self, request: Send, peer: Peer) -> TurnReply | dict[str, str]:
        check_turn_text(request.text, len(request.text.encode()))
        known = self._ledger.find(request.chat) if request.chat else None
        chat_id = known.id if known else self._new_id()
        repo = chosen_repo(repo_name(request.repo), self._config) if request.repo else ""
        await self._make_ready(chat_id)
        message = Message(
            id=f"local:{self._new_id()}", author=OPERATOR, text=request.text, at=self._clock(), may_write=True
        )
        if known:
            require_not_suspended(self._ledger.state, known, self._config)
            require_can_send(known, repo)
        if request.wait:
            require_can_start(self._ledger.state, known, self._config, self._clock())
        new = NewChat(
            id=chat_id,
            origin=Terminal(),
            profile=DEFAULT_PROFILE,
            repo=repo or self._config.repos[0].name,
            repo_was_chosen=bool(repo),
        )
        reachable = reachable_repos(self._ledger.state, self._config, known.origin if known else new.origin)
        if known and known.run:
            self._ledger.apply(CorrectionHeard(chat_id, message))
        arrival = await self._reader.read(message, message.text, known, new, reachable)
        question = self._ledger.find(chat_id).question if known else None
        if request.answers_turn and not (question and question.ask.choices and question.turn == request.answers_turn):
            raise DrewError(NO_LONGER_OPEN)
        # The chat may have changed while the router read the message.
        notes = self._ledger.apply(OperatorSent(self._ledger.find(chat_id) if known else None, arrival))
        if not request.wait:
            return {"chat": chat_id}
        await peer.send(Queued(request.id, chat_id, list(map(plain_words, notes))))
        return await self._await_reply(chat_id, message, request.id, peer)

    async def _await_reply(self, chat_id: str, message: Message, request_id: int, peer: Peer) -> TurnReply:
        first_possible = max(1, self._ledger.state.chats[chat_id].turns)
        await self._ledger.until(lambda state: not _is_among(message, state.chats[chat_id].pending))
        cost_usd, number = 0.0, first_possible
        # A turn that has to start again does so under the next number.
        while number <= self._ledger.state.chats[chat_id].turns:
            if self._turn_has(chat_id, number, message):
                await stream_turn(self._ledger, chat_id, number, request_id, peer)
                record = read_record(self._ledger.paths.turn(chat_id, number))
                if record is None:
                    raise DrewError(f"The turn could not be finished. `drew logs {chat_id}` says why.")
                cost_usd += record.cost_usd
                if record.result != "retried":
                    return self._reply(chat_id, record, cost_usd)
            number += 1
        raise DrewError("The message was dropped by a stop before it had an answer.")

    def _reply(self, chat_id: str, record: TurnRecord, cost_usd: float) -> TurnReply:
        chat, folder = self._ledger.state.chats[chat_id], self._ledger.paths.turn(chat_id, record.number)
        return TurnReply(
            chat=chat.id,
            session_id=chat.session.id,
            capability=chat.capability,
            reply=record.reply,
            cost_usd=round(cost_usd, 6),
            spend_usd=chat.budget.spent_usd,
            question=record.ask,
            ok=record.result == "answered",
            files=[str(folder.files / name) for name in record.outcome.files],
        )

    def _turn_has(self, chat_id: str, number: int, message: Message) -> bool:
        run = self._ledger.state.chats[chat_id].run
        turn = run if run and run.number == number else read_record(self._ledger.paths.turn(chat_id, number))
        return turn is not None and _is_among(message, turn.messages)
