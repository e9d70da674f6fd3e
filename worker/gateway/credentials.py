"""GitHub's credentials, which never leave the host."""

import base64

from drew.config import Capability, GitHub, Repo
from drew.secrets import Secrets


class Credentials:
    def __init__(self, github: GitHub, secrets: Secrets) -> None:
        self._github = github
        self._secrets = secrets

    async def git_access(self, repo: Repo, capability: Capability) -> dict[str, str]:
        """git's environment for `repo`. A `git_url` on any other host is not shown the token."""
        if not self._secrets.github_token or not repo.git_url.startswith(f"{self._github.web_url}/"):
            return {}
        login = base64.b64encode(f"x-access-token:{self._secrets.github_token}".encode()).decode()
        # In the environment, because any user of the machine can read a command line.
        return {
            "GIT_CONFIG_COUNT": "1",
            "GIT_CONFIG_KEY_0": f"http.{self._github.web_url}/.extraHeader",
            "GIT_CONFIG_VALUE_0": f"Authorization: Basic {login}",
        }
