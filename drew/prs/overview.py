"""What a status card says of a pull request besides its phase."""

from collections import Counter

from drew.github.snapshot import Snapshot
from drew.model.chat import RepoWork
from drew.model.prs.watch import Act, Overview, Watch
from drew.text import one_line, text_digest

_NAMES_KEPT = 6


def overview_of(pr: Snapshot, watch: Watch, work: RepoWork) -> Overview:
    def reviewers(state: str) -> tuple[str, ...]:
        return tuple(review.comment.author.login for review in pr.standing_reviews if review.state == state)

    return Overview(
        title=one_line(pr.title, 120),
        checks=None if "checks" in pr.unreadable else dict(Counter(check.state for check in pr.checks)),
        approved_by=_first(reviewers("APPROVED")),
        changes_asked_by=_first(reviewers("CHANGES_REQUESTED")),
        awaited=_first(pr.requested_reviewers),
        last_act=_last_act(pr, watch, work),
    )


def _first(names: tuple[str, ...]) -> tuple[str, ...]:
    return names if len(names) <= _NAMES_KEPT else (*names[: _NAMES_KEPT - 1], f"{len(names) - _NAMES_KEPT + 1} more")


def _last_act(pr: Snapshot, watch: Watch, work: RepoWork) -> Act | None:
    """The gateway records a push or a comment before GitHub takes it, so only one that GitHub shows counts."""
    acts = [watch.overview.last_act] if watch.overview and watch.overview.last_act else []
    if watch.opened_by_drew:
        acts.append(Act("opened", watch.armed_at))
    if (push := work.pushes.get(watch.branch)) and (pushed_at := push.time_of(pr.head)):
        acts.append(Act("pushed", pushed_at, pr.head[:7]))
    in_threads = (comment for thread in (*pr.threads, *pr.resolved_threads) for comment in thread)
    for comment in (*pr.comments, *in_threads, *(review.comment for review in pr.reviews)):
        if comment.by_viewer and text_digest(comment.body) in work.comment_digests:
            acts.append(Act("commented", comment.at, comment.url))
    return max(acts, key=lambda act: act.at, default=None)
