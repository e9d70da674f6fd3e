"""Fills the empty folders of a turn that runs on a copy. The chat's own folders are mounted read-only beside them."""

import os
import sys
from pathlib import Path

from worker.image.supervisor import CannotGoOn, Supervisor, excerpt

# Where the file system can, the two files share their blocks until one is written. A hard link would share writes too.
_COPY = ("cp", "-a", "--reflink=auto", "--no-preserve=ownership") if sys.platform == "linux" else ("cp", "-ac")
# The copies have new inodes, for which git would otherwise read every file again.
_GIT_CONFIG = b"\n[core]\n\tcheckStat = minimal\n\ttrustctime = false\n"


def copy_workspace(supervisor: Supervisor) -> str:
    """Returns the header's lines about the copy. A turn on the chat's own folders has none."""
    if "DREW_ORIGINAL_CHECKOUT" not in os.environ:
        return ""
    errors = [
        _copy(supervisor, Path(os.environ["DREW_ORIGINAL_CLAUDE"]), Path(os.environ["CLAUDE_CONFIG_DIR"])),
        _copy(supervisor, Path(os.environ["DREW_ORIGINAL_HOME"]), Path.home()),
        copy_checkout(supervisor),
    ]
    lines = "[DREW] This turn runs on a copy of the checkout and the home folder. What you change there is not kept.\n"
    if error := next(filter(None, errors), ""):
        lines += f"[DREW] Some files could not be copied: {excerpt(error, 300)}\n"
    return lines


def copy_checkout(supervisor: Supervisor) -> str:
    """Fills the current folder, if the turn runs on a copy. Returns what cp said if it left a file out."""
    if "DREW_ORIGINAL_CHECKOUT" not in os.environ:
        return ""
    checkout = Path(os.environ["DREW_ORIGINAL_CHECKOUT"])
    errors = [_copy(supervisor, checkout, Path(), leave_out=".git")]
    if (checkout / ".git").is_dir():
        # git's objects are often most of a checkout, and are never changed, so they are borrowed.
        Path(".git/objects/info").mkdir(parents=True)
        Path(".git/objects/info/alternates").write_bytes(os.fsencode(checkout / ".git/objects") + b"\n")
        errors.append(_copy(supervisor, checkout / ".git", Path(".git"), leave_out="objects"))
        with Path(".git/config").open("ab") as config:
            config.write(_GIT_CONFIG)
    return next(filter(None, errors), "")


def _copy(supervisor: Supervisor, source: Path, target: Path, leave_out: str = "") -> str:
    """Returns what cp said if it left a file out."""
    entries = [str(entry) for entry in source.iterdir() if entry.name != leave_out]
    code, output = supervisor.run(*_COPY, *entries, str(target)) if entries else (0, "")
    if "No space left" in output:
        raise CannotGoOn("not_started", "The disk has no room for a copy of the checkout.")
    return output if code else ""
