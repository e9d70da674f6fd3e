"""The stand-in as a test sees it: its settings, its faults and its records."""

import base64
import hashlib
import itertools
import time
from types import SimpleNamespace

from tests.standins.github import apps, front, webhooks
from tests.standins.github.access import Budget, Caller
from tests.standins.github.refusals import Refusal
from tests.standins.github.repo import RepoState
from tests.standins.server import serve


class GitHubStandIn:
    token = "ghp_standInTokenOfDana"
    user = "dana"
    app_id = 4242
    app_slug = "drew-app"
    app_login = "drew-app[bot]"
    installation_id = 777
    webhook_secret = "stand-in-webhook-secret"

    def __init__(self, clock=time.time):
        self.clock = clock
        self.repos = {}
        self.nodes = {}
        self.blobs = {}
        self.permissions = dict.fromkeys(("alice", "bob", "dana"), "write")
        self.installed = set()
        self.app_permissions = {
            **dict.fromkeys(("metadata", "checks", "statuses", "issues"), "read"),
            **dict.fromkeys(("contents", "pull_requests", "actions", "workflows"), "write"),
        }
        self.manifest_codes = set()
        self.callers = {self.token: Caller(self, self.user)}
        self.minted = []
        self.requests = []
        self.writes = []
        self.graphql_points = 0
        self.graphql_budget = Budget(clock, "graphql")
        self.rest_budget = Budget(clock, "core")
        self.down = False
        self.fault_hook = None
        self.retry_after = 1
        self._faults = []
        self._ids = itertools.count(2**34)

    async def start(self):
        self._runner, self.url = await serve(front.application(self))

    async def close(self):
        await self._runner.cleanup()

    @property
    def private_key(self):
        return apps.private_key_pem()

    @property
    def remaining(self):
        return self.graphql_budget.remaining

    @remaining.setter
    def remaining(self, points):
        self.graphql_budget.remaining = points

    def add_repo(self, repository, private=True):
        self.repos[repository.name.lower()] = RepoState(self, repository, private)
        self.installed.add(repository.name)
        return self.repo_state(repository.name)

    def repo_state(self, repo=None):
        """`repo` is a name or a repository."""
        return self.repos[getattr(repo, "name", repo).lower()] if repo else next(iter(self.repos.values()))

    @property
    def rules(self):
        return self.repo_state().rules

    def open_pr(self, head, base="main", title=None, body="", author="alice", draft=False, fork=False, repo=None):
        details = {"title": title or f"Change {head}", "body": body, "author": author, "draft": draft, "fork": fork}
        return self.repo_state(repo).open_pr(head, base, **details)

    def pr(self, number, repo=None):
        return self.repo_state(repo).pulls[number]

    def prs(self, repo=None):
        return list(self.repo_state(repo).pulls.values())

    def fail(self, match, how, times=1):
        """`match` is part of "METHOD path body"; `how` is "502", "secondary" or "drop_after"."""
        if how not in front.FAULTS:
            raise LookupError(f"The stand-in has no fault {how}")
        self._faults.extend([(match, how)] * times)

    def forget_faults(self):
        self._faults.clear()

    def next_fault(self, text):
        for match, how in self._faults:
            if match in text:
                self._faults.remove((match, how))
                return how
        return self.fault_hook(text) if self.fault_hook else None

    async def webhook(self, url, secret, event, payload):
        return await webhooks.deliver(url, secret, event, payload)

    def caller(self, token):
        caller = self.callers.get(token)
        if caller is None or self.clock() >= caller.expires_at:
            raise Refusal(401, "Bad credentials" if token else "Requires authentication")
        return caller

    def can_push(self, login):
        return login == self.app_login or self.permissions.get(login) in ("write", "maintain", "admin")

    def now(self, after=0):
        """GitHub counts whole seconds. `after` keeps two changes that a test makes in one second apart."""
        return max(int(self.clock()), after + 1)

    def next_id(self):
        return next(self._ids)

    def opaque_id(self, prefix, key):
        return f"{prefix}_kw{base64.urlsafe_b64encode(hashlib.sha256(str(key).encode()).digest()[:12]).decode()}"

    def register(self, prefix, node, key=None):
        database_id = self.next_id()
        node_id = self.opaque_id(prefix, key or database_id)
        self.nodes[node_id] = node
        return database_id, node_id

    def account(self, login):
        node_id = self.opaque_id("U", login)
        if node_id not in self.nodes:
            self.nodes[node_id] = SimpleNamespace(login=login, node_id=node_id, database_id=len(self.nodes))
        return self.nodes[node_id]
