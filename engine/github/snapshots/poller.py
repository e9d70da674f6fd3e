"""Keeps a snapshot of each watched pull request of one repository. It probes first, to save GitHub's rate limit."""

import math
from collections.abc import Awaitable, Callable, Collection, Mapping
from dataclasses import dataclass

from msgspec.structs import replace

from drew.errors import DrewError, Unavailable
from drew.github import polling
from drew.github.polling import PollTimes
from drew.github.snapshot import Snapshot
from engine.github.snapshots import queries
from engine.github.snapshots.reader import PROBES_PER_CALL, SNAPSHOTS_PER_CALL, Read, RepoReader
from engine.ports.clock import Clock

# Each can take GitHub's ten seconds. It is enough to find several bad PRs in a round, and later rounds find the rest.
_MOST_FAILED_CALLS = 16
# For this long after a PR's query has failed by itself, that PR is kept out of batches.
_KEPT_APART_S = 3600


@dataclass
class Known:
    read: Read
    times: PollTimes
    # Its chat's number of turns when it was asked for, or None if one was running.
    turns: int | None


@dataclass(frozen=True)
class Failing:
    """A PR whose snapshot fails even when it is asked for alone."""

    # In a row. 0 once it has been read again.
    times: int
    at: float


class BatchSize:
    """It halves after a timeout and grows back by one, unless the timeout turns out to be the fault of one PR."""

    def __init__(self, most: int) -> None:
        self._most = self.now = most

    def after_success(self) -> None:
        self.now = min(self._most, self.now + 1)

    def after_failure(self, tried: int) -> None:
        self.now = self._most if tried == 1 else math.ceil(tried / 2)


