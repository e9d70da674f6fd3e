"""The checkout's remote: cloning it, fetching from it, and what it has."""

import os
import re
import shutil
from pathlib import Path
from typing import NamedTuple

from worker.image.checkout.comparison import HOST_FAILED, UP_TO_DATE, compare_refs
from worker.image.checkout.git import Git, GitFailed
from worker.image.checkout.notes import Notes
from worker.image.supervisor import CannotGoOn, Supervisor

TRACKING = "refs/remotes/origin/"
_TAGS = "refs/tags/"
_BRANCHES = f"+refs/heads/*:{TRACKING}*"
CLONE_STAGING = Path(".drew-clone")
# Asks the gateway to check its mirror first, and to make it again if it is damaged.
_VERIFY = "--server-option=verify"
# An error inside git's protocol has no status, so the gateway begins it with this in place of a 503.
OUTAGE_MARK = "Temporary failure: "


class Remote(NamedTuple):
    default: str
    # Each branch's commit, after and before this turn's fetch.
    tips: "dict[str, str]"
    old_tips: "dict[str, str]"
    # The checkout's tags before the fetch, if they were read.
    old_tags: "dict[str, str]"
    fetch_error: str = ""
    # The fetch failed, and not because the gateway said so.
    may_be_damaged: bool = False


def clone(supervisor: Supervisor) -> None:
    """`.git` appears whole or not at all, so a turn that is killed here leaves nothing half made."""
    shutil.rmtree(CLONE_STAGING, ignore_errors=True)
    was_empty = not any(Path().iterdir())
    clone_to_staging(supervisor)
    notes = Notes(CLONE_STAGING / ".git")
    notes.is_fresh = was_empty
    notes.save()
    (CLONE_STAGING / ".git").rename(".git")
    CLONE_STAGING.rmdir()


def clone_to_staging(supervisor: Supervisor) -> None:
    for options in ((), (_VERIFY,)):
        shutil.rmtree(CLONE_STAGING, ignore_errors=True)
        command = ("clone", "--quiet", "--no-checkout", "--origin=origin", *options)
        code, output = supervisor.run("git", *command, os.environ["DREW_REMOTE"], str(CLONE_STAGING))
        if not code:
            return
        if not _may_be_damage(output):
            break
    is_outage = "error: 503" in output or f"remote error: {OUTAGE_MARK}" in output
    raise CannotGoOn("unreachable" if is_outage else "clone_failed", _cause(output))


def _may_be_damage(output: str) -> bool:
    """Anything but a refusal, or a failure to reach the real repository, both of which the gateway explains."""
    return not re.search(r"error: (403|502|503)|No space left", output)


def repair_config(git: Git) -> None:
    """Only the configured address leads to the gateway, and set-up scripts like to change it to an ssh one."""
    config = git.read_config()
    if config.get("remote.origin.url") != [os.environ["DREW_REMOTE"]]:
        git.run("config", "--replace-all", "remote.origin.url", os.environ["DREW_REMOTE"])
    if _BRANCHES not in config.get("remote.origin.fetch", ()):
        git.run("config", "--replace-all", "remote.origin.fetch", _BRANCHES)
    if config.get("core.bare", ["false"])[-1] != "false":
        git.run("config", "--replace-all", "core.bare", "false")
    for key in ("remote.origin.pushurl", "remote.origin.mirror", "core.worktree"):
        if key in config:
            git.try_run("config", "--unset-all", key)


def last_known(git: Git, with_tags: bool = False) -> Remote:
    """The remote as the last fetch saw it."""
    default, tips, tags = "", {}, {}
    prefixes = (TRACKING, _TAGS) if with_tags else (TRACKING,)
    # Asking for the type makes git fail if an object is lost, which no fetch may be there to notice.
    listing = git.run("for-each-ref", "--format=%(refname) %(objectname) %(symref) %(objecttype)", *prefixes)
    for ref, oid, target, _ in (line.split(" ") for line in listing.split("\n") if line):
        if ref.startswith(_TAGS):
            tags[ref.removeprefix(_TAGS)] = oid
        elif ref == f"{TRACKING}HEAD":
            default = target.removeprefix(TRACKING)
        else:
            tips[ref.removeprefix(TRACKING)] = oid
    return Remote(default, tips, tips, tags)


def fetch(supervisor: Supervisor, git: Git, known: Remote) -> Remote:
    status, text = compare_refs(supervisor, _listing(known))
    if status == UP_TO_DATE:
        return known
    if status in HOST_FAILED:
        return known._replace(fetch_error=text)
    try:
        _fetch(git)
        fetched = os.fsdecode(Path(".git/FETCH_HEAD").read_bytes())
        tips = {name: oid for oid, name in re.findall(r"(?m)^(\w+)\t[\w-]*\tbranch '([^ ]+)' of ", fetched)}
        default = known.default
        # The first line is the remote's HEAD. If it is elsewhere, the default branch was renamed or replaced.
        if tips.get(default) != fetched.partition("\t")[0]:
            git.run("remote", "set-head", "origin", "--auto")
            default = git.run("symbolic-ref", f"{TRACKING}HEAD").removeprefix(TRACKING)
    except GitFailed as error:
        return known._replace(fetch_error=_cause(str(error)), may_be_damaged=_may_be_damage(str(error)))
    return known._replace(default=default, tips=tips)


def _listing(known: Remote) -> bytes:
    """The checkout's refs, under the remote's names for them."""
    refs = {
        "HEAD": known.tips.get(known.default, ""),
        **{f"refs/heads/{name}": oid for name, oid in known.tips.items()},
        **{_TAGS + name: oid for name, oid in known.old_tags.items()},
    }
    return os.fsencode("".join(f"{name} {oid}\n" for name, oid in refs.items()))


def _fetch(git: Git) -> None:
    # Tags follow the remote, but the agent's are not pruned.
    command = ("-c", "protocol.version=2", "fetch", "--quiet", "--force", "--prune", "--no-prune-tags")
    try:
        git.run(*command, "--tags", "origin", "HEAD", _BRANCHES)
    except GitFailed as error:
        # An old tag `v1` is in the way of a new `v1/rc`. The branches must still be fetched.
        if "refs/tags/" in str(error):
            git.run(*command, "--no-tags", "origin", "HEAD", _BRANCHES)
        elif _may_be_damage(str(error)):
            git.run(*command, _VERIFY, "--tags", "origin", "HEAD", _BRANCHES)
        else:
            raise


def _cause(output: str) -> str:
    """The gateway's explanation if git printed one, and otherwise all that git printed."""
    said = [line.removeprefix("remote: ") for line in output.splitlines() if line.startswith("remote: ")]
    return " ".join(said) or output
