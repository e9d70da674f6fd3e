"""What the engine itself does next about a watched pull request, with no turn."""

from msgspec import Struct

from drew.config.schema import Config
from drew.github.snapshot import Comment, Snapshot
from drew.model.chat import Chat
from drew.model.posts.prs import NotMerged, link_to
from drew.model.prs.watch import Watch
from drew.prs.approval import objection_to_merge
from drew.prs.rerequests import reviews_to_rerequest


class Merge(Struct, frozen=True):
    approver: str


class Rerequest(Struct, frozen=True):
    # Empty if there is nothing to do.
    reviews: list[Comment]


def next_action(chat: Chat, watch: Watch, pr: Snapshot, config: Config) -> Merge | NotMerged | Rerequest:
    """For a watch that was just judged on `pr`. An approval is dealt with first, by a merge or by saying why not."""
    if watch.offer and watch.offer.approved_by:
        approver, objection = watch.offer.approved_by, objection_to_merge(watch, config)
        return NotMerged(link_to(watch), approver, objection) if objection else Merge(approver)
    return Rerequest(reviews_to_rerequest(chat, watch, pr, config))
