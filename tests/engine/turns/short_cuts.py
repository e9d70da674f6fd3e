"""Ways to reach a state of a real runner without the wait, or the further turn, that would lead to it."""

import math
from unittest import mock

from drew.chats.upkeep import cleanup
from tests.rig.waiting import until
from worker.turn import local_runner


def reap_at_once(monkeypatch):
    monkeypatch.setattr(local_runner, "_LIVENESS_EVERY_S", 0.05)
    monkeypatch.setattr(local_runner, "_REAP_GRACE_S", 0)


async def evict(world, thread):
    """The janitor takes the disk for low, until it has saved and deleted the chat's checkout."""
    with mock.patch.object(cleanup, "LOW_DISK_BYTES", math.inf):
        await world.tick()
        await until(lambda: thread.chat.workspace.evicted, "the eviction")
