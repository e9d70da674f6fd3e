"""The lines of a status card. None of them mentions anybody."""

from typing import Literal

from drew.model.posts.prs import HandsOffChanged, PrLink, link_to
from drew.model.prs.watch import Act, Overview, Watch
from drew.wording.prs.watches import linked, phase_words, pr_link, watch_line
from drew.wording.text import Text

Ending = Literal["merged", "closed", "dropped", "set_aside"]

SUSPENDED = "This chat is on hold, so this card shows nothing for now."
_ENDINGS: dict[Ending, str] = {
    "merged": " is merged.",
    "closed": " was closed without merging.",
    "dropped": " is no longer watched in this thread.",
    "set_aside": " is not watched for now, because this chat may not change it.",
}
_CHECK_STATES = {
    "failed": "failed",
    "cancelled": "cancelled",
    "needs_approval": "waiting for approval",
    "running": "running",
    "expected": "not reported yet",
    "passed": "passed",
}


def ended_card(pr: PrLink, ending: Ending) -> list[Text]:
    return [(pr_link(pr), _ENDINGS[ending])]


def live_card(watch: Watch) -> list[Text]:
    pr = link_to(watch)
    lines: list[Text] = [(pr_link(pr), " ", phase_words(watch.detail), ".")]
    if watch.unreadable_said:
        lines.append("I cannot read it at the moment, so this may be out of date.")
    if watch.hands_off:
        lines.append(watch_line(HandsOffChanged(pr, is_on=True)))
    elif watch.drive.gave_up:
        lines.append("I have stopped trying. Reply to have me go on.")
    if overview := watch.overview:
        lines += [f"Title: {overview.title}"] if overview.title else []
        lines += [f"Checks: {_checks(overview)}", f"Reviewers: {_reviewers(overview)}"]
        lines += [("Last from me: ", _act(overview.last_act))] if overview.last_act else []
    return lines


def _checks(overview: Overview) -> str:
    if (checks := overview.checks) is None:
        return "GitHub does not let me read them all"
    return ", ".join(f"{checks[state]} {words}" for state, words in _CHECK_STATES.items() if state in checks) or "none"


def _reviewers(overview: Overview) -> str:
    groups = {
        "approved by": overview.approved_by,
        "changes requested by": overview.changes_asked_by,
        "waiting for": overview.awaited,
    }
    return "; ".join(f"{words} {', '.join(names)}" for words, names in groups.items() if names) or "none yet"


def _act(act: Act) -> Text:
    match act.kind:
        case "opened":
            return "opened it"
        case "pushed":
            return f"pushed {act.ref}"
        case "commented":
            return linked("commented", act.ref)
