"""When to ask GitHub about a pull request: often for what moved lately, less for what is idle."""

from collections.abc import Mapping
from typing import Any

from msgspec import Struct

from drew.grant import text_digest

_ACTIVE_S = 900
_SLOWEST_PROBE_S = 300
# A probe cannot see an edit to a review or an inline comment. Only a snapshot can.
_SNAPSHOT_EVERY_S = (900, 7200)
# The budget is shared with the agents' gh.
RESERVE_POINTS = 500


class Looked(Struct, frozen=True):
    moved_at: float
    probed_at: float
    read_at: float


def probe_overdue(looked: Looked, now: float) -> float:
    """1 or more when a probe is due. One that is half due is worth adding to a call that is made anyway."""
    quiet_s = now - looked.moved_at
    if quiet_s < _ACTIVE_S or now < looked.probed_at:
        return 1
    return (now - looked.probed_at) / min(quiet_s / 15, _SLOWEST_PROBE_S)


def snapshot_due(looked: Looked, now: float) -> bool:
    soonest_s, latest_s = _SNAPSHOT_EVERY_S
    return abs(now - looked.read_at) >= max(soonest_s, min((now - looked.moved_at) / 2, latest_s))


def probe_hash(probe: Mapping[str, Any]) -> str | None:
    """None while GitHub recomputes mergeability, as it does for every PR whenever their base moves."""
    undecided = probe["state"] == "OPEN" and "UNKNOWN" in (probe["mergeable"], probe["mergeStateStatus"])
    return None if undecided and not probe["mergeQueueEntry"] else text_digest(repr(sorted(probe.items())))
