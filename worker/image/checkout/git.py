"""DREW's own git commands in the checkout. Nothing that the repository or the agent installed there can stop them."""

import os
import shutil
from collections.abc import Iterable
from pathlib import Path

from worker.image.checkout.lfs.settings import without_downloads
from worker.image.supervisor import Supervisor

_SETTINGS = (
    f"core.hooksPath={os.devnull}",
    "core.fsmonitor=",
    "core.safecrlf=false",
    "submodule.recurse=false",
    "fetch.recurseSubmodules=no",
    "fetch.fsckObjects=false",
)
_DAMAGE = ("does not match index", "is corrupt", "too small", "inflate:")


class GitFailed(Exception):
    """Its message is what git said."""


class Git:
    """The name of a branch or a file can hold almost any byte, so output is never split at white space."""

    def __init__(self, supervisor: Supervisor, folder: Path = Path()) -> None:
        self.folder = folder
        self._supervisor = supervisor
        # With 0, git starts one for each core of the machine, and more than the turn may use only slow each other.
        workers = os.environ.get("DREW_CORES", "0")
        self._settings = [*_SETTINGS, f"checkout.workers={workers}", *without_downloads()]
        self.filter_failed = False
        # git can complain of a damaged pack, and still succeed.
        self.saw_damage = False

    def within(self, folder: Path) -> "Git":
        """For a submodule. `folder` starts at the checkout's top."""
        return Git(self._supervisor, folder)

    def clone(self, *args: str) -> None:
        code, output = self._supervisor.run("git", "-c", f"core.hooksPath={os.devnull}", "clone", *args)
        if code:
            raise GitFailed(output)

    def run(self, *args: str, paths: "Iterable[str]" = ()) -> str:
        """`paths` go to its standard input, each ended by a NUL."""
        options = [word for setting in self._settings for word in ("-c", setting)]
        place = ("-C", str(self.folder), "--git-dir=.git", "--work-tree=.")
        command = ["git", *place, "--literal-pathspecs", *options, *args]
        code, output, errors = self._supervisor.capture(command, b"".join(os.fsencode(path) + b"\0" for path in paths))
        self.filter_failed = self.filter_failed or "external filter" in errors
        self.saw_damage = self.saw_damage or any(words in errors for words in _DAMAGE)
        if code:
            raise GitFailed(errors or f"git {args[0]} exited with code {code}")
        return os.fsdecode(output).removesuffix("\n")

    def try_run(self, *args: str) -> "str | None":
        """Returns None if the command fails."""
        try:
            return self.run(*args)
        except GitFailed:
            return None

    def run_split(self, *args: str) -> "list[str]":
        """Runs a command that has the option -z, and splits its output at each NUL."""
        return self.run(*args).split("\0")[:-1]

    def read_config(self) -> "dict[str, list[str]]":
        """Also makes later commands pass files through unchanged where a configured filter is broken."""
        config = parse_config(self.run("config", "--list", "-z"))
        self._settings += despite_broken_filters(config)
        return config


def parse_config(listing: str) -> "dict[str, list[str]]":
    """Each key's values, from what `git config --list -z` prints."""
    config: dict[str, list[str]] = {}
    for entry in listing.split("\0")[:-1]:
        key, _, value = entry.partition("\n")
        config.setdefault(key, []).append(value)
    return config


def despite_broken_filters(config: "dict[str, list[str]]") -> "list[str]":
    """The settings with which git takes a file as it is when its filter fails."""
    settings = []
    for key, values in config.items():
        if key.startswith("filter.") and key.endswith(".required"):
            settings.append(f"{key}=false")
        # git dies if a long-running filter cannot start, even one that is not required.
        if key.startswith("filter.") and key.endswith(".process") and not _is_installed(values[-1]):
            settings.append(f"{key}=")
    return settings


def _is_installed(command: str) -> bool:
    return shutil.which(command.partition(" ")[0].strip("'\"")) is not None
