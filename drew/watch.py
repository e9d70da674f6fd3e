"""A watched pull request, as the ledger keeps it."""

from typing import Literal

from drew.stored import Stored


class Watch(Stored, frozen=True, kw_only=True):
    pr: int
    branch: str
    url: str
    mode: Literal["live", "post_merge"]
    armed_at: float
    phase: str
    source_pr: int = 0
    opened_by_drew: bool = False


class PrBranch(Stored, frozen=True):
    pr: int
    branch: str


class Push(Stored, frozen=True):
    """DREW's newest push to a branch. `first_at` settles which chat a `drew/` branch belongs to."""

    oid: str
    replaced: str
    at: float
    first_at: float