class Poller:
    def __init__(self, reader: RepoReader, clock: Clock) -> None:
        self.reader = reader
        self._clock = clock
        self.known: dict[int, Known] = {}
        self.troubles: dict[int, str] = {}
        self.outage = ""
        self._quiet_until = 0.0
        self._probes_per_call = BatchSize(PROBES_PER_CALL)
        self._snapshots_per_call = BatchSize(SNAPSHOTS_PER_CALL)
        self._failing: dict[int, Failing] = {}
        # When a PR's probe last failed by itself. Snapshots stand in for its probes for a while.
        self._probe_failed_at: dict[int, float] = {}

    @property
    def points_left(self) -> int | None:
        return self.reader.api.points_left

    @property
    def has_snapshots(self) -> bool:
        return bool(self.known)

    def turns_at_read(self, number: int) -> int | None:
        return self.known[number].turns if number in self.known else None

    def snapshot(self, number: int) -> Snapshot | None:
        return None if number in self.troubles or number not in self.known else self.known[number].read.snapshot

    def keep_only(self, numbers: Collection[int]) -> None:
        self.known = {number: known for number, known in self.known.items() if number in numbers}
        self.troubles = {number: trouble for number, trouble in self.troubles.items() if number in numbers}
        self._failing = {number: failing for number, failing in self._failing.items() if number in numbers}
        self._probe_failed_at = {number: at for number, at in self._probe_failed_at.items() if number in numbers}

    async def changed(self, numbers: Collection[int], at_once: Collection[int] = ()) -> set[int]:
        """Probes the PRs, and returns those that need a snapshot."""
        now = self._clock()
        stale = {number for number in numbers if self.snapshot(number) is None}
        overdue = {number: polling.probe_overdue(self.known[number].times, now) for number in set(numbers) - stale}
        overdue |= {number: 1 for number in at_once if number in overdue}
        points_left = self.reader.api.points_left
        thrifty = points_left is not None and points_left < polling.RESERVE_POINTS
        unprobed = {number for number in overdue if self._probe_is_useless(number, now)}
        stale |= {number for number in unprobed if overdue[number] >= 1}
        if not thrifty:
            stale |= {number for number in overdue if polling.snapshot_due(self.known[number].times, now)}
        by_need = sorted(sorted(overdue.keys() - stale - unprobed), key=lambda number: -overdue[number])
        due = sum(overdue[number] >= 1 for number in by_need)
        # A call costs a point at least, which buys 25 probes.
        room = math.ceil(due / 25) * 25
        chosen = [
            number for number in by_need[: PROBES_PER_CALL if thrifty and due else room] if overdue[number] >= 0.5
        ]
        return stale | await self._probe(chosen)

    def _probe_is_useless(self, number: int, now: float) -> bool:
        failed_lately = now - self._probe_failed_at.get(number, -math.inf) < _KEPT_APART_S
        return failed_lately or self.known[number].read.changes_unseen_by_probe

    async def _probe(self, numbers: list[int]) -> set[int]:
        moved = set()

        async def probe(batch: list[int]) -> None:
            hashes = await self.reader.probe([self.known[number].read.snapshot.node_id for number in batch])
            for number, found in zip(batch, hashes, strict=True):
                known = self.known[number]
                # Asking starts GitHub's computation, so one that is undecided stays due, and is asked again next time.
                if found is not None:
                    known.times = replace(known.times, probed_at=self._clock())
                    if found != known.read.probe_hash:
                        moved.add(number)

        failed = await self._in_batches(numbers, self._probes_per_call, probe)
        self._probe_failed_at |= dict.fromkeys(failed, self._clock())
        return moved | failed.keys()

    async def read(self, turns_by_number: Mapping[int, int | None]) -> None:
        """Takes snapshots. A PR that failed even alone is read last, in small pages, and at growing intervals."""

        async def read(batch: list[int]) -> None:
            for number, found in (await self.reader.read(batch, small_pages=batch[0] in self._failing)).items():
                if number in self._failing:
                    self._failing[number] = Failing(0, self._failing[number].at)
                if isinstance(found, str):
                    self.troubles[number] = found
                else:
                    self._keep(number, found, turns_by_number[number])

        now = self._clock()
        self._failing = {n: failing for n, failing in self._failing.items() if abs(now - failing.at) < _KEPT_APART_S}
        usual = sorted(turns_by_number.keys() - self._failing.keys())
        apart = [
            number
            for number, failing in sorted(self._failing.items(), key=lambda item: item[1].at)
            if number in turns_by_number and abs(now - failing.at) >= polling.retry_delay_s(failing.times)
        ]
        failed = await self._in_batches(usual, self._snapshots_per_call, read)
        failed |= await self._in_batches(apart, BatchSize(1), read)
        for number, cause in failed.items():
            times = self._failing[number].times if number in self._failing else 0
            self._failing[number], self.troubles[number] = Failing(times + 1, self._clock()), cause

    async def _in_batches(
        self, waiting: list[int], size: BatchSize, call: Callable[[list[int]], Awaitable[None]]
    ) -> dict[int, str]:
        """Halves a batch that fails while GitHub is up. Returns the PRs that failed alone, with the cause."""
        failed_alone, failed_calls = {}, 0
        while waiting:
            batch = waiting[: size.now]
            try:
                self._check_not_waiting()
                cause = await self._failure_of(call(batch))
            except (Unavailable, DrewError) as error:
                self._failed(waiting, error)
                break
            self.outage = ""
            if not cause:
                size.after_success()
                waiting = waiting[len(batch) :]
                continue
            size.after_failure(len(batch))
            if len(batch) == 1:
                failed_alone[batch[0]], waiting = cause, waiting[1:]
            failed_calls += 1
            if failed_calls == _MOST_FAILED_CALLS:
                self._failed(waiting, Unavailable(cause))
                break
        return failed_alone

    async def _failure_of(self, call: Awaitable[None]) -> str:
        """GitHub cuts a call off after ten seconds, and that looks like an outage. A trivial query tells them apart."""
        try:
            await call
        except Unavailable as error:
            if error.retry_after_s:
                raise
            await self.reader.api.query(queries.PING)
            return str(error)
        return ""

    def _keep(self, number: int, read: Read, turns: int | None) -> None:
        now, before = self._clock(), self.known.get(number)
        self.troubles.pop(number, None)
        if before is None:
            moved_at = min(now, read.snapshot.updated_at)
            # Whatever its age, a PR with work under way is about to move.
            busy = any(check.state == "running" for check in read.snapshot.checks) or turns is None
            self.known[number] = Known(read, PollTimes(now if busy else moved_at, now, now), turns)
        else:
            same = before.read.snapshot == read.snapshot and before.turns == turns
            self.known[number] = Known(read, PollTimes(before.times.moved_at if same else now, now, now), turns)

    def _check_not_waiting(self) -> None:
        if 0 < self._quiet_until - self._clock() <= 3600:
            raise DrewError(self.outage)

    def _failed(self, numbers: Collection[int], error: Unavailable | DrewError) -> None:
        self.outage = str(error)
        self.troubles |= dict.fromkeys(numbers, self.outage)
        if isinstance(error, Unavailable) and error.retry_after_s:
            self._quiet_until = self._clock() + error.retry_after_s
