"""GitHub's credentials, which never leave the host. An App's tokens are narrowed to one repository and capability."""

import asyncio
import base64
import contextlib
from collections import defaultdict
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import Any
from urllib.parse import urlsplit

from drew.config.schema import GitHub, Repo
from drew.config.secrets import Secrets
from drew.errors import DrewError, Unavailable
from drew.github.identity import UNKNOWN_IDENTITY, Identity, identity_of
from drew.github.responses import ApiResponse
from drew.github.values import owner_of
from drew.model.access import Capability
from drew.wording import github as wording
from worker.github.api import NOT_MODIFIED, GitHubApi, GitHubRefused, Json, graphql_url
from worker.github.app_tokens import AppTokens
from worker.github.repo_ids import RepoIds

# A token lasts an hour. One handed out just before this must outlast a slow push.
_RENEW_AFTER_S = 40 * 60
_NEW_TOKEN_DELAY_S = 1
_NAME_FRESH_S = 60
_VIEWER = "query Viewer { viewer { login databaseId } }"


class NameTaken(DrewError):
    """A configured name leads to another repository than it first did."""


@dataclass(frozen=True)
class _NameLookup:
    """Where a configured name led when GitHub was last asked. `repo_id` is None until GitHub has said."""

    at: float
    name: str
    repo_id: int | None


