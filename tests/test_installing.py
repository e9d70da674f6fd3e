"""DREW as people install it: from a wheel, from a git URL, and with Compose."""

import asyncio
import contextlib
import os
import shutil
import subprocess
import sys
import sysconfig
from pathlib import Path

import pytest

from tests.conftest import in_docker, require
from tests.rig.repository import git
from tests.rig.terminal import Terminal
from tests.rig.waiting import until
from worker.image.build import has_image

ROOT = Path(__file__).parents[1]
SHIPPED = ("drew", "engine", "skills", "tui", "worker")


def install(folder, how):
    """With no index: the dependencies are borrowed from this environment, and its own copy of DREW is not."""
    source, venv = folder / "source", folder / "venv"
    for name in SHIPPED:
        shutil.copytree(ROOT / name, source / name, ignore=shutil.ignore_patterns("__pycache__"))
    for name in ("pyproject.toml", "README.md", ".gitignore"):
        shutil.copy(ROOT / name, source)
    subprocess.run([sys.executable, "-m", "venv", "--without-pip", venv], check=True)
    next(venv.glob("lib/*/site-packages")).joinpath("borrowed.pth").write_text(sysconfig.get_path("purelib"))
    pip, offline = (venv / "bin/python", "-m", "pip", "--quiet"), ("--no-index", "--no-deps", "--no-build-isolation")
    if how == "wheel":
        subprocess.run([*pip, "wheel", *offline, "--wheel-dir", folder, source], check=True)
    else:
        git(source, "init", "--quiet")
        git(source, "add", "--all")
        git(source, "commit", "--quiet", "--message", "Release")
    what = next(folder.glob("*.whl")) if how == "wheel" else f"git+file://{source}"
    subprocess.run([*pip, "install", *offline, "--ignore-installed", what], check=True)
    shutil.rmtree(source)
    assert not list(venv.glob("lib/*/site-packages/tests"))
    return venv / "bin"


@in_docker
@pytest.mark.parametrize("how", ["wheel", "git"])
async def test_installed_outside_the_checkout(world, tmp_path, how):
    world.command = await asyncio.to_thread(install, tmp_path, how) / "drew"
    world.configure(slack=None)
    # The same arguments as the image was built with, so every layer is in the cache and nothing is fetched.
    bases = [f"--build-arg={name}=drew-ci-base" for name in ("BASE_IMAGE", "MICROMAMBA_IMAGE")]
    built = await world.drew("image", "build", *bases * has_image(world.containers.client.api, "drew-ci-base"))
    assert built.out.startswith("Built drew-worker:")
    assert (await world.drew("chat", "--turn", "where is the cart?")).out == "Answer 1.\n"
    assert "drew-review" in world.model.requests[0].conversation

    await world.start(as_process=True)
    with contextlib.closing(Terminal(world.command.with_name("drew-console"), world)) as terminal:
        await terminal.shows("where is the cart?")


class Compose:
    def __init__(self, world):
        self.name = f"drew-test-{world.paths.installation}"
        plugin = subprocess.run(["docker", "compose", "version"], capture_output=True).returncode == 0
        require(not (plugin or shutil.which("docker-compose")) and "Docker Compose is not installed")
        require(
            not has_image(world.containers.client.api, "drew-engine")
            and "the image drew-engine is missing: run `docker build --file engine/Dockerfile --tag drew-engine .`"
        )
        # The stand-ins are on this machine's loopback.
        override = world.folder / "override.yaml"
        override.write_text("services: {engine: {network_mode: host}}")
        files = ("--file", ROOT / "compose.yaml", "--file", override, "--project-name", self.name)
        self._command = (*(("docker", "compose") if plugin else ("docker-compose",)), *files)
        self._env = os.environ | {"DREW_HOME": str(world.folder), "DREW_CONTAINER": self.name}

    async def __call__(self, *args):
        pipes = {"stdin": subprocess.DEVNULL, "capture_output": True, "text": True}
        done = await asyncio.to_thread(subprocess.run, [*self._command, *args], env=self._env, **pipes)
        assert done.returncode == 0, done.stderr
        return done.stdout


@in_docker
@pytest.mark.timeout(240)
async def test_with_compose_from_init_to_a_turn_that_outlives_the_engines_container(world):
    compose, api = Compose(world), world.containers.client.api
    world.config_file.unlink()
    try:
        await compose(
            "run", "--rm", "-T", "engine", "drew", "init", "--repo", "acme/shop", "--github-api-url", world.github.url
        )
        world.configure(profiles={"review": {"env": {"CLAUDE_CODE_MAX_RETRIES": "10"}}})
        world.configure_repo(git_url=None)
        (world.folder / "secrets").mkdir()
        for name, value in world.secrets.items():
            (world.folder / "secrets" / name).write_text(value)
        await compose("up", "--detach")
        await world.slack.connected()

        held = world.model.hold()
        thread = await world.thread(f"<@{world.slack.bot_user}> where is the cart?")
        await held.reached()
        await compose("up", "--detach", "--force-recreate")
        held.release("In cart.py.")
        await thread.expect("In cart.py.")
        assert len(world.turns) == 1

        world.command = world.folder / "bin/drew"
        assert (await world.drew("chat", "--turn", "-", stdin=b"hello")).out.startswith("Answer")
        assert (await world.drew("doctor")).out.endswith("All is well.\n")
        with contextlib.closing(Terminal(world.folder / "bin/drew-console", world)) as terminal:
            await terminal.shows("where is the cart?")
        await until(lambda: api.inspect_container(compose.name)["State"]["Health"]["Status"] == "healthy", timeout_s=60)
        assert api.inspect_container(compose.name)["HostConfig"]["RestartPolicy"]["Name"] == "unless-stopped"
    finally:
        await compose("down", "--volumes", "--timeout", "5")
