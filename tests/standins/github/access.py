"""Who a token stands for, what it reaches, and how much it may ask."""

import base64
import math
from dataclasses import dataclass

from tests.standins.github.refusals import forbidden, not_found

HOUR_S = 3600
LEVELS = {None: 0, "read": 1, "write": 2}


def is_bot(login):
    return login is not None and login.endswith("[bot]")


def token_of(request):
    scheme, _, credential = request.headers.get("Authorization", "").partition(" ")
    if scheme.lower() == "basic":
        return base64.b64decode(credential).decode().partition(":")[2]
    return credential if scheme.lower() in ("token", "bearer") else None


@dataclass
class Caller:
    """`None` for permissions or repositories means all of them."""

    github: object
    login: str
    permissions: dict | None = None
    repositories: set | None = None
    expires_at: float = math.inf

    def covers(self, repo):
        if not is_bot(self.login):
            return True
        return repo.name in self.github.installed and (self.repositories is None or repo.name in self.repositories)

    def sees(self, repo):
        return not repo.private or self.covers(repo)

    def may(self, repo, permission, level="read"):
        if level == "read" and (permission == "metadata" or not repo.private):
            return self.sees(repo)
        held = "write" if self.permissions is None else self.permissions.get(permission)
        return self.covers(repo) and LEVELS[held] >= LEVELS[level]

    def require(self, repo, permission, level="read"):
        if not self.may(repo, permission, level):
            raise forbidden()

    def visible_repos(self):
        return [repo for repo in self.github.repos.values() if self.sees(repo)]

    def repo(self, name):
        repo = self.github.repos.get(name.lower())
        if repo is None or not self.sees(repo):
            raise not_found(f"Could not resolve to a Repository with the name '{name}'.")
        return repo

    def node(self, node_id, kind=object):
        node = self.github.nodes.get(node_id)
        if node is None or not isinstance(node, kind) or (hasattr(node, "repo") and not self.sees(node.repo)):
            raise not_found(f"Could not resolve to a node with the global id of '{node_id}'")
        return node


class Budget:
    limit = 5000

    def __init__(self, clock, resource):
        self.clock = clock
        self.resource = resource
        self.reset_at = 0

    def _refill_if_due(self):
        if self.clock() >= self.reset_at:
            self._remaining = self.limit
            self.reset_at = int(self.clock()) + HOUR_S

    @property
    def remaining(self):
        self._refill_if_due()
        return self._remaining

    @remaining.setter
    def remaining(self, points):
        self._refill_if_due()
        self._remaining = max(0, points)

    def figures(self):
        remaining = self.remaining
        return {"limit": self.limit, "remaining": remaining, "used": self.limit - remaining, "reset": self.reset_at}

    def headers(self):
        figures = self.figures() | {"resource": self.resource}
        return {f"x-ratelimit-{name}": str(value) for name, value in figures.items()}
