"""A watched pull request, as the ledger keeps it."""

from typing import Literal

from drew.model.prs.pr_key import PrKey
from drew.model.stored import Stored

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
# These start a turn.
FIXING: tuple[Phase, ...] = ("conflict", "red", "changes_requested", "comments")
# These get a line that mentions the requester, and count as waiting on that person.
WAITS_FOR_PERSON: tuple[Phase, ...] = ("held", "ready")
# These end the watch.
FINAL: tuple[Phase, ...] = ("merged", "closed")
# To one reviewer, about one pull request.
MOST_REMINDERS = 3


class CheckLink(Stored, frozen=True):
    name: str
    url: str = ""
    cancelled: bool = False


class PhaseDetail(Stored, frozen=True, kw_only=True):
    """Why a pull request is in its phase. Of long lists, only the first few are kept, with the count of the rest."""

    phase: Phase
    # Tells apart the ways into one phase.
    cause: str = ""
    base: str = ""
    names: tuple[str, ...] = ()
    more_names: int = 0
    checks: tuple[CheckLink, ...] = ()
    more_checks: int = 0
    unresolved_threads: int = 0
    missing_approvals: int = 0
    comment_url: str = ""
    # The finished words, in place of the facts above, if only they are known.
    words: str = ""


class Lookups(Stored, frozen=True, kw_only=True):
    """What is found out about an event only when its turn starts."""

    base: str
    head: str
    # Whether these fail on the base too, and which files conflict with it.
    failed_checks: tuple[str, ...] = ()
    conflicts: bool = False


class Brief(Stored, frozen=True, kw_only=True):
    """What a turn on the watch's present state is told. `quoted` is GitHub's text."""

    text: str
    quoted: str = ""
    feedback: tuple[str, ...] = ()
    failed_checks: tuple[str, ...] = ()
    log_jobs: dict[str, int] = {}
    # The fingerprint once that feedback is handled. A turn that only reads its feedback has changed nothing.
    fingerprint_after: str = ""
    lookups: Lookups | None = None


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
    # Known only if DREW pushed it.
    pushed_at: float = 0
    # The rest is kept only where there is a verdict bot. A verdict that names an earlier head or run is not about this.
    runs: tuple[str, ...] = ()
    earlier_oids: tuple[str, ...] = ()
    earlier_runs: tuple[str, ...] = ()
    awaits_verdict: bool = False
    # The head before it was replaced while it awaited its verdict, which may still come.
    follows_open_review: bool = False
    doubted_mark: str = ""

    def since(self, committed_at: float) -> float:
        """The earliest that it can have been pushed. A commit's date is whatever its author's clock said."""
        return min(max(committed_at, self.pushed_at), self.seen_at)


class Announced(Stored, frozen=True):
    phase: str = ""
    head: str = ""
    cause: str = ""


class MergeOffer(Stored, frozen=True):
    """A `ready` post that a writer may approve. `post_ref` is empty until it is delivered."""

    head: str
    post_id: str
    at: float
    post_ref: str = ""
    approved_by: str = ""
    # An offer from ledger format 1 has none until its pull request is next read.
    base: str = ""


class Reviewer(Stored, frozen=True):
    """Someone who is asked for a review. `name` is a login or a team's slug."""

    name: str
    # When DREW first saw the request.
    since: float
    is_team: bool = False
    has_answered: bool = False


class Act(Stored, frozen=True):
    """Something that DREW did to a pull request. `ref` is the commit's short id, or the comment's address."""

    kind: Literal["opened", "pushed", "commented"]
    at: float
    ref: str = ""


class Overview(Stored, frozen=True, kw_only=True):
    """What a status card shows besides the phase."""

    title: str = ""
    # How many are in each state. None if they cannot all be read.
    checks: dict[str, int] | None = None
    approved_by: tuple[str, ...] = ()
    changes_asked_by: tuple[str, ...] = ()
    awaited: tuple[str, ...] = ()
    last_act: Act | None = None


class Watch(Stored, frozen=True, kw_only=True):
    # In lower case.
    repo: str
    pr: int
    branch: str
    url: str
    mode: Literal["live", "post_merge"]
    armed_at: float
    phase: Phase | None
    drive: DriveState
    # It is not in its chat's first repository, so its number alone does not name it.
    in_further_repo: bool = False
    source_pr: int = 0
    opened_by_drew: bool = False
    phase_since: float = 0
    detail: PhaseDetail | None = None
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
    # Digests of what other chats wrote in reviews of it. It is feedback, though it has DREW's name on it.
    peer_digests: tuple[str, ...] = ()
    # It has the label with which its author keeps DREW off the branch.
    hands_off: bool = False
    overview: Overview | None = None
    # It is from ledger format 1, and its thread may be long quiet. So it gets no card until it has news.
    defers_card: bool = False
    reviewers: tuple[Reviewer, ...] = ()
    # How many reminders each reviewer has had, and when the last one was made.
    reminders: dict[str, int] = {}
    reminded_at: float = 0

    @property
    def key(self) -> PrKey:
        return PrKey(self.repo, self.pr)

    @property
    def label(self) -> str:
        return str(self.key) if self.in_further_repo else f"#{self.pr}"

    @property
    def awaited_reviewers(self) -> list[Reviewer]:
        return [one for one in self.reviewers if not one.has_answered] if self.phase == "review" else []

    @property
    def needs_person(self) -> bool:
        asked = self.drive.gave_up or self.fingerprint in self.drive.escalated
        return bool(asked or self.unreadable_said or self.phase in WAITS_FOR_PERSON)


class PrBranch(Stored, frozen=True):
    pr: int
    branch: str
    merged: bool = False
    closed: bool = False


class PrToReview(Stored, frozen=True):
    """A pull request that a chat may comment on, and does not watch."""

    pr: int
    # Empty if the repository has no branch for it: it is merged, or it comes from a fork.
    branch: str = ""
    is_fork: bool = False


class Push(Stored, frozen=True):
    """DREW's newest push to a branch. `first_at` settles which chat a `drew/` branch belongs to."""

    oid: str
    replaced: str
    at: float
    first_at: float
    # When DREW pushed `replaced`, or 0 if it did not. That commit stays the head if GitHub rejects this push.
    replaced_at: float = 0

    def time_of(self, oid: str) -> float:
        """When DREW pushed this commit, or 0 if it is not known to have."""
        return {self.replaced: self.replaced_at, self.oid: self.at}.get(oid, 0)


class Cause(Stored, frozen=True):
    """Why the watcher wrote a message."""

    kind: Literal["event", "wake", "merged"]
    pr: int
    fingerprint: str = ""
    feedback: tuple[str, ...] = ()
    log_jobs: dict[str, int] = {}
    lookups: Lookups | None = None
    repo: str = ""

    @property
    def key(self) -> PrKey:
        return PrKey(self.repo, self.pr)


def new_watch(key: PrKey, branch: str, url: str, now: float) -> Watch:
    return Watch(
        repo=key.repo,
        pr=key.number,
        branch=branch,
        url=url,
        mode="live",
        armed_at=now,
        phase=None,
        drive=DriveState(began_at=now, still_since=now),
    )


def remembered(known: tuple[str, ...], *more: str, limit: int = 200) -> tuple[str, ...]:
    return tuple(dict.fromkeys((*known, *more)))[-limit:]
