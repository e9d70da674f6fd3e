"""`merge = "on_approval"`: a writer's check mark on a `ready` post."""

from msgspec.structs import replace

from drew.chat import Chat, say, with_watch
from drew.state import State
from drew.watch import Watch
from drew.wording import watches as wording

CHECK_MARKS = ("white_check_mark", "heavy_check_mark")
_VALID_S = 86400


def offered_in(state: State, channel: str, ts: str) -> tuple[Chat, Watch] | None:
    for chat in state.chats.values():
        for watch in chat.watches:
            if watch.offer and watch.offer.ts == ts and chat.binding and chat.binding.channel == channel:
                return chat, watch
    return None


def with_offer_posted(chat: Chat, post_id: str, ts: str) -> Chat:
    for watch in chat.watches:
        if watch.offer and watch.offer.post_id == post_id:
            return with_watch(chat, replace(watch, offer=replace(watch.offer, ts=ts)))
    return chat


def approve(chat: Chat, watch: Watch, approver: str, now: float) -> Chat:
    assert watch.offer
    if now - watch.offer.at > _VALID_S:
        return answered(chat, watch, wording.not_merging(watch, approver, wording.APPROVAL_EXPIRED))
    return with_watch(chat, replace(watch, offer=replace(watch.offer, approved_by=watch.offer.approved_by or approver)))


def why_not_merge(watch: Watch) -> str:
    """For an approved watch that has just been judged on a new snapshot."""
    assert watch.offer
    if watch.head.oid != watch.offer.head:
        return wording.HEAD_MOVED
    return "" if watch.phase == "ready" else f"it {watch.reason}."


def answered(chat: Chat, watch: Watch, line: str) -> Chat:
    """An approval is used once, whatever came of it. If the PR gets to be ready again, that is a new post."""
    return say(with_watch(chat, replace(watch, offer=None)), line)
