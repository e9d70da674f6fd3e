"""Which comments on a pull request call for a turn."""

import re
from collections.abc import Collection, Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property, lru_cache
from typing import Literal

from drew.config.schema import Config
from drew.github.comments import bot_findings, comment_intent
from drew.github.comments.authors_say import is_notice
from drew.github.comments.marker import has_marker
from drew.github.comments.plain_replies import could_answer
from drew.github.comments.slash_command import addressed_text
from drew.github.identity import bare_login
from drew.github.snapshot import Author, Comment, Review, Snapshot
from drew.model.front_ends.origin import GitHubPlace
from drew.model.prs.watch import Watch
from drew.model.question import Question
from drew.text import text_digest


@lru_cache(comment_intent.COMMENTS_CACHED)
def feedback_key(comment: Comment) -> str:
    """It covers the visible text, so a comment that is edited becomes new feedback."""
    return text_digest(f"{comment.id} {comment_intent.without_markup(comment.body)}")


def exact_key(comment: Comment) -> str:
    return text_digest(f"{comment.id} {comment.body}")


@dataclass(frozen=True)
class FeedbackAuthors:
    """Who wrote each comment on a watched pull request, and whether a turn has read it."""

    config: Config
    watch: Watch
    # Of the comments that the chat wrote.
    own_digests: Collection[str]
    # The chat's open question.
    question: Question | None = None

    @cached_property
    def bots(self) -> tuple[str, ...]:
        return tuple(map(bare_login, self.config.github.review_bots))

    @cached_property
    def _handled(self) -> frozenset[str]:
        return frozenset(self.watch.handled)

    def is_by_drew(self, comment: Comment) -> bool:
        if not comment.by_viewer or self.is_by_peer(comment):
            return False
        is_the_engines = is_notice(comment.body) or has_marker(comment.body)
        return comment.author.is_bot or is_the_engines or text_digest(comment.body) in self.own_digests

    def is_by_peer(self, comment: Comment) -> bool:
        """Another chat wrote it, in a review that a person asked for."""
        if not comment.by_viewer or not self.watch.peer_digests:
            return False
        digest = text_digest(comment.body)
        return digest in self.watch.peer_digests and digest not in self.own_digests

    def is_command(self, comment: Comment) -> bool:
        """It reaches the chat as a message, and must not get a second turn as feedback."""
        is_for_chat = addressed_text(comment.body) is not None or self._answers_question(comment)
        return self.config.github.commands and not comment.author.is_bot and is_for_chat

    def _answers_question(self, comment: Comment) -> bool:
        question = self.question
        if not question or not question.place or question.place != GitHubPlace(self.watch.repo, self.watch.pr):
            return False
        return not comment.place and could_answer(question, comment.author.login, comment.at, comment.body)

    def gives_verdict(self, author: Author) -> bool:
        verdict = self.config.drive.verdict
        if verdict is None or bare_login(verdict.author) != author.login.lower():
            return False
        return author.is_bot or author.can_write

    def may_cause_turn(self, comment: Comment) -> bool:
        author = comment.author
        is_trusted = author.login.lower() in self.bots if author.is_bot else author.can_write
        return not self.is_by_drew(comment) and (is_trusted or self.gives_verdict(author) or self.is_by_peer(comment))

    def is_by_pr_author(self, comment: Comment, pr: Snapshot) -> bool:
        # Under a personal token, DREW's PRs carry that person's name. What they write there is feedback.
        if self.is_by_peer(comment) or (self.watch.opened_by_drew and pr.number == self.watch.pr):
            return False
        return (comment.author.login, comment.author.is_bot) == (pr.author.login, pr.author.is_bot)

    def was_in_a_brief(self, comment: Comment) -> bool:
        """It went to a turn that gave an answer. An older ledger has keys that cover hidden markup too."""
        return not self._handled.isdisjoint((feedback_key(comment), exact_key(comment)))

    def was_read(self, comment: Comment) -> bool:
        # GitHub's times are whole seconds.
        return comment.changed_at + 1 <= self.watch.reviewed_until or self.was_in_a_brief(comment)


def unhandled_feedback(pr: Snapshot, authors: FeedbackAuthors) -> list[Comment]:
    found = [*_outside_threads(pr, authors), *_in_open_threads(pr, authors), *_in_resolved_threads(pr, authors)]
    if pr.source:
        newest = sorted(_outside_threads(pr.source, authors), key=lambda comment: comment.changed_at)[-1:]
        found += [*_in_open_threads(pr.source, authors), *newest]
    return found


def _is_new(comment: Comment, authors: FeedbackAuthors) -> bool:
    return authors.may_cause_turn(comment) and not authors.was_read(comment) and not authors.is_command(comment)


