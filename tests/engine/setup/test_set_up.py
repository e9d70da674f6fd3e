"""`drew init` and `drew doctor`."""

import json
import os
import re
from urllib.parse import unquote

import pytest

from drew.config.loading import load_config, parse_config
from engine.setup.config_edit import with_answers
from engine.setup.config_text import Answers
from tests.conftest import in_docker

LOCK = '{"funding": {"url": "https://donate.example"}, "resolved": "https://npm.corp.example/a/-/a-1.tgz"}'


@pytest.fixture
def fresh(world):
    world.repo.commit("main", {"web/package-lock.json": LOCK, "go.sum": ""})
    world.config_file.unlink()
    return ("init", "--git-url", str(world.repo.path), "--github-api-url", world.github.url)


async def test_init_by_flags_writes_a_config_that_loads_and_proposes_hosts_without_allowing_them(world, fresh):
    flags = (*fresh, "--repo", "https://github.com/acme/shop/pulls", "--channel", "#eng", "--dms")
    ran = await world.drew(*flags)
    config = load_config(world.config_file)
    assert (config.repos[0].name, config.repos[0].egress, config.slack.channels) == ("acme/shop", (), ("#eng",))
    assert '# egress = ["npm.corp.example"]' in world.config_file.read_text() and "go.sum names no host" in ran.out
    manifest = json.loads(unquote(re.search(r"manifest_json=(\S+)", ran.out)[1]))
    assert manifest == json.loads((await world.drew("init", "--slack-manifest", "--dms")).out)
    assert "im:history" in manifest["oauth_config"]["scopes"]["bot"]

    written = world.config_file.read_text()
    assert "--force" in (await world.drew(*flags)).err and world.config_file.read_text() == written
    world.config_file.write_text(re.sub(r"(?m)^# (\w+ = )", r"\1", written))
    assert load_config(world.config_file).repos[0].egress == ("npm.corp.example",)


async def test_none_for_the_channels_means_no_slack(world, fresh):
    ran = await world.drew(*fresh, "--repo", "acme/shop", "--ask", "--no-github-app", stdin=b"None\n\n\n\n\n\n")
    assert ran.code == 0 and load_config(world.config_file).slack is None


async def test_paths_in_flags_start_at_the_folder_where_they_were_typed(world):
    file, git_url = world.folder / "elsewhere/drew.toml", os.path.relpath(world.repo.path, world.folder)
    flags = ("--repo", "acme/shop", "--github-api-url", world.github.url, "--config", str(file))
    await world.drew("init", *flags, "--git-url", git_url, "--audit-dir", "./kept")
    config = load_config(file)
    assert (config.repos[0].git_url, config.audit_dir) == (str(world.repo.path), str(world.folder / "kept"))


@pytest.mark.parametrize("link", ["https://git.corp.test/acme/api/pulls", "git@git.corp.test:acme/api.git"])
async def test_a_link_to_another_host_is_not_taken_for_the_same_name_on_the_configured_one(world, link):
    before = world.config_file.read_text()
    ran = await world.drew("init", "--force", "--repo", link)
    assert ran.code == 1 and "--github-api-url https://git.corp.test/api/v3" in ran.err
    assert world.config_file.read_text() == before


EDITED = """\
# Our own notes.
daily_spend_cap_usd = 20  # agreed with finance

[[repos]]
name = "acme/docs"
setup = "make deps"

[[repos]]
name = "https://github.com/Acme/Shop"
egress = ["a.example"]

[profiles.incident]
max_capability = "read"
"""


async def test_init_on_a_config_that_exists_adds_to_it_and_loses_nothing(world, fresh):
    world.config_file.write_text("\ufeff" + EDITED.replace("\n", "\r\n"))
    ran = await world.drew(*fresh, "--force", "--repo", "acme/shop", "--channel", "#eng", "--egress", "b.example")
    config, text = load_config(world.config_file), world.config_file.read_text()
    assert ran.code == 0 and config.slack.channels == ("#eng",)
    assert [(repo.name, repo.egress, repo.setup) for repo in config.repos] == [
        ("Acme/Shop", ("a.example", "b.example"), ""),
        ("acme/docs", (), "make deps"),
    ]
    assert [line for line in EDITED.splitlines() if line not in text and "a.example" not in line] == []

    world.config_file.write_text(broken := EDITED.replace("daily_", "dayly_"))
    assert "dayly_spend_cap_usd" in (await world.drew(*fresh, "--force")).err
    assert world.config_file.read_text() == broken


def test_answers_are_added_to_inline_tables_too(tmp_path):
    old = 'repos = [{name = "acme/shop"}]\nslack = {channels = ["#eng"]}\n'
    answers = Answers("acme/new", channels=["#eng", "#ops"], audit_dir="state", app_id=7, private_key_file="key.pem")
    config = parse_config(with_answers(old, answers), tmp_path)
    assert [repo.name for repo in config.repos] == ["acme/new", "acme/shop"] and config.github.app_id == 7
    assert config.slack.channels == ("#eng", "#ops") and config.audit_dir == str(tmp_path / "state")


def failures(ran):
    assert ran.code == 1
    return [line for line in ran.out.splitlines() if line.startswith("FAIL")]


def not_installed(world):
    world.use_github_app()
    world.github.installed.clear()


def no_docker(world):
    world.configure(runner="docker")
    world.secrets["DOCKER_HOST"] = f"unix://{world.folder}/none.sock"


FAULTS = {
    "github token": (lambda w: w.secrets.update(GITHUB_TOKEN="ghp_no"), "rejected GITHUB_TOKEN", "has not expired"),
    "not installed": (not_installed, "not installed on acme/shop", "Install it"),
    "docker": (no_docker, "Docker does not answer", "Start it"),
}


@pytest.mark.parametrize(("spoil", "cause", "fix"), FAULTS.values(), ids=FAULTS)
async def test_the_doctor_names_the_cause_and_the_fix(world, spoil, cause, fix):
    spoil(world)
    [failure] = failures(await world.drew("doctor"))
    assert cause in failure and fix in failure


@in_docker
async def test_the_doctor_refuses_a_repositorys_image_that_cannot_work(world):
    api, tag = world.containers.client.api, f"drew-test-{world.paths.installation}"
    api.import_image_from_data(bytes(1024), repository=tag)
    try:
        world.configure_repo(image=tag)
        [failure] = failures(await world.drew("doctor"))
    finally:
        api.remove_image(tag)
    assert "has no working /bin/sh" in failure


async def test_version_and_completion(world):
    assert re.fullmatch(r"drew \d+\.\d+\.\d+(\.dev\d+)?\n", (await world.drew("--version")).out)
    asking = {"_DREW_COMPLETE": "complete_bash", "COMP_WORDS": "drew st", "COMP_CWORD": "1"}
    assert sorted((await world.drew(env=asking)).out.split()) == ["status", "stop"]
