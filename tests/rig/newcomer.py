"""Somebody who types the manual's commands into a terminal, on a machine that has never had DREW.

The commands name the real services, as the manual does. A proxy on loopback leads those names to the stand-ins.
"""

import contextlib
import html
import os
import re
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

from tests.rig.containers import DockerContainers
from tests.rig.terminal import Terminal
from tests.rig.waiting import until
from tests.standins.model import KEY

ROOT = Path(__file__).parents[2]
SHIPPED = ("drew", "engine", "skills", "tui", "worker")
# With another socket than the default, Compose needs DREW_DOCKER_SOCKET as the docker command needs DOCKER_HOST.
INHERITED = ("GIT_CONFIG", "DOCKER_", "DREW_DOCKER_SOCKET")


def shell_blocks(page):
    """Each block of commands on a page of the manual, as its lines without their comments."""
    blocks = re.findall(r"(?ms)^```sh\n(.*?)^```", (ROOT / page).read_text())
    return [[line for typed in block.splitlines() if (line := re.sub(r"\s*#\s.*", "", typed))] for block in blocks]


def copy_source(folder):
    for name in SHIPPED:
        shutil.copytree(ROOT / name, folder / name, ignore=shutil.ignore_patterns("__pycache__"))
    for name in ("pyproject.toml", "README.md", ".gitignore", "compose.yaml"):
        shutil.copy(ROOT / name, folder)
    return folder


def venv_that_borrows(folder):
    """It has links to every package of this environment but DREW."""
    subprocess.run([sys.executable, "-m", "venv", "--without-pip", folder], check=True)
    site_packages = next(folder.glob("lib/*/site-packages"))
    for package in Path(pytest.__file__).parents[1].iterdir():
        if "drew" not in package.name:
            (site_packages / package.name).symlink_to(package)
    return folder


class Newcomer(contextlib.ExitStack):
    def __init__(self, world, company):
        super().__init__()
        self.world = world
        self.home = world.folder / "home"
        self.clone = copy_source(self.home / "clone")
        for public, stand_in in (
            ("https://api.anthropic.com", world.model.url),
            ("https://api.github.com", world.github.url),
            ("https://github.com", world.github.url),
            ("https://slack.com", world.slack.api_url),
        ):
            company.publish(public, stand_in)
        self.env = {
            **{name: value for name, value in os.environ.items() if name.startswith(INHERITED)},
            **company.environment,
            "NO_PROXY": "127.0.0.1",
            "HOME": str(self.home),
            "PATH": os.pathsep.join((str(self.home / ".local/bin"), self._path_without_drew())),
            # pipx reaches no index: it finds the dependencies in this environment.
            "PIPX_SHARED_LIBS": str(self._pipx_libraries()),
            "PIP_NO_INDEX": "1",
            "PIP_NO_DEPS": "1",
            "PIP_DISABLE_PIP_VERSION_CHECK": "1",
            # pipx installs twice, the first time only to learn the name. Python compiles what it imports.
            "PIP_COMPILE": "0",
            # pip reads this one the wrong way round: 0 turns the isolation off.
            "PIP_NO_BUILD_ISOLATION": "0",
        }

    def _path_without_drew(self):
        (self.home / ".local/bin").mkdir(parents=True)
        (self.home / ".local/bin/pipx").symlink_to(Path(sys.executable).with_name("pipx"))
        return os.pathsep.join(one for one in os.get_exec_path() if not Path(one, "drew").exists())

    def _pipx_libraries(self):
        folder = venv_that_borrows(self.home / "pipx-shared")
        # By this file's age pipx decides whether to download a newer pip.
        (folder / "bin/pip").touch()
        return folder

    def remove_containers_of(self, audit_dir):
        """When the test is over."""
        self.callback(DockerContainers(self.home / audit_dir).close)

    def start(self, line):
        terminal = Terminal(["bash", "-ec", line], self.world, self.env, self.clone)
        self.callback(terminal.close)
        return terminal

    async def type(self, line):
        """Runs a line to its end, and returns what it showed."""
        if line.startswith("export "):
            return self._export(line)
        terminal = self.start(line)
        await terminal.succeeds()
        return terminal.screen

    def _export(self, line):
        secrets = {"ANTHROPIC_API_KEY": KEY, "GITHUB_TOKEN": self.world.github.token}
        filled = re.sub(r"(\w+)=…", lambda blank: f"{blank[1]}={secrets[blank[1]]}", line)
        listed = subprocess.check_output(["bash", "-ec", f"{filled}; env -0"], env=self.env, text=True)
        self.env = dict(entry.split("=", 1) for entry in listed.split("\0") if entry)
        return ""

    async def answer_init(self, line, config_folder, answers):
        """`answers` are the questions that must come, in order, each with what is typed."""
        terminal = self.start(line)
        for question, typed in answers:
            await terminal.shows(question)
            # The last space is written once a hidden prompt has thrown away what was typed before it.
            await until(lambda: terminal.screen.endswith(": "), "the end of the question")
            terminal.press((typed(config_folder) if callable(typed) else typed).encode() + b"\n")
        await terminal.succeeds()

    def create_github_app(self, config_folder):
        """Presses the page's button, and returns the address that GitHub then leads to."""
        page = html.unescape((config_folder / "create-github-app.html").read_text())
        state = re.search(r"https://github.com/organizations/acme/settings/apps/new\?state=(\w+)", page)[1]
        self.world.github.manifest_codes.add("c0de")
        return f"https://github.com/settings/apps?code=c0de&state={state}"
