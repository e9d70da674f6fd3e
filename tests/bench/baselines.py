"""The floor: Claude Code with nothing around it, given the same tools and the same model."""

import asyncio
import os
import shlex
import subprocess
import uuid

from tests.rig import programs
from tests.standins.model import KEY
from worker.image.build import claude_volume, image_tag
from worker.image.entrypoint import TOOLS


async def run(*argv, **options):
    process = await asyncio.create_subprocess_exec(
        *argv, stdin=subprocess.DEVNULL, stdout=subprocess.DEVNULL, **options
    )
    assert await process.wait() == 0, argv


class Bare:
    """One session in one folder. Its first run starts the session, and each later one resumes it."""

    def __init__(self, world):
        self._world = world
        self._session, self._runs = str(uuid.uuid4()), 0
        self._home = world.folder / self._session
        self.checkout = self._home / "checkout"
        self._home.mkdir()
        self._env = {"HOME": str(self._home), "IS_SANDBOX": "1", "CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC": "1"}
        self._env |= {"ANTHROPIC_API_KEY": KEY, "ANTHROPIC_BASE_URL": world.model.url}

    async def clone(self):
        await run("git", "clone", "--quiet", f"file://{self._world.repo.path}", self.checkout)

    def _flags(self):
        self._runs += 1
        session = ("--resume" if self._runs > 1 else "--session-id", self._session)
        return ["-p", "why?", *session, "--model", "opus", "--permission-mode", "bypassPermissions", "--tools", TOOLS]

    async def on_host(self):
        await run(programs.claude(), *self._flags(), cwd=self.checkout, env=self._env | {"PATH": os.defpath})

    async def in_container(self, with_volume=False):
        volume = [f"--volume={claude_volume()['Source']}:{claude_volume()['Target']}:ro"] * with_volume
        shared = [f"--volume={path}:{path}" for path in (self._home, self._world.repo.path)]
        options = [
            *shared,
            *(f"--env={name}={value}" for name, value in self._env.items()),
            f"--workdir={self.checkout}",
        ]
        script = f"git fetch --quiet && exec claude {shlex.join(self._flags())}"
        user = f"--user={os.getuid()}:{os.getgid()}"
        await run("docker", "run", "--rm", "--network=host", user, *options, *volume, image_tag(), "sh", "-c", script)
