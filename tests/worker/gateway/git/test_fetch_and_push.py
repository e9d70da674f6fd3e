"""Fetching and pushing through the gateway, against repositories as teams keep them."""

import shlex

import pytest

from drew.permissions.write_set import WriteSet
from drew.wording.agent import pushes
from tests.conftest import with_light_cli
from tests.rig.agent import commit
from tests.rig.repository import git
from tests.worker.commands import run_commands

pytestmark = with_light_cli

SECRET_FOUND = f"""\
remote: error: GH013: Repository rule violations found for refs/heads/drew/x.
remote: - GITHUB PUSH PROTECTION
remote:   {"—" * 400}
remote:     - Push cannot contain secrets
remote:          path: settings.py:12
To https://github.example/acme/shop.git
 ! [remote rejected] 0123abc -> drew/x (push declined due to repository rule violations)
error: failed to push some refs to 'https://github.example/acme/shop.git'"""


async def check_commands(world, table, text):
    """Runs each command, and checks that it passed, or failed with the words beside it."""
    _, results = await run_commands(world, [command for command, _ in table], text=text)
    for (_, expected), ran in zip(table, results, strict=True):
        if expected == "passed":
            assert ran.code == 0, ran
        else:
            assert ran.code != 0 and expected in ran.output, ran


async def test_pull_request_refs_and_loose_commits_are_fetched_on_demand_and_only_then(world):
    main = world.repo.head("main")
    tips = {}
    for number in (1, 12, 13):
        tips[number] = world.repo.commit("gone", {"pr": str(number)}, start="main")
        git(world.repo.path, "update-ref", f"refs/pull/{number}/head", tips[number])
    git(world.repo.path, "branch", "-m", "gone", "other")
    git(world.repo.path, "update-ref", "refs/heads/other", main)
    git(world.repo.path, "update-ref", "refs/heads/HEAD", tips[1])
    table = [
        (f"git fetch -q && test $(git rev-parse origin/main) = {main}", "passed"),
        ("git fetch -q origin pull/12/head:twelve && test $(git show twelve:pr) = 12", "passed"),
        (f"git fetch -q origin {tips[13]} && test $(git show {tips[13]}:pr) = 13", "passed"),
        ("git fetch -q origin refs/pull/99/head", "couldn't find remote ref"),
        (f"git fetch -q origin {'1' * 40}", "has no such commit"),
        ("! git ls-remote origin | grep -E 'refs/(pull|drew)/'", "passed"),
    ]
    await check_commands(world, table, "what do you see?")
    mirrored = git(world.paths.root / "mirrors/acme/shop.git", "for-each-ref", "--format=%(refname)", "refs/pull")
    assert mirrored == "refs/pull/12/head"


async def test_odd_names_are_watched_and_pushed_to(world):
    names = ["-f", "v1", "origin/main", "Main", "@", "no\u00a0break\u2028", "a'b\"c$(id)"]
    git(world.repo.path, "tag", "v1", "main")
    start = world.repo.commit("start", {"tax.py": ""})
    for name in names:
        git(world.repo.path, "update-ref", f"refs/heads/{name}", start)
    prs = [world.github.open_pr(name) for name in names]
    others = " ".join(shlex.quote(f"HEAD:refs/heads/{name}") for name in names[1:])
    command = f"{commit()} && git push -q origin HEAD && git push -q origin {others}"
    await check_commands(world, [(command, "passed")], " ".join(f"<{pr.url}>" for pr in prs))
    assert {pr.head_oid for pr in prs} == {world.repo.head("-f")} != {start}


async def test_an_empty_repository_is_named_in_the_thread_and_works_once_it_has_a_commit(world):
    first = world.repo.head("main")
    git(world.repo.path, "update-ref", "-d", "refs/heads/main")
    thread = await world.mention("what is here?")
    await thread.expect("Push a first commit")
    assert world.model.requests == []
    git(world.repo.path, "update-ref", "refs/heads/main", first)
    _, [files] = await world.run("ls", thread=thread)
    assert "cart.py" in files


async def test_a_long_lived_head_takes_pushes_and_the_real_repositorys_rejection_arrives_whole(world):
    pr = world.open_pr("develop")
    hook = world.repo.path / "hooks/pre-receive"
    hook.parent.mkdir()
    said = "\n".join(line.removeprefix("remote: ") for line in SECRET_FOUND.splitlines()[:5])
    hook.write_text(f"#!/bin/sh\nread old new ref\ngit cat-file -e $new:settings.py || exit 0\necho '{said}'\nexit 1\n")
    hook.chmod(0o755)
    git(world.repo.path, "config", "core.hooksPath", hook.parent)
    table = [
        (f"test $DREW_WRITE_SET = develop,drew/ && {commit()} && git push -q origin develop", "passed"),
        (f"{commit('settings.py')} && git push -q origin develop", "remote: path: settings.py:12"),
        ("git push -q origin develop", "Take it out of every unpushed commit"),
    ]
    await check_commands(world, table, f"<{pr.url}>")
    assert git(world.repo.path, "log", "-1", "--format=%s", "develop") == "Change fix.py"


@pytest.mark.parametrize(
    ("output", "cause"),
    [
        (
            SECRET_FOUND,
            "said: push declined due to repository rule violations. A commit holds what looks like a secret",
        ),
        ("remote: GH006: Protected branch update failed\nremote: Commits must have valid signatures.", "cannot sign"),
        ("remote: GH013: Repository rule violations\nremote: - Commits must have verified signatures.", "cannot sign"),
        ("remote: - Changes must be made through a pull request.", "The branch is protected"),
        ("remote: error: GH001: Large files detected.", "A file is too large"),
        ("remote: - Cannot create ref due to creations being restricted.", "from creating this branch"),
        (" ! [rejected]        0123abc -> drew/x (fetch first)", "said: fetch first. Someone pushed meanwhile"),
        ("ERROR: This key is read only.\nfatal: Could not read from remote repository.", "This key is read only"),
    ],
)
def test_a_rejection_is_given_its_true_cause(output, cause):
    assert cause in pushes.rejected(output)


def test_a_comma_in_a_name_does_not_widen_the_write_set():
    write_set = WriteSet(("a,b", "drew/"))
    assert [write_set.refusal(branch) is None for branch in ("a,b", "a", "b", "A,B")] == [True, False, False, False]
    assert str(write_set) == r"a\,b,drew/"
