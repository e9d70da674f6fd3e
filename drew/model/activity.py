"""What a chat is doing. It does exactly one of these things at a time."""

from typing import Literal

from drew.model.access import Capability, Refusal
from drew.model.message import Message
from drew.model.prs.auto_merge import AutoMergeStop
from drew.model.prs.watch import PrToReview
from drew.model.question import Ask
from drew.model.stored import Tagged
from drew.model.turns.connector_call import ConnectorCall
from drew.model.turns.reservation import Reservation
from drew.model.turns.steering import Steering
from drew.model.turns.usage import Usage

RunnerWait = Literal["runner_full", "runner_away"]
WaitReason = Literal["slot", "pause", "cap", "daily_cap", "disk", RunnerWait]
# A trimmed checkout is saved without its large untracked files. Only with the whole workspace does the session go.
CleanupScope = Literal["checkout", "trimmed_checkout", "workspace"]
RetryReason = Literal["no_session", "session_rejected", "engine_away", "outage"]
# A turn runs in the chat's own workspace, in a copy that is thrown away, or in a new one that replaces the chat's own.
WorkspaceUse = Literal["own", "copy", "afresh"]


class Waiting(Tagged, frozen=True):
    """It has work that cannot start yet, and has been told why. A short wait for a runner gets no line."""

    reason: WaitReason
    # These two are set for a wait for room on remote runners, whose reason can change from moment to moment.
    since: float | None = None
    told: tuple[WaitReason, ...] = ()


class Claimed(Tagged, frozen=True):
    """The turn has its slot, and its container is being prepared."""

    token_hash: str = ""
    # The chat has been told that an outage delays the start.
    told_of_outage: bool = False
    # Its runner could not take it after all, so it has given its slot up and is back in line.
    put_back: Waiting | None = None


class Launched(Tagged, frozen=True):
    token_hash: str


class Stopping(Tagged, frozen=True):
    """It has no token, so the gateway refuses it from now on."""

    was_launched: bool
    # Its question was deleted, so its answer is not posted.
    withdrawn: bool = False


RunStage = Claimed | Launched | Stopping


class Idle(Tagged, frozen=True):
    pass


class BackingOff(Tagged, frozen=True, kw_only=True):
    """An outage ended the last turn. Its messages are retried at `retry_at`."""

    messages: tuple[Message, ...]
    since: float
    retry_at: float
    # What else the chat has been told that the retry waits for.
    told: WaitReason | None = None


class Running(Tagged, frozen=True, kw_only=True):
    """A turn holds the chat, from the scheduler's claim until it is settled."""

    number: int
    messages: tuple[Message, ...]
    capability: Capability
    session_id: str
    resume: bool
    claimed_at: float
    workspace_use: WorkspaceUse = "own"
    # What its copy checks out in place of the chat's branch.
    visit: PrToReview | None = None
    # The repository of that pull request, in lower case. Empty for the chat's first.
    visit_repo: str = ""
    stage: RunStage = Claimed()
    # The remote runner whose slot it has.
    runner: str = ""
    retry: RetryReason | None = None
    # When an outage first ended a turn for these messages.
    outage_since: float | None = None
    # The ref of the newest message at the origin that this turn was given as context.
    heard_up_to: str = ""
    # It was started by an engine that has since stopped.
    adopted: bool = False
    told_of_files: bool = False
    # By model call. For one in flight, it is what the call counts as if nothing more is heard of it.
    usage: dict[str, Usage] = {}
    # The calls in flight, by the same keys.
    reservations: dict[str, Reservation] = {}
    # The part of its cost that is already in `spend_by_day`.
    in_day_spend_usd: float = 0
    refusals: dict[str, Refusal] = {}
    connector_calls: dict[str, ConnectorCall] = {}
    # An id for each time that it was allowed to open an issue.
    issue_openings: tuple[str, ...] = ()
    # Posted if the turn ends well.
    ask: Ask | None = None
    auto_merge_stops: tuple[AutoMergeStop, ...] = ()
    steering: Steering = Steering()

    @property
    def heard(self) -> tuple[Message, ...]:
        """Its own messages, and those that have been sent into it since."""
        return (*self.messages, *(steer.message for steer in self.steering.steers))

    @property
    def put_back(self) -> Waiting | None:
        return self.stage.put_back if isinstance(self.stage, Claimed) else None

    @property
    def holds_slot(self) -> bool:
        return self.put_back is None

    @property
    def needs_runner(self) -> bool:
        """It means something only where there are remote runners."""
        return isinstance(self.stage, Claimed) and not self.runner

    @property
    def is_on_fork(self) -> bool:
        return self.visit is not None and self.visit.is_fork

    @property
    def is_stopping(self) -> bool:
        return isinstance(self.stage, Stopping)

    @property
    def is_withdrawn(self) -> bool:
        return isinstance(self.stage, Stopping) and self.stage.withdrawn

    @property
    def was_launched(self) -> bool:
        return self.stage.was_launched if isinstance(self.stage, Stopping) else isinstance(self.stage, Launched)

    @property
    def token_hash(self) -> str:
        return "" if isinstance(self.stage, Stopping) else self.stage.token_hash


class Cleaning(Tagged, frozen=True):
    """Its workspace is being saved and deleted, so no turn starts."""

    scope: CleanupScope = "checkout"


Activity = Idle | Waiting | BackingOff | Running | Cleaning
