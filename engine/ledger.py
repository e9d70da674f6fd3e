"""chats.json, and the only way to change it."""

import asyncio
import contextlib
import errno
import itertools
import operator
import os
from collections.abc import Callable, Iterator
from typing import TypeVar

import msgspec
import portalocker
from msgspec.structs import replace

from drew.chat import Chat
from drew.errors import DrewError
from drew.files import write_whole
from drew.paths import Paths
from drew.state import State, resolve_id
from engine.archive import Archive
from engine.disk import Disk
from engine.ledger_file import read_state

_ENCODER = msgspec.json.Encoder()
T = TypeVar("T")
Subscriber = Callable[[State, State], None]


class Locked(DrewError):
    def __init__(self, paths: Paths, holder: str) -> None:
        super().__init__(
            f"{paths.root} is in use by {holder or 'another DREW process'}. One engine runs per audit_dir."
        )
        self.holder = holder


@contextlib.contextmanager
def open_ledger(paths: Paths, holder: str) -> Iterator["Ledger"]:
    with holding_lock(paths, holder):
        yield Ledger(paths, read_state(paths))


def holder_of(paths: Paths) -> str:
    try:
        with holding_lock(paths, "a drew command"):
            return ""
    except Locked as locked:
        return locked.holder


@contextlib.contextmanager
def holding_lock(paths: Paths, holder: str) -> Iterator[None]:
    """Holds the file lock until the block ends. `holder` is what a process that finds it locked is told."""
    try:
        paths.root.mkdir(parents=True, exist_ok=True)
        paths.root.chmod(0o700)
        lock = paths.lock.open("a+")
    except OSError as error:
        raise DrewError(f"Cannot use {paths.root} as `audit_dir`: {error.strerror}.") from None
    with lock:
        try:
            portalocker.lock(lock, portalocker.LockFlags.EXCLUSIVE | portalocker.LockFlags.NON_BLOCKING)
        except portalocker.LockException:
            raise Locked(paths, paths.lock.read_text()) from None
        lock.truncate(0)
        lock.write(f"{holder} (pid {os.getpid()} on {os.uname().nodename})")
        lock.flush()
        yield


class Ledger:
    """A commit is synchronous, so no other task can run between reading `state` and committing a change to it."""

    def __init__(self, paths: Paths, state: State) -> None:
        self.paths = paths
        self.archive = Archive(paths)
        self.disk = Disk(paths)
        self.state = state
        # Commits since this engine started.
        self.seq = 0
        self._subscribers: list[Subscriber] = []
        self._encoded: dict[str, msgspec.Raw] = {}
        self._buffer = bytearray()
        self._encoded_chats: dict[str, Chat] = {}

    def commit(self, state: State) -> None:
        """If the write fails, nothing has changed."""
        if state is self.state or state == self.state:
            return
        data = self._encode(state)
        try:
            write_whole(self.paths.ledger, data)
        except OSError as error:
            if error.errno not in (errno.ENOSPC, errno.EDQUOT) or not self.disk.give_up_reserve():
                raise
            write_whole(self.paths.ledger, data)
        before, self.state, self.seq = self.state, state, self.seq + 1
        for subscriber in list(self._subscribers):
            subscriber(before, state)

    def _encode(self, state: State) -> bytearray:
        # Chats are immutable, and a commit changes few. This keeps a pass over all of them out of Python's own loop.
        before, after = self._encoded_chats, state.chats
        if list(before) == list(after):
            for key in itertools.compress(after, map(operator.is_not, before.values(), after.values())):
                self._encoded[key] = _raw(after[key])
        else:
            self._encoded = {
                key: self._encoded[key] if before.get(key) is chat else _raw(chat) for key, chat in after.items()
            }
        self._encoded_chats = after
        _ENCODER.encode_into(replace(state, chats=self._encoded), self._buffer)
        return self._buffer

    def find(self, typed_id: str) -> Chat:
        """By any unique start of its id, in the ledger or the archive. Committing an archived chat revives it."""
        chat_id = (
            typed_id if typed_id in self.state.chats else resolve_id(typed_id, [*self.state.chats, *self.archive.ids()])
        )
        return self.state.chats.get(chat_id) or self.archive.chat(chat_id)

    def update_chat(self, chat_id: str, change: Callable[[Chat], Chat]) -> Chat:
        chat = change(self.state.chats[chat_id])
        self.commit(self.state.with_chat(chat))
        return chat

    @contextlib.contextmanager
    def subscribed(self, subscriber: Subscriber) -> Iterator[None]:
        self._subscribers.append(subscriber)
        try:
            yield
        finally:
            self._subscribers.remove(subscriber)

    async def until(self, find: Callable[[State], T | None]) -> T:
        """The first truthy value of `find`. It is asked at every commit, so no passing state is missed."""
        if found := find(self.state):
            return found
        future: asyncio.Future[T] = asyncio.get_running_loop().create_future()

        def look(_: State, state: State) -> None:
            if not future.done() and (found := find(state)):
                future.set_result(found)

        with self.subscribed(look):
            return await future


def _raw(chat: Chat) -> msgspec.Raw:
    return msgspec.Raw(msgspec.json.encode(chat))
