"""A watched pull request, as the ledger keeps it."""

from typing import Literal

from drew.stored import Stored

Phase = Literal[
    "merged",
    "closed",
    "queue",
    "draft",
    "conflict",
    "red",
    "changes_requested",
    "comments",
    "ci",
    "stacked",
    "review",
    "held",
    "ready",
]
FIXING: tuple[Phase, ...] = ("conflict", "red", "changes_requested", "comments")


class Brief(Stored, frozen=True, kw_only=True):
    """What a turn on the watch's present state is told. `quoted` is GitHub's text."""

    text: str
    quoted: str = ""
    feedback: tuple[str, ...] = ()
    failed_checks: tuple[str, ...] = ()
    log_jobs: dict[str, int] = {}
    # The fingerprint once that feedback is handled. A turn that only reads its feedback has changed nothing.
    fingerprint_after: str = ""


class DriveState(Stored, frozen=True, kw_only=True):
    began_at: float
    still_since: float
    wakes: int = 0
    # Fingerprints that have had their one event turn, their one wake and their one escalation.
    fired: tuple[str, ...] = ()
    woken: tuple[str, ...] = ()
    escalated: tuple[str, ...] = ()
    fix_attempts: dict[str, int] = {}
    # Why it has asked for a person and does no more until someone replies.
    gave_up: Literal["", "wakes", "attempts"] = ""
    ended: bool = False


class Head(Stored, frozen=True):
    oid: str = ""
    seen_at: float = 0
    pushed_by_person: bool = False
    # The verdict and the ejection last seen, and those that were there before this head and so are not about it.
    marks: tuple[str, ...] = ()
    stale_marks: tuple[str, ...] = ()


class Announced(Stored, frozen=True):
    phase: str = ""
    head: str = ""
    cause: str = ""


class MergeOffer(Stored, frozen=True):
    """A `ready` post that a writer may approve. `ts` is empty until it is delivered."""

    head: str
    post_id: str
    at: float
    ts: str = ""
    approved_by: str = ""


class Watch(Stored, frozen=True, kw_only=True):
    pr: int
    branch: str
    url: str
    mode: Literal["live", "post_merge"]
    armed_at: float
    phase: Phase | None
    drive: DriveState
    source_pr: int = 0
    opened_by_drew: bool = False
    phase_since: float = 0
    reason: str = ""
    fingerprint: str = ""
    head: Head = Head()
    checks_running: bool = False
    # The branch and PR below it in a stack, remembered so that their going is noticed.
    stacked_on: "PrBranch | None" = None
    announced: Announced = Announced()
    brief: Brief | None = None
    due: Literal["", "event", "wake"] = ""
    dispatched_at: float = 0
    # The chat's number of turns when it was last judged with no turn running. Any other number means: judge again.
    judged_at_turn: int = -1
    handled: tuple[str, ...] = ()
    # The turn that took the PR on read everything that was on it by then.
    reviewed_until: float = 0
    rerequested: tuple[str, ...] = ()
    unreadable_since: float = 0
    unreadable_said: bool = False
    offer: MergeOffer | None = None

    @property
    def needs_person(self) -> bool:
        asked = self.drive.gave_up or self.fingerprint in self.drive.escalated
        return bool(asked or self.unreadable_said or self.phase in ("held", "ready"))


class PrBranch(Stored, frozen=True):
    pr: int
    branch: str
    merged: bool = False


class Push(Stored, frozen=True):
    """DREW's newest push to a branch. `first_at` settles which chat a `drew/` branch belongs to."""

    oid: str
    replaced: str
    at: float
    first_at: float


class Cause(Stored, frozen=True):
    """Why the watcher wrote a message."""

    kind: Literal["event", "wake", "merged"]
    pr: int
    fingerprint: str = ""
    feedback: tuple[str, ...] = ()
    log_jobs: dict[str, int] = {}


def new_watch(pr: int, branch: str, url: str, now: float) -> Watch:
    return Watch(
        pr=pr,
        branch=branch,
        url=url,
        mode="live",
        armed_at=now,
        phase=None,
        drive=DriveState(began_at=now, still_since=now),
    )


def remembered(known: tuple[str, ...], *more: str, limit: int = 200) -> tuple[str, ...]:
    return tuple(dict.fromkeys((*known, *more)))[-limit:]
