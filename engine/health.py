"""How each thing that the engine depends on is doing."""

import structlog

from drew.protocol import Check

log = structlog.get_logger()


class Health:
    def __init__(self) -> None:
        self.checks: dict[str, Check] = {}

    def report(self, name: str, ok: bool | None, detail: str) -> None:
        """Logs a change of state once, however often it is reported."""
        before = self.checks.get(name)
        self.checks[name] = Check(ok, detail)
        if before is None or before.ok != ok:
            state = {True: "up", False: "down", None: "off"}[ok]
            (log.warning if ok is False else log.info)(f"{name} is {state}", detail=detail)

    def clear(self, name: str) -> None:
        """For a check that is shown only while it fails."""
        self.checks.pop(name, None)
