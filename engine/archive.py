"""Chats past their TTL: a file each, found by id and by thread, so that history costs a commit nothing."""

import functools
from collections.abc import Iterable, Sequence

import msgspec

from drew.chat import Binding, Chat
from drew.errors import DrewError
from drew.files import write_whole
from drew.paths import Paths

Branches = dict[str, dict[str, str]]


class Archive:
    """A chat that is revived keeps its file here. The ledger's copy outranks it, and replaces it in time."""

    def __init__(self, paths: Paths) -> None:
        self._folder = paths.root / "archive"

    def ids(self) -> Iterable[str]:
        return (path.stem for path in self._folder.glob("chats/*.json"))

    def chat(self, chat_id: str) -> Chat:
        path = self._folder / "chats" / f"{chat_id}.json"
        try:
            return msgspec.json.decode(path.read_bytes(), type=Chat)
        except (FileNotFoundError, ValueError) as error:
            raise DrewError(f"The archived chat {path} cannot be read ({error}). Restore it from a backup.") from None

    def chat_in(self, binding: Binding) -> Chat | None:
        pointer = self._folder / "threads" / _name_of(binding)
        return self.chat(pointer.read_text()) if pointer.exists() else None

    @functools.cached_property
    def branches(self) -> Branches:
        """For each repository, the chat that each branch of an archived chat belongs to."""
        try:
            return msgspec.json.decode((self._folder / "branches.json").read_bytes(), type=Branches)
        except FileNotFoundError:
            return {}

    def put(self, chats: Sequence[Chat]) -> None:
        for name in ("chats", "threads"):
            (self._folder / name).mkdir(parents=True, exist_ok=True)
        branches = {repo: dict(owners) for repo, owners in self.branches.items()}
        for chat in chats:
            write_whole(self._folder / "chats" / f"{chat.id}.json", msgspec.json.encode(chat))
            if chat.binding:
                write_whole(self._folder / "threads" / _name_of(chat.binding), chat.id.encode())
            for branch in (*chat.pushes, *(old.branch for old in chat.ended)):
                branches.setdefault(chat.repo.lower(), {})[branch] = chat.id
        if branches != self.branches:
            write_whole(self._folder / "branches.json", msgspec.json.encode(branches))
            self.branches = branches


def _name_of(binding: Binding) -> str:
    return f"{binding.channel}-{binding.thread_ts}".replace("/", "_")
