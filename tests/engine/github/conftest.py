"""The watcher's reader and rules straight against the GitHub stand-in, with no engine and no turn."""

import time

import pytest

from drew.config.schema import GitHub
from drew.config.secrets import Secrets
from drew.model.chat import with_work
from drew.model.prs.pr_key import PrKey
from drew.model.prs.watch import new_watch
from drew.prs.observe import observe
from engine.github.snapshots.reader import RepoReader
from tests.drew import factories
from tests.rig.repository import Repository
from tests.standins.github import GitHubStandIn
from worker.github.api import GitHubApi
from worker.github.credentials import Credentials


class Shop:
    def __init__(self, folder):
        self.folder = folder
        self.now = time.time()
        self.repo = Repository(folder)
        self.github = GitHubStandIn(self.clock)
        self.github.add_repo(self.repo)

    def clock(self):
        return self.now

    def sign_in(self, token=None, app=False):
        key = self.folder / "app.pem"
        if app:
            key.write_text(self.github.private_key)
        settings = GitHub(api_url=self.github.url, app_id=self.github.app_id if app else 0, private_key_file=str(key))
        self.credentials = Credentials(settings, Secrets(github_token=token or self.github.token), self.api, self.clock)
        self.reader = RepoReader(self.credentials, self.repo.name, self.clock)

    def open_pr(self, base="main", branch=None):
        """On an empty commit of its own."""
        branch = branch or f"alice/p{len(self.github.prs())}"
        self.repo.commit(branch, {}, branch, start=base)
        return self.github.open_pr(branch, base)

    async def watches(self, *prs, after_s=200):
        """Each PR's watch once it has been judged, or why it could not be read."""
        self.now += after_s
        reads = await self.reader.read([pr.number for pr in prs])
        return [self._judged(reads[pr.number]) for pr in prs]

    def _judged(self, read):
        if isinstance(read, str):
            return read
        pr = read.snapshot
        key = PrKey(self.repo.name, pr.number)
        chat = with_work(factories.watching(), watches=(new_watch(key, pr.branch, "https://pr", self.now),))
        return observe(chat, key, pr, True, factories.CONFIG, self.now).watches[0]

    async def phases(self, cases):
        """`cases` maps names to PRs."""
        watches = await self.watches(*cases.values())
        return {name: getattr(watch, "phase", watch) for name, watch in zip(cases, watches, strict=True)}


@pytest.fixture
async def shop(tmp_path):
    shop = Shop(tmp_path)
    await shop.github.start()
    shop.api = GitHubApi(shop.github.url, shop.clock)
    shop.sign_in()
    yield shop
    shop.api.close()
    await shop.github.close()


class Table:
    """PRs that are read in one batch, each with the phase that it should have."""

    def __init__(self, shop):
        self._shop = shop
        self._prs, self._expected = {}, {}

    def __call__(self, name, phase, **details):
        self._prs[name], self._expected[name] = self._shop.open_pr(**details), phase
        return self._prs[name]

    async def mistakes(self):
        phases = await self._shop.phases(self._prs)
        return {name: phase for name, phase in phases.items() if phase != self._expected[name]}


@pytest.fixture
def case(shop):
    return Table(shop)
