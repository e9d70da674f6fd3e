"""The real local runner over a sandbox that runs nothing, and a gateway that serves nothing."""

import asyncio
from unittest.mock import AsyncMock, create_autospec

from worker.gateway.server import Gateway
from worker.turn import local_runner


class FakeSandbox:
    def __init__(self):
        self.image = "sha256:old"
        # Set, each sandbox dies at once, for this reason.
        self.dies_of = None
        self.log = []
        self._running = set()

    async def system(self, repo):
        return self.image

    async def launch(self, launch):
        self.log.append(f"launch {self.image}")
        if self.dies_of is None:
            self._running.add(launch.turn.chat)
            self._out = launch.path_env["DREW_OUT_DIR"]
            self._message = launch.path_env["DREW_MESSAGE_FILE"]

    async def is_running(self, chat_id):
        if chat_id in self._running and self._message.exists():
            (self._out / "started").touch()
        return chat_id in self._running

    async def exit_reason(self, chat_id):
        return self.dies_of or ""

    async def remove(self, chat_id):
        if chat_id in self._running:
            self._running.remove(chat_id)
            self.log.append("remove")

    async def sweep(self, is_wanted):
        for chat_id in [name for name in self._running if not is_wanted(name)]:
            await self.remove(chat_id)


def runner_over(sandbox, config, folder, monkeypatch):
    monkeypatch.setattr(local_runner, "stage_runtime", lambda _: folder)
    for pause in ("_LIVENESS_EVERY_S", "_REAP_GRACE_S"):
        monkeypatch.setattr(local_runner, pause, 0)
    gateway = create_autospec(Gateway, instance=True)
    gateway.folder, gateway.mirrors, gateway.times_folder_was_deleted = folder, {}, 0
    gateway.ends_a_request = lambda _turn, within_s: asyncio.sleep(within_s, False)
    return local_runner.LocalRunner(config, sandbox, gateway, AsyncMock(), lambda: 0)
