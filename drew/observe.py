"""What a snapshot does to its watch: the phase, its line, and the event."""

from typing import Literal

from msgspec.structs import replace

from drew.arming import drop
from drew.brief import brief_for, merged_message
from drew.chat import Chat, say, with_watch
from drew.config import Config
from drew.feedback import Voices, newest_verdict, verdict_mark
from drew.phase import Standing, fingerprint, phase
from drew.pr_links import PrLink
from drew.snapshot import Snapshot
from drew.watch import FIXING, Announced, Head, MergeOffer, PrBranch, Watch
from drew.wording import watches as wording
from drew.wording.prs import comma, fork

PERSONS_PUSH_GRACE_S = 600
_HEAD_LAG_S = 120
_EDIT_QUIET_S = 60
_BLOCKED_BLIP_S = 60
_UNDECIDED = "GitHub has not worked out whether it can merge."


def observe(chat: Chat, number: int, pr: Snapshot, is_current: bool, config: Config, now: float) -> Chat:
    """`is_current` says that no turn has run since the snapshot was asked for."""
    watch = chat.watch(number)
    assert watch
    link = PrLink(chat.repo.lower(), number)
    if pr.is_fork or "," in pr.branch:
        # Known only now for a converted job, or after the branch was renamed.
        return say(drop(chat, [watch]), fork(link) if pr.is_fork else comma(link))
    if pr.is_undecided and not (pr.is_draft and not watch.opened_by_drew):
        return unreadable(chat, number, _UNDECIDED, config, now)
    push = chat.pushes.get(watch.branch)
    # For a while after a push, GitHub may still show the commit that it replaced.
    lagging = bool(push and pr.state == "open" and now - push.at < _HEAD_LAG_S and pr.head == push.replaced != push.oid)
    voices = Voices(config, watch, chat.comment_digests)
    watch = replace(
        watch, head=_head(pr, voices, push.oid if push else "", now), unreadable_since=0, unreadable_said=False
    )
    standing = Standing("ci", "settling") if lagging else phase(pr, Voices(config, watch, chat.comment_digests), now)
    watch = _with_standing(watch, pr, standing, config, now)
    if standing.phase in ("merged", "closed"):
        return _ended(chat, watch, pr, config, now)
    if is_current:
        watch = replace(watch, judged_at_turn=chat.turns, due=decide(watch, standing, config, now))
    else:
        watch = replace(watch, judged_at_turn=-1, due="")
    chat = with_watch(chat, watch)
    return _announce(chat, watch, standing, config, now) if _is_news(watch, standing, is_current, now) else chat


def _head(pr: Snapshot, voices: Voices, drews_oid: str, now: float) -> Head:
    before, verdict = voices.watch.head, newest_verdict(pr, voices)
    marks = (*([verdict_mark(verdict)] if verdict else ()), *([pr.ejection.id] if pr.ejection else ()))
    if before.oid == pr.head:
        return replace(before, marks=marks, seen_at=min(before.seen_at, now))
    if not before.oid:
        # A push moves `updated_at`, so on a PR that has been quiet, the checks have had their time.
        return Head(pr.head, min(now, pr.updated_at + 1), False, marks)
    return Head(pr.head, now, pr.head != drews_oid, marks, before.marks)


def _with_standing(watch: Watch, pr: Snapshot, standing: Standing, config: Config, now: float) -> Watch:
    mark = fingerprint(pr, standing, standing.feedback)
    reason = wording.describe(standing, pr)
    moved = mark != watch.fingerprint
    # When the long window for running checks gives way to the short one, the short one starts from then.
    finished = watch.checks_running and standing.cause != "running"
    clock_went_back = now < watch.drive.still_since
    drive = replace(watch.drive, still_since=now) if moved or finished or clock_went_back else watch.drive
    if standing.phase not in ("red", "ci", "conflict") or (
        moved and watch.head.seen_at == now and watch.head.pushed_by_person
    ):
        drive = replace(drive, fix_attempts={}, gave_up="" if drive.gave_up == "attempts" else drive.gave_up)
    return replace(
        watch,
        branch=pr.branch,
        phase=standing.phase,
        phase_since=watch.phase_since if standing.phase == watch.phase else now,
        reason=reason,
        fingerprint=mark,
        checks_running=standing.cause == "running",
        stacked_on=PrBranch(pr.base_pr, pr.base) if pr.base_pr else watch.stacked_on,
        brief=brief_for(pr, standing, reason, config) if standing.phase in (*FIXING, "ci") else None,
        dispatched_at=min(watch.dispatched_at, now),
        due="" if moved else watch.due,
        drive=drive,
    )


