"""The host's bare copy of a repository."""

import asyncio
import subprocess

import pytest

from drew.config.loading import load_config
from drew.config.schema import Repo
from drew.errors import DrewError, Unavailable
from drew.host.paths import Paths
from drew.model.turns.turn import TurnId
from tests.conftest import in_memory
from tests.rig.credentials import credentials_of
from tests.rig.repository import Repository, git
from tests.rig.waiting import until
from tests.worker.git.odd_objects import odd_commit
from worker.git import command as host_git
from worker.git import mirror as mirror_module
from worker.git.mirror import Mirror

pytestmark = pytest.mark.slow


@pytest.fixture
def upstream(tmp_path):
    return Repository(tmp_path)


@pytest.fixture
def mirror(tmp_path, upstream):
    async def no_login(*_):
        return {}

    return Mirror(Paths(tmp_path / "audit"), Repo(name=upstream.name, git_url=str(upstream.path)), no_login)


async def test_the_mirror_follows_renames_moved_tags_and_names_that_overlap_deleted_ones(upstream, mirror):
    for command in (("branch", "fix"), ("tag", "latest"), ("update-ref", "refs/pull/1/head", "main")):
        git(upstream.path, *command)
    await mirror.refresh()
    git(upstream.path, "tag", "--force", "latest", upstream.commit("main", {}))
    git(upstream.path, "branch", "-m", "fix", "fix/tax")
    git(upstream.path, "branch", "-m", "main", "new\u00a0trunk")
    await mirror.refresh()
    assert await mirror.default_branch() == "new\u00a0trunk"
    listing = ("for-each-ref", "refs/heads", "refs/tags")
    assert git(mirror.path, *listing, "refs/pull") == git(upstream.path, *listing)


async def test_the_mirror_takes_odd_old_objects_whatever_the_operators_config_says(upstream, mirror, monkeypatch):
    git(upstream.path, "update-ref", "refs/heads/main", odd_commit(upstream, upstream.head("main")))
    (upstream.clone / "config").write_text("[transfer]\nfsckObjects = true\n")
    monkeypatch.setenv("GIT_CONFIG_GLOBAL", str(upstream.clone / "config"))
    await mirror.refresh()
    assert git(mirror.path, "rev-parse", "HEAD") == upstream.head("main")


async def test_a_repository_that_is_emptied_is_named(upstream, mirror):
    await mirror.refresh()
    git(upstream.path, "update-ref", "-d", "refs/heads/main")
    with pytest.raises(DrewError, match="it is empty"):
        await mirror.refresh()


async def test_a_mirror_that_seems_to_be_another_users_is_served(tmp_path, monkeypatch):
    git(tmp_path, "init", "--quiet", "--bare")
    monkeypatch.setenv("GIT_TEST_ASSUME_DIFFERENT_OWNER", "1")
    assert (await host_git.git(tmp_path, "upload-pack", "--advertise-refs", str(tmp_path))).endswith(b"0000")


@pytest.fixture
def apps_mirror(world):
    world.use_github_app()
    with credentials_of(world) as github:
        yield Mirror(world.paths, load_config(world.config_file).repos[0], github.git_access)


@in_memory
async def test_git_is_not_handed_a_revoked_token(world, apps_mirror):
    await apps_mirror.refresh()
    world.github.revoke_app_tokens()
    fresh = world.repo.commit("main", {"new.txt": "fresh"})
    await apps_mirror.refresh()
    assert git(apps_mirror.path, "rev-parse", "main") == fresh


@in_memory
async def test_a_forks_pull_request_can_be_fetched_from_github(world, apps_mirror):
    fork = world.github.open_pr("patch-1", fork=True)
    await apps_mirror.refresh()
    await apps_mirror.fetch_pulls([fork.number])
    assert git(apps_mirror.path, "rev-parse", f"refs/pull/{fork.number}/head") == fork.head_oid


