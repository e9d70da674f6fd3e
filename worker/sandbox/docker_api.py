"""The Docker SDK blocks and is not thread-safe: this gives it its own threads, and a client for each."""

import asyncio
import os
import threading
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import TypeVar

import docker
from docker.context import ContextAPI
from docker.errors import APIError, DockerException

from drew.errors import Unavailable

T = TypeVar("T")

_DEFAULT_ADDRESS = "unix:///var/run/docker.sock"
# Rootless Docker, Podman, Docker Desktop, Colima, OrbStack and Rancher Desktop.
_OTHER_SOCKETS = (
    "$XDG_RUNTIME_DIR/docker.sock",
    "$XDG_RUNTIME_DIR/podman/podman.sock",
    "$HOME/.docker/run/docker.sock",
    "$HOME/.docker/desktop/docker.sock",
    "$HOME/.colima/default/docker.sock",
    "$HOME/.orbstack/run/docker.sock",
    "$HOME/.rd/docker.sock",
)


class DockerApi:
    def __init__(self) -> None:
        # Threads are made as needed. A call about a stuck container holds one for a minute, and must delay no other.
        self._executor = ThreadPoolExecutor(max_workers=128, thread_name_prefix="docker")
        self._thread = threading.local()
        self._clients: list[docker.DockerClient] = []

    async def call(self, work: Callable[[docker.APIClient], T]) -> T:
        """`APIError` is Docker's answer. `Unavailable` means that there was none."""
        return await asyncio.get_running_loop().run_in_executor(self._executor, self._call, work)

    def _call(self, work: Callable[[docker.APIClient], T]) -> T:
        try:
            if not hasattr(self._thread, "client"):
                self._thread.client = docker.from_env()
                # Docker is on this machine, so no call need search the environment for a proxy or a login.
                self._thread.client.api.trust_env = False
                self._clients.append(self._thread.client)
            return work(self._thread.client.api)
        except APIError:
            raise
        except (DockerException, OSError) as error:
            raise Unavailable("Docker does not answer.") from error

    def close(self) -> None:
        self._executor.shutdown(wait=False, cancel_futures=True)
        for client in self._clients:
            client.close()


def docker_address() -> str:
    """Where the SDK looks for Docker: DOCKER_HOST, else the current context, else the usual socket."""
    address = os.environ.get("DOCKER_HOST") or ContextAPI.kwargs_from_context().get("base_url") or _DEFAULT_ADDRESS
    return str(address).removeprefix("http+")


def advice_for_silent_docker() -> str:
    address = docker_address()
    if not address.startswith("unix:"):
        return f"DREW tried {address}, and needs a Docker on its own machine. Check DOCKER_HOST and `docker context`."
    socket = Path(address.removeprefix("unix://"))
    # Not `Path.exists`, which raises for a folder that this user may not enter.
    if os.path.exists(socket) and not os.access(socket, os.R_OK | os.W_OK):  # noqa: PTH110
        return f"This user may not open {socket}. Add the user to the group `docker`, and log in again."
    for other in (Path(os.path.expandvars(path)) for path in _OTHER_SOCKETS):
        if other != socket and os.path.exists(other):  # noqa: PTH110
            return f"DREW tried {socket}. Start it, or use the other socket here with DOCKER_HOST=unix://{other}"
    return f"Start it, and check that this user may use it (`docker info`). DREW tried {socket}."
