"""Runs the sandbox's child processes, and ends them when the turn is stopped or runs out of time."""

import contextlib
import os
import signal
import subprocess
import tempfile
import threading
import time
from collections.abc import Sequence
from typing import IO

LINGER_AFTER_RESULT_S = 3
GRACE_AFTER_INTERRUPT_S = 2
POLL_S = 0.1


class CannotGoOn(Exception):
    """The turn cannot go on. `ending` and `detail` go into its exit record."""

    def __init__(self, ending: str, detail: str = "") -> None:
        self.ending, self.detail = ending, detail


class Supervisor:
    def __init__(self, stop_signals: "tuple[int, ...]" = (signal.SIGTERM,)) -> None:
        self.start_clock("DREW_TIMEOUT_S")
        # When Claude Code printed its result, or 0 while it is still working.
        self.result_at = 0.0
        self._stopping = False
        for signum in stop_signals:
            signal.signal(signum, self._on_stop)

    def start_clock(self, limit_variable: str) -> None:
        self.deadline = time.monotonic() + float(os.environ[limit_variable])

    def _on_stop(self, *_: object) -> None:
        self._stopping = True

    def wait(self, child: "subprocess.Popen[bytes]", grace_s: float = GRACE_AFTER_INTERRUPT_S) -> None:
        # Popen.wait with a timeout polls, which would add up to 50 ms to every command.
        waiter = threading.Thread(target=child.wait, daemon=True)
        waiter.start()
        while waiter.is_alive():
            if ending := self._reason_to_end():
                # SIGINT first: only then does the CLI report its cost and leave a session that resumes.
                for signum in (signal.SIGINT, signal.SIGKILL):
                    with contextlib.suppress(ProcessLookupError):
                        os.killpg(child.pid, signum)
                    waiter.join(grace_s)
                raise CannotGoOn("stopped" if self._stopping else ending)
            waiter.join(POLL_S)

    def raise_if_ended(self) -> None:
        if ending := self._reason_to_end():
            raise CannotGoOn(ending)

    def _reason_to_end(self) -> str:
        now = time.monotonic()
        if self._stopping:
            return "stopped"
        if self.result_at and now > self.result_at + LINGER_AFTER_RESULT_S:
            # Claude Code has answered, and something keeps it from exiting.
            return "exited"
        return "timeout" if now > self.deadline else ""

    def run(self, *argv: str) -> "tuple[int, str]":
        """Returns the exit code, and stdout and stderr as one text."""
        with tempfile.TemporaryFile() as output:
            child = _start(argv, stdin=subprocess.DEVNULL, stdout=output, stderr=output)
            self.wait(child)
            return child.returncode, read_back(output)

    def run_script(self, script: str, most_chars: int) -> str:
        """Returns an excerpt of the script's output if it failed, and otherwise an empty string."""
        code, output = self.run("/bin/sh", "-ec", script)
        if code == 0:
            return ""
        return excerpt(output, most_chars) or f"exit code {code}"

    def capture(self, argv: "list[str]", input_bytes: bytes) -> "tuple[int, bytes, str]":
        """Returns the exit code, the exact bytes of stdout, and the text of stderr."""
        with tempfile.TemporaryFile() as stdin, tempfile.TemporaryFile() as stdout, tempfile.TemporaryFile() as stderr:
            stdin.write(input_bytes)
            stdin.seek(0)
            child = _start(argv, stdin=stdin, stdout=stdout, stderr=stderr)
            self.wait(child)
            stdout.seek(0)
            return child.returncode, stdout.read(), read_back(stderr)


def _start(
    argv: "Sequence[str]", stdin: "IO[bytes] | int", stdout: IO[bytes], stderr: IO[bytes]
) -> "subprocess.Popen[bytes]":
    # git's faults are known by their English words, and an image or a profile may choose another language.
    env = {**os.environ, "LANGUAGE": "C"} if argv[0] == "git" else None
    return subprocess.Popen(argv, stdin=stdin, stdout=stdout, stderr=stderr, env=env, start_new_session=True)


def excerpt(output: str, most_chars: int) -> str:
    """The first and last lines, joined into one. npm names the cause of a failure first, and pip names it last."""
    text = "\n".join(" ".join(line.split()) for line in output.splitlines() if line.strip())
    if len(text) > most_chars:
        half = (most_chars - len(" … ")) // 2
        head, tail = text[:half], text[-half:]
        # A line that is too long to keep whole is cut between words.
        head = head.rpartition("\n")[0] or head.rpartition(" ")[0] or head
        tail = tail.partition("\n")[2] or tail.partition(" ")[2] or tail
        text = f"{head} … {tail}"
    return text.replace("\n", " ")


def read_back(file: IO[bytes]) -> str:
    file.seek(0)
    return file.read().decode(errors="replace").strip()
