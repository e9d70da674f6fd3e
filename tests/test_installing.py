"""DREW as people install it. Every command of the README and of the set-up guide runs here, as it is written."""

import asyncio
import os
import shutil
import subprocess

import pytest

from drew.config.loading import load_config
from tests.conftest import in_docker, require, with_light_cli
from tests.rig import programs
from tests.rig.company import Company
from tests.rig.newcomer import ROOT, Newcomer, copy_source, shell_blocks, venv_that_borrows
from tests.rig.repository import git
from tests.standins.model import KEY
from worker.image.build import has_image

TRYING, FIRST_RUN = shell_blocks("README.md")
ON_LINUX, WITH_COMPOSE = shell_blocks("docs/setting-up.md")


@pytest.fixture
async def newcomer(world, tmp_path):
    async with Company(tmp_path) as company:
        with Newcomer(world, company) as newcomer:
            yield newcomer


def slack_and_app_answers(newcomer):
    slack = newcomer.world.slack
    return [
        ("Bot User OAuth Token", slack.bot_token),
        ("app-level token", slack.app_token),
        ("Create a GitHub App?", "y"),
        ("an organisation?", "y"),
        ("Then paste", newcomer.create_github_app),
        ("Press enter when that is done", ""),
    ]


def first_answers(newcomer):
    basics = [("The repository", "acme/shop"), ("Slack channels", "#eng"), ("Anthropic API key", KEY)]
    return [*basics, *slack_and_app_answers(newcomer)]


def has_installed(newcomer, line):
    """The line takes seconds, so only the README's test types it."""
    assert line == FIRST_RUN[0]
    (newcomer.home / ".local/bin/drew").symlink_to(programs.OWN_DREW)


async def ask_in_slack(world, answer="In cart.py."):
    await world.slack.connected()
    world.model.script(answer, when="where is the cart?")
    await (await world.thread(f"<@{world.slack.bot_user}> where is the cart?")).expect(answer)


def test_ci_runs_the_commands_that_need_no_account():
    """They run this suite and the demo, so this suite cannot run them."""
    script = (ROOT / ".ci/run").read_text()
    assert TRYING == ["make demo", "make test"] and all(f" {line}" in script for line in TRYING)


@in_docker
@pytest.mark.timeout(300)
async def test_the_readme_from_installing_to_an_answer_in_slack(world, newcomer):
    install, export, init, chat, init_for_slack, doctor, engine = FIRST_RUN
    config_file = newcomer.home / ".config/drew/drew.toml"
    newcomer.remove_containers_of(".local/state/drew")
    for line in (install, export, init):
        await newcomer.type(line)
    shutil.rmtree(newcomer.clone / "engine")
    assert "Answer 1." in await newcomer.type(chat)
    assert "drew:drew-review" in world.model.requests[0].conversation

    config_file.write_text(f"daily_spend_cap_usd = 20\n{config_file.read_text()}")
    answers = [("Slack channels", "#eng"), ("keep the ANTHROPIC_API_KEY", ""), *slack_and_app_answers(newcomer)]
    await newcomer.answer_init(init_for_slack, config_file.parent, answers)
    config = load_config(config_file)
    assert (config.daily_spend_cap_usd, config.github.app_id) == (20, world.github.app_id)

    assert "No check failed." in await newcomer.type(doctor)
    newcomer.start(engine)
    await ask_in_slack(world)
    await newcomer.start("drew-console").shows("where is the cart?")


@in_docker
@pytest.mark.timeout(300)
async def test_the_set_up_guide_on_linux_without_slack(world, newcomer):
    """It ends as the README does. The test of Compose gives a first `drew init` the answers for Slack."""
    install, init, build, *ending = ON_LINUX
    assert ending == FIRST_RUN[-2:]
    config_folder = newcomer.home / ".config/drew"
    has_installed(newcomer, install)
    answers = [("The repository", "acme/shop"), ("Slack channels", ""), ("Anthropic API key", KEY)]
    await newcomer.answer_init(init, config_folder, [*answers, *slack_and_app_answers(newcomer)[2:]])
    config = load_config(config_folder / "drew.toml")
    assert config.slack is None and config.github.commands and config.github.app_id == world.github.app_id
    assert not list(config_folder.glob("secrets/SLACK*"))

    # Where the image was built with no registry, it is built from the same bases, so that every layer is in the cache.
    if has_image(world.containers.client.api, "drew-ci-base"):
        build += " --build-arg BASE_IMAGE=drew-ci-base --build-arg MICROMAMBA_IMAGE=drew-ci-base"
    # Docker keeps a cache of its own for builds that have a proxy.
    assert "Built drew-worker:" in await newcomer.type(f"env -u HTTPS_PROXY -u HTTP_PROXY {build}")

    assert "--channel" in await newcomer.type("drew init --help")
    # Without the second command, bash would give its place to drew, which looks at its parent to tell the shell.
    await newcomer.type("drew --install-completion; test -s ~/.bash_completions/drew.sh")


