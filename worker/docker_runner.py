"""A turn as a container with no network, no privilege and no secret."""

import asyncio
import contextlib
import os
from collections.abc import Callable
from pathlib import Path

from docker import APIClient
from docker.errors import APIError, NotFound
from docker.types import Mount as DockerMount

from drew.errors import DrewError, Unavailable
from drew.paths import SOCKET_VOLUME_PATH, Paths, socket_volume
from worker.docker_api import DockerApi
from worker.image.build import NAME, claude_volume, has_image, image_tag
from worker.sandbox import Launch, Mount

INSTALLATION_LABEL = "drew.installation"
CHAT_LABEL = "drew.chat"
_CONFLICT = 409
_REMOVAL_TRIES = 100


def worker_user() -> tuple[int, int]:
    """The engine's own user, so that it can delete what a turn wrote. Root can do that whoever wrote it."""
    return (os.getuid(), os.getgid()) if os.getuid() else (1000, 1000)


class DockerSandbox:
    def __init__(self, audit_dir: Path, docker: DockerApi) -> None:
        self._installation = Paths(audit_dir).installation
        self._docker = docker

    def _name(self, chat_id: str) -> str:
        # Docker lets only one container have a name. That is what keeps a chat from ever having two.
        return f"drew-{self._installation}-{chat_id}"

    async def check(self) -> str:
        version = await self._docker.call(lambda api: api.version()["Version"])
        if not await self._docker.call(has_image):
            is_stale = await self._docker.call(lambda api: has_image(api, NAME))
            problem = "is stale: it was built for another version of DREW" if is_stale else "is missing"
            raise DrewError(f"The worker image {problem}. Run `drew image build`.")
        return f"Docker {version}, image {image_tag()}"

    async def launch(self, launch: Launch) -> None:
        try:
            await self._docker.call(lambda api: self._create_and_start(api, launch))
        except APIError as error:
            if error.status_code == _CONFLICT:
                raise Unavailable("The chat's last container is still being removed.") from error
            raise DrewError(f"Docker said: {error.explanation}") from error

    def _create_and_start(self, api: APIClient, launch: Launch) -> None:
        uid, gid = worker_user()
        for mount in launch.mounts:
            if mount.writable:
                os.chown(mount.source, uid, gid)
        paths = {name: _inside(path, launch.mounts) for name, path in launch.path_env.items()}
        hosts = Mount(launch.entrypoint.with_name("hosts"), "/etc/hosts")
        container = api.create_container(
            launch.repo.image or image_tag(),
            name=self._name(launch.turn.chat),
            labels={INSTALLATION_LABEL: self._installation, CHAT_LABEL: launch.turn.chat},
            entrypoint=["/usr/bin/python3", "-I", "-S", _inside(launch.entrypoint, launch.mounts)],
            user=f"{uid}:{gid}",
            working_dir=_inside(launch.workdir, launch.mounts),
            environment={**launch.env, **paths, "DREW_CLAUDE": "claude"},
            # Else the SDK copies the operator's proxy settings, passwords included, into the container.
            use_config_proxy=False,
            # With no network to set up at all, Docker starts the container sooner. It then writes no /etc/hosts.
            network_disabled=True,
            hostname="drew",
            host_config=api.create_host_config(
                network_mode="none",
                cap_drop=["ALL"],
                security_opt=["no-new-privileges"],
                read_only=True,
                init=True,
                tmpfs={"/tmp": "rw,exec,nosuid,nodev,mode=1777"},
                mem_limit=launch.repo.memory,
                memswap_limit=launch.repo.memory,
                pids_limit=2048,
                mounts=[*map(_docker_mount, (*launch.mounts, hosts)), claude_volume()],
            ),
        )
        api.start(container["Id"])

    async def is_running(self, chat_id: str) -> bool:
        try:
            found = await self._docker.call(lambda api: api.inspect_container(self._name(chat_id)))
        except NotFound:
            return False
        except APIError as error:
            raise Unavailable(f"Docker said: {error.explanation}") from error
        return bool(found["State"]["Running"])

    async def interrupt(self, chat_id: str) -> None:
        with contextlib.suppress(APIError):
            await self._docker.call(lambda api: api.kill(self._name(chat_id), "SIGTERM"))

    async def post_mortem(self, chat_id: str) -> str:
        def examine(api: APIClient) -> str:
            if api.inspect_container(self._name(chat_id))["State"]["OOMKilled"]:
                return "it ran out of memory (`memory` in the config)"
            last_line: bytes = api.logs(self._name(chat_id), tail=1)
            return last_line.decode(errors="replace").strip()

        try:
            return await self._docker.call(examine)
        except APIError:
            return ""

    async def remove(self, chat_id: str) -> None:
        await self._remove(self._name(chat_id))

    async def _remove(self, container: str) -> None:
        for _ in range(_REMOVAL_TRIES):
            try:
                return await self._docker.call(lambda api: api.remove_container(container, force=True, v=True))
            except NotFound:
                return None
            except APIError:
                # Another removal is under way, or the container is just starting or exiting.
                await asyncio.sleep(0.05)
        raise Unavailable(f"Docker cannot remove the container {container}.")

    async def sweep(self, is_wanted: Callable[[str], bool]) -> None:
        ours = f"{INSTALLATION_LABEL}={self._installation}"
        for container in await self._docker.call(lambda api: api.containers(all=True, filters={"label": ours})):
            # By id: by the time this is asked, the name may belong to the chat's next turn.
            if not is_wanted(container["Labels"].get(CHAT_LABEL, "")):
                await self._remove(container["Id"])


def _inside(path: Path, mounts: tuple[Mount, ...]) -> str:
    mount = max((mount for mount in mounts if path.is_relative_to(mount.source)), key=lambda m: len(m.source.parts))
    return str(mount.target / path.relative_to(mount.source))


def _docker_mount(mount: Mount) -> DockerMount:
    if mount.source == SOCKET_VOLUME_PATH and socket_volume():
        return DockerMount(mount.target, socket_volume(), "volume", read_only=True)
    return DockerMount(mount.target, str(mount.source), "bind", read_only=not mount.writable)
