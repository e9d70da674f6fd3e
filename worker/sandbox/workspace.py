"""A chat's folders on the machine that runs it. The agent can write inside them, so no link in them is followed."""

import contextlib
import os
import shutil
import stat
import tempfile
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import BinaryIO

from drew.host.files import write_whole


@dataclass(frozen=True)
class Workspace:
    path: Path

    @property
    def checkout(self) -> Path:
        return self.path / "checkout"

    @property
    def repos(self) -> Path:
        """Holds the further repositories' checkouts. Each is mounted by itself, so no turn can replace one."""
        return self.path / "repos"

    def checkout_of(self, further_repo: str) -> Path:
        return self.repos / further_repo.lower()

    def further_repos(self) -> list[str]:
        """Those that have a folder, whether or not the chat still holds them."""
        return sorted(str(folder.relative_to(self.repos)) for folder in self.repos.glob("*/*") if folder.is_dir())

    @property
    def claude(self) -> Path:
        return self.path / "claude"

    @property
    def home(self) -> Path:
        return self.path / "home"

    @property
    def live(self) -> Path:
        """The inputs and outputs of the running turn. They are deleted when the turn is released."""
        return self.path / "live"

    @property
    def saved(self) -> Path:
        """Bundles of unpushed work. They outlive the workspace."""
        return self.path / "saved"

    @property
    def attachments(self) -> Path:
        return self.path / "attachments"

    @property
    def set_aside(self) -> Path:
        """The work of non-writers' turns from before the chat was promoted. No turn mounts it."""
        return self.path / "set-aside"

    def copy(self, number: int) -> "Workspace":
        """Where a turn that runs on a copy has its checkout, home folder and session."""
        return Workspace(self.live / str(number) / "copy")

    @property
    def _afresh_note(self) -> Path:
        return self.path / "afresh-at-turn"

    def is_older_than(self, afresh_at_turn: int) -> bool:
        """Whether its chat has started afresh on another machine since."""
        noted = self._afresh_note.read_text() if self._afresh_note.exists() else ""
        return (int(noted) if noted.isdecimal() else 0) < afresh_at_turn

    def start_afresh(self, at_turn: int, keeps_saved: bool = False) -> None:
        """Leaves nothing that a turn has written where another would find it, and deletes nobody's work."""
        folders = (self.checkout, self.repos, *(() if keeps_saved else (self.saved,)))
        if kept := [folder for folder in folders if folder.exists() and any(folder.iterdir())]:
            self.set_aside.mkdir(exist_ok=True)
            place = Path(tempfile.mkdtemp(dir=self.set_aside))
            for folder in kept:
                folder.rename(place / folder.name)
        for folder in (self.home, self.claude):
            remove_tree(folder)
        self.path.mkdir(parents=True, exist_ok=True)
        write_whole(self._afresh_note, str(at_turn).encode())

    def delete_checkout(self) -> None:
        """Every checkout, with the home folder. The session stays, and so do the attachments that it names."""
        # Renamed first, so that a crash cannot leave half a checkout that would be taken for changes to save.
        trash = self.path / "deleted"
        remove_tree(trash)
        # The first checkout goes last, because a workspace that has none is taken to be saved and deleted.
        for folder in filter(Path.exists, (self.repos, self.checkout)):
            trash.mkdir(exist_ok=True)
            folder.rename(trash / folder.name)
        for folder in (trash, self.home, self.live):
            remove_tree(folder)

    def delete(self) -> None:
        self.delete_checkout()
        for folder in (self.claude, self.attachments, self.set_aside):
            remove_tree(folder)

    def inputs(self, number: int) -> Path:
        """What the engine hands to a running turn."""
        return self.live / str(number) / "in"

    def message(self, number: int) -> Path:
        """Until it is there, the turn has not begun, and a sandbox can only be waiting for it."""
        return self.inputs(number) / "message.md"

    def corrections(self, number: int) -> Path:
        return self.inputs(number) / "corrections.json"

    def out(self, number: int) -> Path:
        """What a running turn hands back."""
        return self.live / str(number) / "out"

    def outbox(self, number: int) -> Path:
        """The files that the agent sends to the chat. It is a separate mount, so it cannot be replaced by a link."""
        return self.live / str(number) / "outbox"

    def has_checkout(self) -> bool:
        return os.path.lexists(self.checkout / ".git")


@contextlib.contextmanager
def open_untrusted(path: Path) -> Iterator[BinaryIO | None]:
    """Opens a plain file that lies directly in a mounted folder. A link, a pipe or a folder counts as absent."""
    try:
        descriptor = os.open(path, os.O_RDONLY | os.O_NOFOLLOW | os.O_NONBLOCK)
    except OSError:
        yield None
        return
    try:
        if stat.S_ISREG(os.fstat(descriptor).st_mode):
            with open(descriptor, "rb", closefd=False) as file:
                yield file
        else:
            yield None
    finally:
        os.close(descriptor)


def read_untrusted(path: Path, limit_bytes: int) -> bytes | None:
    with open_untrusted(path) as file:
        return file.read(limit_bytes) if file else None


def remove_tree(folder: Path) -> None:
    """Deletes a folder that no turn is using, even with read-only folders in it, as package caches have.

    A sweep and a turn's release may delete the same files at once, so one that is gone already is no fault.
    """
    if not folder.exists():
        return
    _make_writable(folder)
    for parent, names, _ in os.walk(folder):
        for child in (Path(parent, name) for name in names):
            if not child.is_symlink():
                _make_writable(child)
    shutil.rmtree(folder, onerror=_raise_unless_gone)


def _raise_unless_gone(_function: object, _path: str, raised: tuple[object, BaseException, object]) -> None:
    if not isinstance(raised[1], FileNotFoundError):
        raise raised[1]


def _make_writable(folder: Path) -> None:
    # chmod fails on a shared folder that seems to be another user's, but that can often be emptied anyway.
    with contextlib.suppress(PermissionError, FileNotFoundError):
        folder.chmod(0o700)
