"""Reads one repository's pull requests in batches. If one cannot be read, the others still are."""

import asyncio
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from urllib.parse import quote

from msgspec.structs import replace

from drew.errors import DrewError, Unavailable
from drew.github.polling import probe_hash
from drew.github.snapshot import Check, Snapshot, SnapshotPart
from drew.github.values import Json, dig, nodes
from engine.github.repo_api import Gap, Reply, RepoApi, RouteForbidden
from engine.github.snapshots import queries, shapes
from engine.github.snapshots.check_reader import CheckReader, Rollup
from engine.github.snapshots.gaps import CORE_FIELDS, part_lost_by
from engine.ports.clock import Clock
from engine.runtime.tasks import report
from worker.github.credentials import Credentials

PROBES_PER_CALL = 100
SNAPSHOTS_PER_CALL = 25


@dataclass(frozen=True)
class Read:
    snapshot: Snapshot
    probe_hash: str | None
    gaps: Sequence[Gap]

    @property
    def changes_unseen_by_probe(self) -> bool:
        """The PR waits for something, such as a job's log, whose arrival a probe would not notice."""
        is_probe_blind = any("rollup" in gap.keys for gap in self.gaps)
        return any(
            check.waits_for == "log"
            or (check.state in ("running", "expected") and (is_probe_blind or check.run_began_at))
            for check in self.snapshot.checks
        )


