"""One turn's services: starts them, waits until they are ready, and stops one that fills the disk."""

import asyncio
import contextlib
import math
import re
import shlex
import time
from collections.abc import Mapping, Sequence
from typing import Any

from docker.errors import APIError

from drew.errors import DrewError, Unavailable
from drew.host.room import size_in_bytes
from drew.model.turns.turn import ServiceFault
from drew.secret_shapes import with_secret_shapes_masked
from drew.services.choice import harmless_env, port_clashes, without_secrets
from drew.services.readiness import (
    LIST_PROCESSES,
    Listener,
    check_of,
    exposed_ports,
    is_serving,
    listening,
    must_pass_for_s,
    ports_of,
)
from drew.wording.turns import services as words
from worker.gateway.request import run_uncancelled
from worker.sandbox.pulls import Pulls
from worker.services.containers import ServiceContainer

_LOG_CHARS = 1500
# The exit codes of a command that is not executable, or is not found.
_CANNOT_RUN = (126, 127)
_COLOURS = re.compile(r"\x1b\[[0-9;]*[A-Za-z]")
_COUNT_EVERY_S = 2
_FIRST_LAYER_COUNT_S = 10
_LONGEST_PAUSE_S = 1
_GIVEN_UP_AFTER_S = 30


class ServiceGroup:
    def __init__(self, containers: Sequence[ServiceContainer], pulls: Pulls) -> None:
        self._containers = containers
        self._pulls = pulls
        self._listeners: Sequence[Listener] = ()
        self._heard = {container: asyncio.Event() for container in containers}
        self._heard_at = -math.inf
        self._too_large: set[ServiceContainer] = set()
        # The names of those that are being started.
        self.waiting: list[str] = []

    def hear(self, listeners: Sequence[Listener]) -> None:
        """Each time, every service that is not ready is checked once. So none is while the turn has other work."""
        self._listeners, self._heard_at = listeners, time.monotonic()
        for event in self._heard.values():
            event.set()

    async def start(self) -> list[str | ServiceFault]:
        """For each service, a sentence on how it runs, or why it does not."""
        self.waiting = [container.service.name for container in self._containers]
        found = dict(zip(self._containers, await asyncio.gather(*map(self._image, self._containers)), strict=True))
        exposed = {
            one.service.name: exposed_ports({} if isinstance(image, str) else image.get("Config") or {})
            for one, image in found.items()
        }
        clashes = port_clashes([one.service for one in found], exposed)

        async def start(container: ServiceContainer, image: Mapping[str, Any] | str) -> str | ServiceFault:
            name = container.service.name
            try:
                if name in clashes:
                    return ServiceFault(name, words.port_taken(*clashes[name]))
                if isinstance(image, str):
                    return ServiceFault(name, words.not_started(image))
                await run_uncancelled(container.start(image))
                return await self._until_ready(container, image.get("Config") or {})
            except (APIError, Unavailable) as error:
                return ServiceFault(name, words.not_started(_masked(_cause(error), container)))
            finally:
                self.waiting.remove(name)

        return await asyncio.gather(*(start(container, image) for container, image in found.items()))

    async def _image(self, container: ServiceContainer) -> Mapping[str, Any] | str:
        try:
            return await self._pulls.image(container.service.image)
        except (APIError, DrewError, Unavailable) as error:
            return _cause(error)

    async def _until_ready(self, container: ServiceContainer, config: Mapping[str, Any]) -> str | ServiceFault:
        service, heard = container.service, self._heard[container]
        ports, check = ports_of(service, exposed_ports(config)), check_of(service, config)
        heard.clear()
        await heard.wait()
        began, passes_since = time.monotonic(), None
        while True:
            heard.clear()
            listeners = self._listeners
            code, processes = await container.run(["/bin/sh", "-c", LIST_PROCESSES]) or (0, "")
            check_code = None
            if check:
                check_code, failure = await _run_check(container, check, has_shell=code not in _CANNOT_RUN)
            else:
                failure = words.nothing_listens(ports) if ports and not listening(ports, listeners) else ""
            if fault := await self._exit_of(container):
                return fault
            # Until the real server listens, the entrypoint may still be installing the check's program.
            if check_code in _CANNOT_RUN and is_serving(processes, ports, listeners):
                return ServiceFault(service.name, words.check_cannot_run(_masked(failure, container)))
            now = time.monotonic()
            passes_since = None if failure else passes_since or now
            if passes_since and now - passes_since >= must_pass_for_s(processes, ports, listeners):
                open_ports = listening(ports, self._listeners) or sorted(ports)
                return words.running(service.name, service.image, open_ports, harmless_env(service), service.turn_env)
            if now - began > service.ready_timeout_s:
                last_check = _masked(failure or words.STILL_INITIALISING, container)
                return await _fault(container, words.not_ready(service.ready_timeout_s, last_check))
            # Each check starts two programs, which takes CPU time from a service that is starting.
            await asyncio.sleep(min((now - began) / 4, _LONGEST_PAUSE_S))
            await heard.wait()

    async def _exit_of(self, container: ServiceContainer) -> ServiceFault | None:
        state = await container.state()
        if state is None or state["Status"] != "exited":
            return None
        if container in self._too_large:
            return await _fault(container, words.over_disk_limit(container.service.disk))
        return await _fault(container, words.OUT_OF_MEMORY if state["OOMKilled"] else words.exited(state["ExitCode"]))

    async def exits(self) -> list[ServiceFault]:
        return list(filter(None, await asyncio.gather(*map(self._exit_of, self._containers))))

    async def keep_within_disk(self) -> None:
        """Runs until it is cancelled."""
        await asyncio.gather(*map(self._keep_within_disk, self._containers))

    async def _keep_within_disk(self, container: ServiceContainer) -> None:
        layer, count_layer_at = 0, time.monotonic() + _FIRST_LAYER_COUNT_S
        while True:
            await asyncio.sleep(_COUNT_EVERY_S)
            # Counting would slow its start, and until then no agent has given it work. But a turn that gives up
            # asks no more, and leaves its services waiting for good.
            if self.waiting and time.monotonic() - self._heard_at < _GIVEN_UP_AFTER_S:
                count_layer_at = time.monotonic() + _FIRST_LAYER_COUNT_S
                continue
            with contextlib.suppress(APIError, Unavailable):
                if (began := time.monotonic()) >= count_layer_at:
                    layer = await container.layer_bytes()
                    count_layer_at = began + 10 * (time.monotonic() - began)
                if layer + await container.volume_bytes() > size_in_bytes(container.service.disk):
                    self._too_large.add(container)
                    await container.kill()
                    return


async def _run_check(container: ServiceContainer, check: str | list[str], has_shell: bool) -> tuple[int | None, str]:
    """Its exit code if it has one, and why it fails if it does."""
    if isinstance(check, str):
        try:
            check = ["/bin/sh", "-c", check] if has_shell else shlex.split(check)
        except ValueError as error:
            return None, str(error)
    if (result := await container.run(check)) is None:
        return None, words.CHECK_HANGS
    return result[0], words.check_failed(*result) if result[0] else ""


async def _fault(container: ServiceContainer, cause: str) -> ServiceFault:
    return ServiceFault(container.service.name, cause, _masked(await container.log(), container).strip()[-_LOG_CHARS:])


def _masked(text: str, container: ServiceContainer) -> str:
    return with_secret_shapes_masked(without_secrets(_COLOURS.sub("", text), container.service).encode()).decode()


def _cause(error: Exception) -> str:
    return f"Docker said: {error.explanation}"[:500] if isinstance(error, APIError) else str(error)
