"""The Docker SDK blocks and is not thread-safe: this gives it its own threads, and a client for each."""

import asyncio
import threading
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from typing import TypeVar

import docker
from docker.errors import APIError, DockerException

from drew.errors import Unavailable

T = TypeVar("T")


class DockerApi:
    def __init__(self) -> None:
        self._executor = ThreadPoolExecutor(max_workers=8, thread_name_prefix="docker")
        self._thread = threading.local()
        self._clients: list[docker.DockerClient] = []

    async def call(self, work: Callable[[docker.APIClient], T]) -> T:
        """`APIError` is Docker's answer. `Unavailable` means that there was none."""
        return await asyncio.get_running_loop().run_in_executor(self._executor, self._call, work)

    def _call(self, work: Callable[[docker.APIClient], T]) -> T:
        try:
            if not hasattr(self._thread, "client"):
                self._thread.client = docker.from_env()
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
