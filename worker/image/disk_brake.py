"""Kills a command that is about to fill the machine's disk with one file.

The engine stops such a turn too, but this is quicker, and it works while the engine is down.
"""

import contextlib
import os
import signal
import stat
import threading
import time
from pathlib import Path

_POLL_S = 0.05
_STILL_WRITTEN_S = 1


def start_disk_brake() -> None:
    """The engine notes how much room the turn must leave, and how large a file has to be to get the blame."""
    note = Path(os.environ["DREW_MESSAGE_FILE"]).with_name("disk_brake")
    floor_bytes, blamed_bytes = map(int, note.read_text().split())
    threading.Thread(target=_watch, args=(Path.cwd(), floor_bytes, blamed_bytes), daemon=True).start()


def _watch(checkout: Path, floor_bytes: int, blamed_bytes: int) -> None:
    while True:
        time.sleep(_POLL_S)
        with contextlib.suppress(OSError):
            disk = os.statvfs(checkout)
            if disk.f_bavail * disk.f_frsize >= floor_bytes:
                continue
            for pid in _descendants(os.getpid()):
                # One that has just exited must not spare the others.
                with contextlib.suppress(OSError):
                    if _writes_large_file(pid, checkout.stat().st_dev, blamed_bytes):
                        os.kill(pid, signal.SIGKILL)


def _descendants(ancestor: int) -> "list[int]":
    children: dict[int, list[int]] = {}
    for process in Path("/proc").glob("[0-9]*"):
        with contextlib.suppress(OSError, IndexError):
            # The program's name comes first, in brackets, and may hold anything.
            parent = int((process / "stat").read_bytes().rpartition(b")")[2].split()[1])
            children.setdefault(parent, []).append(int(process.name))
    found = children.pop(ancestor, [])
    for pid in found:
        found += children.pop(pid, [])
    return found


def _writes_large_file(pid: int, device: int, least_bytes: int) -> bool:
    for descriptor in Path(f"/proc/{pid}/fd").glob("*"):
        with contextlib.suppress(OSError):
            file = descriptor.stat()
            is_large = file.st_dev == device and file.st_blocks * 512 >= least_bytes
            is_written = descriptor.lstat().st_mode & stat.S_IWUSR and time.time() - file.st_mtime < _STILL_WRITTEN_S
            # Claude Code's own session can be large too.
            if is_large and is_written and not descriptor.readlink().is_relative_to(os.environ["CLAUDE_CONFIG_DIR"]):
                return True
    return False
