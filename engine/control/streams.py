"""What a client can follow as it happens."""

import asyncio

from msgspec import Raw

from drew.protocol import TurnEvent
from drew.state import State
from drew.stream import parse_event
from engine.control.server import Peer
from engine.ledger import Ledger
from engine.tasks import cancel_all
from engine.transcript import follow_lines


async def stream_turn(ledger: Ledger, chat_id: str, number: int, request_id: int, peer: Peer) -> None:
    """Sends a turn's events, past and live, and returns when the turn is settled."""

    def is_over(state: State) -> bool:
        chat = state.chats.get(chat_id)
        return not (chat and chat.run and chat.run.number == number)

    ended = asyncio.create_task(ledger.until(is_over))
    try:
        async for lines in follow_lines(ledger.paths.turn(chat_id, number).transcript, ended):
            await peer.send(*(TurnEvent(request_id, Raw(line.strip())) for line in lines if parse_event(line)))
    finally:
        await cancel_all(ended)
