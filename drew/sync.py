"""A ledger change as a diff, and back."""

from msgspec.structs import replace

from drew.protocol import Diff
from drew.state import State


def diff(request_id: int, seq: int, before: State, after: State) -> Diff:
    changed = {key: chat for key, chat in after.chats.items() if before.chats.get(key) is not chat}
    removed = [key for key in before.chats if key not in after.chats]
    rest = replace(after, chats={})
    return Diff(request_id, seq, changed, removed, None if rest == replace(before, chats={}) else rest)


def patched(state: State, change: Diff) -> State:
    chats = state.chats | change.chats
    for key in change.removed:
        del chats[key]
    return replace(change.rest or state, chats=chats)
