"""What a snapshot does to its watch: its phase, the post about that, and whether a turn is due."""

from typing import Literal

from msgspec.structs import replace

from drew.config.schema import Config
from drew.github.snapshot import Snapshot
from drew.model.chat import Chat, with_pending, with_watch, with_work_in
from drew.model.front_ends.origin import SlackThread
from drew.model.outbox import queue_post
from drew.model.posts.prs import (
    HandsOffChanged,
    PhaseChanged,
    PrUnreadable,
    PrUnusable,
    Undecided,
    UnreadableCause,
    link_to,
)
from drew.model.prs.pr_key import PrKey
from drew.model.prs.watch import (
    FINAL,
    FIXING,
    WAITS_FOR_PERSON,
    Announced,
    CheckLink,
    DriveState,
    Head,
    PhaseDetail,
    PrBranch,
    Push,
    Watch,
    remembered,
)
from drew.prs.approval import with_offer, without_old_approval
from drew.prs.arming import drop_watches
from drew.prs.brief import brief_for, merged_message
from drew.prs.feedback import FeedbackAuthors
from drew.prs.overview import overview_of
from drew.prs.own_approval import approval_shortfall
from drew.prs.phase import PhaseEvidence, fingerprint, phase
from drew.prs.subject import with_title_of
from drew.prs.verdict import run_ids, with_verdict_noted

PERSONS_PUSH_GRACE_S = 600
_HEAD_LAG_S = 120
_EDIT_QUIET_S = 60
_BRIEFLY_BLOCKED_S = 60
_ITEMS_NAMED = 4
_HEADS_KEPT = 20


def observe(chat: Chat, key: PrKey, pr: Snapshot, is_current: bool, config: Config, now: float) -> Chat:
    """`is_current` says that no turn has run since the snapshot was asked for."""
    watch = chat.watch(key)
    assert watch
    chat = with_title_of(chat, key, pr.title)
    if pr.is_fork:
        # Only a watch converted from reviews.json gets this far with a fork.
        return queue_post(drop_watches(chat, [watch]), PrUnusable(key, "fork"))
    if pr.state == "open" and pr.hands_off not in (None, watch.hands_off):
        # The time under the label is no stall.
        watch = replace(watch, hands_off=not watch.hands_off, due="", drive=replace(watch.drive, still_since=now))
        watch = replace(watch, defers_card=False)
        chat = _with_news(with_watch(chat, watch), HandsOffChanged(link_to(watch), watch.hands_off))
    if watch.hands_off:
        chat = _without_retries(chat, key)
    is_persons_draft = pr.is_draft and not watch.opened_by_drew
    if pr.is_undecided and not is_persons_draft:
        return with_unreadable(chat, key, Undecided(), config, now)
    work = chat.repos[key.repo]
    push = work.pushes.get(watch.branch)
    authors = FeedbackAuthors(config, watch, work.comment_digests)
    old_head = watch.head.oid
    watch = replace(watch, head=_head(pr, authors, push, now), unreadable_since=0, unreadable_said=False)
    # Whether a verdict counts depends on the head that was just noted.
    authors = FeedbackAuthors(config, watch, work.comment_digests, chat.question)
    shortfall = approval_shortfall(pr, watch, chat, config)
    evidence = PhaseEvidence("ci", "settling") if _lags_behind(pr, push, now) else phase(pr, authors, now, shortfall)
    if work.branch == watch.branch and pr.state == "open":
        # The branch may have been renamed.
        chat = with_work_in(chat, watch.repo, branch=pr.branch)
    watch = replace(_with_phase(pr, evidence, authors, now), overview=overview_of(pr, watch, work))
    if evidence.phase in FINAL:
        return _end_watch(chat, watch, pr, config, now)
    if watch.offer and not watch.offer.base:
        watch = replace(watch, offer=replace(watch.offer, base=pr.base))
    if is_current:
        watch = replace(watch, judged_at_turn=chat.turns, due=_turn_due(watch, evidence, config, now))
    else:
        watch = replace(watch, judged_at_turn=-1, due="")
    if evidence.phase in ("queue", "draft") or (watch.head.pushed_by_person and watch.head.oid != old_head):
        chat = _without_retries(chat, key)
    chat = without_old_approval(with_watch(chat, watch), watch, now)
    watch = chat.watch(key) or watch
    return _announce(chat, watch, evidence, config, now) if _is_news(watch, evidence, is_current, now) else chat


def _without_retries(chat: Chat, key: PrKey) -> Chat:
    """A person has taken over, so an event that waits out an outage is void. What is still wrong causes a new one."""
    void = [one for one in chat.pending if one.cause and one.cause.key == key and one.cause.kind != "merged"]
    return with_pending(chat, tuple(one for one in chat.pending if one not in void)) if void else chat


def _lags_behind(pr: Snapshot, push: Push | None, now: float) -> bool:
    """For a while after a push, GitHub may still show the commit that it replaced."""
    if push is None or pr.state != "open" or now - push.at >= _HEAD_LAG_S:
        return False
    return pr.head == push.replaced and pr.head != push.oid


