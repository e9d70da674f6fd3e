"""Which comments on a pull request call for a turn."""

import re
from collections.abc import Collection, Iterator
from dataclasses import dataclass
from typing import Literal

from drew.config import Config
from drew.grant import text_digest
from drew.snapshot import Author, Comment, Review, Snapshot
from drew.watch import Watch


def feedback_key(comment: Comment) -> str:
    """A sticky comment keeps its id when its text changes, and is then new feedback."""
    return text_digest(f"{comment.id} {comment.body}")


def _bare(login: str) -> str:
    return login.lower().removeprefix("app/").removeprefix("@").removesuffix("[bot]")


@dataclass(frozen=True)
class Voices:
    """Who is speaking on a watched pull request."""

    config: Config
    watch: Watch
    own_digests: Collection[str]

    def is_drew(self, comment: Comment) -> bool:
        return comment.by_viewer and (comment.author.is_bot or text_digest(comment.body) in self.own_digests)

    def gives_verdict(self, author: Author) -> bool:
        verdict = self.config.drive.verdict
        return bool(verdict and _bare(verdict.author) == author.login.lower() and (author.is_bot or author.can_write))

    def may_cause_turn(self, comment: Comment) -> bool:
        author = comment.author
        listed = author.login.lower() in map(_bare, self.config.github.review_bots)
        return not self.is_drew(comment) and (
            self.gives_verdict(author) or (listed if author.is_bot else author.can_write)
        )

    def is_prs_author(self, comment: Comment, pr: Snapshot) -> bool:
        # Under a personal token, DREW's PRs carry that person's name. What they write there is feedback.
        drews = self.watch.opened_by_drew and pr.number == self.watch.pr
        return not drews and (comment.author.login, comment.author.is_bot) == (pr.author.login, pr.author.is_bot)

    def is_received(self, comment: Comment) -> bool:
        # GitHub's times are whole seconds.
        return feedback_key(comment) in self.watch.handled or comment.changed_at + 1 <= self.watch.reviewed_until


def unhandled_feedback(pr: Snapshot, voices: Voices) -> list[Comment]:
    found = [*_in_threads(pr, voices), *_at_top(pr, voices)]
    if pr.source:
        newest = sorted(_at_top(pr.source, voices), key=lambda comment: comment.changed_at)[-1:]
        found += [*_in_threads(pr.source, voices), *newest]
    return [comment for comment in found if not voices.is_received(comment)]


def _in_threads(pr: Snapshot, voices: Voices) -> Iterator[Comment]:
    for thread in pr.threads:
        for comment in reversed(thread):
            if voices.is_drew(comment) or voices.is_prs_author(comment, pr):
                break
            if voices.may_cause_turn(comment):
                yield comment


def _at_top(pr: Snapshot, voices: Voices) -> Iterator[Comment]:
    """A later comment by DREW is no answer here: its turn may never have seen this one."""
    answered_at = max((comment.at for comment in pr.comments if voices.is_prs_author(comment, pr)), default=0)
    with_text = (
        review.comment for review in pr.reviews if review.state in ("COMMENTED", "CHANGES_REQUESTED", "APPROVED")
    )
    for comment in (*pr.comments, *with_text):
        spoken = comment.body.strip() and voices.may_cause_turn(comment) and not voices.gives_verdict(comment.author)
        if spoken and not voices.is_prs_author(comment, pr) and comment.changed_at >= answered_at:
            yield comment


def change_requests(pr: Snapshot, voices: Voices) -> tuple[list[Review], list[Review]]:
    """Those that stand against this head, and those that now wait for their reviewer to look again."""
    asked = [one for one in pr.opinions if one.state == "CHANGES_REQUESTED" and voices.may_cause_turn(one.comment)]
    standing = [one for one in asked if one.commit == pr.head and one.comment.author.login not in pr.requested]
    return standing, [one for one in asked if one not in standing]


def newest_verdict(pr: Snapshot, voices: Voices) -> Comment | None:
    on_other_heads = {review.comment.id for review in pr.reviews if review.commit != pr.head}
    said = (*pr.comments, *(review.comment for review in pr.reviews))
    verdicts = [
        one
        for one in said
        if voices.gives_verdict(one.author) and one.id not in on_other_heads and _reading(one, voices)
    ]
    return max(reversed(verdicts), key=lambda comment: comment.changed_at, default=None)


def verdict_mark(comment: Comment) -> str:
    return f"{feedback_key(comment)}@{comment.changed_at:.0f}"


def verdict_on_head(
    pr: Snapshot, voices: Voices, born_at: float
) -> Literal["none needed", "pending", "pass"] | Comment:
    """The comment is a verdict that asks for changes."""
    if voices.config.drive.verdict is None:
        return "none needed"
    verdict = newest_verdict(pr, voices)
    if verdict is None or verdict_mark(verdict) in voices.watch.head.stale_marks or verdict.changed_at < int(born_at):
        return "pending"
    return "pass" if _reading(verdict, voices) == "pass" else verdict


def _reading(comment: Comment, voices: Voices) -> str:
    settings = voices.config.drive.verdict
    assert settings
    return (
        "fail"
        if re.search(settings.fails, comment.body)
        else "pass"
        if re.search(settings.passes, comment.body)
        else ""
    )