def decide(watch: Watch, standing: Standing, config: Config, now: float) -> Literal["", "event", "wake"]:
    """Whether a turn is due. A wake is the drive's to set, and stands for as long as the fingerprint does."""
    if standing.phase not in FIXING or watch.fingerprint in watch.drive.fired:
        return "wake" if watch.due == "wake" else ""
    # A bot rewrites its sticky comment as it works.
    being_edited = any(0 <= now - comment.edited_at < _EDIT_QUIET_S for comment in standing.feedback)
    return (
        "" if being_edited or now < turn_allowed_at(watch, config) or check_tried_too_often(watch, config) else "event"
    )


def turn_allowed_at(watch: Watch, config: Config) -> float:
    after_push = watch.head.seen_at + PERSONS_PUSH_GRACE_S if watch.head.pushed_by_person else 0
    return max(after_push, watch.dispatched_at and watch.dispatched_at + config.review_cooldown_s)


def check_tried_too_often(watch: Watch, config: Config) -> str:
    failing = watch.brief.failed_checks if watch.brief else ()
    return next(
        (name for name in failing if watch.drive.fix_attempts.get(name, 0) >= config.drive.max_fix_attempts), ""
    )


def _is_news(watch: Watch, standing: Standing, is_current: bool, now: float) -> bool:
    said = watch.announced
    if standing.phase in ("held", "ready"):
        # GitHub reads BLOCKED for a moment when the last check finishes.
        blip = standing.cause == "unknown" and now - watch.phase_since < _BLOCKED_BLIP_S
        return is_current and not blip and said != Announced(standing.phase, watch.head.oid, standing.cause)
    if standing.phase == "ci":
        # A re-run on the same commit is not news. Its result is, if it differs.
        return said.phase != "ci" and (said.head != watch.head.oid or said.phase in ("draft", "queue"))
    return said.phase != standing.phase or (standing.phase == "red" and said.head != watch.head.oid)


def _announce(chat: Chat, watch: Watch, standing: Standing, config: Config, now: float) -> Chat:
    chat = say(chat, wording.phase_line(chat, watch, config))
    if standing.phase == "ready" and config.drive.merge == "on_approval":
        watch = replace(watch, offer=MergeOffer(watch.head.oid, chat.posts[-1].id, now))
    return with_watch(chat, replace(watch, announced=Announced(standing.phase, watch.head.oid, standing.cause)))


def _ended(chat: Chat, watch: Watch, pr: Snapshot, config: Config, now: float) -> Chat:
    chat = replace(drop(chat, [watch]), updated_at=now)
    if pr.state == "merged":
        chat = replace(chat, branch="" if chat.branch == watch.branch else chat.branch)
        if chat.watches:
            chat = replace(chat, pending=(*chat.pending, merged_message(watch, pr.base, now)))
    return say(chat, wording.phase_line(chat, watch, config))


def unreadable(chat: Chat, number: int, cause: str, config: Config, now: float) -> Chat:
    """The phase stays as it was, and nothing is done on it."""
    watch = chat.watch(number)
    assert watch
    watch = replace(watch, unreadable_since=watch.unreadable_since or now, judged_at_turn=-1, due="")
    if watch.unreadable_said or now - watch.unreadable_since < config.drive.stall_after_s:
        return with_watch(chat, watch)
    return say(with_watch(chat, replace(watch, unreadable_said=True)), wording.unreadable(chat, watch, cause, now))
