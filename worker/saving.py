"""Gets a workspace's unpushed work out of it. git runs in the sandbox, because a checkout's config can run commands."""

import asyncio
import itertools
import time
from pathlib import Path

from drew.attachments import LARGEST_FILE_BYTES, MOST_FILES
from drew.config import Repo
from drew.errors import DrewError
from drew.files import write_whole
from drew.turn import TurnId
from worker.sandbox import Launch, Mount, Sandbox
from worker.tokens import without_tokens
from worker.workspace import Workspace, open_untrusted, read_untrusted, remove_tree

_TIMEOUT_S = 600


async def save_work(sandbox: Sandbox, workspace: Workspace, repo: Repo, runtime: Path, session_id: str = "") -> Path:
    """Returns a folder that may hold work.bundle and session.jsonl. The sandbox wrote it, so it is untrusted."""
    chat_id, out = workspace.path.name, workspace.out(0)
    await sandbox.remove(chat_id)
    await asyncio.to_thread(remove_tree, workspace.live)
    for folder in (out, workspace.claude):
        folder.mkdir(parents=True, exist_ok=True)
    launch = Launch(
        turn=TurnId(chat_id, 0),
        repo=repo,
        workdir=workspace.checkout,
        entrypoint=runtime / "save.py",
        mounts=(
            Mount(workspace.checkout, "/workspace", writable=True),
            Mount(workspace.claude, "/drew/claude", writable=True),
            Mount(out, "/drew/out", writable=True),
            Mount(runtime, "/drew/runtime"),
        ),
        env={"DREW_SESSION_ID": session_id},
        path_env={"DREW_OUT_DIR": out, "CLAUDE_CONFIG_DIR": workspace.claude},
    )
    await sandbox.launch(launch)
    give_up_at = time.monotonic() + _TIMEOUT_S
    while await sandbox.is_running(chat_id) and time.monotonic() < give_up_at:
        await asyncio.sleep(0.05)
    saved, said = read_untrusted(out / "done", 1) is not None, await sandbox.post_mortem(chat_id)
    await sandbox.remove(chat_id)
    if not saved:
        raise DrewError(f"The chat's work could not be saved: {said or 'it did not finish'}")
    return out


def copy_out(source: Path, target: Path) -> bool:
    """Whether there was such a file. The copy is whole and on disk before it has its name."""
    with open_untrusted(source) as file:
        if file is None:
            return False
        target.parent.mkdir(parents=True, exist_ok=True)
        write_whole(target, file)
    return True


def copy_outbox(outbox: Path, target: Path) -> tuple[tuple[str, ...], tuple[str, ...]]:
    """The names that were copied, and those that were not: links, folders, and what is empty or over the limits."""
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