def use_compose_beside_the_stand_ins(world, newcomer):
    has_plugin = subprocess.run(["docker", "compose", "version"], capture_output=True).returncode == 0
    standalone = shutil.which("docker-compose")
    require(not (has_plugin or standalone) and "Docker Compose is not installed")
    require(
        not has_image(world.containers.client.api, "drew-engine")
        and "the image drew-engine is missing: run `docker build --file engine/Dockerfile --tag drew-engine .`"
    )
    if not has_plugin:
        docker = newcomer.home / ".local/bin/docker"
        compose = f'[ "$1" = compose ] && shift && exec {standalone} "$@"'
        docker.write_text(f'#!/bin/sh\n{compose}\nexec {shutil.which("docker")} "$@"\n')
        docker.chmod(0o755)
    # The proxy is on this machine's loopback. The test runs the health check itself, and so waits for no interval.
    override = "services: {engine: {network_mode: host, healthcheck: {interval: 1h}}}"
    (newcomer.clone / "override.yaml").write_text(override)
    name = f"drew-test-{world.paths.installation}"
    newcomer.env |= {
        "COMPOSE_FILE": f"compose.yaml{os.pathsep}override.yaml",
        "COMPOSE_PROJECT_NAME": name,
        "DREW_CONTAINER": name,
    }
    return name


@in_docker
@pytest.mark.timeout(300)
async def test_the_set_up_guide_with_compose_and_a_turn_that_outlives_the_engines_container(world, newcomer):
    make_home, init, up, export, doctor = WITH_COMPOSE
    name = use_compose_beside_the_stand_ins(world, newcomer)
    await newcomer.type(make_home)
    try:
        await newcomer.answer_init(init, newcomer.home / "drew", first_answers(newcomer))
        assert [file.stat().st_mode & 0o777 for file in newcomer.home.glob("drew/secrets/*")] == 4 * [0o600]
        newcomer.remove_containers_of("drew/state")
        await newcomer.type(up)
        await newcomer.type(export)
        await world.slack.connected()
        assert "No check failed." in await newcomer.type(doctor)

        held = world.model.hold()
        thread = await world.thread(f"<@{world.slack.bot_user}> where is the cart?")
        await held.reached()
        await newcomer.type(f"{up} --force-recreate")
        held.release("In cart.py.")
        await thread.expect("In cart.py.")
        assert len(list(newcomer.home.glob("drew/state/chats/*/turns/*"))) == 1

        assert "Answer" in await newcomer.type("echo hello | drew chat --turn -")
        await newcomer.start("drew-console").shows("where is the cart?")
        container = world.containers.client.containers.get(name)
        form, *health_check = container.attrs["Config"]["Healthcheck"]["Test"]
        health = await asyncio.to_thread(container.exec_run, health_check)
        assert (form, health.exit_code) == ("CMD", 0), health.output
        assert container.attrs["HostConfig"]["RestartPolicy"]["Name"] == "unless-stopped"
    finally:
        await newcomer.type("docker compose down --volumes --timeout 5")


@with_light_cli
async def test_installed_from_a_git_url_it_runs_a_turn(world, tmp_path):
    def install():
        source, venv = copy_source(tmp_path / "source"), venv_that_borrows(tmp_path / "venv")
        git(source, "init", "--quiet")
        git(source, "add", "--all")
        git(source, "commit", "--quiet", "--message", "Release")
        offline = ("--no-index", "--no-deps", "--no-build-isolation")
        pip = (venv / "bin/python", "-m", "pip", "--quiet")
        subprocess.run([*pip, "install", "--no-compile", *offline, f"git+file://{source}"], check=True)
        shutil.rmtree(source)
        assert not list(venv.glob("lib/*/site-packages/tests"))
        return venv / "bin/drew"

    world.command = await asyncio.to_thread(install)
    world.configure(slack=None)
    assert (await world.drew("chat", "--turn", "where is the cart?")).out == "Answer 1.\n"
