"""`drew export`."""

import os
import re
import shlex
import shutil
import subprocess
from pathlib import Path

import msgspec

from drew.config import Config
from drew.errors import DrewError
from drew.protocol import Export, Exported
from engine.cli.common import ask, show, tell


def export_chat(config: Config, chat_id: str, target: Path) -> None:
    target = target.expanduser().resolve()
    if target.exists() and (not target.is_dir() or any(target.iterdir())):
        raise DrewError(f"{target} is not an empty folder.")
    if (home := os.environ.get("DREW_IN_CONTAINER")) and not target.is_relative_to(home):
        raise DrewError(f"The engine's container sees only {home}. Export to a folder under that.")
    exported = msgspec.convert(ask(config, Export(chat=chat_id)), Exported)
    gathered, checkout = Path(exported.folder), target / "checkout"
    try:
        _restore_checkout(exported, gathered, checkout)
        has_session = (gathered / "session.jsonl").exists()
        if has_session:
            shutil.copyfile(gathered / "session.jsonl", target / f"{exported.session_id}.jsonl")
    finally:
        shutil.rmtree(gathered)
    tell(f"The chat's branch and unpushed work are in {checkout}.")
    if not has_session:
        tell("It has no session to resume: its workspace was deleted, or it has had no turn.")
        return
    tell("An agent wrote that checkout, its .claude folder included. Look it over, and then continue the session with:")
    # Claude Code keeps a folder's sessions under that folder's path, with dashes for all but letters and digits.
    place = """"${CLAUDE_CONFIG_DIR:-$HOME/.claude}/projects/$(pwd -P | tr -c 'a-zA-Z0-9\\n' -)\""""
    copy = f'p={place} && mkdir -p "$p" && cp ../{exported.session_id}.jsonl "$p"'
    show(f"cd {shlex.quote(str(checkout))} && {copy} && claude --resume {exported.session_id}")


def _restore_checkout(exported: Exported, gathered: Path, checkout: Path) -> None:
    """A new clone, to which the agent's commits come as checked data. Its git config and hooks stay behind."""

    def git(*args: str) -> str:
        done = subprocess.run(["git", "-C", checkout, *args], capture_output=True, text=True)
        if done.returncode:
            raise DrewError(f"git {args[0]} failed in {checkout}: {done.stderr.strip()}")
        return done.stdout

    checkout.mkdir(parents=True, exist_ok=True)
    git("clone", "--quiet", "--no-hardlinks", "--", exported.mirror, ".")
    git("remote", "set-url", "origin", exported.git_url)
    if (gathered / "work.bundle").exists():
        git("checkout", "--quiet", "--detach")
        refs = ("+refs/heads/*:refs/heads/*", "+refs/saved/*:refs/saved/*")
        git("-c", "transfer.fsckObjects=true", "fetch", "--quiet", str(gathered / "work.bundle"), *refs)
    saved = git("for-each-ref", "--format=%(refname)", "refs/saved").split()
    noted = (gathered / "head").read_text(errors="replace") if (gathered / "head").exists() else ""
    if head := re.fullmatch(r"([0-9a-f]{40}) ((?!-)\S*)", noted):
        git("checkout", "--quiet", *(("-B", head[2]) if head[2] else ("--detach",)), head[1])
    elif "refs/saved/head" in saved or "refs/saved/uncommitted" in saved:
        git(
            "checkout",
            "--quiet",
            "--detach",
            "refs/saved/head" if "refs/saved/head" in saved else "refs/saved/uncommitted^",
        )
    elif exported.branch and git("for-each-ref", f"refs/remotes/origin/{exported.branch}"):
        git("switch", "--quiet", "--", exported.branch)
    if "refs/saved/uncommitted" in saved:
        git("restore", "--source=refs/saved/uncommitted", "--worktree", "--", ".")
