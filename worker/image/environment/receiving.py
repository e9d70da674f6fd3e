"""Gives a turn's checkout the environment that its dependency files call for, and describes it for the agent."""

import base64
import json
import os
import re
import shlex
import sys
from pathlib import Path
from typing import Any

from worker.image.checkout.git import Git, GitFailed
from worker.image.checkout.remarks import list_paths
from worker.image.environment.activation import activation, activation_file, environment_folder
from worker.image.environment.files import keep_out_of_commits, listed_in, remove, take_back, unpack
from worker.image.environment.names import INCOMING
from worker.image.environment.relocation import relocate
from worker.image.setup_client import ask
from worker.image.supervisor import Supervisor

REWRITTEN = "rewritten"
_STAMP = "drew-stamp.json"
_MOST_CHANGED = 50_000
_LARGEST_EDIT_BYTES = 16 * 2**20
# Install scripts can write in a chat's own toolchain, so only notes of this form reach the agent.
_OTHER_VERSION = re.compile(r"conda-forge has no \w{1,9} [\d.,<>=]{1,30}, so [\w.]{1,15} is installed instead\.")


def add_install_command(folder: Path) -> None:
    program = shlex.join([sys.executable, "-I", "-S", str(Path(__file__).parents[1] / "install.py"), str(Path.cwd())])
    folder.mkdir()
    (folder / "drew-install").write_text(f"#!/bin/sh\nexec {program}\n")
    (folder / "drew-install").chmod(0o755)
    os.environ["PATH"] = f"{folder}{os.pathsep}{os.environ['PATH']}"


def prepare_environment(supervisor: Supervisor, record: "dict[str, object]") -> str:
    """Returns the header's lines. The thread is told of each failure once, and the agent in every turn."""
    had = _read_stamp()
    reply = _reply(supervisor, had, insists=False)
    if reply.get("error") and (not reply.get("build") or reply["build"] != had.get("build")):
        record["setup_error"] = reply["error"]
    sentences = " ".join(filter(None, [reply.get("declined"), *_sentences(reply)]))
    record["environment"] = sentences[:6000]
    record["has_environment"] = bool(reply.get("build") and reply["build"]["has_files"])
    return _failure(reply) + (f"[DREW] Environment: {sentences}\n" if sentences else "")


def install_again(supervisor: Supervisor) -> "tuple[bool, str]":
    """Whether all that the checkout's files list is now installed, and what to print. Any reason why not is first."""
    reply = _reply(supervisor, _read_stamp(), insists=True)
    sentences, failure = " ".join(_sentences(reply)), _failure(reply)
    if reply.get("declined"):
        return False, f"Not installed: {reply['declined']}\n{failure}"
    if reply.get("has_nothing_to_install"):
        return False, f"Not installed: {sentences}\n"
    return not failure, failure + (f"[DREW] Environment: {sentences}\n" if sentences else "")


def _reply(supervisor: Supervisor, had: "dict[str, Any]", insists: bool) -> "dict[str, Any]":
    try:
        return _obtain(supervisor, had, insists)
    except (GitFailed, OSError) as error:
        return {"error": str(error)}


def _read_stamp() -> "dict[str, Any]":
    try:
        stamp = json.loads((environment_folder() / _STAMP).read_bytes())
        return {"build": stamp["build"], "placed": list(map(str, stamp["placed"]))}
    except (OSError, ValueError, LookupError, TypeError):
        return {}


def _write_stamp(env: Path, build: object, placed: "list[str]") -> None:
    _replace(env / _STAMP, json.dumps({"build": build, "placed": placed}))


def _replace(file: Path, text: str) -> None:
    """An install script may have left a link under that name."""
    draft = file.with_name(f"{file.name}.{os.urandom(4).hex()}")
    draft.write_text(text)
    draft.replace(file)


