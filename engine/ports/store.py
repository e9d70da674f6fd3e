"""What the ledger needs of the place where it is kept."""

from collections.abc import Iterable, Mapping, Sequence
from typing import Protocol

from drew.host.paths import Paths
from drew.model.chat import Chat
from drew.model.front_ends.origin import GitHubPlace, ThreadId
from drew.model.state import State


class ChatArchive(Protocol):
    @property
    def branches(self) -> Mapping[str, Mapping[str, str]]:
        """For each repository, the chat that each branch of an archived chat belongs to."""

    def ids(self) -> Iterable[str]: ...

    def chat(self, chat_id: str) -> Chat: ...

    def chat_on(self, place: GitHubPlace) -> Chat | None: ...

    def chat_in(self, thread_id: ThreadId) -> Chat | None: ...

    def put(self, chats: Sequence[Chat]) -> None: ...

    def rename_repo(self, old: str, new: str) -> None: ...


class DiskSpace(Protocol):
    def free_bytes(self) -> int: ...

    def keep_reserve(self) -> None: ...


class Store(Protocol):
    @property
    def paths(self) -> Paths:
        """Where the turns' folders are. A runner writes to them, so they are always real files."""

    @property
    def archive(self) -> ChatArchive: ...

    @property
    def disk(self) -> DiskSpace: ...

    def load(self) -> State: ...

    def save(self, state: State) -> None:
        """Durable when it returns. If it raises, the stored state is the old one."""
