"""Keeps the latest snapshot of each wanted pull request of one repository, in two tiers and within its budget."""

from collections.abc import Collection, Mapping
from dataclasses import dataclass

from msgspec.structs import replace

from drew import polling
from drew.errors import DrewError, Unavailable
from drew.polling import Looked
from drew.snapshot import Snapshot
from engine.github.reader import PROBES_PER_CALL, Read, RepoReader
from engine.tasks import Clock


@dataclass
class Known:
    read: Read
    looked: Looked
    # Its chat's number of turns when it was asked for, or None if one was running.
    turns: int | None


class Poller:
    def __init__(self, reader: RepoReader, clock: Clock) -> None:
        self.reader = reader
        self._clock = clock
        self.known: dict[int, Known] = {}
        self.troubles: dict[int, str] = {}
        self.outage = ""
        self._quiet_until = 0.0

    def snapshot(self, number: int) -> Snapshot | None:
        return None if number in self.troubles or number not in self.known else self.known[number].read.snapshot

    def keep_only(self, numbers: Collection[int]) -> None:
        self.known = {number: known for number, known in self.known.items() if number in numbers}
        self.troubles = {number: trouble for number, trouble in self.troubles.items() if number in numbers}

    async def changed(self, numbers: Collection[int], at_once: Collection[int] = ()) -> set[int]:
        """The first tier: which of them need a snapshot."""
        now = self._clock()
        stale = {number for number in numbers if self.snapshot(number) is None}
        overdue = {number: polling.probe_overdue(self.known[number].looked, now) for number in set(numbers) - stale}
        overdue |= {number: 1 for number in at_once if number in overdue}
        thrifty = (self.reader.points_left or polling.RESERVE_POINTS) < polling.RESERVE_POINTS
        if not thrifty:
            stale |= {number for number in overdue if polling.snapshot_due(self.known[number].looked, now)}
        by_need = sorted((number for number in overdue if number not in stale), key=lambda number: -overdue[number])
        due = sum(overdue[number] >= 1 for number in by_need)
        # A call costs a point at least, which buys 25 probes.
        room = due and -(-due // 25) * 25
        chosen = [
            number for number in by_need[: PROBES_PER_CALL if thrifty and due else room] if overdue[number] >= 0.5
        ]
        for start in range(0, len(chosen), PROBES_PER_CALL):
            stale |= await self._probe(chosen[start : start + PROBES_PER_CALL])
        return stale

    async def _probe(self, numbers: list[int]) -> set[int]:
        try:
            self._check_not_waiting()
            hashes = await self.reader.probe([self.known[number].read.snapshot.node_id for number in numbers])
        except (Unavailable, DrewError) as error:
            self._failed(numbers, error)
            return set()
        self.outage, moved = "", set()
        for number, found in zip(numbers, hashes, strict=True):
            known = self.known[number]
            # Asking starts GitHub's computation, so one that is undecided stays due, and is asked again next time.
            if found is not None:
                known.looked = replace(known.looked, probed_at=self._clock())
                moved |= {number} if found != known.read.probe_hash else set()
        return moved

    async def read(self, turns_by_number: Mapping[int, int | None]) -> None:
        """The second tier."""
        waiting = sorted(turns_by_number, key=lambda number: (number in self.troubles, number))
        while waiting:
            batch = waiting[: self.reader.batch_size]
            try:
                self._check_not_waiting()
                reads = await self.reader.read(batch)
            except (Unavailable, DrewError) as error:
                return self._failed(waiting, error)
            self.outage, waiting = "", waiting[len(batch) :]
            for number, read in reads.items():
                if isinstance(read, str):
                    self.troubles[number] = read
                else:
                    self._keep(number, read, turns_by_number[number])
        return None

    def _keep(self, number: int, read: Read, turns: int | None) -> None:
        now, before = self._clock(), self.known.get(number)
        self.troubles.pop(number, None)
        if before is None:
            moved_at = min(now, read.snapshot.updated_at)
            # Whatever its age, a PR with work under way is about to move.
            busy = any(check.state == "running" for check in read.snapshot.checks) or turns is None
            self.known[number] = Known(read, Looked(now if busy else moved_at, now, now), turns)
        else:
            same = before.read.snapshot == read.snapshot and before.turns == turns
            self.known[number] = Known(read, Looked(before.looked.moved_at if same else now, now, now), turns)

    def _check_not_waiting(self) -> None:
        if 0 < self._quiet_until - self._clock() <= 3600:
            raise DrewError(self.outage)

    def _failed(self, numbers: Collection[int], error: Unavailable | DrewError) -> None:
        self.outage = str(error)
        self.troubles |= dict.fromkeys(numbers, self.outage)
        if isinstance(error, Unavailable) and error.retry_after_s:
            self._quiet_until = self._clock() + error.retry_after_s