def _head(pr: Snapshot, authors: FeedbackAuthors, drews_push: Push | None, now: float) -> Head:
    before = authors.watch.head
    if before.oid == pr.head:
        head = replace(before, seen_at=min(before.seen_at, now))
    else:
        head = _new_head(pr, before, drews_push, now)
    head = replace(head, marks=(pr.ejection.id,) if pr.ejection else ())
    old_base = authors.watch.detail.base if authors.watch.detail else ""
    if old_base not in ("", pr.base):
        # An ejection was from the queue of the old base.
        head = replace(head, stale_marks=remembered(head.stale_marks, *head.marks))
    if authors.config.drive.verdict is None:
        return head
    if before.oid != pr.head:
        # DREW may have pushed twice between two snapshots.
        replaced = filter(None, (before.oid, drews_push.replaced if drews_push else ""))
        head = replace(
            head,
            earlier_oids=remembered(before.earlier_oids, *replaced, limit=_HEADS_KEPT),
            earlier_runs=remembered(before.earlier_runs, *before.runs),
            follows_open_review=before.awaits_verdict,
        )
    return with_verdict_noted(replace(head, runs=remembered(head.runs, *run_ids(pr))), pr, authors)


def _new_head(pr: Snapshot, before: Head, drews_push: Push | None, now: float) -> Head:
    if not before.oid:
        # A push moves `updated_at`, so on a PR that has been quiet, the checks have had their time.
        head = Head(pr.head, seen_at=min(now, pr.updated_at + 1))
    else:
        head = Head(pr.head, seen_at=now, pushed_by_person=True, stale_marks=before.marks)
    if drews_push is None or not (pushed_at := drews_push.time_of(pr.head)):
        return head
    # If a later head has been seen, a person has moved the branch back to DREW's earlier commit.
    is_after_later_head = before.oid == drews_push.oid or (before.pushed_at or before.seen_at) > pushed_at
    if pr.head != drews_push.oid and is_after_later_head:
        return head
    return replace(head, pushed_by_person=False, pushed_at=pushed_at)


def _drive_after(watch: Watch, evidence: PhaseEvidence, moved: bool, now: float) -> DriveState:
    drive = watch.drive
    # When the long window for running checks gives way to the short one, the short one starts from then.
    checks_finished = watch.checks_running and evidence.cause != "running"
    clock_went_back = now < drive.still_since
    if moved or checks_finished or clock_went_back:
        drive = replace(drive, still_since=now)
    has_new_head = moved and watch.head.seen_at == now
    may_still_fail = evidence.phase in ("red", "ci", "conflict")
    if (has_new_head and watch.head.pushed_by_person) or not may_still_fail:
        drive = replace(drive, fix_attempts={})
    # DREW's own push, as for a conflict, renews no attempt. But it looks like progress, so a person is asked again.
    if drive.gave_up == "attempts" and (has_new_head or not may_still_fail):
        drive = replace(drive, gave_up="")
    return drive


def _with_phase(pr: Snapshot, evidence: PhaseEvidence, authors: FeedbackAuthors, now: float) -> Watch:
    watch = authors.watch
    new_fingerprint = fingerprint(pr, evidence, evidence.feedback)
    moved = new_fingerprint != watch.fingerprint
    detail = detail_of(evidence, pr)
    return replace(
        watch,
        branch=pr.branch,
        phase=evidence.phase,
        phase_since=watch.phase_since if evidence.phase == watch.phase else now,
        detail=detail,
        fingerprint=new_fingerprint,
        checks_running=evidence.cause == "running",
        stacked_on=PrBranch(pr.base_pr, pr.base) if pr.base_pr else watch.stacked_on,
        brief=brief_for(pr, evidence, detail, authors) if evidence.phase in (*FIXING, "ci") else None,
        dispatched_at=min(watch.dispatched_at, now),
        due="" if moved else watch.due,
        drive=_drive_after(watch, evidence, moved, now),
    )


def detail_of(evidence: PhaseEvidence, pr: Snapshot) -> PhaseDetail:
    checks = (CheckLink(check.name, check.url, check.state == "cancelled") for check in evidence.checks[:_ITEMS_NAMED])
    return PhaseDetail(
        phase=evidence.phase,
        cause=evidence.cause,
        base=pr.base,
        names=evidence.names[:_ITEMS_NAMED],
        more_names=len(evidence.names[_ITEMS_NAMED:]),
        checks=tuple(checks),
        more_checks=len(evidence.checks[_ITEMS_NAMED:]),
        unresolved_threads=len(pr.threads),
        missing_approvals=evidence.missing_approvals,
        comment_url=evidence.feedback[0].url if evidence.feedback else "",
    )


