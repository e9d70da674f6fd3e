"""The mirrors of public submodules."""

import os
from pathlib import Path

import pytest

from drew.errors import DrewError
from drew.host.paths import Paths
from drew.model.turns.turn import TurnId
from tests.rig.repository import Repository
from tests.standins.github import GitHubStandIn
from worker.git import public_mirrors
from worker.git.public_mirrors import LARGEST_BYTES, UNUSED_S, PublicMirrors, TooLarge, to_prune


def test_those_used_longest_ago_go_first_and_none_that_is_in_use():
    found = {Path(str(age)): (UNUSED_S - age, LARGEST_BYTES) for age in range(6)} | {Path("old"): (0, 1)}
    assert to_prune(found, {Path("5")}, now=UNUSED_S) == [Path("3"), Path("4"), Path("old")]


@pytest.mark.slow
async def test_neither_a_copy_nor_the_operators_login_serves_what_is_no_longer_public(tmp_path, monkeypatch):
    github = GitHubStandIn()
    await github.start()
    lib, _ = (github.add_repo(Repository(tmp_path, name), private=False) for name in ("oss/lib", "oss/huge"))
    (tmp_path / ".netrc").write_text(f"machine 127.0.0.1 login x password {github.token}\n")
    monkeypatch.setenv("HOME", str(tmp_path))
    mirrors = PublicMirrors(Paths(tmp_path / "audit"), github.url)
    try:
        mirror = await mirrors.open("oss/lib", TurnId("A", 1))
        lib.private = True
        with pytest.raises(DrewError):
            await mirrors.open("oss/lib", TurnId("A", 2))
        monkeypatch.setattr(public_mirrors, "LARGEST_BYTES", 10)
        with pytest.raises(TooLarge):
            await mirrors.open("oss/huge", TurnId("A", 2))
        assert list(mirror.path.parent.iterdir()) == [mirror.path]
    finally:
        await mirrors.close()
        await github.close()


async def test_what_a_pruning_that_was_cut_short_left_is_deleted_and_is_in_nobodys_way(tmp_path):
    folder = tmp_path / "mirrors/+public/oss"
    for name in ("lib.git", "lib.git~pruned"):
        (folder / name / "objects").mkdir(parents=True)
    os.utime(folder / "lib.git", (0, 0))
    await PublicMirrors(Paths(tmp_path), "").prune()
    assert list(folder.iterdir()) == []
