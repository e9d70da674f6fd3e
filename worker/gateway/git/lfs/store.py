"""LFS objects on the host, in the repository's mirror.

Downloads are kept, because GitHub bills each one and every new chat needs the same. What a turn uploads waits in a
folder of that turn, so that nothing leaves before the push that names it has been judged.
"""

import asyncio
import contextlib
import hashlib
import os
import shutil
import tempfile
import time
from collections.abc import AsyncIterable, AsyncIterator, Iterator
from pathlib import Path
from typing import IO

from drew.host.files import still_there
from drew.host.room import free_on
from drew.model.turns.turn import TurnId
from drew.wording.agent import contents
from worker.gateway.git.lfs.protocol import LfsFailed, Wanted
from worker.git.mirror import Mirror

CACHE_BYTES = 10 * 2**30
_ABANDONED_S = 86400
_CHUNK_BYTES = 2**18


def cached(mirror: Mirror, wanted: Wanted) -> Path:
    return mirror.path / "lfs-cache" / wanted.oid


def uploads_of(mirror: Mirror, turn: TurnId) -> Path:
    return mirror.path / "lfs-uploads" / f"{turn.chat}-{turn.number}"


def holds(file: Path, wanted: Wanted) -> bool:
    with contextlib.suppress(OSError):
        return file.stat().st_size == wanted.size
    return False


def room_in(mirror: Mirror) -> int:
    """For one more object. Most of the disk stays for the turns."""
    return free_on(mirror.path).room_bytes // 4


async def checked(chunks: AsyncIterable[bytes], wanted: Wanted) -> AsyncIterator[bytes]:
    """The last chunk is held back until the whole is known to be right, so no reader gets all of a wrong object."""
    digest, size, held = hashlib.sha256(), 0, b""
    async for chunk in chunks:
        if (size := size + len(chunk)) > wanted.size:
            break
        digest.update(chunk)
        if held:
            yield held
        held = chunk
    if size != wanted.size or digest.hexdigest() != wanted.oid:
        raise LfsFailed(422, contents.LFS_WRONG_CONTENT)
    yield held


async def read_chunks(file: Path) -> AsyncIterator[bytes]:
    with file.open("rb") as content:
        os.utime(content.fileno())
        while chunk := await asyncio.to_thread(content.read, _CHUNK_BYTES):
            yield chunk


@contextlib.contextmanager
def writing(target: Path) -> Iterator[IO[bytes]]:
    """The file appears only if the block ends well."""
    target.parent.mkdir(parents=True, exist_ok=True)
    descriptor, draft = tempfile.mkstemp(prefix="draft-", dir=target.parent)
    try:
        with os.fdopen(descriptor, "wb") as file:
            yield file
        with contextlib.suppress(FileNotFoundError):
            Path(draft).replace(target)
    finally:
        Path(draft).unlink(missing_ok=True)


def prune(mirror: Mirror) -> None:
    """Drops the objects that were used longest ago, and the uploads of turns that a crash cut off."""
    files = []
    for file in still_there(mirror.path, "lfs-cache/*"):
        with contextlib.suppress(FileNotFoundError):
            files.append((file.stat().st_mtime, file.stat().st_size, file))
    total = 0
    for _, size, file in sorted(files, reverse=True):
        if (total := total + size) > CACHE_BYTES:
            file.unlink(missing_ok=True)
    for folder in still_there(mirror.path, "lfs-uploads/*"):
        with contextlib.suppress(FileNotFoundError):
            if time.time() - folder.stat().st_mtime > _ABANDONED_S:
                shutil.rmtree(folder, ignore_errors=True)
