"""A real Temporal server on loopback."""

import os
import shutil
import subprocess
import time

from temporalio.client import Client
from temporalio.service import RPCError

from engine.temporal.drives import workflow_id
from engine.temporal.workflows import Pr, PrDrive
from tests.rig.waiting import until
from tests.standins.server import free_address


class TemporalServer:
    def __init__(self, folder):
        self.address = free_address()
        self._folder = folder
        self._process = None

    def _command(self, *args):
        return {"args": [shutil.which("temporal"), *args], "env": {"HOME": str(self._folder), "PATH": os.defpath}}

    def start(self):
        options = (
            "--headless",
            "--port",
            self.address.rpartition(":")[2],
            "--db-filename",
            self._folder / "temporal.db",
        )
        quiet = {"stdout": subprocess.DEVNULL, "stderr": subprocess.DEVNULL}
        self._process = subprocess.Popen(**self._command("server", "start-dev", *options), **quiet)
        while self.run("workflow", "count").returncode:
            assert self._process.poll() is None, "The Temporal server did not start"
            time.sleep(0.1)

    def run(self, *args):
        return subprocess.run(**self._command(*args, "--address", self.address), capture_output=True, text=True)

    def kill(self):
        self._process.kill()
        self._process.wait()

    def namespace_for(self, world):
        """Workflow ids are the same in every test."""
        name = f"n{world.paths.installation}"
        assert self.run("operator", "namespace", "create", "--namespace", name).returncode == 0
        while self.run("workflow", "count", "--namespace", name).returncode:
            time.sleep(0.1)
        return name

    def __enter__(self):
        self.start()
        return self

    def __exit__(self, *_):
        self.kill()


class Drives:
    """The drives' workflows, as an operator of Temporal sees them."""

    def __init__(self, world, server, **settings):
        self._world = world
        self._settings = {"address": server.address, "namespace": server.namespace_for(world)}
        self._client = None
        world.configure(temporal=self._settings | settings)

    async def client(self):
        self._client = self._client or await Client.connect(
            self._settings["address"], namespace=self._settings["namespace"]
        )
        return self._client

    async def handle(self, number):
        return (await self.client()).get_workflow_handle_for(
            PrDrive.run, workflow_id(Pr(self._world.repo.name, number))
        )

    async def status(self, number):
        try:
            return await (await self.handle(number)).query(PrDrive.status)
        except RPCError:
            return None

    async def stepped(self):
        """Waits until each workflow's own timer has made it take a whole step from now on."""
        for number in [watch.pr for chat in self._world.state.chats.values() for watch in chat.watches]:
            first = await until(lambda number=number: self.status(number))

            async def has_stepped(number=number, first=first):
                status = await self.status(number)
                return status and (status.steps >= first.steps + 2 or not status.drive.watched)

            await until(has_stepped, f"the drive of #{number} to step")
