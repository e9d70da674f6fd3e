"""Turns that the operator sends, from `drew chat` or the console."""

from collections.abc import Awaitable, Callable

from ulid import ULID

from drew.chat import OPERATOR, Chat, Message, say
from drew.config import DEFAULT_PROFILE, Config
from drew.config_values import repo_name
from drew.errors import DrewError
from drew.intake import is_full, new_chat
from drew.promotion import Reading, apply, repo_for
from drew.protocol import Queued, Send, TurnReply, check_turn_text
from drew.schedule import brake_on
from drew.slack_text import to_plain
from drew.spend import with_day_spend
from drew.wording import chats as wording
from engine.control.server import Peer
from engine.control.streams import stream_turn
from engine.ledger import Ledger
from engine.ledger_file import read_record
from engine.router import Router
from engine.tasks import Clock

_WHY_NOT = {
    "pause": "DREW is paused: `drew resume` ends that.",
    "daily_cap": "Today's spend cap is reached: raise it in drew-console, or wait for midnight.",
    "cap": "That chat is at its spend cap: its requester can reply, or you can raise it in drew-console.",
}


class LocalTurns:
    def __init__(
        self, ledger: Ledger, config: Config, router: Router, clock: Clock, admit: Callable[[str], Awaitable[None]]
    ) -> None:
        """`admit` readies the engine to run a chat's turns, or says why it cannot."""
        self._ledger = ledger
        self._config = config
        self._router = router
        self._clock = clock
        self._admit = admit

    async def send(self, request: Send, peer: Peer) -> TurnReply | dict[str, str]:
        check_turn_text(request.text, len(request.text.encode()))
        known = self._ledger.find(request.chat) if request.chat else None
        chat_id = known.id if known else str(ULID())
        repo = self._config.repo(repo_name(request.repo)).name if request.repo else ""
        await self._admit(chat_id)
        message = Message(id=f"local:{ULID()}", author=OPERATOR, text=request.text, at=self._clock(), may_write=True)
        self._check_can_run(known, repo, request.wait)
        reading = await self._router.read(message.text, message, known, known.profile if known else DEFAULT_PROFILE)
        said = self._queue(
            chat_id,
            known is None,
            message,
            reading,
            repo or repo_for(reading, self._config.repos[0].name, self._config),
        )
        if not request.wait:
            return {"chat": chat_id}
        await peer.send(Queued(request.id, chat_id, said))
        return await self._await_reply(chat_id, message, request.id, peer)

    def _check_can_run(self, chat: Chat | None, repo: str, someone_waits: bool) -> None:
        if chat and repo and repo != chat.repo:
            raise DrewError(f"That chat is on {chat.repo}, not {repo}. Leave out --repo, or start a new chat.")
        if chat and is_full(chat):
            raise DrewError(wording.TOO_MANY_PENDING)
        if chat and chat.parked:
            raise DrewError(f"That chat is parked, because Slack refuses its posts ({chat.parked}).")
        capped = chat and chat.is_capped and chat.requester != OPERATOR
        if someone_waits and (reason := "cap" if capped else brake_on(self._ledger.state, self._config, self._clock())):
            raise DrewError(f"The turn did not run. {_WHY_NOT[reason]}")

    def _queue(self, chat_id: str, is_new: bool, message: Message, reading: Reading, repo: str) -> list[str]:
        """Returns what DREW has to say before the turn, such as why a pull request is not watched."""
        state = with_day_spend(self._ledger.state, reading.cost_usd, message.at)
        chat = new_chat(chat_id, message, repo, DEFAULT_PROFILE, self._config) if is_new else self._ledger.find(chat_id)
        if chat.binding:
            chat = say(chat, wording.from_operator(message.text))
        match apply(state, chat, message, reading, self._config):
            case str(line):
                raise DrewError(to_plain(line))
            case routed:
                self._ledger.commit(state.with_chat(routed))
                return [to_plain(post.text) for post in routed.posts[len(chat.posts) :]]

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
                        files=[
                            str(self._ledger.paths.turn(chat_id, number).files / name) for name in record.outcome.files
                        ],
                    )
            number += 1
        raise DrewError("The message was dropped by a stop before its turn began.")

    def _carries(self, chat_id: str, number: int, message: Message) -> bool:
        run = self._ledger.state.chats[chat_id].run
        turn = run if run and run.number == number else read_record(self._ledger.paths.turn(chat_id, number))
        return turn is not None and message in turn.messages