def _outside_threads(pr: Snapshot, authors: FeedbackAuthors) -> Iterator[Comment]:
    """Comments on the PR as a whole, and the bodies of reviews. No later comment counts as an answer to these."""
    reviews = [review.comment for review in pr.reviews if review.state != "DISMISSED"]
    with_threads = {comment.review_id for thread in (*pr.threads, *pr.resolved_threads) for comment in thread}
    for comment in (*pr.comments, *reviews):
        if _is_new(comment, authors) and _asks_outside_threads(comment, pr, authors, comment.id in with_threads):
            yield comment


def _asks_outside_threads(comment: Comment, pr: Snapshot, authors: FeedbackAuthors, has_threads: bool) -> bool:
    # A verdict has its own phase, and the rest of what its author posts is mostly about its progress.
    if authors.gives_verdict(comment.author):
        is_verdict = pass_or_fail(comment, authors) is not None
        if is_verdict or not comment_intent.is_request(comment.body):
            return False
    if comment.author.is_bot or authors.is_by_peer(comment):
        return bot_findings.in_summary(comment.body, has_threads)
    if authors.is_by_pr_author(comment, pr):
        return comment_intent.author_asks(comment.body, authors.bots, is_reply=False)
    return comment_intent.person_asks(comment.body, authors.bots)


def _in_open_threads(pr: Snapshot, authors: FeedbackAuthors) -> Iterator[Comment]:
    for thread in pr.threads:
        yield from _unanswered(thread, pr, authors)


def _in_resolved_threads(pr: Snapshot, authors: FeedbackAuthors) -> Iterator[Comment]:
    """Resolving settles the first comment. A reply can come after that, or while DREW is about to resolve it."""
    for thread in pr.resolved_threads:
        drew_took_part = authors.was_in_a_brief(thread[0]) or any(map(authors.is_by_drew, thread))
        for comment in _unanswered(thread, pr, authors):
            if comment is thread[0]:
                continue
            if drew_took_part or comment_intent.finds_fault(comment_intent.unquoted_words(comment.body)):
                yield comment


def _unanswered(thread: Sequence[Comment], pr: Snapshot, authors: FeedbackAuthors) -> Iterator[Comment]:
    for index, comment in enumerate(thread):
        if not _is_new(comment, authors) or not _asks_in_thread(comment, thread, pr, authors):
            continue
        later = [reply for reply in thread[index + 1 :] if reply.at >= comment.changed_at]
        # DREW's reply shows that it read the first comment. Its turn may never have seen the others.
        answered_by_drew = index == 0 and any(map(authors.is_by_drew, later))
        answered_by_author = not authors.is_by_pr_author(comment, pr) and any(
            authors.is_by_pr_author(reply, pr)
            and not authors.is_by_drew(reply)
            and not comment_intent.is_request(reply.body)
            for reply in later
        )
        if not answered_by_drew and not answered_by_author:
            yield comment


def _asks_in_thread(comment: Comment, thread: Sequence[Comment], pr: Snapshot, authors: FeedbackAuthors) -> bool:
    if authors.is_by_peer(comment):
        # A finding opens a thread. A reply, such as one that says a finding is fixed, asks for nothing.
        return comment is thread[0]
    if comment.author.is_bot:
        return bot_findings.in_thread(comment.body, is_reply=comment is not thread[0])
    if authors.is_by_pr_author(comment, pr):
        before = thread[: thread.index(comment)]
        # After DREW's comment, or in a thread of their own, the author is not answering a reviewer.
        to_reviewer = bool(before) and not authors.is_by_drew(before[-1]) and not authors.is_by_pr_author(before[0], pr)
        return comment_intent.author_asks(comment.body, authors.bots, is_reply=to_reviewer)
    return comment_intent.person_asks(comment.body, authors.bots)


def change_requests_on_head(pr: Snapshot, authors: FeedbackAuthors) -> list[Comment]:
    return [review.comment for review in _change_requests(pr, authors) if _is_about_head(review, pr, authors)]


def outdated_change_requests(pr: Snapshot, authors: FeedbackAuthors) -> list[Comment]:
    """Those that wait for their reviewer to look again."""
    return [review.comment for review in _change_requests(pr, authors) if not _is_about_head(review, pr, authors)]


def _change_requests(pr: Snapshot, authors: FeedbackAuthors) -> Iterator[Review]:
    for review in pr.standing_reviews:
        if review.state == "CHANGES_REQUESTED" and authors.may_cause_turn(review.comment):
            yield review


def _is_about_head(review: Review, pr: Snapshot, authors: FeedbackAuthors) -> bool:
    """Asking its reviewer again outdates a review, as a push does. One that is a command has its turn as that."""
    if authors.is_command(review.comment):
        return False
    return review.commit == pr.head and review.comment.author.login not in pr.requested_reviewers


def pass_or_fail(comment: Comment, authors: FeedbackAuthors) -> Literal["pass", "fail"] | None:
    """None if the comment is no verdict."""
    settings = authors.config.drive.verdict
    assert settings
    if re.search(settings.fails, comment.body):
        return "fail"
    return "pass" if re.search(settings.passes, comment.body) else None
