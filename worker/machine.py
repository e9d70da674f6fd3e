"""Everything that runs turns on one machine: its gateway, its sandbox and the runner over them."""

import contextlib
from collections.abc import AsyncIterator, Callable
from pathlib import Path

import aiohttp
import structlog

from drew.config import Config, Repo
from drew.errors import DrewError, Unavailable
from drew.grant import Authority
from drew.secrets import Secrets
from worker.docker_api import DockerApi
from worker.docker_runner import DockerSandbox
from worker.gateway.credentials import Credentials
from worker.gateway.server import Gateway
from worker.github_api import GitHubApi
from worker.image.build import build_image, check_built_on_worker, has_image
from worker.process_runner import ProcessSandbox
from worker.run_turn import LocalRunner

log = structlog.get_logger()


class Machine:
    def __init__(
        self,
        config: Config,
        secrets: Secrets,
        authority: Authority,
        http: aiohttp.ClientSession,
        clock: Callable[[], float],
    ) -> None:
        root = Path(config.audit_dir)
        self._docker = DockerApi() if config.runner == "docker" else None
        sandbox = DockerSandbox(root, self._docker) if self._docker else ProcessSandbox(root, config.claude_path)
        self.credentials = Credentials(config.github, secrets, GitHubApi(config.github.api_url, clock), clock)
        self.gateway = Gateway(config, secrets, self.credentials, authority, http)
        self.runner = LocalRunner(config, sandbox, self.gateway, authority)

    @contextlib.asynccontextmanager
    async def running(self) -> AsyncIterator[None]:
        try:
            async with self.gateway.listening():
                yield
        finally:
            self.credentials.api.close()
            if self._docker:
                self._docker.close()

    async def get_ready(self) -> str:
        """Builds the worker image if it is missing, and says what runs turns here."""
        with contextlib.suppress(Unavailable):
            if self._docker and not await self._docker.call(has_image):
                log.warning("building the worker image, which takes a few minutes")
                await self._docker.call(lambda api: build_image(api, lambda _: None, {}))
        return await self.check()

    async def check(self) -> str:
        try:
            return await self.runner.check()
        except Unavailable as outage:
            raise DrewError(f"{outage} Start it, and check that this user may use it (`docker info`).") from None

    async def check_image_of(self, repo: Repo) -> None:
        if self._docker and repo.image:
            await self._docker.call(lambda api: check_built_on_worker(api, repo.image))

    def mend_mirrors(self) -> None:
        """Only for the process that holds the lock on `audit_dir`, and before it runs a turn."""
        for mirror in self.gateway.mirrors.values():
            mirror.mend()

    async def fill_mirrors(self) -> None:
        """The first fetch of a large repository should not come out of a turn's time."""
        for mirror in self.gateway.mirrors.values():
            with contextlib.suppress(DrewError, Unavailable):
                await mirror.refresh()