class RepoReader:
    def __init__(self, github: Credentials, repo: str, clock: Clock) -> None:
        self.api = RepoApi(github, repo, clock)
        self._checks = CheckReader(self.api)

    async def probe(self, node_ids: Sequence[str]) -> list[str | None]:
        """A hash for each PR. One with an error gets a hash that matches nothing, so that it gets a snapshot next."""
        reply = await self.api.query(queries.PROBE, ids=list(node_ids))
        broken = {gap.path[1] for gap in reply.gaps if not gap.is_lasting and len(gap.path) > 1}
        probes = reply.data.get("nodes") or [None] * len(node_ids)
        return [_hash_of(probe) if probe and index not in broken else "" for index, probe in enumerate(probes)]

    async def read(self, numbers: Sequence[int], small_pages: bool = False) -> dict[int, Read | str]:
        """For each, its snapshot or why there is none. `small_pages` takes more calls, each of them quicker."""
        reply = await self.api.query(queries.snapshots(numbers, small_pages), accept_voids=True)
        replies = dict.fromkeys(numbers, reply)
        if voided := [n for n in numbers if any(gap.voids_parent and gap.pr == n for gap in reply.gaps)]:
            replies |= dict.fromkeys(voided, await self.api.query(queries.snapshots(voided, small_pages)))
        reads = dict(zip(numbers, await asyncio.gather(*(self._one(n, replies[n]) for n in numbers)), strict=True))
        blocked = [
            read for read in reads.values() if isinstance(read, Read) and _is_blocked_for_no_known_reason(read.snapshot)
        ]
        if blocked:
            reads |= await self._as_a_writer_sees_them(blocked)
        return reads

    async def _one(self, number: int, reply: Reply) -> Read | str:
        pr = dig(reply.data, "repository", f"pr{number}") or {}
        gaps = [gap for gap in reply.gaps if gap.pr in (0, number)]
        # A null that stands for a refusal must not read as "there is none".
        refused = {gap.fields[0] for gap in gaps if gap.is_lasting and len(gap.fields) == 1}
        pr = {key: value for key, value in pr.items() if value is not None or key not in refused}
        if any(pr.get(field) is None for field in CORE_FIELDS):
            causes = [gap for gap in gaps if not gap.is_lasting or set(gap.fields) <= set(CORE_FIELDS)]
            return f"GitHub said: {causes[0].message}" if causes else "GitHub does not show it."
        try:
            return await self._completed(pr, reply, gaps)
        except (Unavailable, DrewError) as error:
            return str(error)
        except (LookupError, AttributeError, TypeError, ValueError) as error:
            report("watcher", error)
            return "GitHub's answer had a shape that DREW does not know."

    async def _completed(self, pr: Json, reply: Reply, gaps: list[Gap]) -> Read:
        """Reads what the snapshot query cannot hold. Each step adds what it could not read to `gaps`."""
        await self._read_later_pages(pr, gaps)
        writers = {login for login in shapes.people_on(pr) if await self._can_write(login, gaps)}
        rules: list[Json] = []
        checks: list[Check] = []
        if pr["state"] == "OPEN":
            rules = await self._rules(pr["baseRefName"], gaps)
            checks = await self._current_checks(pr, shapes.required_checks(pr, rules), reply.asked_at, gaps)
            if fault := next((gap for gap in gaps if not gap.is_lasting and _could_change_phase(gap)), None):
                raise Unavailable(f"GitHub said: {fault.message}")
        default_branch = dig(reply.data, "repository", "defaultBranchRef", "name")
        snapshot = shapes.snapshot_from(pr, default_branch, writers, rules, checks)
        rules_are_whole = all({"refUpdateRule", "rules"}.isdisjoint(gap.keys) for gap in gaps)
        approvals = shapes.approvals_to_merge(pr, rules, rules_are_whole)
        snapshot = replace(snapshot, required_approvals=approvals, unreadable=_parts_lost(gaps, snapshot))
        return Read(snapshot, _hash_of(pr), gaps)

    async def _read_later_pages(self, pr: Json, gaps: list[Gap]) -> None:
        """A list that is cut short must never pass for "all clear"."""
        for path in queries.PAGED:
            text = queries.next_page(pr["number"], path)
            gaps += await self.api.read_to_end(dig(pr, *path), text, ("repository", "pullRequest", *path))
        for thread in nodes(pr, "reviewThreads"):
            text = queries.NEXT_PAGE_OF_THREAD
            gaps += await self.api.read_to_end(thread.get("comments"), text, ("node", "comments"), id=thread.get("id"))

    async def _can_write(self, login: str, gaps: list[Gap]) -> bool:
        try:
            answer = await self.api.get_cached(f"/collaborators/{quote(login)}/permission")
        except RouteForbidden as refusal:
            gaps.append(Gap(("collaborators", "permission"), str(refusal)))
            return False
        return dig(answer, "permission") in ("admin", "write")

    async def _rules(self, base: str, gaps: list[Gap]) -> list[Json]:
        try:
            return await self.api.get_cached(f"/rules/branches/{quote(base)}?per_page=100") or []
        except RouteForbidden as refusal:
            # A private repository on the free plan has no rulesets, and says so with a 403.
            gaps.append(Gap(("rules", "branches"), str(refusal)))
            return []

    async def _current_checks(self, pr: Json, required: set[str], asked_at: float, gaps: list[Gap]) -> list[Check]:
        rollup = Rollup(pr["headRefOid"], nodes(pr, "statusCheckRollup", "contexts"), tuple(gaps), asked_at)
        if "statusCheckRollup" not in pr:
            # An older Enterprise Server has the rollup on the commit alone.
            rollup = await self._checks.rollup_of(rollup.oid, pr["number"])
            gaps[:] = [*(gap for gap in gaps if part_lost_by(gap) != "checks"), *rollup.gaps]
        checks, refused_routes = await self._checks.checks(rollup, required)
        gaps += refused_routes
        return checks

    async def _as_a_writer_sees_them(self, blocked: Sequence[Read]) -> dict[int, Read | str]:
        """BLOCKED means "for this token". One without `workflows` could not merge a PR that edits a workflow."""
        numbers = [read.snapshot.number for read in blocked]
        try:
            reply = await self.api.query(queries.merge_states(numbers), "write")
        except Unavailable as outage:
            return dict.fromkeys(numbers, str(outage))
        except DrewError:
            return {}
        seen: dict[int, Read | str] = {}
        for read in blocked:
            before = read.snapshot
            pr = dig(reply.data, "repository", f"pr{before.number}")
            if dig(pr, "headRefOid") == before.head:
                edits = any(file.get("path", "").startswith(".github/workflows/") for file in nodes(pr, "files"))
                after = replace(before, merge_state=pr.get("mergeStateStatus") or "BLOCKED", edits_workflow=edits)
                seen[before.number] = Read(after, read.probe_hash, read.gaps)
        return seen


def _is_blocked_for_no_known_reason(pr: Snapshot) -> bool:
    """GitHub blocks it, and neither a review nor a required check is why."""
    awaits_review = pr.review_decision in ("REVIEW_REQUIRED", "CHANGES_REQUESTED")
    awaits_check = any(check.required and check.state != "passed" for check in pr.checks)
    return pr.merge_state == "BLOCKED" and not awaits_review and not awaits_check


def _could_change_phase(gap: Gap) -> bool:
    """Whether the missing field could change the phase. After a temporary error, such a PR is read again."""
    return bool(part_lost_by(gap)) or not {"mergeQueueEntry", "reviewDecision", "refUpdateRule"}.isdisjoint(gap.keys)


def _parts_lost(gaps: Iterable[Gap], pr: Snapshot) -> tuple[SnapshotPart, ...]:
    parts = {part for gap in gaps if (part := part_lost_by(gap))}
    if not pr.has_queue:
        parts.discard("merge queue")
    if pr.base_is_long_lived:
        parts.discard("base branch")
    return tuple(sorted(parts))


def _hash_of(pr: Json) -> str | None:
    return probe_hash({key: pr.get(key) for key in queries.PROBED_KEYS})
