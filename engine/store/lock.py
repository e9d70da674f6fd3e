"""One process at a time may write to an `audit_dir`."""

import contextlib
import fcntl
import os
from collections.abc import Callable, Iterator

import portalocker

from drew.errors import DrewError
from drew.host.paths import Paths

# The kinds of holder. Other processes, of other versions too, read them from the lock file, so they must not change.
SERVICE = "drew engine"
RUNNER = "drew runner"
ONE_SHOT = "a drew command"


class Locked(DrewError):
    def __init__(self, paths: Paths, holder: str) -> None:
        super().__init__(
            f"{paths.root} is in use by {holder or 'another DREW process'}. One engine runs per audit_dir."
        )
        self.holder = holder


def holder_of(paths: Paths) -> str:
    try:
        with holding_lock(paths, ONE_SHOT):
            return ""
    except Locked as locked:
        return locked.holder


@contextlib.contextmanager
def holding_lock(paths: Paths, holder: str) -> Iterator[Callable[[], None]]:
    """Holds the lock until the block ends. `holder` is what a process that finds it locked is told.

    Yields a function that writes the lock file again if something has deleted it.
    """
    try:
        paths.root.mkdir(parents=True, exist_ok=True)
        paths.root.chmod(0o700)
        lock = paths.lock.open("a+")
    except OSError as error:
        raise DrewError(f"Cannot use {paths.root} as `audit_dir`: {error.strerror}.") from None
    with lock, contextlib.ExitStack() as stack:
        try:
            portalocker.lock(lock, portalocker.LockFlags.EXCLUSIVE | portalocker.LockFlags.NON_BLOCKING)
            stack.enter_context(_locking_folder(paths))
        except (portalocker.LockException, BlockingIOError):
            lock.seek(0)
            raise Locked(paths, lock.read()) from None
        note = f"{holder} (pid {os.getpid()} on {os.uname().nodename})"
        lock.truncate(0)
        lock.write(note)
        lock.flush()

        def restore_file() -> None:
            if not (paths.lock.exists() and paths.lock.stat().st_size):
                paths.lock.write_text(note)

        yield restore_file


@contextlib.contextmanager
def _locking_folder(paths: Paths) -> Iterator[None]:
    """A lock file that is deleted keeps nobody out, so `audit_dir` itself is locked too."""
    folder = os.open(paths.root, os.O_RDONLY)
    try:
        try:
            fcntl.flock(folder, fcntl.LOCK_EX | fcntl.LOCK_NB)
        except BlockingIOError:
            raise
        except OSError:
            # Some network file systems can lock only files.
            pass
        yield
    finally:
        os.close(folder)
