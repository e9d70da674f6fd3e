"""`merge = "on_approval"`: a writer approves a `ready` post, and DREW merges the commit that it was about."""

from msgspec.structs import replace

from drew.config.schema import Config
from drew.model.chat import Chat, with_watch
from drew.model.outbox import queue_post
from drew.model.posts.prs import Merged, MergeObjection, NoLongerReady, NotMerged, PhaseChanged, link_to
from drew.model.prs.watch import MergeOffer, Watch

_OFFER_LASTS_S = 86400
# An approval at the last minute may have to wait for a turn.
_APPROVAL_GRACE_S = 3600


def with_offer(chat: Chat, watch: Watch, line: PhaseChanged, now: float) -> Chat:
    """Posts `line` as the watch's one offer. An approval of the last offer is not dropped without a word."""
    if (old := watch.offer) and old.approved_by:
        if not (change := _change_since_offer(watch)):
            return with_watch(chat, watch)
        chat = queue_post(chat, NotMerged(link_to(watch), old.approved_by, change))
    chat = queue_post(chat, line)
    offer = MergeOffer(watch.head.oid, chat.outbox.posts[-1].id, now, base=line.detail.base)
    return with_watch(chat, replace(watch, offer=offer))


def _change_since_offer(watch: Watch) -> MergeObjection | None:
    assert watch.offer
    if watch.head.oid != watch.offer.head:
        return "head_moved"
    return "base_changed" if watch.detail and watch.detail.base != watch.offer.base else None


def approve(chat: Chat, watch: Watch, approver: str, now: float) -> Chat:
    assert watch.offer
    if now - watch.offer.at > _OFFER_LASTS_S:
        return with_approval_used(chat, watch, NotMerged(link_to(watch), approver, "expired"))
    offer = replace(watch.offer, approved_by=watch.offer.approved_by or approver)
    return with_watch(chat, replace(watch, offer=offer))


def without_old_approval(chat: Chat, watch: Watch, now: float) -> Chat:
    """One that an outage kept waiting must not merge days after it was given."""
    offer = watch.offer
    if offer and offer.approved_by and now - offer.at > _OFFER_LASTS_S + _APPROVAL_GRACE_S:
        return with_approval_used(chat, watch, NotMerged(link_to(watch), offer.approved_by, "expired"))
    return chat


def objection_to_merge(watch: Watch, config: Config) -> MergeObjection | None:
    """For an approved watch that has just been given a fresh snapshot."""
    assert watch.offer
    if config.drive.merge != "on_approval":
        return "turned_off"
    if change := _change_since_offer(watch):
        return change
    return None if watch.phase == "ready" else NoLongerReady(watch.detail)


def with_approval_used(chat: Chat, watch: Watch, result: Merged | NotMerged) -> Chat:
    """An approval is used once, whatever came of it. If the PR becomes ready again, it gets a new post."""
    return queue_post(with_watch(chat, replace(watch, offer=None)), result)
