"""Runs in the sandbox: bundles what a checkout has and the remote has not. It writes `done` only if all went well."""

import os
import shutil
import subprocess
import sys
import tempfile
from pathlib import Path

SETTINGS = ("user.name=DREW", "user.email=drew@users.noreply.github.com", "commit.gpgSign=false", "core.fsmonitor=")


def git(*args: str, **env: str) -> str:
    options = [word for setting in SETTINGS for word in ("-c", setting)]
    done = subprocess.run(["git", "--git-dir=.git", *options, *args], env={**os.environ, **env}, capture_output=True)
    if done.returncode:
        sys.exit(f"git {args[0]}: {' '.join(done.stderr.decode(errors='replace').split())}")
    return done.stdout.decode(errors="replace").strip()


def commit_work_tree() -> None:
    """On a branch of its own and through an index of its own, so that the checkout stays as it is."""
    with tempfile.TemporaryDirectory() as scratch:
        index = {"GIT_INDEX_FILE": f"{scratch}/index"}
        git("read-tree", "HEAD", **index)
        git("add", "--all", **index)
        tree = git("write-tree", **index)
    if tree != git("rev-parse", "HEAD^{tree}"):
        git("update-ref", "refs/saved/uncommitted", git("commit-tree", tree, "-p", "HEAD", "-m", "Uncommitted changes"))


def save(out: Path) -> None:
    for ref in git("for-each-ref", "--format=%(refname)", "refs/saved").split():
        git("update-ref", "-d", ref)
    git("update-ref", "refs/saved/head", "HEAD")
    commit_work_tree()
    for number, stash in enumerate(git("stash", "list", "--format=%H").split()):
        git("update-ref", f"refs/saved/stash-{number}", stash)
    ours = ("--branches", "--glob=refs/saved/*")
    if git("rev-list", "--max-count=1", *ours, "--not", "--remotes"):
        # All the way back to the default branch: any other remote branch may be deleted or rewritten meanwhile.
        git("bundle", "create", str(out / "work.bundle"), *ours, "--not", "refs/remotes/origin/HEAD")
    (out / "head").write_text(f"{git('rev-parse', 'HEAD')} {git('branch', '--show-current')}")


def main() -> None:
    out = Path(os.environ["DREW_OUT_DIR"])
    if Path(".git").exists():
        save(out)
    elif any(path.name != ".drew-clone" for path in Path().iterdir()):
        sys.exit("the checkout has files but no .git")
    if session := os.environ["DREW_SESSION_ID"]:
        for file in Path(os.environ["CLAUDE_CONFIG_DIR"]).glob(f"projects/*/{session}.jsonl"):
            shutil.copyfile(file, out / "session.jsonl")
    (out / "done").touch()


if __name__ == "__main__":
    main()
