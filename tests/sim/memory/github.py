"""GitHub as a table of snapshots. The real `Poller` reads it."""

import itertools

from msgspec.structs import replace

from drew.errors import DrewError
from drew.github.issue_facts import IssueFacts
from drew.github.pr_facts import PrFacts
from drew.github.snapshot import Author, Snapshot
from drew.model.prs.pr_key import PrKey
from drew.turns.prompt.header import GitHubView
from engine.github.snapshots.poller import Poller
from engine.github.snapshots.reader import Read

DEFAULT_BRANCH = "main"
PERSON = Author("alice", can_write=True)
DREW = Author("drew", is_bot=True)


class MemoryGitHub:
    """What GitHub holds. Pull requests are by `PrKey`, and the heads of branches by repository and name."""

    def __init__(self, clock, on_change=lambda key: None):
        self._clock = clock
        self._on_change = on_change
        self._commits = itertools.count(1)
        self.prs = {}
        self.issues = {}
        self.heads = {}
        # Each request to merge that went through, as the pull request and its head.
        self.merges = []
        self.on_merge = lambda key: None

    def url(self, key):
        return f"https://github.com/{key.repo}/pull/{key.number}"

    def next_oid(self):
        return f"{next(self._commits):07x}".ljust(40, "0")

    def push(self, repo, branch, oid=None, **changes):
        """`changes` are those that the new head brings to the branch's pull request."""
        self.heads[repo, branch] = oid = oid or self.next_oid()
        for key in self.open_on(repo, branch):
            fresh = {"checks": (), "mergeable": "MERGEABLE", "merge_state": "CLEAN"}
            self.change(key, head=oid, committed_at=self._clock(), **fresh | changes)

    def open_on(self, repo, branch):
        return [key for key, pr in self.prs.items() if (key.repo, pr.branch, pr.state) == (repo, branch, "open")]

    def open_pr(self, repo, branch, author=PERSON, **changes):
        key, now = PrKey(repo, len(self.prs) + 1), self._clock()
        head = self.heads.setdefault((repo, branch), self.next_oid())
        self.prs[key] = Snapshot(
            number=key.number,
            node_id=str(key),
            state="open",
            author=author,
            branch=branch,
            head=head,
            committed_at=now,
            updated_at=now,
            base=DEFAULT_BRANCH,
        )
        self.change(key, **changes)
        return key

    def open_issue(self, repo, title, state="open"):
        """Its number is above those of the pull requests."""
        key = PrKey(repo, 9001 + len(self.issues))
        self.issues[key] = IssueFacts(key=key, state=state, title=title, author=PERSON.login)
        return key

    def change(self, key, **changes):
        self.prs[key] = replace(self.prs[key], **{"updated_at": self._clock()} | changes)
        self._on_change(key)

    def facts(self, key):
        if not (pr := self.prs.get(key)):
            return PrFacts(key=key, state="unknown")
        return PrFacts(
            key=key,
            state=pr.state,
            branch=pr.branch,
            url=self.url(key),
            is_fork=pr.is_fork,
            by_drew=pr.author == DREW,
            base=pr.base,
            default_branch=DEFAULT_BRANCH,
        )


class MemoryReader:
    """What `Poller` asks of a `RepoReader`, and of that reader's `api`."""

    points_left = None

    def __init__(self, github, repo, cross):
        self._github = github
        self._repo = repo
        self._cross = cross
        self.api = self

    async def query(self, query):
        """The poller's test of whether GitHub is up."""
        await self.probe([])

    async def probe(self, node_ids):
        async def hashes():
            by_id = {pr.node_id: pr for pr in self._github.prs.values()}
            return [repr(by_id[node_id]) for node_id in node_ids]

        return await self._cross("github-api.probe", hashes)

    async def read(self, numbers, small_pages=False):
        async def snapshots():
            found = {number: self._github.prs.get(PrKey(self._repo, number)) for number in numbers}
            return {n: Read(pr, repr(pr), ()) if pr else "GitHub does not show it." for n, pr in found.items()}

        return await self._cross("github-api.read", snapshots)


class MemoryNames:
    """No repository is ever renamed."""

    async def configured_name(self, name):
        return name

    async def identify_all(self):
        return True

    def known_names(self):
        return ()

    async def successor(self, old):
        return None

    def forget(self, name):
        pass


class MemoryGitHubAdapter:
    is_configured = True

    def __init__(self, github, clock, cross):
        self._github = github
        self._clock = clock
        self._cross = cross
        self.names = MemoryNames()

    def poller(self, repo):
        return Poller(MemoryReader(self._github, repo, self._cross), self._clock)

    async def pr(self, key):
        return self._github.facts(key)

    async def issue(self, key):
        return self._github.issues.get(key) or IssueFacts(key=key, state="unknown")

    async def opened_by_drew(self, repo, branch):
        found = map(self._github.facts, self._github.open_on(repo, branch))
        return [pr for pr in found if pr.by_drew]

    async def has_branch(self, repo, branch):
        return (repo, branch) in self._github.heads

    async def titles(self, repo, numbers):
        return {number: f"Number {number}" for number in numbers}

    async def view(self, repo, numbers):
        return GitHubView()

    async def with_evidence(self, message, repo):
        return message

    async def request_review(self, repo, number, login):
        key = PrKey(repo, number)
        asked = dict.fromkeys((*self._github.prs[key].requested_reviewers, login))
        self._github.change(key, requested_reviewers=tuple(asked))

    async def merge(self, repo, pr):
        key = PrKey(repo, pr.number)
        current = self._github.prs[key]
        if current.state != "open" or current.mergeable != "MERGEABLE":
            raise DrewError("GitHub said: Pull Request is not mergeable")
        if current.head != pr.head:
            raise DrewError("GitHub said: Head branch was modified. Review and try the merge again.")
        self._github.on_merge(key)
        self._github.merges.append((key, pr.head))
        self._github.change(key, state="merged")

    async def fresh_mirror(self, repo):
        raise DrewError("There is no git in memory.")
