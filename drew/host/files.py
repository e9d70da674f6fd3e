"""Writing and listing files where a crash or another task may interfere."""

import glob
import os
import shutil
from pathlib import Path
from typing import BinaryIO


def write_whole(path: Path, data: bytes | bytearray | BinaryIO) -> None:
    """After a crash at any point, `path` holds all of its old content or all of `data`."""
    temporary = path.with_name(path.name + ".tmp")
    try:
        with open(temporary, "wb", opener=lambda name, flags: os.open(name, flags, 0o600)) as file:
            if isinstance(data, bytes | bytearray):
                file.write(data)
            else:
                shutil.copyfileobj(data, file)
            file.flush()
            os.fsync(file.fileno())
        temporary.replace(path)
    except OSError:
        temporary.unlink(missing_ok=True)
        raise
    folder = os.open(path.parent, os.O_RDONLY)
    try:
        os.fsync(folder)
    finally:
        os.close(folder)


def still_there(folder: Path, pattern: str) -> list[Path]:
    """What matches the pattern, for tidying up while others work. It passes over a folder that cannot be listed.

    Before Python 3.13, `Path.glob` raises if a folder is deleted just as it gets there.
    """
    names = glob.glob(pattern, root_dir=folder, recursive=True, include_hidden=True)  # noqa: PTH207
    return [folder / name for name in names]
