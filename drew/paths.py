"""Where things are under `audit_dir`."""

import contextlib
import tempfile
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

_SOCKET_PATH_LIMIT_BYTES = 100


@dataclass(frozen=True)
class TurnFolder:
    path: Path

    @property
    def message(self) -> Path:
        return self.path / "message.md"

    @property
    def frame(self) -> Path:
        return self.path / "frame.md"

    @property
    def transcript(self) -> Path:
        return self.path / "transcript.jsonl"

    @property
    def outcome(self) -> Path:
        return self.path / "outcome.json"


@dataclass(frozen=True)
class Paths:
    root: Path

    @property
    def ledger(self) -> Path:
        return self.root / "chats.json"

    @property
    def lock(self) -> Path:
        return self.root / "chats.lock"

    @property
    def control_socket(self) -> Path:
        return self.root / "control.sock"

    def chat(self, chat_id: str) -> Path:
        return self.root / "chats" / chat_id

    def turn(self, chat_id: str, number: int) -> TurnFolder:
        return TurnFolder(self.chat(chat_id) / "turns" / f"{number:04}")

    def local_posts(self, chat_id: str) -> Path:
        return self.chat(chat_id) / "posts"


@contextlib.contextmanager
def socket_address(path: Path) -> Iterator[str]:
    """A name for `path` that is short enough to bind or connect to, for as long as the block lasts."""
    if len(bytes(path)) < _SOCKET_PATH_LIMIT_BYTES:
        yield str(path)
        return
    with tempfile.TemporaryDirectory(prefix="drew-", dir="/tmp") as folder:
        link = Path(folder, "d")
        link.symlink_to(path.parent)
        yield str(link / path.name)