class Credentials:
    def __init__(
        self,
        github: GitHub,
        secrets: Secrets,
        api: GitHubApi,
        clock: Callable[[], float],
        ids_folder: Path | None = None,
    ) -> None:
        self.api = api
        self.ids = RepoIds(ids_folder)
        self.is_app = bool(github.app_id)
        self.is_configured = self.is_app or bool(secrets.github_token)
        self._app = AppTokens(github, api)
        self._github = github
        self._secrets = secrets
        self._clock = clock
        self._tokens: dict[tuple[str, Capability], tuple[str, float]] = {}
        self._mint_locks: defaultdict[tuple[str, Capability], asyncio.Lock] = defaultdict(asyncio.Lock)
        self._lookups: dict[str, _NameLookup] = {}
        self._lookup_locks: defaultdict[str, asyncio.Lock] = defaultdict(asyncio.Lock)
        self._identity = UNKNOWN_IDENTITY

    async def token(self, repo: str, capability: Capability) -> str:
        """Raises `NameTaken` if the name now belongs to another repository."""
        await self._check_name(repo, capability, fresh=capability == "write")
        return await self._token(repo, capability)

    async def _token(self, repo: str, capability: Capability) -> str:
        if not self.is_app:
            return self._secrets.github_token
        key = repo.lower(), capability
        async with self._mint_locks[key]:
            if key not in self._tokens or abs(self._clock() - self._tokens[key][1]) > _RENEW_AFTER_S:
                self._tokens[key] = await self._app.mint(repo, self.ids.get(repo), capability), self._clock()
            return self._tokens[key][0]

    def forget(self, repo: str, capability: Capability) -> None:
        self._tokens.pop((repo.lower(), capability), None)

    def _forget_all(self, repo: str) -> None:
        self._tokens = {key: token for key, token in self._tokens.items() if key[0] != repo.lower()}

    async def installation(self, repo: str) -> Json:
        return await self._app.installation(repo, self.ids.get(repo))

    async def identity(self, repo: str) -> Identity:
        """Never raises. With no credentials, and until GitHub has answered once, it is `UNKNOWN_IDENTITY`."""
        if self.is_configured and self._identity is UNKNOWN_IDENTITY:
            with contextlib.suppress(DrewError, Unavailable):
                match await self.graphql(repo, _VIEWER):
                    case {"data": {"viewer": {"login": str(login), "databaseId": int(user_id)}}}:
                        self._identity = identity_of(login, user_id, self.api.url)
        return self._identity

    async def current_name(self, repo: str) -> str:
        """What GitHub calls the configured repository `repo` today, after any rename or transfer."""
        return (await self._check_name(repo, "read", fresh=False)).name

    async def is_called(self, repo: str, name: str) -> bool:
        """Whether `name` is one of its names. `current_name` alone would miss a rename of the last minute."""
        if name.lower() in (repo.lower(), (await self.current_name(repo)).lower()):
            return True
        return name.lower() == str((await self.rest(repo, "GET", f"/repos/{repo}")).body["full_name"]).lower()

    async def id_behind(self, name: str) -> int:
        """The id of the repository that any name leads to, configured or not."""
        if self.is_app:
            return int((await self._app.look_up(name))["id"])
        return int((await self._request(name, "read", "GET", f"/repos/{name}")).body["id"])

    async def _check_name(self, repo: str, capability: Capability, fresh: bool) -> _NameLookup:
        key = repo.lower()
        # Concurrent reads share one look-up. A fresh look-up is never shared, so it takes no lock.
        async with contextlib.nullcontext() if fresh else self._lookup_locks[key]:
            lookup = self._lookups.get(key)
            if fresh or lookup is None or abs(self._clock() - lookup.at) >= _NAME_FRESH_S:
                lookup = self._lookups[key] = await self._look_up_name(repo, capability, lookup)
        if lookup.repo_id is None:
            return lookup
        self.ids.keep_first(repo, lookup.repo_id)
        if (known_id := self.ids.get(repo)) not in (None, lookup.repo_id):
            raise self._name_taken(repo, capability, await self._name_of(repo, capability, known_id))
        return lookup

    async def _look_up_name(self, repo: str, capability: Capability, before: _NameLookup | None) -> _NameLookup:
        """With no answer, the last result stands: git and GraphQL may work while REST is down or rate-limited."""
        # Outside the `try`, so that a mint that fails is not tried twice.
        await self._token(repo, capability)
        try:
            found = await self._read_repo(repo, capability, before)
            return _NameLookup(self._clock(), found["full_name"], found["id"])
        except GitHubRefused as refusal:
            # The redirect is gone, and the token cannot see the repository that has the name now.
            new_name = await self._name_of(repo, capability, self.ids.get(repo)) if refusal.status == 404 else ""
            if new_name.lower() not in ("", repo.lower()):
                raise self._name_taken(repo, capability, new_name) from None
        except Unavailable:
            pass
        if before:
            return _NameLookup(self._clock(), before.name, before.repo_id)
        return _NameLookup(self._clock(), repo, None)

    async def _read_repo(self, repo: str, capability: Capability, before: _NameLookup | None) -> Json:
        """After a transfer, the old owner's installation tokens are still valid, and no longer cover the repository."""
        try:
            found: Json = (await self._request(repo, capability, "GET", f"/repos/{repo}")).body
        except GitHubRefused as refusal:
            if not (self.is_app and refusal.status == 404):
                raise
            self._forget_all(repo)
            found = (await self._request(repo, capability, "GET", f"/repos/{repo}")).body
        # Any token can read a public repository, so there only the name shows the transfer.
        if before and before.name.lower() != found["full_name"].lower():
            self._forget_all(repo)
        return found

    async def _name_of(self, repo: str, capability: Capability, repo_id: int | None) -> str:
        with contextlib.suppress(GitHubRefused, Unavailable):
            if repo_id:
                return str((await self._request(repo, capability, "GET", f"/repositories/{repo_id}")).body["full_name"])
        return ""

    def _name_taken(self, repo: str, capability: Capability, new_name: str) -> NameTaken:
        # If the operator chooses the other repository, this token is for the wrong one.
        self.forget(repo, capability)
        return NameTaken(wording.name_taken(repo, new_name, str(self.ids.file(repo))))

    async def rest(
        self, repo: str, method: str, path: str, body: Json | None = None, capability: Capability = "read"
    ) -> ApiResponse:
        await self.token(repo, capability)
        return await self._request(repo, capability, method, path, body)

    async def get_if_changed(self, repo: str, path: str, etag: str) -> ApiResponse | None:
        """None if the answer with this ETag still holds. That costs nothing, so the name is checked only otherwise."""
        if not etag:
            return await self.rest(repo, "GET", path)
        try:
            answer = await self._request(repo, "read", "GET", path, etag=etag)
        except GitHubRefused:
            # If the cause is a transfer, this gives the next read a token of the new owner's.
            await self.token(repo, "read")
            raise
        if answer.status == NOT_MODIFIED:
            return None
        await self.token(repo, "read")
        return answer

    async def _request(
        self, repo: str, capability: Capability, method: str, path: str, body: Json | None = None, etag: str = ""
    ) -> ApiResponse:
        """A 401 means that nothing was done, so a write can be sent again too."""

        async def attempt() -> ApiResponse | None:
            token = await self._token(repo, capability)
            try:
                return await self.api.request(token, method, path, body, etag, owner=owner_of(repo))
            except GitHubRefused as refusal:
                if refusal.status != 401:
                    raise
                return None

        if answer := await attempt():
            return answer
        if not self.is_app:
            raise DrewError(wording.TOKEN_REJECTED)
        self.forget(repo, capability)
        if answer := await attempt():
            return answer
        # A new token takes a moment to reach all of GitHub's servers.
        await asyncio.sleep(_NEW_TOKEN_DELAY_S)
        if answer := await attempt():
            return answer
        raise DrewError(wording.APP_TOKEN_REJECTED)

    async def graphql(self, repo: str, query: str, capability: Capability = "read", **variables: Any) -> Json:
        """Data and errors together: with an error in one field, the others are still good."""
        body = {"query": query, "variables": variables}
        answer: Json = (await self.rest(repo, "POST", graphql_url(self.api.url), body, capability)).body or {}
        return answer

    async def git_access(self, repo: Repo, capability: Capability) -> dict[str, str]:
        """git's environment for `repo`. A `git_url` on any other host is not shown the token."""
        if not self.is_configured:
            return {}
        if not repo.git_url.startswith(f"{self._github.web_url}/"):
            if f"@{urlsplit(self._github.web_url).hostname}" in repo.git_url:
                await self._check_name_for_ssh(repo.name)
            return {}
        # git cannot try again with a new token, so this one is tried on the API first.
        await self._check_name(repo.name, capability, fresh=True)
        login = base64.b64encode(f"x-access-token:{await self._token(repo.name, capability)}".encode()).decode()
        # In the environment, because any user of the machine can read a command line.
        return {
            "GIT_CONFIG_COUNT": "2",
            "GIT_CONFIG_KEY_0": f"http.{self._github.web_url}/.extraHeader",
            "GIT_CONFIG_VALUE_0": f"Authorization: Basic {login}",
            # With DREW's token refused, git must not fall back on the operator's own login.
            "GIT_CONFIG_KEY_1": "credential.helper",
            "GIT_CONFIG_VALUE_1": "",
        }

    async def _check_name_for_ssh(self, repo: str) -> None:
        """Over SSH git has its own key, so the only API error that stops it is a name that was taken."""
        try:
            await self._check_name(repo, "read", fresh=True)
        except NameTaken:
            raise
        except (DrewError, Unavailable):
            pass