def _turn_due(watch: Watch, evidence: PhaseEvidence, config: Config, now: float) -> Literal["", "event", "wake"]:
    """Whether a turn is due. Only the drive sets a wake, which stands until the fingerprint changes."""
    if watch.hands_off:
        return ""
    if evidence.phase not in FIXING or watch.fingerprint in watch.drive.fired:
        return "wake" if watch.due == "wake" else ""
    # A bot rewrites its comment as it works.
    being_edited = any(0 <= now - comment.edited_at < _EDIT_QUIET_S for comment in evidence.feedback)
    if being_edited or watch.checks_running or now < turn_allowed_at(watch, config):
        return ""
    return "" if check_out_of_attempts(watch, config) else "event"


def turn_allowed_at(watch: Watch, config: Config) -> float:
    after_push = watch.head.seen_at + PERSONS_PUSH_GRACE_S if watch.head.pushed_by_person else 0
    after_cooldown = watch.dispatched_at + config.review_cooldown_s if watch.dispatched_at else 0
    return max(after_push, after_cooldown)


def check_out_of_attempts(watch: Watch, config: Config) -> str:
    """The name of a failing check that has had its `max_fix_attempts` turns, or ""."""
    if watch.brief:
        for name in watch.brief.failed_checks:
            if watch.drive.fix_attempts.get(name, 0) >= config.drive.max_fix_attempts:
                return name
    return ""


def _is_news(watch: Watch, evidence: PhaseEvidence, is_current: bool, now: float) -> bool:
    last = watch.announced
    has_new_head = last.head != watch.head.oid
    if evidence.phase in WAITS_FOR_PERSON:
        # GitHub says BLOCKED for a moment when the last check finishes.
        may_be_brief = evidence.cause in ("unknown", "workflow") and now - watch.phase_since < _BRIEFLY_BLOCKED_S
        is_retargeted = bool(watch.offer and watch.detail and watch.offer.base != watch.detail.base)
        has_changed = last != Announced(evidence.phase, watch.head.oid, evidence.cause)
        return is_current and not may_be_brief and (has_changed or (is_retargeted and evidence.phase == "ready"))
    if evidence.phase == "ci":
        # A re-run on the same commit is not news. How it ends is, if that differs.
        return last.phase != "ci" and (has_new_head or last.phase in ("draft", "queue"))
    return last.phase != evidence.phase or (evidence.phase == "red" and has_new_head)


def _phase_line(chat: Chat, watch: Watch, config: Config) -> PhaseChanged:
    assert watch.detail
    can_be_approved = config.drive.merge == "on_approval" and isinstance(chat.origin, SlackThread)
    return PhaseChanged(
        link_to(watch),
        watch.detail,
        requester=chat.requester if watch.phase in WAITS_FOR_PERSON else "",
        offers_merge=watch.phase == "ready" and can_be_approved,
        has_open_question=watch.phase == "ready" and chat.question is not None,
    )


def _announce(chat: Chat, watch: Watch, evidence: PhaseEvidence, config: Config, now: float) -> Chat:
    line = _phase_line(chat, watch, config)
    watch = replace(watch, announced=Announced(evidence.phase, watch.head.oid, evidence.cause), defers_card=False)
    if line.offers_merge:
        return with_offer(chat, watch, line, now)
    # With merging turned off since, the offer would keep making its retarget news.
    is_void = watch.phase == "ready" and watch.offer and not watch.offer.approved_by
    chat = queue_post(chat, line) if watch.phase in WAITS_FOR_PERSON else _with_news(chat, line)
    return with_watch(chat, replace(watch, offer=None) if is_void else watch)


def _with_news(chat: Chat, line: PhaseChanged | HandsOffChanged) -> Chat:
    """News that needs nobody. In Slack, the watch's card shows it."""
    return chat if isinstance(chat.origin, SlackThread) else queue_post(chat, line)


def _end_watch(chat: Chat, watch: Watch, pr: Snapshot, config: Config, now: float) -> Chat:
    chat = replace(drop_watches(chat, [watch]), updated_at=now)
    if pr.state == "merged":
        if chat.repos[watch.repo].branch == watch.branch:
            chat = with_work_in(chat, watch.repo, branch="")
        if chat.watches:
            chat = replace(chat, inbox=(*chat.inbox, merged_message(watch, pr.base, now)))
    return queue_post(chat, _phase_line(chat, watch, config))


def with_unreadable(chat: Chat, key: PrKey, cause: UnreadableCause, config: Config, now: float) -> Chat:
    """The phase stays as it was, and no turn is due. After a stall window the chat is told, once."""
    watch = chat.watch(key)
    assert watch
    watch = replace(watch, unreadable_since=watch.unreadable_since or now, judged_at_turn=-1, due="")
    if watch.unreadable_said or now - watch.unreadable_since < config.drive.stall_after_s:
        return with_watch(chat, watch)
    line = PrUnreadable(link_to(watch), chat.requester, now - watch.unreadable_since, cause)
    return queue_post(with_watch(chat, replace(watch, unreadable_said=True)), line)
