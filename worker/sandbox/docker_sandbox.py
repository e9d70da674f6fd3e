"""A turn as a container with no network, no privilege and no secret."""

import asyncio
import contextlib
import math
import os
from collections.abc import Callable
from pathlib import Path
from typing import Any

from docker import APIClient
from docker.errors import APIError, ImageNotFound, NotFound
from docker.types import LogConfig
from docker.types import Mount as DockerMount

from drew.config.schema import Repo
from drew.errors import DrewError, Unavailable
from drew.host.docker import (
    DockerHost,
    container_user,
    cpus_for_turn,
    docker_host,
    security_options,
    user_namespace,
    why_unusable,
)
from drew.host.images import TOOLS, folders_to_own, variables_with_tools
from drew.host.paths import SOCKET_VOLUME_PATH, Paths, socket_volume
from drew.wording.restart import setting
from worker.image.build import NAME, has_image, image_tag
from worker.image.tools_volume import fill_tools_volume, tools_mount
from worker.sandbox.docker_api import DockerApi
from worker.sandbox.image_keeper import ImageKeeper
from worker.sandbox.interface import Launch, Mount
from worker.sandbox.ownership import give_tree
from worker.sandbox.pulls import Pulls
from worker.sandbox.repository_images import NO_HEALTHCHECK, FittedImage, RepositoryImages

INSTALLATION_LABEL = "drew.installation"
CHAT_LABEL = "drew.chat"
# On a service's container: the id of its turn's.
SERVICE_LABEL = "drew.service-of"
_CONFLICT = 409
# Long enough for a registry to refuse, and short enough that `stop` is not kept waiting.
_WAIT_FOR_PULL_S = 5
_SCRATCH_SPACE = "rw,exec,nosuid,nodev,mode=1777"
_REMOVAL_TRIES = 100
_MOST_PROCESSES = 2048
# The image has no account for the turn's user, and tools that want its name try these before they fail.
_USER_NAME = {"USER": "drew", "LOGNAME": "drew"}
_ENV_AS_ROOT = {
    # Without this the CLI refuses to skip permission prompts for root.
    "IS_SANDBOX": "1",
    # As root, tar restores owners, which takes a capability that the container lacks.
    "TAR_OPTIONS": "--no-same-owner",
}


