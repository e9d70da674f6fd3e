"""The latest turn of the chat under the cursor, live."""

import asyncio
from functools import partial

from textual import work

from drew.control.protocol import Transcript
from drew.errors import DrewError
from drew.model.turns.turn import TurnId
from tui.link import Link
from tui.widgets.conversation import Conversation

_EVENTS = 40
# So that a cursor which only passes over a chat asks the engine for nothing.
_REST_S = 0.1


class LatestTurn(Conversation, can_focus=False, can_focus_children=False):
    def __init__(self, link: Link) -> None:
        super().__init__()
        self._link = link
        self._turn: TurnId | None = None

    def follow(self, turn: TurnId | None) -> None:
        if turn != self._turn:
            self._turn = turn
            self._show(turn)

    @work(exclusive=True)
    async def _show(self, turn: TurnId | None) -> None:
        await self.clear()
        if turn is None:
            return
        await asyncio.sleep(_REST_S)
        request = Transcript(chat=turn.chat, turn=turn.number, last=_EVENTS)
        try:
            record = await self._link.transcript(request, partial(self.take, turn.number))
        except DrewError as problem:
            self.note(turn.number, str(problem))
        else:
            if record:
                self.end(record)

    async def _flush(self) -> None:
        await super()._flush()
        # An anchor would hold a short turn at the bottom.
        self.scroll_end(animate=False)

    def _about_earlier(self, events: int) -> str:
        return f"{events:,} earlier events: press enter"
