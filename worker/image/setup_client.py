"""Asks the host for the repository's set-up, which runs in a sandbox of its own, and waits for it."""

import contextlib
import json
import os
import socket
import time
from collections.abc import Callable
from pathlib import Path
from typing import Any

from worker.image.supervisor import POLL_S, CannotGoOn, Supervisor

_SILENCE_S = 2
# The set-up has the same limit and starts later. Only if it ends first can it say where it was.
_LONGER_THAN_SETUP_S = 15


class Refused(Exception):
    """Its message is what the gateway said."""


def post(message: "dict[str, Any]", path: str = "/setup") -> "dict[str, Any]":
    """Raises `OSError` while the engine is away. It is written by hand because importing http.client takes 20 ms."""
    body = json.dumps(message).encode()
    head = f"POST {path} HTTP/1.0\r\nx-api-key: {os.environ['DREW_TURN_TOKEN']}\r\nContent-Length: {len(body)}\r\n\r\n"
    with socket.socket(socket.AF_UNIX) as gateway:
        gateway.settimeout(_SILENCE_S)
        gateway.connect(os.environ["DREW_GATEWAY_SOCKET"])
        gateway.sendall(head.encode() + body)
        with gateway.makefile("rb") as stream:
            response = stream.read()
    status, text = response[9:12], response.partition(b"\r\n\r\n")[2].decode(errors="replace")
    if status not in (b"200", b"503", b""):
        raise Refused(_sentence_in(text))
    try:
        reply: dict[str, Any] = json.loads(text)
    except ValueError:
        raise ConnectionError(text) from None
    return reply


def _sentence_in(body: str) -> str:
    """The gateway refuses in JSON, and a desk behind it in plain text."""
    try:
        return str(json.loads(body)["message"])
    except (ValueError, KeyError, TypeError):
        return body


def ask(supervisor: Supervisor, **details: object) -> "dict[str, Any]":
    """Returns the host's last reply. The wait has its own time limit, and the turn's starts anew after it."""
    request = {"id": os.urandom(8).hex(), "repo": os.environ["DREW_REPO"], **details}
    supervisor.start_clock("DREW_SETUP_TIMEOUT_S")
    supervisor.deadline += _LONGER_THAN_SETUP_S
    try:
        return until_done(supervisor, lambda: post(request))
    except Refused as refusal:
        return {"error": str(refusal)}
    except CannotGoOn as ended:
        with contextlib.suppress(OSError, Refused):
            post({**request, "gives_up": True})
        if ended.ending != "timeout":
            raise
        return {"error": "it ran out of time"}
    finally:
        supervisor.start_clock("DREW_TIMEOUT_S")


def until_done(supervisor: Supervisor, ask_host: "Callable[[], dict[str, Any]]") -> "dict[str, Any]":
    """Asks again, through any restart of the engine, for as long as the host says what it is still doing."""
    shown = ""
    while True:
        supervisor.raise_if_ended()
        try:
            reply = ask_host()
        except OSError:
            time.sleep(POLL_S)
            continue
        if (doing := reply.get("doing", "")) != shown:
            _show_progress(shown := doing)
        if not doing:
            return reply


def _show_progress(doing: str) -> None:
    """A line in the transcript, from which the thread's progress message is made. Claude Code may not be writing it."""
    if folder := os.environ.get("DREW_OUT_DIR"):
        with Path(folder, "transcript.jsonl").open("a") as transcript:
            transcript.write(json.dumps({"type": "setup", "doing": doing}) + "\n")
