"""Each of the doctor's checks of a repository, with the thing that it checks broken."""

import contextlib

import pytest

from drew.config.loading import load_config
from drew.config.secrets import Secrets, load_secrets
from drew.errors import DrewError
from drew.host.paths import Paths
from engine.setup.doctor.content_checks import check_contents
from engine.setup.doctor.repository_checks import check_repository
from engine.setup.doctor.run import doctor_for_repo
from engine.setup.doctor.turn_checks import TrialAuthority
from tests.conftest import in_memory
from tests.rig.contents import IN_LFS, store
from tests.rig.doctor import Report
from tests.rig.repository import git
from tests.standins.github.lfs import pointer_to
from tests.standins.github.repo import Rules
from worker.gateway.server import Gateway
from worker.git.mirror import Mirror
from worker.github.api import GitHubApi
from worker.github.credentials import Credentials
from worker.network.http import open_session

pytestmark = [in_memory, pytest.mark.slow]


async def examine(world):
    """Over HTTP, so that the credentials count. Nothing upstream may change."""
    world.configure_repo(git_url=None)
    report, config = Report(), load_config(world.config_file)
    before = git(world.repo.path, "for-each-ref")
    with contextlib.closing(GitHubApi(config.github.api_url)) as api, report.checking("acme/shop"):
        github = Credentials(config.github, load_secrets(world.secrets, config.secrets_dir), api, world.clock)
        await check_repository(report, Mirror(Paths(world.folder), config.repos[0], github.git_access), github)
    assert git(world.repo.path, "for-each-ref") == before and world.github.writes == []
    return report


async def failure(world):
    [line] = (await examine(world)).starting("FAIL")
    return line


async def test_a_sound_repository_passes_with_a_token_and_with_an_app(world):
    world.repo.commit("drew/earlier", {})
    with_token = await examine(world)
    world.use_github_app()
    for report in (with_token, await examine(world)):
        assert report.starting("ok") == report.lines and "lets DREW in to push" in str(report)


async def test_a_token_that_cannot_fetch(world):
    world.secrets["GITHUB_TOKEN"] = "ghp_revoked"
    assert "GITHUB_TOKEN" in await failure(world)


async def test_credentials_that_can_fetch_but_not_push(world):
    world.secrets["GITHUB_TOKEN"] = world.github.fine_grained_token(contents="read")
    assert "A push would be refused" in await failure(world)
    world.use_github_app()
    world.github.app_permissions["contents"] = "read"
    assert "write access to its contents" in await failure(world)


async def test_with_no_credentials_a_public_repository_is_for_reading(world):
    del world.secrets["GITHUB_TOKEN"]
    world.github.repo_state().private = False
    report = await examine(world)
    assert not report.failures and "can read it but not push" in report.starting("note")[0]


async def test_a_branch_named_drew(world):
    world.repo.commit("drew", {})
    assert "Rename or delete that branch" in await failure(world)


async def test_tests_that_seem_to_need_a_service(world):
    world.repo.commit("main", {"compose.yaml": "services: {}"})
    [note] = (await examine(world)).starting("note")
    assert "List them as [[repos.services]]" in note


async def test_an_empty_repository(world):
    git(world.repo.path, "update-ref", "-d", "refs/heads/main")
    assert "Push a first commit" in await failure(world)


async def test_a_ruleset_that_covers_every_branch(world, monkeypatch):
    monkeypatch.setattr(world.github.repo_state(), "rules_for", lambda _: Rules(required_approvals=1))
    assert "only through a pull request on drew/ branches. Exclude drew/" in await failure(world)


async def test_lfs_objects_that_were_never_pushed(world):
    lfs = world.github.repo_state().lfs
    store(world.repo, {".gitattributes": IN_LFS, "kept.bin": lfs.add(b"kept"), "lost.bin": pointer_to(b"lost")})
    world.configure_repo(git_url=None)
    config = load_config(world.config_file)
    secrets = load_secrets(world.secrets, config.secrets_dir)
    async with open_session() as http:
        with contextlib.closing(GitHubApi(config.github.api_url)) as api:
            github = Credentials(config.github, secrets, api, world.clock)
            gateway = Gateway(config, secrets, github, TrialAuthority(), http)
            mirror = gateway.mirrors["acme/shop"]
            await mirror.refresh()
            await check_contents(report := Report(), config, gateway.git, mirror)
            lfs.add(b"lost")
            await check_contents(mended := Report(), config, gateway.git, mirror)
    assert report.lines[-1].startswith("note  acme/shop: Its Git LFS server lacks 1 of the 2 files tried.")
    assert "`git lfs push --all origin`" in report.lines[-1]
    assert mended.lines[-1] == "ok    acme/shop: its Git LFS server has the 2 files tried"


async def test_a_repository_that_is_not_configured_gets_the_choices(world):
    world.configure()
    with pytest.raises(DrewError, match="must name one of these repositories: acme/shop"):
        await doctor_for_repo(Report(), load_config(world.config_file), Secrets(), "shpo")
