"""What the engine hands to a runner. It is serialisable, because the runner may be on another machine."""

from typing import Literal

from msgspec import Struct

from drew.github.identity import UNKNOWN_IDENTITY, Identity
from drew.model.access import Capability
from drew.model.activity import WorkspaceUse
from drew.model.prs.watch import PrToReview
from drew.model.turns.turn import TurnId


class FurtherRepo(Struct, frozen=True):
    """A repository that has a checkout beside the one in which a turn starts."""

    # As the config spells it.
    repo: str
    branch: str = ""
    # As in DREW_WRITE_SET. Empty if the turn may not push there.
    write_set: str = ""


class WorkspaceId(Struct, frozen=True):
    """A chat's workspace, as it is after `turns` turns."""

    chat: str
    repo: str
    turns: int


class RulesSource(Struct, frozen=True):
    """The branch whose Claude Code configuration a turn has. If it is empty or gone, that is the default branch."""

    branch: str
    # Where the work under review is: all in the checkout, on a branch that the agent may check out, or in a fork.
    pr_place: Literal["checkout", "branch", "fork"]


class TurnSpec(Struct, frozen=True, kw_only=True):
    turn: TurnId
    repo: str
    profile: str
    session_id: str
    resume: bool
    capability: Capability
    frame: str
    message: str
    timeout_s: float
    budget_usd: float
    workspace_use: WorkspaceUse = "own"
    # A workspace from before this turn may hold what a non-writer left in it.
    afresh_at_turn: int = 0
    # The janitor deleted the checkout, so its absence is no reason to give up the session.
    was_evicted: bool = False
    follows_overflow: bool = False
    branch: str = ""
    # The turn checks this out in a new clone, which is thrown away.
    visit: PrToReview | None = None
    # Anyone can read its answer, so it gets nothing of its profile's that is private.
    is_public: bool = False
    # It gets nothing that is private of its profile's, and none of its chat's attachments or saved work.
    is_sealed: bool = False
    # Its chat is on an outsider's pull request.
    is_isolated: bool = False
    # Its session is likely to be resumed within the hour, so its prompt is worth caching for that long.
    expects_follow_up: bool = False
    connectors: tuple[str, ...] = ()
    # By Claude Code's names for them.
    web_tools: tuple[str, ...] = ()
    rules_source: RulesSource | None = None
    write_set: str = ""
    further: tuple[FurtherRepo, ...] = ()
    attachments: tuple[str, ...] = ()
    identity: Identity = UNKNOWN_IDENTITY
    # A shell command that the doctor has run in the checkout, before the agent.
    probe: str = ""
    # The turn ends after the probe, whose output is then the outcome's detail.
    only_probes: bool = False
