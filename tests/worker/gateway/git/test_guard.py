"""The push guard's rules: those that go by names alone, and the rest by a push sent straight to the git door."""

import subprocess

import pytest

from drew.github.comments.authors_say import notice
from drew.model.prs.issue import ChatIssue
from drew.model.prs.pr_key import PrKey
from drew.model.turns.turn import TurnId
from drew.permissions.grant import Grant
from drew.permissions.records import AutoMergeStopping
from drew.permissions.write_set import WriteSet
from tests.conftest import in_memory
from tests.rig.repository import git
from tests.worker.gateway.github.test_door import open_door, rules_named
from tests.worker.git.odd_objects import odd_commit
from worker.gateway.git.guard import refusal_by_name
from worker.gateway.git.push_protocol import ZERO_OID, RefUpdate, packet

CI = ".github/workflows/ci.yml"
SOME_OID = "2" * 40


@pytest.mark.parametrize(
    ("capability", "ref", "new", "rule"),
    [
        ("write", "refs/heads/alice/tax", SOME_OID, None),
        ("write", "refs/heads/drew/x", SOME_OID, None),
        ("write", "refs/heads/main", SOME_OID, None),
        ("read", "refs/heads/drew/x", SOME_OID, "read-only"),
        ("comment", "refs/heads/drew/x", SOME_OID, "read-only"),
        ("write", "refs/tags/drew/v1", SOME_OID, "branches-only"),
        ("write", "refs/notes/drew/x", SOME_OID, "branches-only"),
        ("write", "refs/heads/trunk", SOME_OID, "default-branch"),
        ("write", "refs/heads/alice/tax", ZERO_OID, "no-delete"),
        ("write", "refs/heads/drewx", SOME_OID, "write-set"),
        ("write", "refs/heads/alice/tax-x", SOME_OID, "write-set"),
        ("write", "refs/heads/drew/theirs", SOME_OID, "other-chat"),
    ],
)
def test_what_is_refused_by_its_name_even_as_the_head_of_a_pr(capability, ref, new, rule):
    write_set = WriteSet(("alice/tax", "main", "trunk", "drew/"), {"drew/theirs": "foreign"})
    turn = TurnId("chat", 1)
    grant = Grant(turn=turn, repo="a/b", profile="", capability=capability, left_usd=1, write_set=write_set)
    refusal = refusal_by_name(RefUpdate("1" * 40, new, ref), grant, default_branch="trunk")
    assert (refusal and refusal.rule) == rule


def with_real_git(test):
    return in_memory(pytest.mark.slow(test))


@pytest.fixture
async def door(world):
    world.repo.commit("main", {CI: "main"})
    async with open_door(world) as door:
        yield door


def unpushed(world, start, files=None, message="Change"):
    """A commit that is on no branch, so that the mirror lacks it."""
    oid = world.repo.commit("scratch", files or {"fix.py": start}, message, start=start)
    (world.repo.path / "refs/heads/scratch").unlink()
    return oid


def merge(world, ours, theirs, files_of):
    return git(world.repo.path, "commit-tree", f"{files_of}^{{tree}}", "-p", ours, "-p", theirs, "-m", "Merge")


async def push(world, door, tips):
    """Does what git does, but claims that each branch is new. Returns the gateway's report."""
    await door.call("GET", "/acme/shop.git/info/refs?service=git-receive-pack")
    updates = b"".join(packet(f"{ZERO_OID} {oid} refs/heads/{branch}".encode()) for branch, oid in tips.items())
    packing = ["git", "-C", world.repo.path, "pack-objects", "--revs", "--stdout"]
    wanted = "".join(f"{oid}\n" for oid in (*tips.values(), "^main")).encode()
    pack = subprocess.run(packing, input=wanted, capture_output=True, check=True).stdout
    url = "http://gateway/acme/shop.git/git-receive-pack"
    async with door.session.post(url, data=updates + b"0000" + pack) as reply:
        return await reply.text()


@with_real_git
async def test_a_rewrite_is_refused_whatever_old_tip_it_claims_and_takes_the_rest_of_its_push_along(world, door):
    branch, before = door.pr.head, world.repo.refs()
    forward, rewritten = unpushed(world, branch), unpushed(world, "main")
    assert rules_named(await push(world, door, {branch: world.repo.head("main")})) == ["no-force"]
    assert rules_named(await push(world, door, {"drew/a": forward, branch: rewritten})) == ["atomic", "no-force"]
    assert world.repo.refs() == before


@with_real_git
async def test_a_workflow_can_be_neither_added_nor_deleted(world, door):
    added = unpushed(world, "main", {".github/workflows/new.yml": "mine"})
    empty_tree = git(world.repo.path, "hash-object", "-w", "-t", "tree", "/dev/null")
    deleted = git(world.repo.path, "commit-tree", empty_tree, "-p", door.pr.head, "-m", "Delete")
    for tips in ({"drew/c": added}, {door.pr.head: deleted}):
        assert rules_named(await push(world, door, tips)) == ["workflows"]


