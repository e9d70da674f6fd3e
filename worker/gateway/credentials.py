"""GitHub's credentials, which never leave the host. An App's tokens are narrowed to one repository and capability."""

import asyncio
import base64
from collections import defaultdict
from collections.abc import Callable, Mapping
from pathlib import Path
from typing import Any

from drew.config import Capability, GitHub, Repo
from drew.errors import DrewError
from drew.manifests import GITHUB_PERMISSIONS
from drew.secrets import Secrets
from worker.github_api import Answer, GitHubApi, GitHubRefused, Json, graphql_url

# Merging the default branch in needs `workflows` whenever that changed one. The git guard judges the edit itself.
PERMISSIONS: dict[Capability, dict[str, str]] = {
    "read": {name: "read" for name in GITHUB_PERMISSIONS if name != "workflows"},
    "write": GITHUB_PERMISSIONS,
}
# A token lasts an hour. One handed out just before this must outlast a slow push.
_RENEW_AFTER_S = 40 * 60


def narrowed(wanted: Mapping[str, str], granted: Mapping[str, str]) -> dict[str, str]:
    """GitHub refuses the whole token if one permission is above the installation's."""
    return {name: level if granted[name] != "read" else "read" for name, level in wanted.items() if name in granted}


class Credentials:
    def __init__(self, github: GitHub, secrets: Secrets, api: GitHubApi, clock: Callable[[], float]) -> None:
        self.api = api
        self.is_app = bool(github.app_id)
        self.exist = self.is_app or bool(secrets.github_token)
        self._github = github
        self._secrets = secrets
        self._clock = clock
        self._tokens: dict[tuple[str, Capability], tuple[str, float]] = {}
        self._minting: defaultdict[tuple[str, Capability], asyncio.Lock] = defaultdict(asyncio.Lock)

    async def token(self, repo: str, capability: Capability) -> str:
        if not self.is_app:
            return self._secrets.github_token
        key = repo.lower(), capability
        async with self._minting[key]:
            if key not in self._tokens or abs(self._clock() - self._tokens[key][1]) > _RENEW_AFTER_S:
                self._tokens[key] = await self._mint(repo, capability), self._clock()
            return self._tokens[key][0]

    def forget(self, repo: str, capability: Capability) -> None:
        self._tokens.pop((repo.lower(), capability), None)

    async def installation(self, repo: str) -> Json:
        try:
            found: Json = (await self.api.request(self._jwt(), "GET", f"/repos/{repo}/installation")).body
        except GitHubRefused as refusal:
            if refusal.status == 404:
                raise DrewError(f"The GitHub App is not installed on {repo}. Install it from the App's page.") from None
            raise DrewError(f"{refusal}. Check `github.app_id`, `github.private_key_file` and the clock.") from None
        return found

    async def _mint(self, repo: str, capability: Capability) -> str:
        installation = await self.installation(repo)
        scope = {
            "repositories": [repo.partition("/")[2]],
            "permissions": narrowed(PERMISSIONS[capability], installation["permissions"]),
        }
        path = f"/app/installations/{installation['id']}/access_tokens"
        return str((await self.api.request(self._jwt(), "POST", path, scope)).body["token"])

    def _jwt(self) -> str:
        from github import Auth
        from jwt import PyJWTError

        file = self._github.private_key_file
        try:
            return Auth.AppAuth(self._github.app_id, Path(file).read_text(encoding="utf-8-sig")).create_jwt()
        except (OSError, ValueError, AssertionError, PyJWTError):
            raise DrewError(f"`github.private_key_file` ({file}) is not a readable private key.") from None

    async def rest(
        self, repo: str, method: str, path: str, body: Json | None = None, capability: Capability = "read"
    ) -> Answer:
        try:
            return await self.api.request(await self.token(repo, capability), method, path, body)
        except GitHubRefused as refusal:
            if refusal.status != 401:
                raise
            self.forget(repo, capability)
            what = "the App's token" if self.is_app else "GITHUB_TOKEN. Check that it is whole and has not expired"
            raise DrewError(f"GitHub rejected {what}.") from None

    async def graphql(self, repo: str, query: str, capability: Capability = "read", **variables: Any) -> Json:
        """Data and errors together: with an error in one field, the others are still good."""
        body = {"query": query, "variables": variables}
        answer: Json = (await self.rest(repo, "POST", graphql_url(self.api.url), body, capability)).body or {}
        return answer

    async def git_access(self, repo: Repo, capability: Capability) -> dict[str, str]:
        """git's environment for `repo`. A `git_url` on any other host is not shown the token."""
        if not self.exist or not repo.git_url.startswith(f"{self._github.web_url}/"):
            return {}
        login = base64.b64encode(f"x-access-token:{await self.token(repo.name, capability)}".encode()).decode()
        # In the environment, because any user of the machine can read a command line.
        return {
            "GIT_CONFIG_COUNT": "2",
            "GIT_CONFIG_KEY_0": f"http.{self._github.web_url}/.extraHeader",
            "GIT_CONFIG_VALUE_0": f"Authorization: Basic {login}",
            # With DREW's token refused, git must not fall back on the operator's own login.
            "GIT_CONFIG_KEY_1": "credential.helper",
            "GIT_CONFIG_VALUE_1": "",
        }
