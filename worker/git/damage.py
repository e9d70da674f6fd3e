"""Tells a damaged mirror from a host that fails, and clears away what a killed git left."""

import contextlib
import re
import time
from pathlib import Path

from drew.host.files import still_there
from worker.git.command import GitFailed, git

_DAMAGE = re.compile(
    r"is corrupt|object corrupt|is empty|bad object|bad config|bad tree|inflate:|(checksum|CRC|hash|hash-path) mismatch"
    r"|^missing (blob|tree|commit|tag) |invalid sha1 pointer|reference broken|broken ref|packed-refs|unable to read"
    r"|does not match index|too small|is not a GIT packfile|unresolved deltas|did not send all necessary objects",
    re.MULTILINE,
)
_HEAD = re.compile(rb"ref: refs/.+\n")


def has_layout(mirror: Path) -> bool:
    """Whether git would take the folder for a repository."""
    try:
        head = (mirror / "HEAD").read_bytes()
    except OSError:
        return False
    return bool(_HEAD.fullmatch(head)) and all((mirror / name).exists() for name in ("config", "objects", "refs"))


def names_damage(git_said: str) -> bool:
    """What the host says about its own copy does not count."""
    return any(_DAMAGE.search(line) for line in git_said.splitlines() if not line.startswith("remote:"))


async def is_damaged(mirror: Path) -> bool:
    """Reads every object. fsck also fails on the harmless defects of old histories, which are no damage."""
    try:
        await git(mirror, "fsck", "--no-dangling", "--no-progress")
    except GitFailed as error:
        return not has_layout(mirror) or names_damage(str(error))
    return False


def remove_locks(mirror: Path, older_than_s: float = 0) -> None:
    for lock in (*mirror.glob("*.lock"), *still_there(mirror, "refs/**/*.lock"), *mirror.glob("packed-refs.new")):
        with contextlib.suppress(FileNotFoundError):
            if abs(time.time() - lock.stat().st_mtime) >= older_than_s:
                lock.unlink()
