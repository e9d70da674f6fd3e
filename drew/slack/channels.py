"""Which channel each entry of the config means, while channels are renamed, archived and given new ids."""

from collections.abc import Mapping, Sequence

from msgspec import Struct
from msgspec.structs import replace

from drew.model.front_ends.origin import ThreadId
from drew.model.front_ends.slack import KnownChannel
from drew.model.state import State
from drew.slack.threads import slack_chats, with_thread
from drew.slack.values import Json


class Found(Struct, frozen=True):
    """`trouble` says why DREW cannot work in the channel, and how to mend that."""

    channel: KnownChannel | None
    trouble: str = ""
    # Whether it is shared with another organisation, if Slack said.
    is_shared: bool | None = None


def known_from(info: Json) -> KnownChannel:
    return KnownChannel(info["id"], info.get("name") or "", info.get("created") or 0)


def candidates(typed: str, before: KnownChannel | None, joined: Sequence[Json]) -> list[KnownChannel]:
    """Those of DREW's open channels that `typed` may mean.

    The channel that it meant before comes first, so that nobody gets its repository by taking over its old name.
    """
    same = [info for info in joined if before and info["id"] == before.id]
    moved = [info for info in joined if before and _is_same_channel(before, known_from(info))]
    named = [info for info in joined if typed == f"#{info.get('name')}"]
    renamed = [info for info in joined if typed in (f"#{name}" for name in info.get("previous_names") or ())]
    return [known_from(info) for info in same or moved or named or renamed]


def with_found_channels(state: State, found: Mapping[str, Found]) -> State:
    for typed, one in found.items():
        before = state.known_channels.get(typed)
        if before and one.channel and before.id != one.channel.id and _is_same_channel(before, one.channel):
            state = with_channel_moved(state, before.id, one.channel.id)
    known = {typed: one.channel for typed, one in found.items() if one.channel}
    group_dms = (*state.group_dms, *(channel for channel, mark in state.channels.items() if mark.is_group_dm))
    return replace(state, known_channels=known, group_dms=tuple(dict.fromkeys(group_dms)))


def _is_same_channel(before: KnownChannel, after: KnownChannel) -> bool:
    return bool(before.created) and (before.name, before.created) == (after.name, after.created)


def with_channel_moved(state: State, old: str, new: str) -> State:
    """Slack gives a private channel a new id when it is first shared. Its threads stay, so its chats follow it."""

    def current(channel: str) -> str:
        return new if channel == old else channel

    def rebound(thread_id: ThreadId) -> ThreadId:
        return ThreadId(current(thread_id.channel), thread_id.thread_ts)

    chats = {
        chat.id: with_thread(chat, id=rebound(thread.id))
        for chat, thread in slack_chats(state)
        if thread.id.channel == old
    }
    return replace(
        state,
        chats=state.chats | chats,
        inbox=tuple(replace(message, channel=current(message.channel)) for message in state.inbox),
        accepted_without_chat=tuple(
            replace(one, thread_id=rebound(one.thread_id)) for one in state.accepted_without_chat
        ),
        loose_posts=tuple(replace(loose, thread_id=rebound(loose.thread_id)) for loose in state.loose_posts),
        channels={current(channel): mark for channel, mark in state.channels.items()},
        known_channels={typed: replace(known, id=current(known.id)) for typed, known in state.known_channels.items()},
        shared_with_outsiders=tuple(map(current, state.shared_with_outsiders)),
        moved_channels={first: current(last) for first, last in state.moved_channels.items()} | {old: new},
    )


def former_thread_ids(state: State, thread_id: ThreadId) -> list[ThreadId]:
    return [ThreadId(old, thread_id.thread_ts) for old, new in state.moved_channels.items() if new == thread_id.channel]
