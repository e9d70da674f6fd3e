"""A chat's watches, as the receipts of posts that its ledger does not know of have them."""

from collections.abc import Sequence

from msgspec.structs import replace

from drew.chats.commands import Command
from drew.model.chat import Chat, RepoWork, with_work_in
from drew.model.posts.commands import Cancelled, NowWatching, Unwatched
from drew.model.prs.pr_key import PrKey
from drew.model.prs.watch import Watch
from drew.model.state import State
from drew.slack.recovery.receipts import Receipt
from drew.slack.recovery.shown import ShownPost, last_receipt


def rivals_for(state: State, chat_id: str, keys: Sequence[PrKey]) -> list[Chat]:
    """The other chats that watch any of these pull requests."""
    return [other for other in state.chats.values() if other.id != chat_id and any(map(other.watch, keys))]


def with_watches_of(state: State, chat: Chat, later: Sequence[ShownPost]) -> Chat:
    """Each is judged afresh, so the watcher posts and starts only what is news after the last of these posts."""
    last = last_receipt(later)
    assert last
    missing = {work.key: work for work in last.further if work.key not in chat.repos}
    older = (issue for issue in chat.issues if all(issue.key != one.key for one in last.issues))
    chat = replace(chat, repos=chat.repos | missing, review_repo=last.review_repo, issues=(*last.issues, *older))
    for work in chat.repos.values():
        chat = _with_work_restored(state, chat, work, last, later)
    return chat


def _with_work_restored(state: State, chat: Chat, work: RepoWork, last: Receipt, later: Sequence[ShownPost]) -> Chat:
    further_key = "" if work.key == chat.work.key else work.key
    if (newest := last.work_in(further_key)) is None:
        return chat
    receipts = [post.receipt for post in later if post.receipt]
    shown = [one for receipt in receipts if (one := receipt.work_in(further_key))]
    watched = [watch for watch in last.watches if watch.repo == work.key]
    added, dropped = _changed_by_operator(chat, further_key, watched)
    ended_since = {old.pr: old for one in shown for old in one.ended}
    ended = {old.pr: old for old in work.ended} | ended_since
    watches = {
        watch.pr: replace(watch, judged_at_turn=-1, due="", offer=None)
        for watch in work.watches
        if watch.pr in added or watch.pr not in ended_since
    }
    for watch in watched:
        if watch.pr not in dropped and not rivals_for(state, chat.id, [watch.key]):
            history = [old for receipt in receipts for old in receipt.watches if old.key == watch.key]
            watches[watch.pr] = _restored(history, chat.watch(watch.key), later)
    to_review = dict.fromkeys((*newest.to_review, *work.to_review))
    return with_work_in(
        chat,
        work.key,
        read_only=work.read_only and newest.read_only,
        branch=newest.branch,
        watches=tuple(watches.values()),
        ended=tuple(old for old in ended.values() if old.pr not in watches),
        merged_sources=tuple(dict.fromkeys((*work.merged_sources, *newest.merged_sources))),
        to_review=tuple(one for one in to_review if one.pr not in watches),
        comment_digests=_joined([work.comment_digests, *(one.comment_digests for one in shown)]),
    )


def _changed_by_operator(chat: Chat, further_key: str, watched: list[Watch]) -> tuple[set[int], set[int]]:
    """The watches that were added and dropped since the restore. The lines that say so are still queued."""
    added: set[int] = set()
    dropped: set[int] = set()
    for post in chat.outbox.posts:
        match post.content:
            case NowWatching(pr) if pr.repo == further_key:
                added.add(pr.number)
                dropped.discard(pr.number)
            case Unwatched(asked_for=number, asked_in=repo):
                dropped.update(watch.pr for watch in watched if Command("stop watching", number, repo).means(watch))
            case Cancelled():
                dropped.update(watch.pr for watch in watched)
    return added, dropped


def _restored(history: list[Watch], known: Watch | None, later: Sequence[ShownPost]) -> Watch:
    """`history` has the watch as each receipt has it, the newest last."""
    watch = history[-1]
    drive = replace(
        watch.drive,
        fired=_joined([old.drive.fired for old in history]),
        woken=_joined([old.drive.woken for old in history]),
        escalated=_joined([old.drive.escalated for old in history]),
    )
    offer = watch.offer
    if offer:
        post_ref = offer.post_ref or next((post.ts for post in later if post.post_id == offer.post_id), "")
        # The catch-up reads the check mark again, if it is still there.
        offer = replace(offer, post_ref=post_ref, approved_by="") if post_ref else None
    handled = _joined([old.handled for old in (known, *history) if old])
    return replace(watch, drive=drive, offer=offer, handled=handled)


def _joined(lists: Sequence[tuple[str, ...]]) -> tuple[str, ...]:
    return tuple(dict.fromkeys(item for items in lists for item in items))
