"""How much room a disk has, and the rules for a turn's share of it."""

import os
from pathlib import Path

from msgspec import Struct

from drew.model.turns.overflow import OverflowCause

# With less than this free, no turn starts.
LOW_DISK_BYTES = 64 * 2**20
# A disk can run out of inodes first. One counts as this many bytes, so that one figure stands for both.
_BYTES_PER_INODE = 256 * 2**10
_HIGHEST_FLOOR_BYTES = 2**30
_LEAST_BLAMED_BYTES = 4 * 2**20
_UNITS = {"m": 2**20, "g": 2**30}


class Amount(Struct, frozen=True):
    bytes: int = 0
    files: int = 0

    def __add__(self, other: "Amount") -> "Amount":
        return Amount(self.bytes + other.bytes, self.files + other.files)

    @property
    def room_bytes(self) -> int:
        """Of what is free: the bytes, or less if inodes are scarce."""
        return min(self.bytes, self.files * _BYTES_PER_INODE)

    def weight(self, free: "Amount") -> int:
        """Of what is used: its size, in whichever the disk is shorter of."""
        return self.bytes if free.room_bytes == free.bytes else self.files * _BYTES_PER_INODE


class Share(Struct, frozen=True):
    """What a turn may use, as it was fixed when the turn began."""

    limit_bytes: int
    room_at_start_bytes: int
    # The chat's last turn was stopped for its size.
    follows_overflow: bool = False

    @property
    def floor_bytes(self) -> int:
        """The room that the turn must leave on the disk."""
        return max(LOW_DISK_BYTES // 2, min(_HIGHEST_FLOOR_BYTES, self.room_at_start_bytes // 4))

    def blamed_from_bytes(self, room_bytes: int) -> int:
        """Where something else fills the disk, a turn that has written less than this is not to blame."""
        return max(_LEAST_BLAMED_BYTES, min((self.room_at_start_bytes - room_bytes) // 8, _HIGHEST_FLOOR_BYTES))


def free_on(path: Path) -> Amount:
    disk = os.statvfs(path)
    # btrfs and some network file systems have no fixed number of inodes, and report none.
    return Amount(disk.f_bavail * disk.f_frsize, disk.f_favail if disk.f_files else 2**40)


def size_in_bytes(size: str) -> int:
    """`size` is as the loaded config has it, such as "20g"."""
    return int(size[:-1]) * _UNITS[size[-1]]


def overflow_cause(
    share: Share, used_bytes: int, written: Amount, free: Amount, most_by_others: int = 0
) -> OverflowCause | None:
    """`written` is what this turn wrote. `most_by_others` is the greatest weight of what another running turn did."""
    blamed_from = max(share.blamed_from_bytes(free.room_bytes), most_by_others)
    if free.room_bytes < share.floor_bytes and written.weight(free) >= blamed_from:
        return "host"
    # A chat that is over its limit already must be able to run a turn that deletes things.
    was_over = share.follows_overflow or used_bytes - written.bytes > share.limit_bytes
    may_write = was_over and written.bytes <= min(share.limit_bytes // 4, LOW_DISK_BYTES)
    return "limit" if used_bytes > share.limit_bytes and not may_write else None
