"""How a sandbox that was started before its turn waits for it. The turn begins when the host writes its message."""

import contextlib
import os
import socket
from pathlib import Path

from worker.image.preload import preload_git
from worker.image.supervisor import POLL_S, CannotGoOn, Supervisor

WAIT_PATH = "/standby"


def has_message() -> bool:
    return Path(os.environ["DREW_MESSAGE_FILE"]).exists()


def wait_for_message(supervisor: Supervisor) -> None:
    """The gateway answers when the message is there. If the engine dies, the connection ends, and so does the wait."""
    request = f"POST {WAIT_PATH} HTTP/1.0\r\nx-api-key: {os.environ['DREW_TURN_TOKEN']}\r\nContent-Length: 0\r\n\r\n"
    supervisor.deadline = float("inf")
    preload_git()
    with socket.socket(socket.AF_UNIX) as gateway, contextlib.suppress(OSError):
        gateway.connect(os.environ["DREW_GATEWAY_SOCKET"])
        gateway.sendall(request.encode())
        gateway.settimeout(POLL_S)
        while True:
            supervisor.raise_if_ended()
            with contextlib.suppress(socket.timeout):
                gateway.recv(1024)
                break
    if not has_message():
        raise CannotGoOn("stopped")
    supervisor.start_clock("DREW_TIMEOUT_S")
