"""Reads one repository's pull requests in batches. One that cannot be read spoils no other."""

import asyncio
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any
from urllib.parse import quote

from drew.errors import DrewError, Unavailable
from drew.polling import probe_hash
from drew.snapshot import Check, Snapshot
from engine.github import queries, shapes
from engine.github.shapes import Json, dig
from engine.tasks import Clock, report
from worker.gateway.credentials import Credentials
from worker.github_api import GitHubRefused
from worker.pr_lookup import owner_and_name

PROBES_PER_CALL = 100
_SNAPSHOTS_PER_CALL = 25
_MOST_PAGES = 40
_FACT_FRESH_S = 600
# An App may not see these. Null then means "a team" and "no classic rule", which the phases can bear.
_DISPENSABLE = ("requestedReviewer", "refUpdateRule")


@dataclass(frozen=True)
class Read:
    snapshot: Snapshot
    probe_hash: str | None


class RepoReader:
    def __init__(self, github: Credentials, repo: str, clock: Clock) -> None:
        self._github = github
        self._repo = repo
        self._clock = clock
        self.batch_size = _SNAPSHOTS_PER_CALL
        self.points_left: int | None = None
        self._facts: dict[str, tuple[float, Any]] = {}

    async def _query(self, query: str, **variables: Any) -> tuple[Json, list[Json]]:
        answer = await self._github.graphql(self._repo, query, "read", **variables)
        errors = [one for one in answer.get("errors") or () if not set(one.get("path") or ()) & set(_DISPENSABLE)]
        if not answer.get("data"):
            raise Unavailable(f"GitHub answered: {errors[0].get('message') if errors else 'nothing'}")
        if rate := answer["data"].get("rateLimit"):
            self.points_left = rate["remaining"]
        return answer["data"], errors

    async def probe(self, node_ids: Sequence[str]) -> list[str | None]:
        """A hash for each. That of a PR with an error matches nothing, so that a snapshot finds out what is wrong."""
        data, errors = await self._query(queries.PROBE, ids=list(node_ids))
        broken = {error["path"][1] for error in errors if len(error.get("path") or ()) > 1}
        probes = data.get("nodes") or [None] * len(node_ids)
        return [probe_hash(probe) if probe and index not in broken else "" for index, probe in enumerate(probes)]

    async def read(self, numbers: Sequence[int]) -> dict[int, Read | str]:
        """For each, its snapshot or why there is none."""
        try:
            data, errors = await self._query(queries.snapshots(numbers), **owner_and_name(self._repo))
        except Unavailable as outage:
            # GitHub cuts a call off after ten seconds.
            if not outage.retry_after_s:
                self.batch_size = max(1, min(self.batch_size, len(numbers)) // 2)
            raise
        self.batch_size = min(_SNAPSHOTS_PER_CALL, self.batch_size + 1)
        reads = await asyncio.gather(*(self._one(number, data.get("repository") or {}, errors) for number in numbers))
        return dict(zip(numbers, reads, strict=True))

    async def _one(self, number: int, repository: Json, errors: list[Json]) -> Read | str:
        pr = repository.get(f"pr{number}")
        # A field that an error made null is unknown, not empty.
        ours = [error for error in errors if not pr or f"pr{number}" in (error.get("path") or ())]
        if not pr or (ours and pr["state"] == "OPEN"):
            return f"GitHub said: {ours[0].get('message')}" if ours else "GitHub does not show it."
        try:
            return Read(await self._snapshot(pr, dig(repository, "defaultBranchRef", "name")), _hash_of(pr))
        except (Unavailable, DrewError) as error:
            return str(error)
        except (KeyError, TypeError, ValueError) as error:
            report("watcher", error)
            return "GitHub's answer had a shape that DREW does not know."

    async def _snapshot(self, pr: Json, default_branch: str) -> Snapshot:
        for path in queries.PAGED:
            await self._read_to_end(pr, path)
        writers = {login for login in shapes.people_on(pr) if await self._can_write(login)}
        if pr["state"] != "OPEN":
            return shapes.snapshot_from(pr, default_branch, writers, (), ())
        return shapes.snapshot_from(
            pr, default_branch, writers, await self._required(pr["baseRefName"]), await self._jobless(pr)
        )

    async def _read_to_end(self, pr: Json, path: tuple[str, ...]) -> None:
        """A list that is cut short must never pass for "all clear"."""
        whole = page = dig(pr, *path)
        for _ in range(_MOST_PAGES):
            if not dig(page, "pageInfo", "hasNextPage"):
                return
            query, after = queries.next_page(pr["number"], path), page["pageInfo"]["endCursor"]
            data, errors = await self._query(query, **owner_and_name(self._repo), after=after)
            if errors or not (page := dig(data, "repository", "pullRequest", *path)):
                raise Unavailable(f"GitHub did not give the rest of its {path[-1]}.")
            whole["nodes"] += page["nodes"]
        raise DrewError(f"It has more {path[-1]} than DREW reads.")

    async def _get(self, path: str) -> Any:
        """None for what does not exist, or what this plan or token does not show."""
        try:
            return (await self._github.rest(self._repo, "GET", f"/repos/{self._repo}{path}")).body
        except GitHubRefused as refusal:
            if refusal.status not in (403, 404):
                raise
            return None

    async def _cached(self, path: str) -> Any:
        # The task is what is kept, so that the PRs of one batch share a call.
        now = self._clock()
        if path not in self._facts or abs(now - self._facts[path][0]) > _FACT_FRESH_S:
            self._facts = {key: fact for key, fact in self._facts.items() if abs(now - fact[0]) <= _FACT_FRESH_S}
            self._facts[path] = now, asyncio.ensure_future(self._get(path))
        try:
            return await self._facts[path][1]
        except BaseException:
            self._facts.pop(path, None)
            raise

    async def _can_write(self, login: str) -> bool:
        return dig(await self._cached(f"/collaborators/{quote(login)}/permission"), "permission") in ("admin", "write")

    async def _required(self, base: str) -> list[str]:
        rules = await self._cached(f"/rules/branches/{quote(base)}?per_page=100") or ()
        return [check["context"] for rule in rules for check in dig(rule, "parameters", "required_status_checks") or ()]

    async def _jobless(self, pr: Json) -> list[Check]:
        """Asked only of a PR that would otherwise look finished."""
        checks = shapes.current_checks(shapes.nodes(pr, "statusCheckRollup", "contexts"))
        if any(check.state == "running" for check in checks):
            return []
        runs = await self._get(f"/actions/runs?head_sha={pr['headRefOid']}&per_page=100")
        return list(shapes.checks_without_jobs(dig(runs, "workflow_runs") or ()))


def _hash_of(pr: Json) -> str | None:
    return probe_hash({key: pr[key] for key in queries.PROBED_KEYS})
