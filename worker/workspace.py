"""A chat's folders on the machine that runs it. The agent can write inside them, so no link in them is followed."""

import contextlib
import os
import shutil
import stat
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import BinaryIO


@dataclass(frozen=True)
class Workspace:
    path: Path

    @property
    def checkout(self) -> Path:
        return self.path / "checkout"

    @property
    def claude(self) -> Path:
        return self.path / "claude"

    @property
    def home(self) -> Path:
        return self.path / "home"

    @property
    def live(self) -> Path:
        return self.path / "live"

    @property
    def saved(self) -> Path:
        """Bundles of unpushed work. They outlive the workspace."""
        return self.path / "saved"

    @property
    def attachments(self) -> Path:
        return self.path / "attachments"

    def delete(self) -> None:
        # Renamed first, so that a crash cannot leave half a checkout that would be taken for changes to save.
        trash = self.path / "deleted"
        remove_tree(trash)
        if self.checkout.exists():
            self.checkout.rename(trash)
        for folder in (trash, self.claude, self.home, self.attachments, self.live):
            remove_tree(folder)

    def given(self, number: int) -> Path:
        """What the engine hands to a running turn."""
        return self.live / str(number) / "in"

    def out(self, number: int) -> Path:
        """What a running turn hands back."""
        return self.live / str(number) / "out"

    def outbox(self, number: int) -> Path:
        """A mount of its own, so that the agent cannot put a link in its place."""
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
    """Only for a folder that no turn is using. Package caches hold read-only folders, which rmtree cannot empty."""
    if not folder.exists():
        return
    folder.chmod(0o700)
    for parent, names, _ in os.walk(folder):
        for child in (Path(parent, name) for name in names):
            if not child.is_symlink():
                child.chmod(0o700)
    shutil.rmtree(folder)
