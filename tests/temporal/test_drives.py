import asyncio
import contextlib
from pathlib import Path
from unittest.mock import AsyncMock

import pytest
from temporalio.client import WorkflowHistory
from temporalio.worker import Replayer

from drew.control.protocol import GetHealth
from engine.prs.watcher import Watcher
from engine.temporal.workflows import PrDrive
from tests.conftest import in_memory
from tests.rig.doctor import run_doctor
from tests.rig.temporal import Drives
from tests.rig.waiting import until
from tests.standins.server import free_address

pytestmark = [in_memory, pytest.mark.slow]


def wakes(world):
    return sum(turn.record.messages[0].cause.kind == "wake" for turn in world.turns[1:] if turn.record)


def stalling_pr(world):
    world.github.rules.required_checks = ["never reports"]
    return world.open_pr()


@pytest.mark.parametrize("ending", ["merged", "dropped"])
async def test_a_workflow_lives_as_long_as_its_watch(world, temporal_server, ending):
    drives, pr = Drives(world, temporal_server), stalling_pr(world)
    thread = await world.watch(pr)
    drive = (await drives.asleep(pr.number)).drive
    assert (drive.chat, drive.phase, drive.next) == (thread.chat.id, "ci", "wake") and 840 < drive.sleep_s <= 900
    handle = await drives.handle(pr.number)
    assert handle.id == "drew-pr-drive-acme__shop-101"
    run_id = (await handle.describe()).run_id
    await world.restart()

    if ending == "merged":
        pr.merge()
    else:
        await thread.reply("stop watching")
    await world.tick()
    assert not (await handle.result()).drive.watched
    assert (await handle.describe()).run_id == run_id


async def test_a_webhook_signals_the_workflow_and_starts_it_if_it_is_gone(world, temporal_server, monkeypatch):
    monkeypatch.setattr(Watcher, "_each_repo", lambda *_, **__: asyncio.sleep(0))
    address, world.secrets["GITHUB_WEBHOOK_SECRET"] = free_address(), "secret"
    world.configure(github={"webhook_listen": address})
    drives, pr = Drives(world, temporal_server), stalling_pr(world)
    thread = await world.watch(pr)
    await until(lambda: thread.chat.watches[0].judged_at_turn == 1)
    await (await drives.handle(pr.number)).terminate()

    pr.comment("Please rename it.")
    await world.github.webhook(f"http://{address}/", "secret", "issue_comment", pr.payload("issue_comment"))
    await thread.expect_answer()
    assert (await drives.status(pr.number)).last_signal == "event"


async def test_a_restart_of_the_engine_and_the_server_within_a_stall_window_gives_one_wake(
    temporal_server, world, monkeypatch
):
    monkeypatch.setattr(Watcher, "_each_repo", lambda *_, **__: asyncio.sleep(0))
    drives, pr = Drives(world, temporal_server), stalling_pr(world)
    thread = await world.watch(pr)
    await drives.asleep(pr.number)
    run_id = (await (await drives.handle(pr.number)).describe()).run_id
    await world.stop()
    assert wakes(world) == 0

    temporal_server.kill()
    await asyncio.to_thread(temporal_server.start)
    await world.start(drive={"stall_after_s": 0.5})
    await until(lambda: any("is stuck" in post for post in thread.posts), timeout_s=100)
    assert wakes(world) == 1 and len(world.turns) == 2
    assert (await (await drives.handle(pr.number)).describe()).run_id == run_id


@contextlib.asynccontextmanager
async def forwarding(address, target):
    """Makes the server at `target` appear at `address`, which is quicker than starting one there."""
    writers = []

    async def copy(reader, writer):
        with contextlib.closing(writer), contextlib.suppress(ConnectionError):
            while data := await reader.read(2**16):
                writer.write(data)

    async def forward(reader, writer):
        far_reader, far_writer = await asyncio.open_connection(*target.split(":"))
        writers.extend((writer, far_writer))
        await asyncio.gather(copy(reader, far_writer), copy(far_reader, writer))

    async with await asyncio.start_server(forward, *address.split(":")):
        try:
            yield
        finally:
            for writer in writers:
                writer.close()


async def test_while_temporal_is_away_the_tick_drives_and_afterwards_the_workflows_are_caught_up(
    temporal_server, world, monkeypatch
):
    monkeypatch.setattr("engine.setup.doctor.run._check_repositories", AsyncMock())
    world.expect_warnings("temporal is down", "will try again")
    drives, pr = Drives(world, temporal_server), stalling_pr(world)
    world.configure(temporal={"address": (address := free_address())})
    await world.watch(pr)
    await world.advance(960)
    assert wakes(world) == 1 and (await world.call(GetHealth()))["temporal"]["ok"] is False
    assert "FAIL  Temporal: Temporal at" in str(await run_doctor(world))

    async def knows_of_the_wake():
        status = await drives.status(pr.number)
        return status and (status.drive.wakes, status.drive.next) == (1, "escalate")

    async with forwarding(address, temporal_server.address):
        await world.tick()
        await until(knows_of_the_wake, timeout_s=60)
        assert (await world.call(GetHealth()))["temporal"]["ok"] and "ok    Temporal" in str(await run_doctor(world))
        await world.stop()


async def test_a_recorded_history_replays():
    """Workflows like this one may be running when DREW is upgraded."""
    history = WorkflowHistory.from_json("recorded", Path(__file__).with_name("drive_history.json").read_text())
    assert len(history.events) > 30
    replay = await Replayer(workflows=[PrDrive]).replay_workflow(history, raise_on_replay_failure=False)
    assert replay.replay_failure is None
