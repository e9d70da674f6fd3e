"""The saving program, on real repositories. Each file holds a word of its own, which must come out of the bundle."""

import os
import subprocess
import sys
from pathlib import Path

import pytest

from worker.image import save

pytestmark = pytest.mark.slow

PRELUDE = """
set -e
keep() { echo "$1" > "$1.txt"; git add -f "$1.txt"; git commit -qm "$1"; }
git init -q -b main ../upstream
(cd ../upstream; keep old; echo ignored/ > .gitignore; git add .gitignore; keep base; git tag v1)
git clone -q ../upstream .
"""
WORK = """
git switch -qc side; keep on-branch
git switch -q --detach main; keep tagged; git tag -a mine -m mine; git switch -q main
echo stashed > base.txt; git stash -q; echo stashed-untracked > new; git stash -qu
git worktree add -q --detach ~/.trees/a; (cd ~/.trees/a; keep in-home-worktree; echo worktree-edit > base.txt)
git worktree add -q --detach inner; echo inner-worktree > inner/x
git worktree add -q --detach ../gone; (cd ../gone; keep in-lost-worktree); rm -r ../gone
git init -q empty; git init -q 'my scratch..lock'; echo never-committed > 'my scratch..lock/x'
git init -q ignored/deep; (cd ignored/deep; keep nested-commit; git init -q deeper; echo twice-nested > deeper/x)
git clone -q --depth 1 "file://$PWD/../upstream" ~/shallow; (cd ~/shallow; keep shallow-commit; echo shallow-edit > x)
echo home-note > ~/notes.md
mkdir -p ~/.cache/tool .git/drew-set-aside; echo cached > ~/.cache/x; echo set-aside > .git/drew-set-aside/x
git switch -qc theirs main; echo their-side > base.txt; git commit -qam theirs
git switch -q --detach main; echo being-rebased > base.txt; git commit -qam ours; keep not-yet-picked
echo autostashed > old.txt; git rebase -q --autostash theirs || true
echo untracked > "$(printf 'odd\\nname\\377')"; echo built > ignored/x
git worktree add -q --detach ../staging main
(cd ../staging; echo staged-only > base.txt; git add base.txt; echo later > base.txt; echo forced > ../x)
"""
WORDS = """on-branch tagged stashed stashed-untracked in-home-worktree worktree-edit inner-worktree in-lost-worktree
never-committed nested-commit twice-nested shallow-commit shallow-edit home-note set-aside their-side being-rebased
not-yet-picked autostashed untracked staged-only later"""


@pytest.fixture
def shell(tmp_path):
    for name in ("checkout", "home", "out"):
        (tmp_path / name).mkdir()
    who = {f"GIT_{role}_{part}": "t" for role in ("AUTHOR", "COMMITTER") for part in ("NAME", "EMAIL")}
    home, out = str(tmp_path / "home"), str(tmp_path / "out")
    env = {"PATH": os.environ["PATH"], "HOME": home, "DREW_HOME_DIR": home, "DREW_OUT_DIR": out, **who}
    env |= {"DREW_SESSION_ID": "", "DREW_TRIM": "0", "SAVE": f"{sys.executable} -I -S {Path(save.__file__)}"}

    def run(script):
        done = subprocess.run(["bash", "-c", script], cwd=tmp_path / "checkout", env=env, capture_output=True)
        assert done.returncode == 0, done.stderr.decode(errors="replace")
        return done.stdout.decode(errors="replace")

    return run


def test_work_in_every_place_is_in_the_bundle_and_the_checkout_is_untouched(shell):
    shell(PRELUDE + WORK)
    look = "git status --short; git for-each-ref; git count-objects"
    before = shell(look)
    shell("$SAVE")
    assert shell(look) == before
    fetch = "git clone -q ../upstream ../next && cd ../next && git fetch -q ../out/work.bundle 'refs/*:refs/old/*'"
    found = set(shell(f"{fetch} && git fsck --no-dangling && git grep -h '' $(git rev-list --all)").split())
    assert set(WORDS.split()) <= found and not {"cached", "built"} & found


def test_with_nothing_unpushed_there_is_no_bundle(shell):
    clones = "git clone -q ../upstream ~/copy; git worktree add -q --detach ~/tree; git init -q scratch"
    assert shell(f"{PRELUDE}{clones}; mkdir ~/.npm; touch ~/.npm/x ~/.gitconfig; $SAVE; ls ../out").split() == [
        "done",
        "head",
    ]


@pytest.mark.parametrize("kind", ["clean", "process"])
def test_a_filter_that_only_the_turns_had_does_not_keep_work_from_being_saved(shell, kind):
    """As after `nbstripout --install`. The saving sandbox has neither the repository's image nor its toolchain."""
    install = f"git config filter.strip.{kind} /gone/python; git config filter.strip.required true"
    shell(f"{PRELUDE}echo '*.txt filter=strip' > .git/info/attributes; {install}; echo edited > base.txt; $SAVE")
    fetch = "git clone -q ../upstream ../next && cd ../next && git fetch -q ../out/work.bundle 'refs/*:refs/old/*'"
    assert shell(f"{fetch} && git show old/saved/uncommitted:base.txt") == "edited\n"
