"""Sends the LFS objects of a push upstream, after the push has been judged and before its commits go."""

import asyncio
import contextlib
from collections.abc import Mapping, Sequence

from drew.model.turns.turn import TurnId
from drew.wording.agent import contents
from worker.gateway.git.lfs import store
from worker.gateway.git.lfs.protocol import MOST_PER_BATCH, LfsFailed, Wanted
from worker.gateway.git.lfs.upstream import LfsServer, shown
from worker.gateway.request import Refuse
from worker.git.command import git
from worker.git.mirror import Mirror
from worker.image.checkout.lfs.pointers import LARGEST_POINTER_BYTES, pointers_in

# A pointer is longer only if it uses an extension of git-lfs, and then its object was uploaded in this turn.
_PLAIN_POINTER_BYTES = range(120, 150)
_AT_ONCE = 4


async def objects_named(
    mirror: Mirror, turn: TurnId, blob_sizes: Mapping[str, int], commit: str, env: Mapping[str, str]
) -> list[Wanted]:
    """By the pointers that `commit` brings. `blob_sizes` has the blobs that came with the push."""
    sizes = range(LARGEST_POINTER_BYTES + 1) if store.uploads_of(mirror, turn).exists() else _PLAIN_POINTER_BYTES
    if not (blobs := "".join(f"{blob}\n" for blob, size in blob_sizes.items() if size in sizes)):
        return []
    if not (pointers := pointers_in(await git(mirror.path, "cat-file", "--batch", env=env, stdin=blobs.encode()))):
        return []
    # A pack also has the old versions on which its deltas are built.
    new = await git(mirror.path, "rev-list", "--objects", "--no-object-names", commit, "--not", "--branches", env=env)
    return [Wanted(*pointer) for pointer in sorted({pointers[one] for one in new.decode().split() if one in pointers})]


async def send_objects(server: LfsServer, mirror: Mirror, turn: TurnId, objects: Sequence[Wanted], branch: str) -> None:
    """Raises `Refuse` unless the server then has them all."""
    uploads = store.uploads_of(mirror, turn)
    received = [one for one in objects if store.holds(uploads / one.oid, one)]
    others = sorted(set(objects) - set(received), key=lambda one: one.oid)
    try:
        # First, so that a push which is refused uploads nothing.
        answers = await server.batch("upload", others, f"refs/heads/{branch}")
        if missing := [one.oid for one in others if answers[one.oid].error or answers[one.oid].action("upload")]:
            raise Refuse(contents.lfs_objects_missing(missing, branch))
        # A few at a time, because a signed address lasts for minutes only.
        for start in range(0, len(received), MOST_PER_BATCH):
            await _upload(server, mirror, turn, received[start : start + MOST_PER_BATCH], branch)
    except LfsFailed as failure:
        raise Refuse(contents.lfs_upload_failed(str(failure))) from None


async def _upload(server: LfsServer, mirror: Mirror, turn: TurnId, objects: Sequence[Wanted], branch: str) -> None:
    answers = await server.batch("upload", objects, f"refs/heads/{branch}")
    if error := next((answer.error for answer in answers.values() if answer.error), None):
        raise LfsFailed(error.code, shown(error.message))

    async def send(wanted: Wanted) -> None:
        file = store.uploads_of(mirror, turn) / wanted.oid
        await server.upload(answers[wanted.oid], wanted, file)
        store.cached(mirror, wanted).parent.mkdir(exist_ok=True)
        with contextlib.suppress(FileNotFoundError):
            file.replace(store.cached(mirror, wanted))

    for start in range(0, len(objects), _AT_ONCE):
        for result in await asyncio.gather(*map(send, objects[start : start + _AT_ONCE]), return_exceptions=True):
            if isinstance(result, BaseException):
                raise result
