"""A receipt is stored in Slack with each post, and says what its chat had dealt with by then.

No restore rolls Slack back, so the receipts show what a ledger from a backup does not know.
"""

import base64
import zlib
from itertools import takewhile
from pathlib import PurePosixPath
from typing import TypeVar

import msgspec
from msgspec.structs import replace

from drew.chats.upkeep.set_aside import with_work_taken_back
from drew.model.access import Capability
from drew.model.budget import Budget
from drew.model.chat import Chat, RepoWork, is_post_of
from drew.model.front_ends.card import CardStamp
from drew.model.message import Message
from drew.model.outbox import what_it_says
from drew.model.posts.post import Post
from drew.model.posts.prs import PhaseChanged, link_to
from drew.model.posts.turns import Answer, File, FilesNotSent, StepsVetoed, TurnFailed
from drew.model.prs.issue import ChatIssue
from drew.model.prs.watch import Announced, Overview, PrBranch, PrToReview, Watch
from drew.model.question import Question
from drew.model.stored import Stored
from drew.model.turns.steering import AnsweredEarly
from drew.slack.outgoing.posts import parts_of
from drew.slack.threads import thread_of
from drew.slack.wire import ts_order
from drew.text import text_digest

# Of each list, a receipt has only the newest items. The receipts before it have the others.
_NEWEST = 20
_NEWEST_FINGERPRINTS = 4
_Record = TypeVar("_Record")


class Receipt(Stored, frozen=True, kw_only=True):
    # Of the post's content. A restored ledger may have given the post's id to another one.
    digest: str = ""
    # The ts of each message that needs nothing more. Nor does any that is older than `since_ts`.
    settled: tuple[str, ...] = ()
    since_ts: str = ""
    # The operator's messages have no ts. These are the ids of those whose turn is still to end.
    operator_ids: tuple[str, ...] = ()
    # Corrections whose answer has been posted, and that the chat has yet to accept.
    answered_early: tuple[AnsweredEarly, ...] = ()
    # A file has no receipt. These messages are settled only if the thread shows the file that ends their answer.
    needs_file: dict[str, str] = {}
    # The files that are to follow the answers posted so far: by its path, the messages that each is for.
    unsent_files: dict[str, tuple[str, ...]] = {}
    turns: int = 0
    is_running: bool = False
    # Up to this turn, every answer has been posted.
    posted_turns: int = 0
    requester: str
    routine: str = ""
    is_isolated: bool = False
    repo: str
    branch: str = ""
    capability: Capability
    used_by_non_writer: bool = False
    has_read_submodule: bool = False
    sponsors: tuple[str, ...] = ()
    is_done: bool = False
    budget: Budget
    configured_cap_usd: float = 0
    # With those that a restriction has set aside.
    watches: tuple[Watch, ...] = ()
    ended: tuple[PrBranch, ...] = ()
    merged_sources: tuple[PrBranch, ...] = ()
    to_review: tuple[PrToReview, ...] = ()
    comment_digests: tuple[str, ...] = ()
    # The fields above are of the chat's first repository, except that `watches` has those of these too.
    further: tuple[RepoWork, ...] = ()
    review_repo: str = ""
    issues: tuple[ChatIssue, ...] = ()
    # The question that this message asks.
    asks: Question | None = None
    # The turn whose question is open, or has an answer that is not settled.
    open_question: int = 0

    def work_in(self, repo: str) -> RepoWork | None:
        """`repo` is in lower case, or empty for the first."""
        if repo:
            return next((work for work in self.further if work.key == repo), None)
        return RepoWork(
            name=self.repo,
            branch=self.branch,
            ended=self.ended,
            merged_sources=self.merged_sources,
            to_review=self.to_review,
            comment_digests=self.comment_digests,
        )


def digest_of(post: Post) -> str:
    return text_digest(what_it_says(post))


def receipt_for(chat: Chat, post: Post) -> Receipt:
    """For the next part of `post`, as things will stand once that part is in Slack."""
    later_parts = parts_of(post, chat.id)[post.parts_sent + 1 :]
    has_more_text = any(not part.file for part in later_parts)
    unsent = [other for other in chat.outbox.posts if other.id != post.id or has_more_text]
    needs_file = {ts: PurePosixPath(part.file).name for part in later_parts if part.file for ts in post.answers}
    asks = None if later_parts else next((one for one in chat.questions if is_post_of(one, post)), None)
    return replace(_receipt(chat, unsent), digest=digest_of(post), needs_file=needs_file, asks=asks)


def receipt_for_card(chat: Chat) -> Receipt:
    return _receipt(chat, list(chat.outbox.posts))