@with_real_git
async def test_a_workflow_passes_as_the_prs_base_has_it_and_not_as_another_branch_does(world, door):
    world.repo.commit("develop", {CI: "one"})
    pr = door.pr = world.open_pr("fix/a,b", base="develop")
    world.repo.commit("develop", {CI: "two"})
    world.repo.commit("unrelated", {CI: "unrelated"})
    await push(world, door, {pr.head: merge(world, pr.head, "develop", files_of="develop")})
    for edited in (merge(world, pr.head, "unrelated", files_of="unrelated"), unpushed(world, pr.head, {CI: "mine"})):
        assert rules_named(await push(world, door, {pr.head: edited})) == ["workflows"]
    assert world.repo.read(pr.head, CI) == "two"


@with_real_git
async def test_a_new_branch_keeps_the_workflow_of_the_branch_that_it_starts_from(world, door):
    world.repo.commit("develop", {CI: "develop"})
    world.repo.commit("unrelated", {CI: "unrelated"})
    await push(world, door, {"drew/new": unpushed(world, "develop")})
    copied = unpushed(world, "drew/new", {CI: "unrelated"})
    assert rules_named(await push(world, door, {"drew/new": copied})) == ["workflows"]
    world.github.open_pr("drew/new", "develop", author=world.github.user)
    await push(world, door, {"drew/new": (more := unpushed(world, "drew/new"))})
    assert world.repo.head("drew/new") == more and world.repo.read("drew/new", CI) == "develop"


@with_real_git
async def test_an_old_tools_odd_commit_passes_and_a_name_that_git_cannot_create_does_not(world, door):
    merged = merge(world, "main", odd_commit(world.repo, world.repo.head("main")), files_of="main")
    await push(world, door, {"drew/odd": merged})
    assert world.repo.head("drew/odd") == merged
    assert "while there is a branch named drew/odd." in await push(world, door, {"drew/odd/more": merged})


@with_real_git
async def test_workflow_edits_can_be_allowed(world):
    world.configure_repo(allow_workflow_edits=True)
    async with open_door(world) as door:
        await push(world, door, {"drew/ci": unpushed(world, "main", {CI: "mine"})})
    assert world.repo.read("drew/ci", CI) == "mine"


@with_real_git
async def test_a_pr_that_has_merged_since_the_grant_takes_no_more_pushes(world, door):
    pr, head = door.pr, door.pr.head_oid
    late = unpushed(world, pr.head)
    pr.merge()
    assert "open a new PR" in await push(world, door, {pr.head: late})
    assert world.repo.head(pr.head) == head


@with_real_git
async def test_a_commit_message_closes_only_the_chats_own_issue(world, door):
    for title in ("Ours", "Someone else's"):
        world.github.open_issue(title)
    door.change_grant(issues=(ChatIssue(PrKey("acme/shop", 1), "fix"),))
    theirs, ours = (unpushed(world, "main", message=message) for message in ("Fixes #2", "Fixes #1, refs #2"))
    assert rules_named(await push(world, door, {"drew/x": theirs})) == ["closing-keyword"]
    await push(world, door, {"drew/x": ours})
    assert world.repo.head("drew/x") == ours


@with_real_git
async def test_no_push_passes_before_the_author_is_told_who_is_told_once_and_whose_label_stops_the_next(world, door):
    pr, head = door.pr, door.pr.head_oid
    door.change_grant(requester_login="carol")
    first = unpushed(world, head)
    second = unpushed(world, first)
    world.github.fail(f"/issues/{pr.number}/comments", "502")
    assert rules_named(await push(world, door, {pr.head: first})) == ["author-notice"] and pr.head_oid == head
    # The grant never says that the author was told, just as another chat's would not.
    for oid in (first, second):
        await push(world, door, {pr.head: oid})
    assert [comment.body for comment in pr.comments] == [notice("carol", "", True)]

    pr.set_labels("DREW:Hands-Off")
    assert rules_named(await push(world, door, {pr.head: unpushed(world, second)})) == ["hands-off"]
    assert pr.head_oid == second


@with_real_git
async def test_a_push_waits_until_the_auto_merge_of_every_pull_request_of_its_branch_is_off(world, door):
    world.repo.commit("release", {"a": "1"}, start="main")
    pr, fix = door.pr, unpushed(world, door.pr.head)
    backport = world.github.open_pr(pr.head, base="release")
    pr.enable_auto_merge()
    backport.enable_auto_merge()
    world.github.fail("DisableAutoMerge", "502")
    assert rules_named(await push(world, door, {pr.head: fix})) == ["auto-merge"] and pr.head_oid != fix
    await push(world, door, {pr.head: fix})
    assert (pr.head_oid, pr.auto_merge, backport.auto_merge) == (fix, None, None)
    assert [record.stage for record in door.records if isinstance(record, AutoMergeStopping)].count("off") == 2
