"""Reads a pull request as the watcher would, to learn what these credentials cannot see. It writes nothing."""

from dataclasses import dataclass

from drew.errors import DrewError
from drew.github.values import dig, nodes
from engine.github.repo_api import Gap
from engine.github.snapshots import queries
from engine.github.snapshots.gaps import part_lost_by
from engine.github.snapshots.reader import RepoReader
from engine.ports.clock import Clock
from worker.github.credentials import Credentials


@dataclass(frozen=True)
class Trial:
    # 0 if the repository has none. Then only what voids a whole query can show.
    pr: int
    # GitHub's message for each field or route that it refused, and for those that can keep a PR from `ready`.
    unreadable: dict[str, str]
    essential: dict[str, str]


async def trial_read(github: Credentials, repo: str, clock: Clock) -> Trial:
    """Takes the newest open PR, or else the newest."""
    reader = RepoReader(github, repo, clock)
    listing = await reader.api.query(queries.NEWEST_PRS)
    if listing.gaps or not dig(listing.data, "repository"):
        raise DrewError(f"GitHub said: {listing.gaps[0].message}" if listing.gaps else f"GitHub does not show {repo}.")
    prs = sorted(nodes(listing.data, "repository", "pullRequests"), key=lambda pr: pr["state"] != "OPEN")
    await reader.probe([pr["id"] for pr in prs[:1]])
    if not prs:
        gaps = [gap for gap in (await reader.api.query(queries.snapshots([1]))).gaps if gap.is_lasting]
        essential = [gap for gap in gaps if part_lost_by(gap) in ("comments", "reviews", "merge state")]
        return Trial(0, _by_name(gaps), _by_name(essential))
    number = prs[0]["number"]
    read = (await reader.read([number]))[number]
    if isinstance(read, str):
        raise DrewError(f"Pull request #{number} cannot be read. {read}")
    essential = [gap for gap in read.gaps if part_lost_by(gap) in read.snapshot.unreadable]
    return Trial(number, _by_name(list(read.gaps)), _by_name(essential))


def _by_name(gaps: list[Gap]) -> dict[str, str]:
    """GitHub's message for each gap, under a short name such as `checkSuite.app`."""
    return {".".join(gap.fields[-2:]): gap.message for gap in gaps}