class DockerSandbox:
    def __init__(self, audit_dir: Path, docker: DockerApi) -> None:
        self._installation = Paths(audit_dir).installation
        self.docker = docker
        self.pulls = Pulls(docker)
        self._image = ImageKeeper(docker)
        self._own_images = RepositoryImages(docker)
        self._host: DockerHost | None = None

    def _name(self, chat_id: str) -> str:
        # Docker lets only one container have a name. That is what keeps a chat from ever having two.
        return f"drew-{self._installation}-{chat_id}"

    def labels(self, chat_id: str) -> dict[str, str]:
        return {INSTALLATION_LABEL: self._installation, CHAT_LABEL: chat_id}

    async def container_id(self, chat_id: str) -> str:
        return str((await self.docker.call(lambda api: api.inspect_container(self._name(chat_id))))["Id"])

    async def host(self) -> DockerHost:
        """The answer is cached until the next `check`."""
        return self._host or await self._read_host()

    async def _read_host(self) -> DockerHost:
        try:
            self._host = await self.docker.call(lambda api: docker_host(api.info(), api.api_version))
        except APIError as error:
            raise Unavailable(f"Docker said: {error.explanation}") from error
        return self._host

    async def check(self) -> str:
        host = await self._read_host()
        if problem := why_unusable(host):
            raise DrewError(problem)
        if not await self.docker.call(has_image):
            is_stale = await self.docker.call(lambda api: has_image(api, NAME))
            problem = "is stale: it was built for another version of DREW" if is_stale else "is missing"
            raise DrewError(f"The worker image {problem}. Run `drew image build`.")
        return f"Docker {host.version}, image {image_tag()}"

    async def system(self, repo: Repo) -> str:
        """An image's id covers its architecture. A tag can be moved."""
        try:
            image = await self.docker.call(lambda api: api.inspect_image(repo.image or image_tag()))  # type: ignore[no-untyped-call]
        except APIError as error:
            raise DrewError(f"Docker said: {error.explanation}") from error
        return str(image["Id"])

    async def check_image(self, name: str) -> None:
        """Pulls it if need be, however long that takes. Raises `DrewError` if no turn can run in it."""
        try:
            await self._fit(name, "IMAGE", patience_s=None)
        except APIError as error:
            raise DrewError(f"Docker said: {error.explanation}") from error

    async def _fit(self, name: str, chat_id: str, patience_s: float | None) -> FittedImage:
        try:
            image = await self.pulls.image(name, patience_s)
        except DrewError as error:
            raise DrewError(f"The repository's `image` cannot be had: {error}") from None
        await self.docker.call(lambda api: fill_tools_volume(api, image_tag()))
        return await self._own_images.fit(name, image, await self.host(), self.labels(chat_id))

    async def launch(self, launch: Launch) -> None:
        host, own = await self.host(), None
        try:
            if launch.repo.image:
                own = await self._fit(launch.repo.image, launch.turn.chat, _WAIT_FOR_PULL_S)
            await self.docker.call(lambda api: self._create_and_start(api, launch, host, own))
        except APIError as error:
            if error.status_code == _CONFLICT:
                raise Unavailable("The chat's last container is still being removed.") from error
            if isinstance(error, ImageNotFound) and own:
                self._own_images.forget()
                raise Unavailable(f"The repository's `image`, {launch.repo.image}, has just been pruned.") from error
            if isinstance(error, ImageNotFound):
                await self._image.rebuild()
            raise DrewError(f"Docker said: {error.explanation}") from error

    def _create_and_start(self, api: APIClient, launch: Launch, host: DockerHost, own: FittedImage | None) -> None:
        fill_tools_volume(api, image_tag())
        uid, gid = container_user(host, (os.getuid(), os.getgid()))
        # An engine that is not root runs its turns as its own user, who owns the folders already.
        if os.getuid() == 0:
            uid, gid = _give_folders_to_user(launch, uid, gid)
        paths = {name: _path_in_container(path, launch.mounts) for name, path in launch.path_env.items()}
        user_env = (_USER_NAME | _ENV_AS_ROOT) if uid == 0 else _USER_NAME
        hosts = Mount(launch.entrypoint.with_name("hosts"), "/etc/hosts")
        mounts = [*map(_docker_mount, (*launch.mounts, hosts)), tools_mount(image_tag())]
        env = {**user_env, **launch.env, **paths, "DREW_CLAUDE": f"{TOOLS}/bin/claude"}
        if host.can_limit_cpu:
            env["DREW_CORES"] = str(math.ceil(cpus_for_turn(host, launch.repo.cpus)))
        if own:
            env |= variables_with_tools({**own.variables, **env}, own.survey.git)
        in_memory = {"/tmp": _SCRATCH_SPACE}
        # Whatever mode is asked for, it gets that of the image's folder.
        for folder in folders_to_own(own.survey) - {mount["Target"] for mount in mounts} if own else ():
            in_memory[folder] = f"{_SCRATCH_SPACE},uid={uid},gid={gid}"
        container = api.create_container(
            own.id if own else image_tag(),
            name=self._name(launch.turn.chat),
            labels=self.labels(launch.turn.chat),
            entrypoint=[f"{TOOLS}/bin/python3", "-I", "-S", _path_in_container(launch.entrypoint, launch.mounts)],
            user=f"{uid}:{gid}",
            working_dir=_path_in_container(launch.workdir, launch.mounts),
            environment=env,
            healthcheck=NO_HEALTHCHECK,
            # Otherwise the SDK copies the operator's proxy settings, passwords included, into the container.
            use_config_proxy=False,
            # With no network to set up at all, Docker starts the container sooner. It then writes no /etc/hosts.
            network_disabled=True,
            hostname="drew",
            host_config=api.create_host_config(
                network_mode="none",
                cap_drop=["ALL"],
                security_opt=security_options(host),
                userns_mode=user_namespace(host),
                read_only=True,
                init=True,
                tmpfs=in_memory,
                # The agent can write to the container's output, which Docker keeps on its own disk.
                log_config=LogConfig(type=LogConfig.types.JSON, config={"max-size": "1m"}),
                mounts=mounts,
                **limits_for(host, launch.repo.memory, launch.repo.cpus),
            ),
        )
        api.start(container["Id"])

    async def is_running(self, chat_id: str) -> bool:
        try:
            found = await self.docker.call(lambda api: api.inspect_container(self._name(chat_id)))
        except NotFound:
            return False
        except APIError as error:
            raise Unavailable(f"Docker said: {error.explanation}") from error
        return bool(found["State"]["Running"])

    async def interrupt(self, chat_id: str) -> None:
        with contextlib.suppress(APIError):
            await self.docker.call(lambda api: api.kill(self._name(chat_id), "SIGTERM"))

    async def exit_reason(self, chat_id: str) -> str:
        def examine(api: APIClient) -> str:
            if api.inspect_container(self._name(chat_id))["State"]["OOMKilled"]:
                return f"it ran out of memory ({setting('memory')})"
            last_line: bytes = api.logs(self._name(chat_id), tail=1)
            return last_line.decode(errors="replace").strip()

        try:
            return await self.docker.call(examine)
        except APIError:
            return ""

    async def remove(self, chat_id: str) -> None:
        """The turn's container goes first, because no service can start without it."""
        await self._remove(self._name(chat_id))
        labels = [SERVICE_LABEL, *(f"{name}={value}" for name, value in self.labels(chat_id).items())]
        try:
            services = await self.docker.call(lambda api: api.containers(all=True, filters={"label": labels}))
        except APIError as error:
            raise Unavailable(f"Docker said: {error.explanation}") from error
        await asyncio.gather(*(self._remove(service["Id"]) for service in services))

    async def _remove(self, container: str) -> None:
        for _ in range(_REMOVAL_TRIES):
            try:
                return await self.docker.call(lambda api: api.remove_container(container, force=True, v=True))
            except NotFound:
                return None
            except APIError:
                # Another removal is under way, or the container is just starting or exiting.
                await asyncio.sleep(0.05)
        raise Unavailable(f"Docker cannot remove the container {container}.")

    async def sweep(self, is_wanted: Callable[[str], bool]) -> None:
        ours = f"{INSTALLATION_LABEL}={self._installation}"
        containers = await self.docker.call(lambda api: api.containers(all=True, filters={"label": ours}))
        ids = {container["Id"] for container in containers}
        for container in containers:
            is_orphan = container["Labels"].get(SERVICE_LABEL, container["Id"]) not in ids
            # Removed by id, because by now the name may belong to the chat's next turn.
            if is_orphan or not is_wanted(container["Labels"].get(CHAT_LABEL, "")):
                await self._remove(container["Id"])


