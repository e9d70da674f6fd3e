"""What DREW says when people make schedules in Slack, and list and change those and triggers."""

from typing import Literal

from drew.model.access import Capability
from drew.model.posts.routines import PauseReason, RoutineKind
from drew.model.routines.trigger import TriggerKind
from drew.model.stored import Stored, Tagged

Action = Literal["remove", "pause", "resume"]
Change = Literal["removed", "paused", "resumed", "taken_over"]
NoChange = Literal["not_a_writer", "in_config", "not_paused", "operators_pause", "no_repo"]


class ScheduleShown(Stored, frozen=True, kw_only=True):
    name: str
    cron: str
    # The rule in words.
    meaning: str
    timezone: str
    # Both are empty if the channel can no longer reach the repository.
    repo: str
    prompt: str
    capability: Capability
    cap_usd: float
    # In its zone.
    next_times: tuple[str, ...] = ()
    paused: PauseReason | None = None
    # Empty for one in the config.
    maker_name: str = ""


class TriggerShown(Stored, frozen=True, kw_only=True):
    name: str
    on: TriggerKind
    sender: str = ""
    match: str = ""
    max_per_hour: int
    # Both are empty if the channel cannot reach the repository.
    repo: str
    prompt: str
    capability: Capability
    cap_usd: float
    paused: PauseReason | None = None


class ScheduleProposed(Tagged, frozen=True):
    """It is posted with a Confirm button."""

    proposal: str
    schedule: ScheduleShown


class ScheduleMade(Tagged, frozen=True, kw_only=True):
    name: str
    user: str
    first_time: str


class SchedulesListed(Tagged, frozen=True):
    """Only those of the channel in which it was asked."""

    shown: tuple[ScheduleShown, ...] = ()
    more_names: tuple[str, ...] = ()
    triggers: tuple[TriggerShown, ...] = ()


class WhichRoutine(Tagged, frozen=True):
    """A command did not name one of the channel's, which are these."""

    action: Action
    schedules: tuple[str, ...] = ()
    triggers: tuple[str, ...] = ()


class ScheduleChanged(Tagged, frozen=True):
    name: str
    change: Change
    next_time: str = ""
    kind: RoutineKind = "schedule"


class ScheduleUnchanged(Tagged, frozen=True):
    name: str
    reason: NoChange
    kind: RoutineKind = "schedule"


ScheduleLine = ScheduleProposed | ScheduleMade | SchedulesListed | WhichRoutine | ScheduleChanged | ScheduleUnchanged
