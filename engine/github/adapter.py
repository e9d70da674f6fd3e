"""GitHub, through its REST and GraphQL APIs and the mirrors."""

from collections.abc import Mapping, Sequence
from pathlib import Path

import aiohttp

from drew.config.schema import Config
from drew.errors import DrewError
from drew.github.issue_facts import IssueFacts
from drew.github.merge_methods import merge_method
from drew.github.pr_facts import PrFacts
from drew.github.snapshot import Snapshot
from drew.github.values import dig
from drew.model.message import Message
from drew.model.prs.pr_key import PrKey
from drew.text import one_line
from drew.turns.prompt.header import GitHubView
from engine.github.names import NamesById
from engine.github.pr_headers import github_view
from engine.github.snapshots import queries
from engine.github.snapshots.evidence import Evidence
from engine.github.snapshots.poller import Poller
from engine.github.snapshots.reader import RepoReader
from engine.github.titles import read_titles
from engine.ports.clock import Clock
from worker.git.mirror import Mirror
from worker.github.api import GitHubRefused
from worker.github.credentials import Credentials
from worker.github.issue_lookup import issue_by_number
from worker.github.pr_lookup import opened_by_drew, owner_and_name, pr_by_number


class WebGitHub:
    def __init__(
        self,
        config: Config,
        credentials: Credentials,
        mirrors: Mapping[str, Mirror],
        http: aiohttp.ClientSession,
        clock: Clock,
    ) -> None:
        self._credentials = credentials
        self._mirrors = mirrors
        self._clock = clock
        self._evidence = Evidence(credentials, http, mirrors, clock)
        self.is_configured = credentials.is_configured
        self.names = NamesById(config, credentials)

    def poller(self, repo: str) -> Poller:
        return Poller(RepoReader(self._credentials, repo, self._clock), self._clock)

    async def pr(self, key: PrKey) -> PrFacts:
        return await pr_by_number(self._credentials, key)

    async def issue(self, key: PrKey) -> IssueFacts:
        return await issue_by_number(self._credentials, key)

    async def opened_by_drew(self, repo: str, branch: str) -> list[PrFacts]:
        return await opened_by_drew(self._credentials, repo, branch)

    async def has_branch(self, repo: str, branch: str) -> bool:
        try:
            await self._credentials.rest(repo, "GET", f"/repos/{repo}/git/ref/heads/{branch}")
        except GitHubRefused:
            return False
        return True

    async def titles(self, repo: str, numbers: Sequence[int]) -> dict[int, str]:
        return await read_titles(self._credentials, repo, numbers)

    async def view(self, repo: str, numbers: Sequence[int]) -> GitHubView:
        return await github_view(self._credentials, repo, numbers)

    async def with_evidence(self, message: Message, repo: str) -> Message:
        return await self._evidence.added_to(message, repo)

    async def request_review(self, repo: str, number: int, login: str) -> None:
        path = f"/repos/{repo}/pulls/{number}/requested_reviewers"
        await self._credentials.rest(repo, "POST", path, {"reviewers": [login]}, "write")

    async def merge(self, repo: str, pr: Snapshot) -> None:
        graphql = self._credentials.graphql
        if pr.has_queue:
            answer = await graphql(repo, queries.ENQUEUE, "write", id=pr.node_id, head=pr.head)
        else:
            settings = await graphql(repo, queries.MERGE_METHODS, "read", **owner_and_name(repo))
            method = merge_method(dig(settings, "data", "repository") or {}, pr.forbidden_merge_methods)
            answer = await graphql(repo, queries.MERGE, "write", id=pr.node_id, head=pr.head, method=method)
        if errors := answer.get("errors"):
            raise DrewError(one_line(f"GitHub said: {errors[0].get('message')}", 300))

    async def fresh_mirror(self, repo: str) -> Path:
        mirror = self._mirrors[repo.lower()]
        await mirror.refresh()
        return mirror.path
