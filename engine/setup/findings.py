"""What `drew doctor` prints."""

import contextlib
from collections.abc import Iterator

from drew.errors import DrewError, Unavailable
from engine.cli.common import show


class Findings:
    def __init__(self) -> None:
        self.failures = 0

    def ok(self, subject: str, detail: str) -> None:
        show(f"ok    {subject}: {detail}")

    def note(self, subject: str, detail: str) -> None:
        show(f"note  {subject}: {detail}")

    def fail(self, subject: str, cause_and_fix: str) -> None:
        self.failures += 1
        show(f"FAIL  {subject}: {cause_and_fix}")

    @contextlib.contextmanager
    def checking(self, subject: str) -> Iterator[None]:
        """A failure ends its block, since what follows there depends on it, and the other checks go on."""
        try:
            yield
        except DrewError as problem:
            self.fail(subject, str(problem))
        except Unavailable as outage:
            self.fail(subject, f"{outage} Check that it is up and that this machine can reach it.")
