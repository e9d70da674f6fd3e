"""Reminding reviewers of a pull request that waits for them."""

from datetime import datetime, time, timedelta

from msgspec.structs import replace

from drew.config.schema import Config
from drew.github.snapshot import Snapshot
from drew.model.chat import Chat, with_watch
from drew.model.message import OPERATOR
from drew.model.outbox import queue_post
from drew.model.posts.prs import ReviewReminder, link_to
from drew.model.prs.pr_key import PrKey
from drew.model.prs.watch import MOST_REMINDERS, Reviewer, Watch

_MOST_REVIEWERS = 30
_SATURDAY = 5
_MONDAY_MORNING = time(9)


def with_reviewers_noted(chat: Chat, key: PrKey, pr: Snapshot, now: float) -> Chat:
    """A reviewer's wait begins when DREW first sees the request, so an upgrade or a new watch sends no reminder."""
    watch = chat.watch(key)
    if watch is None:
        return chat
    # The phase also waits for those whose request for changes is older than the head.
    in_phase = watch.detail.names if watch.detail and watch.phase == "review" else ()
    known = {one.name: min(one.since, now) for one in watch.reviewers}
    reviewers = []
    for name in list(dict.fromkeys((*pr.requested_reviewers, *in_phase)))[:_MOST_REVIEWERS]:
        since, is_team = known.get(name, now), name in pr.requested_teams
        reviews = [one for one in pr.reviews if one.comment.author.login == name and one.commit == pr.head]
        # Whoever is asked again after a review owes another.
        has_answered = any(one.comment.at > since or name not in pr.requested_reviewers for one in reviews)
        reviewers.append(Reviewer(name, since, is_team, has_answered))
    noted = replace(watch, reviewers=tuple(reviewers), reminded_at=min(watch.reminded_at, now))
    return chat if noted == watch else with_watch(chat, noted)


def next_reminder_at(watch: Watch, config: Config, now: float) -> float | None:
    due = _due_times(watch, config)
    if not due:
        return None
    at = min(due.values())
    if _is_weekend(at):
        at = _on_monday(at, min(datetime.fromtimestamp(at).time(), _MONDAY_MORNING))
    # It was missed, as when the engine was down.
    return _on_monday(now, time(0)) if at <= now and _is_weekend(now) else at


def with_reminder(chat: Chat, watch: Watch, config: Config, now: float) -> Chat:
    due = [reviewer for reviewer, at in _due_times(watch, config).items() if at <= now]
    counts = {reviewer.name: watch.reminders.get(reviewer.name, 0) + 1 for reviewer in due}
    members = {login.lower(): user for user, login in config.people.items() if user != OPERATOR}
    users = {one.name: None if one.is_team else members.get(one.name.lower()) for one in due}
    line = ReviewReminder(
        link_to(watch),
        people=tuple(filter(None, users.values())),
        others=tuple(name for name, user in users.items() if not user),
        number=max(counts.values()),
    )
    return queue_post(with_watch(chat, replace(watch, reminders=watch.reminders | counts, reminded_at=now)), line)


def _due_times(watch: Watch, config: Config) -> dict[Reviewer, float]:
    """Each period runs from the last reminder that was sent, so those that were missed are not made up for."""
    if not config.drive.remind_after_s:
        return {}
    unchanged_since = max(watch.phase_since, watch.head.seen_at, watch.reminded_at)
    return {
        reviewer: max(reviewer.since, unchanged_since) + config.drive.remind_after_s
        for reviewer in watch.awaited_reviewers
        if watch.reminders.get(reviewer.name, 0) < MOST_REMINDERS
    }


def _is_weekend(at: float) -> bool:
    return datetime.fromtimestamp(at).weekday() >= _SATURDAY


def _on_monday(after: float, time_of_day: time) -> float:
    day = datetime.fromtimestamp(after).date()
    return datetime.combine(day + timedelta(days=7 - day.weekday()), time_of_day).timestamp()
