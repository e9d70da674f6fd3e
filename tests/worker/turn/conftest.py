import pytest


@pytest.fixture
def eager_watch(monkeypatch):
    """An engine in the test's process finds a lost sandbox, a deleted socket or a large file without its usual rest."""
    monkeypatch.setattr("engine.runtime.own_files._LOOK_EVERY_S", 0.05)
    monkeypatch.setattr("worker.turn.local_runner._LIVENESS_EVERY_S", 0.1)
    monkeypatch.setattr("worker.turn.local_runner._REAP_GRACE_S", 0)
    monkeypatch.setattr("worker.turn.disk_guard._SHORTEST_REST_S", 0.1)
    monkeypatch.setattr("worker.turn.disk_guard._COUNTING_SHARE", 0.2)
