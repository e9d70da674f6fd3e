"""The question before a fetch, when no answer comes."""

import socket
import threading

import pytest

from worker.image.checkout.comparison import compare_refs
from worker.image.supervisor import CannotGoOn, Supervisor


@pytest.fixture
def supervisor(tmp_path, monkeypatch):
    # A socket's path must be short.
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("DREW_GATEWAY_SOCKET", "gateway.sock")
    monkeypatch.setenv("DREW_REMOTE", "https://github.example/acme/shop.git")
    monkeypatch.setenv("DREW_TURN_TOKEN", "token")
    monkeypatch.setenv("DREW_TIMEOUT_S", "100")
    return Supervisor(stop_signals=())


@pytest.fixture
def silent_gateway(supervisor):
    with socket.create_server("gateway.sock", family=socket.AF_UNIX) as listener:
        yield listener


def test_an_engine_that_is_away_leaves_it_to_the_fetch(supervisor):
    assert compare_refs(supervisor, b"HEAD a\n") == (b"", "")


def test_an_engine_that_dies_before_it_answers_leaves_it_to_the_fetch(supervisor, silent_gateway):
    def hang_up():
        with silent_gateway.accept()[0] as connection:
            connection.recv(4096)

    threading.Thread(target=hang_up).start()
    assert compare_refs(supervisor, b"HEAD a\n") == (b"", "")


def test_the_wait_for_an_answer_ends_with_the_turn(supervisor, silent_gateway):
    supervisor.deadline = 0
    with pytest.raises(CannotGoOn):
        compare_refs(supervisor, b"HEAD a\n")
