"""Chats past their TTL: a file each, found by id and by thread, so that history costs a commit nothing."""

import contextlib
import functools
import threading
from collections.abc import Iterable, Sequence
from pathlib import Path

import msgspec

from drew.chats.upkeep.renames import with_repo_renamed
from drew.errors import DrewError
from drew.host.files import write_whole
from drew.host.paths import Paths
from drew.model.chat import Chat
from drew.model.front_ends.origin import GitHubPlace, GitHubThread, SlackThread, ThreadId
from engine.store.ledger_file import decode_chat

Branches = dict[str, dict[str, str]]


class Archive:
    """A chat that is revived keeps its file here. The ledger's copy outranks it, and replaces it in time."""

    def __init__(self, paths: Paths) -> None:
        self._paths = paths
        self._folder = paths.root / "archive"
        # `put` runs in a thread, and would undo a rename that came between its reading and writing of `branches`.
        self._writing = threading.Lock()

    def ids(self) -> Iterable[str]:
        return (path.stem for path in self._folder.glob("chats/*.json"))

    def chat(self, chat_id: str) -> Chat:
        path = self._folder / "chats" / f"{chat_id}.json"
        try:
            return decode_chat(path.read_bytes(), self._paths)
        except (FileNotFoundError, ValueError) as error:
            raise DrewError(f"The archived chat {path} cannot be read ({error}). Restore it from a backup.") from None

    def chat_in(self, thread_id: ThreadId) -> Chat | None:
        pointer = self._folder / "threads" / _name_of(thread_id)
        return self.chat(pointer.read_text()) if pointer.exists() else None

    def chat_on(self, place: GitHubPlace) -> Chat | None:
        pointer = self._pointer_of(place)
        return self.chat(pointer.read_text()) if pointer.exists() else None

    def _pointer_of(self, place: GitHubPlace) -> Path:
        return self._folder / "threads" / f"{place.repo}#{place.number}".replace("/", "+")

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
        with self._writing:
            branches = {repo: dict(owners) for repo, owners in self.branches.items()}
            for chat in chats:
                write_whole(self._folder / "chats" / f"{chat.id}.json", msgspec.json.encode(chat))
                if isinstance(chat.origin, SlackThread):
                    write_whole(self._folder / "threads" / _name_of(chat.origin.id), chat.id.encode())
                if isinstance(chat.origin, GitHubThread):
                    write_whole(self._pointer_of(chat.origin.place), chat.id.encode())
                for work in chat.repos.values():
                    for branch in (*work.pushes, *(old.branch for old in work.ended)):
                        branches.setdefault(work.key, {})[branch] = chat.id
            self._keep_branches(branches)

    def rename_repo(self, old: str, new: str) -> None:
        """`old` is in lower case. A chat that cannot be read is reported when someone asks for it."""
        with self._writing:
            for chat_id in list(self.ids()):
                with contextlib.suppress(DrewError):
                    if old in (chat := self.chat(chat_id)).repos:
                        chat = with_repo_renamed(chat, old, new)
                        if isinstance(chat.origin, GitHubThread):
                            write_whole(self._pointer_of(chat.origin.place), chat.id.encode())
                        write_whole(self._folder / "chats" / f"{chat.id}.json", msgspec.json.encode(chat))
            if old in self.branches:
                others = {repo: owners for repo, owners in self.branches.items() if repo != old}
                self._keep_branches(others | {new.lower(): self.branches[old] | others.get(new.lower(), {})})

    def _keep_branches(self, branches: Branches) -> None:
        if branches != self.branches:
            write_whole(self._folder / "branches.json", msgspec.json.encode(branches))
            self.branches = branches


def _name_of(thread_id: ThreadId) -> str:
    return f"{thread_id.channel}-{thread_id.thread_ts}".replace("/", "_")
