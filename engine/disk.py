"""A full disk. A reserve is given up so that the ledger can still take messages and say why they wait."""

import shutil

from drew.paths import Paths

LOW_BYTES = 64 * 2**20
_RESERVE_BYTES = 4 * 2**20


class Disk:
    def __init__(self, paths: Paths) -> None:
        self._paths = paths
        self._reserve = paths.root / "reserve"

    def is_low(self) -> bool:
        return shutil.disk_usage(self._paths.root).free < LOW_BYTES

    def give_up_reserve(self) -> bool:
        had_it = self._reserve.exists()
        self._reserve.unlink(missing_ok=True)
        return had_it

    def keep_reserve(self) -> None:
        # A commit holds two copies of the ledger for a moment.
        size = _RESERVE_BYTES + (self._paths.ledger.stat().st_size if self._paths.ledger.exists() else 0)
        if self.is_low():
            self.give_up_reserve()
        elif not self._reserve.exists() or self._reserve.stat().st_size < size - _RESERVE_BYTES // 2:
            self._reserve.write_bytes(bytes(size))
