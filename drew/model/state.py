"""Everything in the ledger, as one immutable value."""

from collections.abc import Iterable

from msgspec.structs import replace

from drew.model.access import Permit
from drew.model.chat import Chat
from drew.model.front_ends.github import GitHubState
from drew.model.front_ends.slack import (
    Accepted,
    ChannelMark,
    DeletedThread,
    KnownChannel,
    LoosePost,
    Notice,
    SlackMessage,
)
from drew.model.health import StartFailure
from drew.model.routines.routine import Routines
from drew.model.routines.schedule import Schedules
from drew.model.routines.trigger import TriggerMark
from drew.model.stored import Stored
from drew.model.turns.reservation import Reservation

VERSION = 2


class State(Stored, frozen=True, kw_only=True):
    version: int
    chats: dict[str, Chat]
    # Slack's messages that are acknowledged and have not reached a chat yet.
    inbox: tuple[SlackMessage, ...] = ()
    accepted_without_chat: tuple[Accepted, ...] = ()
    refused_people: tuple[str, ...] = ()
    loose_posts: tuple[LoosePost, ...] = ()
    deleted_threads: tuple[DeletedThread, ...] = ()
    channels: dict[str, ChannelMark] = {}
    # By the channel as the config spells it.
    known_channels: dict[str, KnownChannel] = {}
    # For each channel whose id has changed, from the old id to the new.
    moved_channels: dict[str, str] = {}
    # The catch-up forgets a group direct message while `dms` is off. Its chats must still know what it is.
    group_dms: tuple[str, ...] = ()
    # Channels that are shared with another organisation, or about to be.
    shared_with_outsiders: tuple[str, ...] = ()
    # People who have been deactivated or made guests since they asked for something.
    former_members: tuple[str, ...] = ()
    # On Enterprise Grid, each person's id in the whole organisation, by which `writers` may name them.
    grid_ids: dict[str, str] = {}
    # What the config allowed at the last start.
    permits: tuple[Permit, ...] = ()
    # The first `chat_spend_cap_usd` that this ledger saw. It stands in for a chat's unknown `configured_cap_usd`.
    first_chat_cap_usd: float = 0
    notices: tuple[Notice, ...] = ()
    spend_by_day: dict[str, float] = {}
    # The router's part of that, by hour or by day.
    router_spend: dict[str, float] = {}
    added_to_day: dict[str, float] = {}
    router_reservations: dict[str, Reservation] = {}
    paused: bool = False
    # By repository, in lower case, until a later turn of it starts.
    start_failures: dict[str, StartFailure] = {}
    github: GitHubState = GitHubState()
    routines: Routines = Routines()
    # By the trigger's name.
    triggers: dict[str, TriggerMark] = {}
    schedules: Schedules = Schedules()

    def with_github(self, **changes: object) -> "State":
        return replace(self, github=replace(self.github, **changes))

    def with_routines(self, **changes: object) -> "State":
        return replace(self, routines=replace(self.routines, **changes))

    def with_schedules(self, **changes: object) -> "State":
        return replace(self, schedules=replace(self.schedules, **changes))

    def with_chat(self, chat: Chat) -> "State":
        return self if self.chats.get(chat.id) == chat else replace(self, chats=self.chats | {chat.id: chat})

    def with_chats(self, chats: Iterable[Chat]) -> "State":
        return replace(self, chats=self.chats | {chat.id: chat for chat in chats})


def empty_state() -> State:
    return State(version=VERSION, chats={})