def _receipt(chat: Chat, unsent: list[Post]) -> Receipt:
    settled, since_ts = _settled(chat, unsent)
    set_aside = chat.restriction.posts if chat.restriction else ()
    unposted_turns = [other.content.turn for other in (*unsent, *set_aside) if isinstance(other.content, Answer)]
    before_next_end = takewhile(lambda post: not isinstance(post.content, Answer | TurnFailed), (*unsent, *set_aside))
    first, *further = map(_newest_of, chat.repos.values())
    return Receipt(
        settled=settled,
        since_ts=since_ts,
        operator_ids=tuple(message.id for message in _open_messages(chat) if message.is_from_terminal),
        answered_early=() if unposted_turns else chat.answered_early,
        unsent_files={post.content.path: post.answers for post in before_next_end if isinstance(post.content, File)},
        turns=chat.turns,
        is_running=chat.run is not None,
        posted_turns=min([*unposted_turns, chat.run.number if chat.run else chat.turns + 1]) - 1,
        requester=chat.requester,
        routine=chat.routine,
        is_isolated=chat.is_isolated,
        repo=chat.repo,
        branch=chat.work.branch,
        capability=chat.capability,
        used_by_non_writer=chat.used_by_non_writer,
        has_read_submodule=chat.has_read_submodule,
        sponsors=chat.sponsors,
        is_done=chat.state == "done",
        budget=chat.budget,
        configured_cap_usd=chat.configured_cap_usd,
        watches=tuple(_in_short(watch, [*unsent, *set_aside]) for watch in with_work_taken_back(chat).watches),
        ended=first.ended,
        merged_sources=first.merged_sources,
        to_review=first.to_review,
        comment_digests=first.comment_digests,
        further=tuple(further),
        review_repo=chat.review_repo,
        issues=chat.issues[:_NEWEST],
        open_question=_open_question(chat),
    )


def _open_question(chat: Chat) -> int:
    running = chat.run.messages if chat.run and not chat.run.is_stopping else ()
    answered = (message.question for message in (*running, *chat.pending) if message.ref)
    return next((question.turn for question in (chat.question, *answered) if question), 0)


def _newest_of(work: RepoWork) -> RepoWork:
    return RepoWork(
        name=work.name,
        read_only=work.read_only,
        branch=work.branch,
        ended=work.ended[-_NEWEST:],
        merged_sources=work.merged_sources[-_NEWEST:],
        to_review=work.to_review[:_NEWEST],
        comment_digests=work.comment_digests[-_NEWEST:],
    )


def _open_messages(chat: Chat) -> tuple[Message, ...]:
    running = chat.run.messages if chat.run and not chat.run.is_stopping else ()
    return (*running, *chat.pending, *(chat.restriction.messages if chat.restriction else ()))


def _settled(chat: Chat, unsent: list[Post]) -> tuple[tuple[str, ...], str]:
    if chat.restriction:
        unsent = [*unsent, *chat.restriction.posts]
    owed = {message.ref for message in _open_messages(chat) if message.ref}
    owed.update(ts for post in unsent if isinstance(post.content, Answer | TurnFailed) for ts in post.answers)
    # What only follows an answer is no reason for a second turn. The files are in `unsent_files`.
    endings = (post for post in unsent if not isinstance(post.content, File | FilesNotSent | StepsVetoed))
    owed.update(ts for post in endings for ts in post.ends)
    thread = thread_of(chat)
    settled = sorted(set(thread.accepted) - owed, key=ts_order)
    if len(settled) <= _NEWEST:
        return tuple(settled), thread.since_ts
    return tuple(settled[-_NEWEST:]), min([settled[-_NEWEST], *owed], key=ts_order)


def _in_short(watch: Watch, unsent: list[Post]) -> Watch:
    """Without what the next snapshot tells again, and so without any of GitHub's text."""
    drive = replace(
        watch.drive,
        fired=watch.drive.fired[-_NEWEST_FINGERPRINTS:],
        woken=watch.drive.woken[-_NEWEST_FINGERPRINTS:],
        escalated=watch.drive.escalated[-_NEWEST_FINGERPRINTS:],
    )
    is_untold = any(isinstance(post.content, PhaseChanged) and post.content.pr == link_to(watch) for post in unsent)
    return replace(
        watch,
        phase=None,
        detail=None,
        overview=watch.overview and Overview(last_act=watch.overview.last_act),
        brief=None,
        reviewers=(),
        due="",
        judged_at_turn=-1,
        drive=drive,
        announced=Announced() if is_untold else watch.announced,
        handled=watch.handled[-2 * _NEWEST :],
        peer_digests=watch.peer_digests[-_NEWEST:],
        rerequested=watch.rerequested[-_NEWEST:],
    )


def packed(record: Receipt | CardStamp) -> str:
    """Slack limits the size of a message's metadata, and a stack's watches are much alike."""
    return base64.b64encode(zlib.compress(msgspec.json.encode(record))).decode()


def unpacked(text: str) -> Receipt | None:
    """None for a post that has no receipt, or one that this release cannot read."""
    return _unpacked(text, Receipt)


def unpacked_stamp(text: str) -> CardStamp | None:
    return _unpacked(text, CardStamp)


def _unpacked(text: str, kind: type[_Record]) -> _Record | None:
    try:
        return msgspec.json.decode(zlib.decompress(base64.b64decode(text)), type=kind)
    except (ValueError, zlib.error):
        return None
