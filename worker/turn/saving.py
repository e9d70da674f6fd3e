"""Gets a workspace's unpushed work out of it. git runs in the sandbox, because a checkout's config can run commands."""

import asyncio
import itertools
import json
import time
from pathlib import Path

from drew.config.schema import Repo
from drew.errors import DrewError
from drew.host.files import write_whole
from drew.host.room import LOW_DISK_BYTES, free_on
from drew.model.attachment import LARGEST_FILE_BYTES, MOST_FILES
from drew.model.turns.turn import TurnId
from worker.gateway.tokens import without_tokens
from worker.image.saving.names import suffix_of
from worker.sandbox.interface import Launch, Mount, Sandbox
from worker.sandbox.workspace import Workspace, open_untrusted, read_untrusted, remove_tree
from worker.turn.launch import further_mount_point
from worker.turn.runtime import PROGRAMS

_TIMEOUT_S = 600


async def save_work(
    sandbox: Sandbox, workspace: Workspace, repo: Repo, runtime: Path, session_id: str = "", trim: bool = False
) -> Path:
    """Returns a folder that may hold bundles and session.jsonl. The sandbox wrote it, so it is untrusted."""
    chat_id, out = workspace.path.name, workspace.out(0)
    await sandbox.remove(chat_id)
    await asyncio.to_thread(remove_tree, workspace.live)
    for folder in (out, workspace.claude, workspace.home):
        folder.mkdir(parents=True, exist_ok=True)
    further = workspace.further_repos()
    launch = Launch(
        turn=TurnId(chat_id, 0),
        repo=repo,
        workdir=workspace.checkout,
        entrypoint=runtime / PROGRAMS / "save.py",
        mounts=(
            Mount(workspace.checkout, "/workspace", writable=True),
            *(Mount(workspace.checkout_of(name), further_mount_point(name), writable=True) for name in further),
            Mount(workspace.claude, "/drew/claude", writable=True),
            Mount(workspace.home, "/home/drew", writable=True),
            Mount(out, "/drew/out", writable=True),
            Mount(runtime, "/drew/runtime"),
        ),
        env={
            "DREW_SESSION_ID": session_id,
            "DREW_TRIM": "1" if trim else "0",
            "DREW_FURTHER_SUFFIXES": json.dumps(list(map(suffix_of, further))),
        },
        path_env={
            "DREW_OUT_DIR": out,
            "CLAUDE_CONFIG_DIR": workspace.claude,
            "DREW_HOME_DIR": workspace.home,
            **{f"DREW_FURTHER_CHECKOUT_{n}": workspace.checkout_of(name) for n, name in enumerate(further)},
        },
    )
    floor_bytes = min(LOW_DISK_BYTES, free_on(out).room_bytes // 4)
    await sandbox.launch(launch)
    give_up_at, has_room = time.monotonic() + _TIMEOUT_S, True
    while has_room and await sandbox.is_running(chat_id) and time.monotonic() < give_up_at:
        await asyncio.sleep(0.05)
        has_room = free_on(out).room_bytes >= floor_bytes
    is_saved = read_untrusted(out / "done", 1) is not None
    reason = await sandbox.exit_reason(chat_id) if has_room else "the disk has no room for it"
    await sandbox.remove(chat_id)
    if not is_saved:
        await asyncio.to_thread(remove_tree, workspace.live)
        raise DrewError(f"The chat's work could not be saved: {reason or 'it did not finish'}")
    return out


def copy_out(source: Path, target: Path) -> bool:
    """Copies an untrusted file atomically. Returns whether there was such a file."""
    with open_untrusted(source) as file:
        if file is None:
            return False
        target.parent.mkdir(parents=True, exist_ok=True)
        write_whole(target, file)
    return True


def copy_session(workspace: Workspace, session_id: str, target: Path) -> None:
    """For a workspace in which nothing runs. A file that is reached through a link is not the session's."""
    folder = workspace.claude.resolve()
    for file in folder.glob(f"projects/*/{session_id}.jsonl"):
        if file.resolve() == file:
            copy_out(file, target)


def copy_outbox(outbox: Path, target: Path) -> tuple[tuple[str, ...], tuple[str, ...]]:
    """Returns the names that were copied, and those left out: links, folders, and empty or excess files."""
    kept: list[str] = []
    left_out: list[str] = []
    for path in sorted(itertools.islice(outbox.glob("*"), 5 * MOST_FILES)):
        fits = len(kept) < MOST_FILES and path.name.isprintable() and len(path.name.encode()) < 200
        content = read_untrusted(path, LARGEST_FILE_BYTES + 1) if fits else None
        if content and len(content) <= LARGEST_FILE_BYTES:
            target.mkdir(exist_ok=True)
            write_whole(target / path.name, without_tokens(content))
            kept.append(path.name)
        else:
            left_out.append(path.name.encode(errors="replace").decode())
    return tuple(kept), tuple(left_out)
