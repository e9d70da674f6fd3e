"""The checkout's files, and how to move them to another commit without losing any of the agent's changes.

A changed file is either the agent's "own" change or a "by-product" of set-up, a hook or git.
"""

import contextlib
import os
import re
import shutil
import stat
import tempfile
from collections.abc import Collection, Iterator
from pathlib import Path
from typing import NamedTuple

from worker.image.checkout import conversions
from worker.image.checkout.dependency_files import is_lock_file
from worker.image.checkout.git import Git
from worker.image.checkout.notes import Notes
from worker.image.checkout.submodules import clones

SET_ASIDE = Path(".git/drew-set-aside")
_BACKUP = Path(".git/drew-kept")


class Change(NamedTuple):
    blob: str
    # Only its bytes differ from the index, and nothing of it is staged.
    is_plain_edit: bool


class ChangesInTheWay(Exception):
    """The other commit differs in files that the agent has changed."""

    def __init__(self, paths: "Collection[str]") -> None:
        self.paths = paths


class WorkTree:
    def __init__(self, git: Git, notes: Notes) -> None:
        self._git = git
        self._notes = notes
        # Empty when HEAD is detached.
        self.branch = ""
        self.head = ""
        self.changes: dict[str, Change] = {}
        self.own: set[str] = set()
        self.set_aside: list[Path] = []
        self.has_changed_files = False

    @property
    def is_unwritten(self) -> bool:
        """Whether this is a new clone whose files have not all been checked out yet."""
        return self._notes.is_fresh and not Path(".git/index").exists()

    def write_new_clone(self, commit: str, branch: str) -> None:
        """Writes the index and the files of an unwritten clone, whose HEAD is `branch` at `commit`."""
        self._git.run("read-tree", "--reset", "-u", "HEAD")
        self.branch, self.head = branch, commit
        # `git status` reads every file that was written in the last second, which is slow in a large repository.
        if self._may_differ_as_written():
            self.inspect()

    def _may_differ_as_written(self) -> bool:
        """Attributes make git convert files, and where letter case is ignored, two names can be one file."""
        ignores_case = Path(".GIT").exists()
        return ignores_case or bool(self._git.run("ls-files", "--cached", "--ignored", "--exclude=.gitattributes"))

    def restore_index(self) -> None:
        """The files that are here may be the agent's, so only the missing ones are written."""
        self._git.run("read-tree", "HEAD")
        self._write(self._git.run_split("ls-files", "--deleted", "-z"))

    def inspect(self) -> None:
        """Finds the agent's own changes, and undoes any change of DREW's that an earlier turn left unfinished."""
        self._read_status()
        if unwritten := list(filter(self._never_reached_disk, self.changes)):
            self._write(unwritten)
            self._read_status()
        if (own := self._notes.unfinished) is not None:
            self.has_changed_files = True
            self.own = set(own)
            if leftovers := self.changes.keys() - self.own:
                self._restore(leftovers)
                self._notes.setup_command = ""
                self._read_status()
        elif not self._notes.is_fresh:
            noted = self._notes.by_products
            self.own = {path for path in self.changes if path not in noted or noted[path] != self._digest(path)}
            self._stop_converting(self.own)
        self._note_by_products()

    def note_changes_besides(self, own: "Collection[str]") -> None:
        """Records every change outside `own` as a by-product. The agent must have changed nothing else."""
        self.own = set(own)
        self._read_status()
        # The packages are installed by now. Left rewritten, a lock file would block merges and slip into commits.
        if lock_files := list(filter(is_lock_file, self.changes.keys() - self.own)):
            self._restore(lock_files)
            self._read_status()
        self._note_by_products()

    @contextlib.contextmanager
    def changing(self) -> "Iterator[None]":
        """Changes made within this block are not taken for the agent's, even if the turn is killed during it."""
        self._notes.unfinished, self.has_changed_files = sorted(self.own), True
        self._notes.save(durably=True)
        try:
            yield
        finally:
            restore_backup()
        self.note_changes_besides(self.own)

    def back_up_own_changes(self) -> None:
        """Call it within `changing`, before a command that may overwrite them. The block's end restores them."""
        with tempfile.TemporaryDirectory(dir=".git") as scratch:
            copies = Path(scratch, "copies")
            copies.mkdir()
            for path in filter(_is_plain_file, self.own):
                (copies / path).parent.mkdir(parents=True, exist_ok=True)
                shutil.copy2(path, copies / path)
            copies.rename(_BACKUP)

    def move_to(self, commit: str, branch: str) -> None:
        """Checks out `branch` at `commit`, and keeps the agent's changes. Raises `ChangesInTheWay` if it cannot."""
        rows = self._git.run_split(
            "diff-tree", "-r", "-z", "--no-renames", "--ignore-submodules=none", self.head, commit
        )
        # Each path that differs, with its modes before and after.
        differing = {rows[index + 1]: rows[index][1:].split(" ")[:2] for index in range(0, len(rows), 2)}
        if blocking := self.own & differing.keys():
            raise ChangesInTheWay(blocking)
        with self.changing():
            # "H" is a file that git watches. One marked assume-unchanged or skip-worktree can hide an edit.
            tags = {row[2:]: row[0] for row in self._git.run_split("ls-files", "-v", "-z")}
            self._drop_by_products(differing.keys())
            clones.before_move(Path(), rows)
            self._set_aside(self._in_the_way(differing, tags), commit)
            self._git.run("read-tree", "-m", "-u", self.head, commit)
            if any(Path(path).name == ".gitattributes" for path in differing):
                # git leaves the other files as the old attributes wrote them.
                watched = {path for path, tag in tags.items() if tag == "H"}
                self._write(set(filter(_is_plain_file, watched - differing.keys() - self.changes.keys())))
            self.point_head(commit, branch)

    def point_head(self, commit: str, branch: str) -> None:
        """Uses git's plumbing commands, which cannot mistake a branch's name for a tag, a file or an option."""
        self._git.run("update-ref", "-m", "DREW: follow the remote", f"refs/heads/{branch}", commit)
        if branch != self.branch:
            self._git.run("symbolic-ref", "-m", "DREW: follow the chat", "HEAD", f"refs/heads/{branch}")
            self._git.run("config", "--replace-all", f"branch.{branch}.remote", "origin")
            self._git.run("config", "--replace-all", f"branch.{branch}.merge", f"refs/heads/{branch}")
        self.branch, self.head = branch, commit

    def _read_status(self) -> None:
        options = ("--porcelain=v2", "-z", "--branch", "--no-ahead-behind", "--no-renames")
        self.changes = {}
        for row in self._git.run_split("status", *options, "--untracked-files=no", "--ignore-submodules=dirty"):
            if row.startswith("# branch.oid "):
                self.head = row.rpartition(" ")[2]
            elif row.startswith("# branch.head "):
                self.branch = row.rpartition(" ")[2]
            elif row.startswith("u "):
                self.changes[row.split(" ", 10)[10]] = Change("", is_plain_edit=False)
            elif row.startswith("1 "):
                _, state, _, _, index_mode, file_mode, _, blob, path = row.split(" ", 8)
                # A submodule is moved after the checkout is, and the header has its own sentence on one that is not.
                if not (index_mode == clones.GITLINK_MODE and state.startswith(".")):
                    is_plain_edit = state == ".M" and index_mode == file_mode and file_mode.startswith("100")
                    self.changes[path] = Change(blob, is_plain_edit)
        # git prints these in place of a branch, but a branch can also have such a name.
        if self.branch in ("(detached)", "(unknown)"):
            self.branch = self._git.run("branch", "--show-current")

    def _never_reached_disk(self, path: str) -> bool:
        """A power cut empties a file that git had just written. One that somebody emptied has a later time."""
        if not self.changes[path].is_plain_edit or (file := os.lstat(path)).st_size:
            return False
        entry = self._git.run("ls-files", "--debug", "-z", "--", path).partition("\0")[2]
        seconds, nanoseconds = map(int, re.findall(r"mtime: (\d+):(\d+)", entry)[0])
        # Where times are in whole seconds, an edit can have the same time as the checkout.
        return bool(nanoseconds) and file.st_mtime_ns <= seconds * 10**9 + nanoseconds

    def _digest(self, path: str) -> str:
        return f"{self.changes[path].blob} {file_digest(path)}"

    def _note_by_products(self) -> None:
        self._stop_converting(self.changes.keys() - self.own - self._notes.by_products.keys())
        self.own &= self.changes.keys()
        self._notes.by_products = {path: self._digest(path) for path in self.changes.keys() - self.own}
        self._notes.unfinished = None
        self._notes.save()

    def _stop_converting(self, paths: "Collection[str]") -> None:
        edits = {path: self.changes[path].blob for path in paths if self.changes[path].is_plain_edit}
        if untouched := conversions.untouched(self._git, edits):
            self._notes.verbatim = sorted({*self._notes.verbatim, *untouched})
            conversions.set_verbatim(self._notes.verbatim)
            self._write(untouched)
            self._read_status()

    def _drop_by_products(self, paths: "Collection[str]") -> None:
        """The files are deleted, because git overwrites a missing file but not one that it takes for changed."""
        if dropped := self._notes.by_products.keys() & paths:
            self._restore(dropped)
            self._notes.setup_command = ""
        if converted := set(self._notes.verbatim).intersection(paths):
            self._notes.verbatim = sorted(set(self._notes.verbatim) - converted)
            conversions.set_verbatim(self._notes.verbatim)
        for path in filter(_is_plain_file, dropped | converted):
            Path(path).unlink()

    def _in_the_way(self, differing: "dict[str, list[str]]", tags: "dict[str, str]") -> "set[str]":
        """The untracked files that the move would overwrite. git would overwrite an ignored one without warning."""
        found = set()
        for path, (_, new_mode) in differing.items():
            if tags.get(path) == "H" or (new_mode == clones.GITLINK_MODE and _is_folder(path)):
                continue
            parent = next((str(one) for one in reversed(Path(path).parents) if not _is_folder(str(one))), "")
            if parent:
                if parent not in tags and os.path.lexists(parent):
                    found.add(parent)
            elif _is_folder(path):
                found.update(
                    other.rstrip("/") for other in self._git.run_split("ls-files", "--others", "-z", "--", path)
                )
            elif os.path.lexists(path):
                found.add(path)
        return found

    def _set_aside(self, paths: "Collection[str]", commit: str) -> None:
        if not paths:
            return
        SET_ASIDE.mkdir(exist_ok=True)
        folder = SET_ASIDE / Path(tempfile.mkdtemp(prefix=f"{commit[:7]}-", dir=SET_ASIDE)).name
        for path in sorted(paths):
            (folder / path).parent.mkdir(parents=True, exist_ok=True)
            self.set_aside.append(Path(path).rename(folder / path))
        # Set-up may have made these files, so it has to run again.
        self._notes.setup_command = ""

    def _restore(self, paths: "Collection[str]") -> None:
        from_stdin = ("--pathspec-from-file=-", "--pathspec-file-nul")
        self._git.run("restore", "--source=HEAD", "--staged", "--worktree", *from_stdin, paths=paths)

    def _write(self, paths: "Collection[str]") -> None:
        """Writes files from the index. Each is deleted first, as git skips one whose size and time are unchanged."""
        for path in filter(_is_plain_file, paths):
            Path(path).unlink()
        self._git.run("checkout-index", "--force", "--index", "-z", "--stdin", paths=paths)


def restore_backup(checkout: Path = Path()) -> None:
    """Undoes what happened to the agent's files since `back_up_own_changes`."""
    backup = checkout / _BACKUP
    for copy in [path for path in backup.rglob("*") if path.is_file()]:
        original = checkout / copy.relative_to(backup)
        original.parent.mkdir(parents=True, exist_ok=True)
        copy.replace(original)
    shutil.rmtree(backup, ignore_errors=True)


def file_digest(path: str) -> str:
    mode = _mode(path)
    if stat.S_ISLNK(mode):
        return f"link:{Path(path).readlink()}"
    if stat.S_ISREG(mode) and os.access(path, os.R_OK):
        # Few turns get here, and loading OpenSSL would slow the start of all.
        import hashlib

        return f"{mode:o}:{hashlib.sha256(Path(path).read_bytes()).hexdigest()}"
    return f"{mode:o}"


def _mode(path: str) -> int:
    """The file's mode, without following a link. It is 0 if the file does not exist."""
    try:
        return os.lstat(path).st_mode
    except OSError:
        return 0


def _is_plain_file(path: str) -> bool:
    return stat.S_ISREG(_mode(path))


def _is_folder(path: str) -> bool:
    return stat.S_ISDIR(_mode(path))