@pytest.mark.parametrize(
    "damage",
    [
        "rm -r ../../../mirrors",
        "rm -r objects/*",
        ": > HEAD",
        ": > refs/heads/main",
        "echo '[core' > config",
        "echo nonsense > packed-refs",
        "chmod -R u+w objects; find objects -type f -exec truncate -s 0 {} +",
        "touch -t 202001010000 refs/heads/main.lock",
    ],
)
async def test_a_damaged_mirror_is_made_whole(upstream, mirror, damage, monkeypatch):
    monkeypatch.setattr(mirror_module, "_LOCK_STALE_S", 0)
    await mirror.refresh()
    subprocess.run(["/bin/sh", "-ec", damage], cwd=mirror.path, check=True)
    head = upstream.commit("main", {"new.py": "new"})
    await mirror.refresh()
    assert git(mirror.path, "rev-parse", "HEAD") == head
    await mirror.refresh()
    git(mirror.path, "fsck")


async def test_a_mirror_that_is_deleted_during_a_fetch_is_fetched_again(upstream, mirror):
    await mirror.refresh()
    head, once = upstream.commit("main", {"new.py": "new"}), [mirror.path]
    await mirror.refresh(lambda _: once and once.pop().rename(mirror.path.with_name("gone")))
    assert not once and git(mirror.path, "rev-parse", "HEAD") == head


async def test_another_git_url_leaves_no_commit_of_the_old_one(tmp_path, upstream, mirror):
    secret = upstream.commit("main", {"secret.txt": "secret"})
    await mirror.refresh()
    other = Repository(tmp_path / "other")
    moved = Mirror(Paths(tmp_path / "audit"), Repo(name=upstream.name, git_url=str(other.path)), mirror._access)
    await moved.refresh()
    assert secret not in git(moved.path, "cat-file", "--batch-all-objects", "--batch-check")


@pytest.fixture
async def hung_host(tmp_path, mirror):
    """A mirror of a host that accepts connections and says nothing, and those connections."""
    connections = []
    async with await asyncio.start_server(lambda _, writer: connections.append(writer), "127.0.0.1", 0) as server:
        url = f"git://127.0.0.1:{server.sockets[0].getsockname()[1]}/shop"
        hung = Mirror(Paths(tmp_path / "audit"), Repo(name="acme/shop", git_url=url), mirror._access)
        yield hung, connections
        await hung.close()
        for connection in connections:
            connection.close()


async def test_turns_give_up_on_a_silent_host_together(hung_host, monkeypatch):
    mirror, connections = hung_host
    mirror.prefetch_for(TurnId("first", 1))
    await until(lambda: connections)
    monkeypatch.setattr(mirror_module, "_SILENCE_PATIENCE_S", 0)
    monkeypatch.setattr(mirror_module, "_LOOK_EVERY_S", 0.01)
    waits = (mirror.refresh_for(TurnId(chat, 1)) for chat in ("first", "second", "third"))
    errors = await asyncio.gather(*waits, return_exceptions=True)
    assert all(isinstance(error, Unavailable) and "does not answer" in str(error) for error in errors)
    assert len(connections) == 1


async def test_one_pull_requests_fetch_does_not_wait_for_anothers(hung_host):
    mirror, connections = hung_host
    fetches = [asyncio.create_task(mirror.fetch_pulls([number])) for number in (1, 2)]
    await until(lambda: len(connections) == 2)
    assert all(fetch.cancel() for fetch in fetches)
    await asyncio.wait(fetches)


async def test_git_is_reaped_by_its_watcher_wherever_it_is_cancelled(tmp_path, caplog, monkeypatch):
    children, popen = [], subprocess.Popen.__init__
    monkeypatch.setattr(
        subprocess.Popen, "__init__", lambda *args, **more: (popen(*args, **more), children.append(args[0]))[0]
    )
    monkeypatch.setattr(subprocess.Popen, "poll", lambda _: pytest.fail("It would reap the child."))
    for steps in range(1, 8):
        task = asyncio.create_task(host_git.git(tmp_path, "version"))
        for _ in range(steps):
            await asyncio.sleep(0)
        while task.cancel():
            await asyncio.sleep(0)
    assert len(children) == 7 and all(child.returncode is not None for child in children) and not caplog.records
