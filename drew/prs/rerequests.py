"""Asking reviewers to look again. Their request for changes blocks the merge, and a push does not call them back."""

from msgspec.structs import replace

from drew.config.schema import Config
from drew.github.snapshot import Comment, Snapshot
from drew.model.chat import Chat, with_watch
from drew.model.prs.pr_key import PrKey
from drew.model.prs.watch import Watch, remembered
from drew.prs.feedback import FeedbackAuthors, outdated_change_requests


def reviews_to_rerequest(chat: Chat, watch: Watch, pr: Snapshot, config: Config) -> list[Comment]:
    """People's requests for changes that DREW's own push has since answered."""
    work = chat.repos[watch.repo]
    push = work.pushes.get(watch.branch)
    if push is None or not push.time_of(pr.head):
        return []
    reviews = outdated_change_requests(pr, FeedbackAuthors(config, watch, work.comment_digests))
    return [review for review in reviews if not review.author.is_bot and review.id not in watch.rerequested]


def with_rerequest(chat: Chat, key: PrKey, review_id: str) -> Chat:
    watch = chat.watch(key)
    return with_watch(chat, replace(watch, rerequested=remembered(watch.rerequested, review_id))) if watch else chat
