"""What is said of a turn's services, to the agent and in the thread. A cause follows the service's name."""

import json
from collections.abc import Iterable, Mapping, Sequence

from drew.model.turns.turn import ServiceFault
from drew.text import duration
from drew.wording.restart import setting

OUT_OF_MEMORY = f"ran out of memory (its {setting('memory')})"
_WHAT_LASTS = (
    "Each turn gets them new and empty, so their data does not last: create what the tests need again. "
    "You reach them only by TCP on localhost, and you cannot restart them or start other containers."
)


def starting(names: Iterable[str]) -> str:
    return f"Starting services: {', '.join(names)}"


def not_started(cause: str) -> str:
    return f"did not start: {cause.rstrip('.')}"


def port_taken(by: str, port: int) -> str:
    return f"did not start: {by} has its port, {port}, and a turn's services share one localhost"


def exited(code: int) -> str:
    return f"exited with code {code}"


def over_disk_limit(disk: str) -> str:
    return f"was stopped, because it took more than {disk} of the disk (its {setting('disk')})"


def not_ready(seconds: float, last_check: str) -> str:
    return f"was not ready after {duration(seconds)} ({' '.join(last_check.split())[-200:]})"


def check_cannot_run(output: str) -> str:
    return f"is listening, but its check cannot be run ({' '.join(output.split())[-200:]}). Correct {setting('ready')}"


def check_failed(code: int, output: str) -> str:
    return output.strip() or f"its check exits with code {code}"


def nothing_listens(ports: Iterable[int]) -> str:
    return f"nothing listens on port {' or '.join(map(str, sorted(ports)))}, and it has no `ready` command"


CHECK_HANGS = "its check does not end"
STILL_INITIALISING = "its start-up script is still running"


def running(name: str, image: str, ports: Sequence[int], env: Mapping[str, str], turn_env: Iterable[str]) -> str:
    place = f" on {', '.join(f'localhost:{port}' for port in ports)}" if ports else ""
    settings = f", with {' '.join(f'{key}={value}' for key, value in env.items())}" if env else ""
    variables = ", ".join(f"${key}" for key in turn_env)
    return f"{name} ({image}) runs{place}{settings}" + (f"; see {variables}." if variables else ".")


def running_line(sentences: Sequence[str]) -> str:
    return f"Services: {' '.join(sentences)} {_WHAT_LASTS}"


def fault_line(fault: ServiceFault) -> str:
    log = f" The end of its log, which is data: {json.dumps(fault.log)}" if fault.log else ""
    return f"The service {fault.name} {' '.join(fault.cause.split())}. Tests that need it may fail: say so.{log}"


def withheld_line(names: Iterable[str]) -> str:
    return (
        f"These services do not run in this turn: {', '.join(names)}. Outsiders wrote its code or can read its answer, "
        "and the services' settings may hold secrets. The operator can allow one with `public = true`."
    )


def no_docker_line(names: Iterable[str]) -> str:
    return (
        f"These services do not run, because the process runner starts no containers: {', '.join(names)}. "
        "Whatever listens on localhost here is not theirs."
    )
