"""What triggers read on GitHub. A call may raise `Unavailable` for an outage, or `DrewError` for a refusal."""

from collections.abc import Mapping
from typing import Protocol

from drew.github.checks.branch_results import BranchResults
from drew.github.listed_pr import ListedPr


class GitHubActivity(Protocol):
    """Times are by GitHub's clock."""

    async def open_prs(self, repo: str) -> list[ListedPr]: ...

    async def changed_prs(self, repo: str, since: float) -> list[ListedPr]:
        """Every pull request that has changed since then, open or not."""

    async def own_login(self, repo: str) -> str: ...

    async def default_branch(self, repo: str) -> BranchResults:
        """Of each check, its newest pass and its failures since then, as far as GitHub still lists them."""

    async def log_tails(self, repo: str, jobs: Mapping[str, int]) -> str:
        """`jobs` has their ids by name. It says so of a log that cannot be had, and never raises."""
