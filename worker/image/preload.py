"""Has a container read git's HTTP client and its many libraries before the turn needs them.

Where images are read through FUSE, each container reads them anew, which takes longer than cloning a small repository.
"""

import contextlib
import os
import threading


def preload_git() -> None:
    """Returns at once. With no arguments, the command only prints its usage."""
    if os.environ.get("DREW_PLACE") != "docker":
        return
    silent = [(os.POSIX_SPAWN_OPEN, stream, os.devnull, os.O_RDWR, 0) for stream in (0, 1, 2)]
    with contextlib.suppress(OSError):
        pid = os.posix_spawnp("git", ["git", "remote-http"], os.environ, file_actions=silent)
        threading.Thread(target=os.waitpid, args=(pid, 0), daemon=True).start()
