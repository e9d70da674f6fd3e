"""The words of a person's list of work."""

from drew.model.posts.my_work import Doing, MyWork, Need, WorkItem
from drew.wording.prs.phases import NOT_READ_YET, words_of
from drew.wording.prs.watches import pr_link
from drew.wording.text import Bold, Link, Text, joined

TITLE = "Your work with DREW"
AS_OF_OPENING = "As of when you opened this tab. A chat leaves the list when it is closed."
NOT_SERVED = "I work only with full members of this workspace, so there is nothing to show here."
_HOW_TO_START = "Mention me with a question, a pull request link or a change to make, and it shows up here."

_NEEDS: dict[Need | None, str] = {
    "answer": "waits for your answer",
    "cap": "has reached its spend cap",
    "review": "waits for your review",
}
_DOING: dict[Doing, str] = {"working": "working", "queued": "waits for a turn", "idle": "idle"}


def work_words(work: MyWork) -> Text:
    lines: list[Text] = [] if work.items else [nothing_open(work)]
    for heading, rows in groups(work):
        lines += [Bold(heading), *(("• ", row) for row in rows)]
    return joined("\n", [*lines, *notes(work)])


def groups(work: MyWork) -> list[tuple[str, list[Text]]]:
    """Each heading with its rows."""
    waiting = [_row(item) for item in work.items if item.need]
    others = [_row(item) for item in work.items if not item.need]
    return [group for group in (("Waiting on you", waiting), ("Open", others)) if group[1]]


def nothing_open(work: MyWork) -> str:
    if work.is_incomplete:
        return "I have nothing that I can show you."
    place = " in this channel" if work.is_only_here else ""
    return f"There is no open chat or pull request of yours{place}. {_HOW_TO_START}"


def notes(work: MyWork) -> list[str]:
    possible = (
        (work.more, f"And {work.more} more."),
        (work.is_only_here, "Others can read this, so it has no other channel's chats. My Home tab has all of yours."),
        (work.is_incomplete, "I could not check that you are in some channels, so their chats are left out."),
        (work.is_unmapped, "To see your reviews and GitHub chats too, have whoever runs DREW add you to [people]."),
    )
    return [note for applies, note in possible if applies]


def _row(item: WorkItem) -> Text:
    title = item.title or "Untitled"
    name = Link(item.link, title) if item.link else title
    if item.pr is None:
        limit = f", and has been made {item.limit}-only" if item.limit else ""
        return name, " · ", _NEEDS.get(item.need, _DOING[item.doing]), limit
    label = ", and has the label drew:hands-off" if item.hands_off else ""
    stuck = ", and is stuck" if item.need == "stuck" else ""
    phase = words_of(item.phase).short if item.phase else NOT_READ_YET
    return name, " · ", pr_link(item.pr), " ", _NEEDS.get(item.need, phase), stuck, label
