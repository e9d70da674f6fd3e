"""A visit is a turn on a pull request that shares nothing with the chat's workspace.

It gets a new clone, home folder and session, which are thrown away. The thread is its context.

Every turn on a fork's head is one, since anyone may have written that code. So is a review
in a chat that has work of its own, and one outside the chat's first repository, which has its own rules.

So is a request from GitHub to a chat that lives elsewhere, if its repository is public or the chat has others. That
visit is sealed: it gets no thread either, and it alone may push.
"""

from collections.abc import Sequence

from drew.model.access import Capability
from drew.model.chat import Chat
from drew.model.front_ends.origin import GitHubThread
from drew.model.message import Message
from drew.model.prs.pr_key import PrKey
from drew.model.prs.watch import PrToReview


def visit_for(chat: Chat, messages: Sequence[Message], capability: Capability) -> tuple[str, PrToReview | None]:
    """The pull request, and before it the value for `Running.visit_repo`."""
    repo, pr = _review_for(chat, messages, capability)
    place = next((message.reply_to for message in messages if message.reply_to), None)
    if place is None or isinstance(chat.origin, GitHubThread):
        return repo, pr
    knows_another_repo = len(chat.repos) > 1 or chat.has_read_submodule
    if not knows_another_repo and not any(message.is_public for message in messages):
        return repo, pr
    work = chat.repos.get(place.repo, chat.work)
    if pr and (repo or chat.work.key) == work.key:
        return repo, pr
    # The watch may have ended while the request waited.
    branches = {one.pr: one.branch for one in work.ended} | {watch.pr: watch.branch for watch in work.watches}
    return "" if work is chat.work else work.key, PrToReview(place.number, branches.get(place.number, ""))


def _review_for(chat: Chat, messages: Sequence[Message], capability: Capability) -> tuple[str, PrToReview | None]:
    if capability == "write":
        return "", None
    named = {key for message in messages for key in message.to_review}
    asked = [(work, one) for work in chat.repos.values() for one in work.to_review if PrKey(work.key, one.pr) in named]
    latest = chat.latest_reviewed
    if not asked and chat.capability == "comment" and not latest.branch:
        # A follow-up is about the latest review.
        asked = [(latest, one) for one in latest.to_review[:1]]
    if not asked:
        return "", None
    work, pr = next(((work, one) for work, one in asked if one.is_fork), asked[0])
    if work is not chat.work:
        return work.key, pr
    return "", pr if pr.is_fork or chat.capability == "write" else None
