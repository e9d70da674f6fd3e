"""What a thread is told about its pull requests."""

from collections.abc import Sequence

from drew.chat import Chat
from drew.config import Config
from drew.mrkdwn import escape
from drew.phase import Standing
from drew.snapshot import Check, Snapshot
from drew.text import count, duration, one_line
from drew.watch import Watch
from drew.wording.people import mention
from drew.wording.prs import pr_link

_NAMED = 4
_SENTENCES = {
    ("merged", ""): "is merged",
    ("closed", ""): "was closed without merging, so I have stopped watching it",
    ("queue", ""): "is in the merge queue",
    ("draft", ""): "is a draft, so I'll leave it alone until it is marked ready",
    ("conflict", ""): "conflicts with {base}",
    ("conflict", "ejected"): "was taken out of the merge queue, because it conflicts with what is ahead of it",
    ("conflict", "behind"): "is behind {base}, and must be up to date to merge",
    ("red", ""): "is red: {checks} failed",
    ("red", "ejected"): "was taken out of the merge queue, because {checks} failed there",
    ("changes_requested", ""): "has changes requested by {names}{first_comment}",
    ("comments", ""): "has new feedback from {names}{first_comment}",
    ("ci", "running"): "is waiting for {checks} to finish",
    ("ci", "settling"): "has a new commit, and is waiting for its checks to start",
    ("ci", "expected"): "is waiting for {checks}, required but not reported yet",
    ("ci", "verdict"): "is waiting for the verdict of {names} on this commit",
    ("stacked", ""): "is stacked on {names}, and waits for that to merge",
    ("review", ""): "is waiting for a review from {names}",
    ("held", "approval"): "is held: someone has to approve {checks}",
    ("held", "ejected"): "is held: it was taken out of the merge queue ({names}), and someone has to put it back",
    ("held", "base_gone"): "is held: its base is still {base}, though {names} is no longer open",
    ("held", "draft"): "is held: it is still a draft",
    ("held", "review_required"): "is held: it needs an approving review, and nobody has been asked for one",
    ("held", "changes_requested"): "is held: an earlier request for changes still blocks it, until it is dismissed",
    ("held", "threads"): "is held: GitHub blocks it, and it has {threads}",
    ("held", "unknown"): "is held: GitHub blocks it and does not say why",
    ("ready", ""): "is ready to merge",
}


def describe(standing: Standing, pr: Snapshot) -> str:
    """The rest of a sentence that starts with the PR."""
    url = next((comment.url for comment in standing.feedback), "")
    return _SENTENCES[standing.phase, standing.cause].format(
        base=_text(pr.base),
        names=_some([_text(name) for name in standing.names]),
        checks=_some([_check(check) for check in standing.checks]) or "a check",
        threads=count(len(pr.threads), "unresolved thread"),
        first_comment=f" ({_linked('read it', url)})" if url else "",
    )


def _text(words: str) -> str:
    return escape(one_line(words, 80))


def _linked(label: str, url: str) -> str:
    """Whoever reports a check chooses its address."""
    safe = url.startswith(("https://", "http://")) and url.isprintable() and not set(url) & set("<>| ")
    return f"<{escape(url)}|{label}>" if safe else label


def _check(check: Check) -> str:
    return _linked(_text(check.name), check.url) + " (cancelled)" * (check.state == "cancelled")


def _some(items: Sequence[str]) -> str:
    more = f" and {len(items) - _NAMED} more" if len(items) > _NAMED else ""
    return ", ".join(items[:_NAMED]) + more


def phase_line(chat: Chat, watch: Watch, config: Config) -> str:
    line = f"{pr_link(watch)} {watch.reason}."
    if watch.phase == "ready" and config.drive.merge == "on_approval" and chat.binding:
        line += " React with :white_check_mark: within 24 hours, and I'll merge this commit."
    return _for_requester(chat, line) if watch.phase in ("held", "ready") else line


def _for_requester(chat: Chat, line: str) -> str:
    return f"{mention(chat.requester)} {line}"


def escalation(chat: Chat, watch: Watch) -> str:
    tried = (
        "My last try did not move it" if watch.fingerprint in watch.drive.woken else "I could not start a turn on it"
    )
    return _for_requester(chat, f"{pr_link(watch)} is stuck and needs you: it {watch.reason}. {tried}.")


def out_of_wakes(chat: Chat, watch: Watch) -> str:
    tries = f"I have gone back to it {count(watch.drive.wakes, 'time')}"
    return _for_requester(chat, f"{pr_link(watch)} is stuck: it {watch.reason}. {tries}; reply, and I'll keep trying.")


def out_of_attempts(chat: Chat, watch: Watch, check: str) -> str:
    tries = count(watch.drive.fix_attempts[check], "attempt")
    return _for_requester(
        chat, f"{_text(check)} still fails on {pr_link(watch)} after {tries}. Reply to have me go on."
    )


def lifetime_over(watch: Watch, lifetime_s: float) -> str:
    return (
        f"I have been driving {pr_link(watch)} for {duration(lifetime_s)}, and will stop chasing it if it stalls. "
        "I still watch it and act on anything new."
    )


def unreadable(chat: Chat, watch: Watch, cause: str, now: float) -> str:
    since = duration(now - watch.unreadable_since)
    return _for_requester(
        chat, f"I have not been able to read {pr_link(watch)} for {since}. {escape(one_line(cause, 200))}"
    )


def merging(watch: Watch, queued: bool, approver: str) -> str:
    done = f"Added {pr_link(watch)} to the merge queue" if queued else f"Merged {pr_link(watch)}"
    return f"{done}, as {mention(approver)} approved."


def not_merging(watch: Watch, approver: str, why: str) -> str:
    return f"{mention(approver)} I did not merge {pr_link(watch)}: {why}"


APPROVAL_EXPIRED = "that post is more than 24 hours old. Merge it on GitHub."
HEAD_MOVED = "it has new commits since that post."