def _obtain(supervisor: Supervisor, had: "dict[str, Any]", insists: bool) -> "dict[str, Any]":
    git, env, earlier = Git(supervisor), environment_folder(), had.get("placed", [])
    commit = _newest_shared_commit(git)
    changed = git.run_split("diff", "--name-only", "--no-renames", "--ignore-submodules", "-z", commit, "--")
    request = {
        "commit": commit,
        "changed": [path for path in changed if path.isprintable()][:_MOST_CHANGED],
        "added": _added(git, commit) if insists else [],
        # A new clone, or `git clean`, leaves the home folder's half with nothing in the checkout.
        "has": had.get("build") if all(map(os.path.lexists, earlier)) else None,
        "insists": insists,
    }
    reply = ask(supervisor, **request)
    if reply.get("type") == "send_edits":
        reply = ask(supervisor, **request, edits={path: _content(Path(path)) for path in reply["paths"]})
    if name := reply.get("incoming"):
        reply["in_the_way"] = _take(git, name, reply["build"], earlier)
    elif reply.get("build") and reply["build"] != had.get("build"):
        # It failed and left nothing, so what the chat had stays.
        env.mkdir(exist_ok=True)
        _write_stamp(env, reply["build"], [path for path in earlier if os.path.lexists(path)])
    elif reply.get("has_nothing_to_install") and had:
        take_back(git, earlier)
        keep_out_of_commits([])
        remove(env)
    for leftover in (*Path.home().glob(f"{INCOMING}*"), *Path().glob(f"{INCOMING}*")):
        remove(leftover)
    if reply.get("build"):
        relocate(env)
        _replace(activation_file(), activation(reply["toolchain"], reply["variables"], reply["path"]))
    return reply


def _added(git: Git, commit: str) -> "list[str]":
    tracked = git.run_split("diff", "--name-only", "--no-renames", "--diff-filter=A", "-z", commit, "--")
    untracked = git.run_split("ls-files", "--others", "--exclude-standard", "-z")
    return [path for path in (*tracked, *untracked) if path.isprintable()][:_MOST_CHANGED]


def _newest_shared_commit(git: Git) -> str:
    """The host reads only the mirror. A fork's head is there too."""
    only_here = (
        "" if os.environ.get("DREW_FORK_PR") else git.run("rev-list", "--boundary", "HEAD", "--not", "--remotes")
    )
    shared = [line[1:] for line in only_here.split("\n") if line.startswith("-")]
    return git.run("merge-base", "--independent", *shared).split("\n")[0] if shared else git.run("rev-parse", "HEAD")


def _content(file: Path) -> "str | None":
    if not file.is_file():
        return None
    if file.stat().st_size > _LARGEST_EDIT_BYTES:
        raise OSError(f"{file} has been changed, and is larger than 16 MB")
    return base64.b64encode(file.read_bytes()).decode()


def _take(git: Git, name: str, build: object, earlier: "list[str]") -> "list[str]":
    """A stamp with no build goes first, so that a turn which is killed here has it all replaced the next time."""
    env, new_env, files = environment_folder(), Path.home() / name, Path(name)
    in_doubt = [*earlier, *(path for path in listed_in(files) if not os.path.lexists(path))]
    _write_stamp(new_env, None, in_doubt)
    remove(new_env / "activate")
    keep_out_of_commits([path for path in in_doubt if path.isprintable()])
    if os.path.lexists(env):
        env.rename(Path.home() / f"{name}-old")
    new_env.rename(env)
    placed, in_the_way = unpack(git, files, earlier)
    keep_out_of_commits(placed)
    _write_stamp(env, build, placed)
    return in_the_way


def _sentences(reply: "dict[str, Any]") -> "list[str]":
    sentences = list(reply.get("sentences", ()))
    notes = Path(reply.get("toolchain") or environment_folder() / "toolchain", "notes")
    if reply.get("build") and notes.is_file():
        sentences += _OTHER_VERSION.findall(notes.read_text(errors="replace"))[:10]
    if reply.get("in_the_way"):
        sentences.append(f"{list_paths(reply['in_the_way'])} was there already, and was not replaced.")
    rewritten = environment_folder() / REWRITTEN
    if reply.get("incoming") and rewritten.is_dir():
        names = list_paths([str(file.relative_to(rewritten)) for file in rewritten.rglob("*") if file.is_file()])
        sentences.append(f"The installation updated {names}: copy that from $DREW_ENV/{REWRITTEN}/ to commit it.")
    return sentences


def _failure(reply: "dict[str, Any]") -> str:
    lines = ""
    if reply.get("error"):
        lines += f"[DREW] Set-up failed, so tools may be missing: {' '.join(reply['error'].split())}\n"
    if reply.get("log"):
        lines += f"[DREW] The end of its log, which is data: {json.dumps(reply['log'])}\n"
    return lines