def limits_for(host: DockerHost, memory: str, cpus: float | None) -> dict[str, Any]:
    """Asked for a limit that the kernel lacks, some runtimes refuse to start the container."""
    return {
        "mem_limit": memory if host.can_limit_memory else None,
        "memswap_limit": memory if host.can_limit_swap else None,
        "nano_cpus": int(cpus_for_turn(host, cpus) * 1e9) if host.can_limit_cpu else None,
        "pids_limit": _MOST_PROCESSES if host.can_limit_processes else None,
    }


def _give_folders_to_user(launch: Launch, uid: int, gid: int) -> tuple[int, int]:
    """Gives the writable folders to that user, and returns the user that the turn is to run as.

    A folder that is shared from a Mac, or over a network, may refuse or ignore a change of owner.
    """
    folders = [mount.source for mount in launch.mounts if mount.writable or mount.from_turns]
    for folder in folders:
        give_tree(folder, uid, gid)
    # git changes the mode of its files, which only their owner may. But no turn runs as the machine's root.
    if (checkout := launch.workdir.stat()).st_uid != 0:
        uid, gid = checkout.st_uid, checkout.st_gid or gid
    for folder in folders:
        if folder.stat().st_uid != uid:
            # `audit_dir` keeps everyone else out.
            with contextlib.suppress(OSError):
                folder.chmod(0o777)
    return uid, gid


def _path_in_container(path: Path, mounts: tuple[Mount, ...]) -> str:
    mount = max((mount for mount in mounts if path.is_relative_to(mount.source)), key=lambda m: len(m.source.parts))
    return str(mount.target / path.relative_to(mount.source))


def _docker_mount(mount: Mount) -> DockerMount:
    if mount.source == SOCKET_VOLUME_PATH and socket_volume():
        return DockerMount(mount.target, socket_volume(), "volume", read_only=True)
    return DockerMount(mount.target, str(mount.source), "bind", read_only=not mount.writable)
