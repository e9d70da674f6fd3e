"""What the turn for a watch event is told beyond the snapshot: logs, the base's checks, the conflicting files."""

import asyncio
from collections.abc import Mapping

import aiohttp
from msgspec.structs import replace

from drew.errors import DrewError, Unavailable
from drew.model.message import Message
from drew.model.prs.watch import Lookups
from drew.prs.brief import describe_base_checks, describe_conflicts
from engine.github.repo_api import RepoApi
from engine.github.snapshots.check_reader import CheckReader
from engine.github.snapshots.job_logs import JobLogs
from engine.ports.clock import Clock
from worker.git.command import git_process
from worker.git.mirror import Mirror
from worker.github.credentials import Credentials

_MERGE_TIMEOUT_S = 120


class Evidence:
    def __init__(
        self, github: Credentials, http: aiohttp.ClientSession, mirrors: Mapping[str, Mirror], clock: Clock
    ) -> None:
        self._github = github
        self._logs = JobLogs(github, http)
        self._mirrors = mirrors
        self._clock = clock

    async def added_to(self, message: Message, repo: str) -> Message:
        """If something cannot be fetched, the agent is told so, and the turn starts anyway."""
        if not (cause := message.cause):
            return message
        about_base, tails = await asyncio.gather(
            self._about_base(repo, cause.lookups), self._logs.tails(repo, cause.log_jobs)
        )
        return replace(message, quoted="\n\n".join(filter(None, (message.quoted, about_base))) + tails)

    async def _about_base(self, repo: str, lookups: Lookups | None) -> str:
        if not lookups:
            return ""
        if lookups.conflicts:
            return describe_conflicts(lookups, await _conflicting_files(self._mirrors[repo.lower()], lookups))
        reader = CheckReader(RepoApi(self._github, repo, self._clock))
        try:
            checks = await reader.of_branch(lookups.base)
        except (DrewError, Unavailable):
            checks = None
        return describe_base_checks(lookups, checks)


async def _conflicting_files(mirror: Mirror, lookups: Lookups) -> list[str] | None:
    """GitHub's API does not name them. This merge needs no work tree, and git 2.38."""
    merge = ("merge-tree", "--write-tree", "--name-only", "--no-messages", "-z", f"refs/heads/{lookups.base}")
    try:
        async with asyncio.timeout(_MERGE_TIMEOUT_S):
            await mirror.refresh()
            async with git_process(mirror.path, *merge, lookups.head) as process:
                output, _ = await process.communicate(b"")
    except (DrewError, Unavailable, TimeoutError):
        return None
    # Its exit status is 1 both for a conflict and for an unknown commit. Only a merge prints a tree.
    tree, *files = output.decode(errors="replace").split("\0")
    return list(filter(None, files)) if tree else None
