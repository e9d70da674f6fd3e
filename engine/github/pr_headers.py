"""Asks GitHub for what a turn's header says, which would otherwise cost the agent tool calls."""

import asyncio
import contextlib
from collections.abc import Sequence

from drew.errors import DrewError, Unavailable
from drew.turns.prompt.header import GitHubView, PrOutline
from worker.github.api import Json
from worker.github.credentials import Credentials
from worker.github.pr_lookup import owner_and_name

_MOST_PRS = 100
# The agent can look all of this up itself, so a slow GitHub does not hold the turn up for long.
_PATIENCE_S = 5
_FIELDS = "number state title author { login } baseRefName headRefName headRefOid isCrossRepository"


async def github_view(github: Credentials, repo: str, numbers: Sequence[int]) -> GitHubView:
    view = GitHubView()
    with contextlib.suppress(DrewError, Unavailable, TimeoutError):
        async with asyncio.timeout(_PATIENCE_S):
            view = GitHubView(await github.identity(repo))
            if github.is_configured and numbers:
                view = GitHubView(view.identity, await _outlines(github, repo, numbers[:_MOST_PRS]))
    return view


def outlines_query(numbers: Sequence[int]) -> str:
    prs = " ".join(f"pr{number}: pullRequest(number: {number}) {{ {_FIELDS} }}" for number in numbers)
    return f"query Outlines($owner: String!, $name: String!) {{ repository(owner: $owner, name: $name) {{ {prs} }} }}"


async def _outlines(github: Credentials, repo: str, numbers: Sequence[int]) -> dict[int, PrOutline]:
    answer = await github.graphql(repo, outlines_query(numbers), "read", **owner_and_name(repo))
    found = (answer.get("data") or {}).get("repository") or {}
    return {pr["number"]: _outline(pr) for pr in found.values() if pr}


def _outline(pr: Json) -> PrOutline:
    return PrOutline(
        state=pr["state"].lower(),
        title=pr["title"],
        author=pr["author"]["login"] if pr["author"] else "a deleted account",
        base=pr["baseRefName"],
        branch=pr["headRefName"],
        head=pr["headRefOid"],
        is_fork=pr["isCrossRepository"],
    )
