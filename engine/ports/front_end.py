"""What a turn needs of the place where its chat is spoken to."""

from collections.abc import Mapping
from pathlib import Path
from typing import Protocol

from drew.model.activity import Running
from drew.model.attachment import Attachment
from drew.model.chat import Chat
from drew.turns.prompt.frame import Remark


class FrontEnd(Protocol):
    async def confirm(self, chat: Chat) -> None:
        """Corrects the chat if the place shows more than the ledger, as after a restore. May raise `Unavailable`."""

    async def remarks(self, chat: Chat, run: Running) -> list[Remark]:
        """What was said there that the session has not heard. Raises `DrewError` if a few tries fail."""

    async def download(self, file: Attachment, target: Path) -> None:
        """Raises `DrewError` or `Unavailable` with what to tell the chat."""


# By the class of a chat's origin.
FrontEnds = Mapping[type, FrontEnd]
