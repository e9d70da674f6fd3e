"""Asks the host for the turn's services, which start while the checkout is prepared, and waits for them."""

import contextlib
import os
import socket
from pathlib import Path
from typing import Any

from worker.image.setup_client import Refused, post, until_done
from worker.image.supervisor import CannotGoOn, Supervisor

# The name of an abstract socket. The services share the turn's network, and end when they no longer see it there.
TURN_MARK = "drew-turn"
_LISTENING = "0A"


class Services:
    def __init__(self, record: "dict[str, Any]") -> None:
        """Has them started, if the turn has any."""
        self._record = record
        self._is_wanted = bool(os.environ.get("DREW_SERVICES"))
        if self._is_wanted and os.environ["DREW_PLACE"] == "docker":
            self._mark = socket.socket(socket.AF_UNIX)
            self._mark.bind(f"\0{TURN_MARK}")
            with contextlib.suppress(OSError, Refused):
                post({}, "/services")

    def wait(self, supervisor: Supervisor) -> str:
        """Returns the header's lines. The wait has its own time limit, and the turn's starts anew after it."""
        if not self._is_wanted:
            return ""
        supervisor.start_clock("DREW_SETUP_TIMEOUT_S")
        try:
            reply = until_done(supervisor, lambda: post({"listeners": _listeners()}, "/services"))
        except (Refused, CannotGoOn) as error:
            if isinstance(error, CannotGoOn) and error.ending != "timeout":
                raise
            cause = f"did not start: {error if isinstance(error, Refused) else 'it took too long'}"
            faults = [{"name": name, "cause": cause} for name in os.environ["DREW_SERVICES"].split()]
            reply = {"lines": [f"The services {cause}."], "faults": faults}
        supervisor.start_clock("DREW_TIMEOUT_S")
        self._record.update(services="\n".join(reply["lines"])[:6000], service_faults=reply["faults"])
        return "".join(f"[DREW] {line}\n" for line in reply["lines"])

    def note_exits(self) -> None:
        """Of those that exited during the turn. Its end does not wait for an engine that is away."""
        if "service_faults" in self._record:
            with contextlib.suppress(OSError, Refused):
                faults = (*self._record["service_faults"], *post({"is_last": True}, "/services")["faults"])
                self._record["service_faults"] = list({fault["name"]: fault for fault in faults}.values())


def _listeners() -> "list[tuple[int, bool]]":
    """Each port, and whether it is open on every address."""
    tables = (table for table in (Path("/proc/net/tcp"), Path("/proc/net/tcp6")) if table.exists())
    rows = (line.split() for table in tables for line in table.read_text().splitlines()[1:])
    addresses = (row[1].split(":") for row in rows if row[3] == _LISTENING)
    return [(int(port, 16), int(address, 16) == 0) for address, port in addresses]
