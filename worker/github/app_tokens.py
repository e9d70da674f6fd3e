"""The GitHub App's installation tokens, each for one repository and one capability."""

import contextlib
import functools
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from drew.config.schema import GitHub
from drew.errors import DrewError, Unavailable
from drew.github.manifest import GITHUB_PERMISSIONS
from drew.github.values import dig, owner_of
from drew.model.access import Capability
from drew.wording import github as wording
from worker.github.api import GitHubApi, GitHubRefused, Json

_READING = {name: "read" for name in GITHUB_PERMISSIONS if name != "workflows"}
# Merging the default branch in needs `workflows` whenever that changed one. The git guard judges the edit itself.
PERMISSIONS: dict[Capability, dict[str, str]] = {
    "read": _READING,
    "comment": _READING | {"pull_requests": "write"},
    "write": GITHUB_PERMISSIONS,
}
# GitHub refuses a JWT that was issued in its future, or that lasts more than ten minutes from its present.
_JWT_BACKDATED_S = 60
_JWT_LIFE_S = 300


def narrowed(wanted: Mapping[str, str], granted: Mapping[str, str]) -> dict[str, str]:
    """GitHub refuses the whole token if one permission is above the installation's."""
    return {name: level if granted[name] != "read" else "read" for name, level in wanted.items() if name in granted}


@functools.lru_cache(maxsize=1)
def _signing_key(pem: str) -> Any:
    """Parsing a key takes 30 ms. It is cached by its text, so a key file that is replaced takes effect at once."""
    from jwt.algorithms import RSAAlgorithm

    return RSAAlgorithm(RSAAlgorithm.SHA256).prepare_key(pem)


class AppTokens:
    def __init__(self, github: GitHub, api: GitHubApi) -> None:
        self._github = github
        self._api = api

    async def installation(self, repo: str, repo_id: int | None) -> Json:
        """It is never cached, because it changes when the App is installed again or the repository is moved."""
        paths, owner = [f"/repos/{repo}"], owner_of(repo)
        if repo_id:
            paths.append(f"/repositories/{repo_id}")
        for path in paths:
            try:
                return await self._as_app("GET", f"{path}/installation", owner=owner)
            except GitHubRefused as refusal:
                # For an unknown `app_id` the answer is 404 too, with "Integration not found".
                if refusal.status != 404 or "Integration" in str(refusal):
                    raise DrewError(wording.app_rejected(str(refusal))) from None
        app = await self._app_if_readable()
        raise DrewError(wording.not_installed(repo, app.get("html_url", ""), dig(app, "owner", "login") or ""))

    async def _app_if_readable(self) -> Json:
        with contextlib.suppress(DrewError, Unavailable):
            return await self._as_app("GET", "/app")
        return {}

    async def mint(self, repo: str, repo_id: int | None, capability: Capability) -> str:
        installation = await self.installation(repo, repo_id)
        permissions = narrowed(PERMISSIONS[capability], installation["permissions"])
        # Unlike the rest of the API, minting does not know a repository by a former name.
        if repo_id:
            minted = await self._mint_if_installed(installation, permissions, repository_ids=[repo_id])
        else:
            minted = await self._mint_if_installed(installation, permissions, repositories=[repo.partition("/")[2]])
            if minted and minted["repositories"][0]["full_name"].lower() != repo.lower():
                minted = None
        if minted is None:
            found = await self.look_up(repo)
            minted = await self._mint(installation, permissions, repository_ids=[found["id"]])
        return str(minted["token"])

    async def look_up(self, repo: str) -> Json:
        """The repository that this name leads to, read with a token that can do nothing else."""
        token = (await self._mint(await self.installation(repo, None), {"metadata": "read"}))["token"]
        try:
            found: Json = (await self._api.request(token, "GET", f"/repos/{repo}", owner=owner_of(repo))).body
            return found
        finally:
            with contextlib.suppress(DrewError, Unavailable):
                await self._api.request(token, "DELETE", "/installation/token")

    async def _mint_if_installed(self, installation: Json, permissions: Json, **repositories: object) -> Json | None:
        try:
            return await self._mint(installation, permissions, **repositories)
        except GitHubRefused as refusal:
            if refusal.status != 422:
                raise
            return None

    async def _mint(self, installation: Json, permissions: Json, **repositories: object) -> Json:
        path = f"/app/installations/{installation['id']}/access_tokens"
        owner = dig(installation, "account", "login") or ""
        return await self._as_app("POST", path, {"permissions": permissions, **repositories}, owner)

    async def _as_app(self, method: str, path: str, body: Json | None = None, owner: str = "") -> Json:
        assumed_skew_s = self._api.skew_s
        try:
            answer = await self._api.request(self._jwt(), method, path, body, owner=owner)
        except GitHubRefused as refusal:
            # The refusal's Date header has told the client what time it is on GitHub.
            if refusal.status != 401 or abs(self._api.skew_s - assumed_skew_s) < _JWT_BACKDATED_S / 2:
                raise
            answer = await self._api.request(self._jwt(), method, path, body, owner=owner)
        found: Json = answer.body
        return found

    def _jwt(self) -> str:
        # Imported here: it loads a cryptography library, which most commands do not need.
        import jwt

        now, file = int(self._api.now()), self._github.private_key_file
        claims = {"iss": str(self._github.app_id), "iat": now - _JWT_BACKDATED_S, "exp": now + _JWT_LIFE_S}
        try:
            return jwt.encode(claims, _signing_key(Path(file).read_text(encoding="utf-8-sig")), "RS256")
        except (OSError, ValueError, TypeError, AttributeError, jwt.PyJWTError):
            raise DrewError(wording.unreadable_key(file)) from None
