"""What a chat is told about the pull requests that it watches."""

from collections.abc import Sequence
from string import Formatter

from drew.model.posts.prs import (
    AutoMergeOff,
    DriveEnded,
    HandsOffChanged,
    Merged,
    MergeObjection,
    NoCredentials,
    NoLongerReady,
    NotMerged,
    OutOfAttempts,
    OutOfWakes,
    PhaseChanged,
    PrLink,
    PrUnreadable,
    ReviewReminder,
    Stalled,
    Undecided,
    UnreadableCause,
    WatchLine,
)
from drew.model.posts.turns import ErrorText
from drew.model.prs.watch import MOST_REMINDERS, CheckLink, PhaseDetail
from drew.text import count, duration, one_line
from drew.wording.prs.phases import NOT_READ_YET, words_of
from drew.wording.text import Link, Text, joined, mention

_MERGE_OFFER = " React with :white_check_mark: within 24 hours, and I'll merge this commit."


def watch_line(line: WatchLine) -> Text:
    pr = pr_link(line.pr)
    match line:
        case PhaseChanged():
            question = " My question above is still open, so look at that first." if line.has_open_question else ""
            sentence = (pr, " ", phase_words(line.detail), ".", question, _MERGE_OFFER if line.offers_merge else "")
            return _addressed(line.requester, *sentence) if line.requester else sentence
        case Stalled():
            tried = "My last try did not move it" if line.had_turn else "I could not start a turn on it"
            return _addressed(
                line.requester, pr, " is stuck and needs you: it ", phase_words(line.detail), f". {tried}."
            )
        case OutOfWakes():
            tries = f". I have gone back to it {count(line.wakes, 'time')}; reply, and I'll keep trying."
            return _addressed(line.requester, pr, " is stuck: it ", phase_words(line.detail), tries)
        case OutOfAttempts():
            tries = f" after {count(line.attempts, 'attempt')}. Reply to have me go on."
            return _addressed(line.requester, f"{_short(line.check)} still fails on ", pr, tries)
        case HandsOffChanged(is_on=True):
            return pr, " has the label `drew:hands-off`, so I push nothing there and fix nothing until it is removed."
        case HandsOffChanged():
            return "The label `drew:hands-off` is off ", pr, ", so I can push there again."
        case DriveEnded(waits_for_review=True):
            rest = "I keep watching it and act on anything new, but I will not retry a fix or a check that stalls."
            return pr, f" is waiting for a review, {duration(line.lifetime_s)} after I took it on. {rest}"
        case DriveEnded():
            rest = ", and will stop chasing it if it stalls. I still watch it and act on anything new."
            return "I have been driving ", pr, f" for {duration(line.lifetime_s)}{rest}"
        case ReviewReminder():
            reviewers = joined(", ", [*map(mention, line.people), *map(_short, line.others)])
            return f"Reminder {line.number} of {MOST_REMINDERS}: ", pr, " is waiting for a review from ", reviewers, "."
        case PrUnreadable():
            rest = f" for {duration(line.for_s)}. {_why_unreadable(line.cause)}"
            return _addressed(line.requester, "I have not been able to read ", pr, rest)
        case Merged():
            done = ("Added ", pr, " to the merge queue") if line.by_queue else ("Merged ", pr)
            return done, ", as ", mention(line.approver), " approved."
        case NotMerged():
            return _addressed(line.approver, "I did not merge ", pr, ": ", _objection(line.objection))
        case AutoMergeOff(is_certain=True):
            rest = " before changing it, so that nothing merges unseen. Turn it on again once you have looked."
            return "I turned off auto-merge on ", pr, rest
        case AutoMergeOff():
            rest = (
                " before changing it, and got no answer, so I did not make that change. Check whether it is still on."
            )
            return "I asked GitHub to turn off auto-merge on ", pr, rest


def pr_link(pr: PrLink) -> Link:
    return Link(pr.url, f"{pr.repo}#{pr.number}")


def phase_words(detail: PhaseDetail | None) -> Text:
    """The rest of a sentence that starts with the pull request."""
    if detail is None:
        return NOT_READ_YET
    if detail.words:
        return detail.words
    approvals = count(detail.missing_approvals, "more approval")
    fields: dict[str, Text] = {
        "base": _short(detail.base),
        "names": _listed([_short(name) for name in detail.names], detail.more_names),
        "checks": _listed([_check(check) for check in detail.checks], detail.more_checks)
        if detail.checks
        else "a check",
        "threads": count(detail.unresolved_threads, "unresolved thread"),
        "approvals": approvals,
        "or_approvals": f", get {approvals}" if detail.missing_approvals else "",
        "first_comment": (" (", linked("read it", detail.comment_url), ")") if detail.comment_url else "",
    }
    pieces = Formatter().parse(words_of(detail.phase).by_cause[detail.cause])
    return tuple((words, fields[field] if field else "") for words, field, _, _ in pieces)


def _addressed(user: str, *sentence: Text) -> Text:
    return mention(user), " ", sentence


def _short(words: str) -> str:
    return one_line(words, 80)


def linked(label: str, url: str) -> Text:
    """Whoever reports a check chooses its address."""
    is_safe = url.startswith(("https://", "http://")) and url.isprintable() and not set(url) & set("<>| ")
    return Link(url, label) if is_safe else label


def _check(check: CheckLink) -> Text:
    return linked(_short(check.name), check.url), " (cancelled)" if check.cancelled else ""


def _listed(items: Sequence[Text], more: int) -> Text:
    return joined(", ", items), f" and {more} more" if more else ""


def _why_unreadable(cause: UnreadableCause) -> str:
    match cause:
        case Undecided():
            return "GitHub has not worked out whether it can merge."
        case NoCredentials():
            return "DREW has no GitHub credentials."
        case ErrorText():
            return one_line(cause.text, 200)


def _objection(objection: MergeObjection) -> Text:
    match objection:
        case "expired":
            return "that post is more than 24 hours old. Merge it on GitHub."
        case "head_moved":
            return "it has new commits since that post."
        case "base_changed":
            return "its base branch has changed since that post."
        case "turned_off":
            return "merging on approval is turned off."
        case NoLongerReady():
            return "it ", phase_words(objection.detail), "."
        case ErrorText():
            return objection.text
