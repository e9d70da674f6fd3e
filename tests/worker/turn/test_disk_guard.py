"""The watch over one turn's files, on real folders and with no sandbox."""

import sys
import tempfile

import pytest

from drew.host.paths import Paths
from worker.sandbox.workspace import Workspace
from worker.turn import disk_guard

MB = 2**20


@pytest.mark.parametrize(("written_bytes", "cause"), [(1000, None), (MB, "limit")])
async def test_the_turn_after_an_overflow_is_stopped_only_if_it_writes_much(
    tmp_path, monkeypatch, written_bytes, cause
):
    monkeypatch.setattr(disk_guard, "_SHORTEST_REST_S", 0)
    paths = Paths(tmp_path)
    workspace = Workspace(paths.chat("A"))
    for folder in (workspace.checkout, workspace.inputs(2), workspace.out(2)):
        folder.mkdir(parents=True)
    (workspace.checkout / "old").write_bytes(bytes(2 * MB))
    # The disk's clock is coarse, and a file of the same tick counts as the turn's.
    while (workspace.checkout / "old").stat().st_ctime >= workspace.out(2).stat().st_mtime:
        workspace.out(2).touch()

    disk_guard.write_share(workspace, 2, limit_bytes=MB, follows_overflow=True)
    with disk_guard.DiskGuard().watching(workspace, 2, paths.turn("A", 2)) as watch:
        (workspace.checkout / "new").write_bytes(bytes(written_bytes))
        overflow = await watch.final_overflow()
    assert (overflow and overflow.cause) == cause


@pytest.mark.skipif(sys.platform != "linux", reason="open files are seen through /proc")
async def test_a_file_that_a_process_in_the_checkout_has_deleted_but_keeps_open_counts(tmp_path, monkeypatch):
    monkeypatch.setattr(disk_guard, "_SHORTEST_REST_S", 0)
    paths = Paths(tmp_path)
    workspace = Workspace(paths.chat("A"))
    for folder in (workspace.checkout, workspace.inputs(1), workspace.out(1), workspace.outbox(1)):
        folder.mkdir(parents=True)
    monkeypatch.chdir(workspace.checkout)

    disk_guard.write_share(workspace, 1, limit_bytes=MB, follows_overflow=False)
    with (
        disk_guard.DiskGuard().watching(workspace, 1, paths.turn("A", 1)) as watch,
        tempfile.TemporaryFile(dir=workspace.checkout, buffering=0) as deleted,
    ):
        deleted.write(bytes(MB * 3 // 5))
        (workspace.outbox(1) / "rest").write_bytes(bytes(MB * 3 // 5))
        assert (await watch.final_overflow()).cause == "limit"
