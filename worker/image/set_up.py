"""A repository's set-up, from inside its own sandbox: the operator's command, or the plan of `setup = "auto"`."""

import contextlib
import json
import os
import signal
import socket
import subprocess
import sys
import tempfile
import threading
import time
from pathlib import Path
from typing import IO, Any

# Python runs isolated here, so the staged copy of this package is not on its path.
sys.path.insert(0, str(Path(__file__).parents[2]))

from worker.image.checkout.contents import route_contents
from worker.image.checkout.further import further_repos
from worker.image.checkout.git import Git, GitFailed
from worker.image.checkout.submodules.listing import own_source
from worker.image.environment.causes import cause_in
from worker.image.environment.installing import install
from worker.image.environment.own_image import adapt_to_image
from worker.image.network.company_ca import trust_company_ca
from worker.image.network.gateway_link import point_tools_at_gateway
from worker.image.setup_client import Refused, post
from worker.image.supervisor import CannotGoOn, Supervisor

_REPORT_EVERY_S = 0.5
_LOG_BYTES = 2500
# Of each end of the output, in which the cause is looked for.
_SEARCHED_BYTES = 100_000
_GRACE_S = 0.5


class Reporter:
    def __init__(self) -> None:
        self._step = -1

    def report(self, step: int, **more: object) -> None:
        """No step runs before the host has heard that its hosts are sealed."""
        self._step = step
        self._send(**more)

    def _send(self, **more: object) -> None:
        while True:
            # The engine is there, but busy.
            with contextlib.suppress(socket.timeout, BlockingIOError):
                post({"step": self._step, **more})
                return
            time.sleep(_REPORT_EVERY_S)

    def end_with_the_engine(self) -> None:
        """No later engine would take the result, and there may be none to remove this sandbox."""
        with contextlib.suppress(OSError, Refused):
            while True:
                time.sleep(_REPORT_EVERY_S)
                self._send()
        os.kill(os.getpid(), signal.SIGTERM)


class Scripts:
    """Runs scripts, and keeps the end of the output of the first that failed."""

    def __init__(self, supervisor: Supervisor) -> None:
        self._supervisor = supervisor
        self.log = ""
        self.title = ""

    def run(self, title: str, script: str) -> str:
        self.title = title
        with tempfile.TemporaryFile() as output:
            child = subprocess.Popen(
                ["/bin/sh", "-ec", script],
                stdin=subprocess.DEVNULL,
                stdout=output,
                stderr=subprocess.STDOUT,
                start_new_session=True,
            )
            try:
                self._supervisor.wait(child, _GRACE_S)
            finally:
                # Under the process runner, nothing else ends what it has left in the background.
                with contextlib.suppress(ProcessLookupError, PermissionError):
                    os.killpg(child.pid, signal.SIGKILL)
                printed = _both_ends(output)
                if child.returncode != 0:
                    self.log = self.log or printed[-_LOG_BYTES:].decode(errors="replace").strip()
        if child.returncode == 0:
            return ""
        # The thread shows 800 characters, and a step also has its title and a refusal beside these.
        return cause_in(printed.decode(errors="replace"), 500 if title else 800) or f"exit code {child.returncode}"


def _both_ends(output: IO[bytes]) -> bytes:
    size = output.seek(0, os.SEEK_END)
    output.seek(0)
    if size <= 2 * _SEARCHED_BYTES:
        return output.read(size)
    start = output.read(_SEARCHED_BYTES)
    output.seek(size - _SEARCHED_BYTES)
    return start + b"\n" + output.read(_SEARCHED_BYTES)


def _connect(scratch: Path, is_written: bool) -> None:
    if further := further_repos():
        os.environ["DREW_REPOS_DIR"] = str(further[0].folder.parents[1])
    own_remote = f"{os.environ['DREW_REMOTE'].rsplit('/', 2)[0]}/{os.environ['DREW_REPO']}.git"
    os.environ["DREW_REMOTE"] = own_remote
    point_tools_at_gateway(scratch, further)
    trust_company_ca(scratch)
    adapt_to_image()
    if not is_written:
        # Installers that find a GitHub token send it to GitHub, which then refuses even public downloads.
        for name in [name for name in os.environ if name.startswith(("GH_", "ANTHROPIC_"))]:
            del os.environ[name]
        # Nothing listens in this sandbox, so an index on loopback can only be the host's.
        os.environ.update(no_proxy="", NO_PROXY="")


def main() -> None:
    supervisor, reporter, out = Supervisor(), Reporter(), Path(os.environ["DREW_OUT_DIR"])
    job: dict[str, Any] = json.loads(Path(os.environ["DREW_JOB_FILE"]).read_bytes())
    scripts, is_complete = Scripts(supervisor), False
    with tempfile.TemporaryDirectory(prefix="drew-", dir="/tmp") as scratch:
        _connect(Path(scratch), "command" in job)
        threading.Thread(target=reporter.end_with_the_engine, daemon=True).start()
        try:
            if "command" in job:
                with contextlib.suppress(GitFailed):
                    route_contents(Git(supervisor), own_source())
                error = scripts.run("", job["command"])
            else:
                error = install(supervisor, job, scripts.run, reporter.report)
            is_complete = True
        except CannotGoOn as ended:
            cause = "it ran out of time" if ended.ending == "timeout" else ended.detail or "it was stopped"
            error = f"{scripts.title}: {cause}" if scripts.title else cause
        except (GitFailed, OSError, Refused) as failure:
            error = str(failure)
    (out / "result.tmp").write_text(json.dumps({"error": error, "log": scripts.log, "is_complete": is_complete}))
    (out / "result.tmp").rename(out / "result.json")


if __name__ == "__main__":
    main()
