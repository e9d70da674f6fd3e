"""What `submit_review` tells the agent. This is plain text."""

import math
from collections.abc import Sequence

from drew.model.access import Refusal
from drew.reviews.finding import Fault
from drew.reviews.history import EarlierFinding
from drew.reviews.placement import Placed
from drew.reviews.plan import Plan, Repeat
from drew.text import one_line
from drew.wording.prs.reviews import location

_PUT_IN_ANSWER = "Give the findings in your answer instead, and say why."
EMPTY_SUMMARY = "Nothing was posted, because `summary` is empty."
NOT_A_COMMIT_ID = "Nothing was posted, because `commit` is not a commit id. Give the output of `git rev-parse HEAD`."
PERSONS_DRAFT = (
    "Nothing was posted. The person whose GitHub token DREW uses has an unfinished review on this pull request, and "
    f"GitHub takes no other until they submit or discard it. {_PUT_IN_ANSWER}"
)


def which_pr(numbers: Sequence[int]) -> str:
    return f"Nothing was posted. Say in `pr` which pull request this is for: {', '.join(map(str, numbers))}."


def not_in_pr(commit: str, number: int, head: str) -> str:
    return (
        f"Nothing was posted, because {commit[:12]} is not a commit of #{number}, whose head is {head}. "
        "If it is your own, push it first (GitHub may take a minute to show it) or review the head without it. "
        f"If the branch was rewritten, run `git fetch origin pull/{number}/head`, check that each finding still holds "
        "there and on which lines, and call again with that commit."
    )


def wrong_fixed(finding_id: str, open_findings: Sequence[EarlierFinding]) -> str:
    known = "; ".join(f"{finding.id} ({one_line(finding.title, 60)})" for finding in open_findings) or "none"
    return f"Nothing was posted: `fixed` names {one_line(finding_id, 40)}, which DREW never found. Still open: {known}."


def fixed_without_change(finding: EarlierFinding) -> str:
    return (
        f"Nothing was posted: `fixed` names {finding.id}, but nothing has changed between {finding.commit[:7]}, where "
        "it was found, and this commit. If the finding was wrong, say so in a reply on its thread."
    )


def no_such_file(path: str, commit: str, similar: Sequence[str]) -> str:
    return f"{commit[:7]} has no file {path!r}." + (f" Did you mean {similar[0]!r}?" if similar else "")


def deleted_file(path: str) -> str:
    return f'The pull request deletes {path!r}. Use side "old" for its lines.'


def added_file(path: str) -> str:
    return f'The pull request adds {path!r}, so it has no "old" side.'


def renamed_file(path: str, new_path: str) -> str:
    return f'The pull request renames {path!r} to {new_path!r}. Use that name, or side "old" for deleted lines.'


def unsafe_replacement(refusal: Refusal) -> Refusal:
    return Refusal(refusal.rule, f"leave the `replacement` out and describe the fix, because {refusal.reason}")


def faults_found(faults: Sequence[Fault]) -> str:
    advice = (
        "Call again with the whole review, corrected. With `skip_invalid`, the other findings are posted as they are."
    )
    return "\n".join(["Nothing was posted.", *map(_fault, faults), advice])


def too_long(what: str, length: int, most: int) -> str:
    return f"Nothing was posted: {what} would have {length} characters, and GitHub takes {most}. Shorten the evidence."


def refused(cause: str) -> str:
    locked = " The conversation is locked." if "lock" in cause.lower() else ""
    return f"Nothing was posted. {cause}.{locked} {_PUT_IN_ANSWER}"


def rate_limited(wait_s: float) -> str:
    return (
        f"Nothing was posted, because GitHub limits how fast DREW may write. Wait {math.ceil(wait_s)} seconds, and "
        f"call again with the same arguments. If that is too long: {_PUT_IN_ANSWER}"
    )


def unconfirmed(cause: str) -> str:
    return f"{cause} The review may not have been posted. Call again with the same arguments: it is never posted twice."


def posted(plan: Plan, url: str, skipped: Sequence[Fault], head: str, state: str) -> str:
    lines = [f"Posted one review: {url}", *map(_where, plan.findings), *_left_out(plan, skipped)]
    if plan.fixed or plan.still_open:
        lines.append(f"Of DREW's earlier findings: {len(plan.fixed)} fixed, {len(plan.still_open)} still open.")
    if head != plan.commit:
        lines.append(f"The head has moved on to {head}. The review says that it does not cover the newer commits.")
    if state != "open":
        lines.append(f"The pull request is {state}, so say that in your answer.")
    return "\n".join(lines)


def nothing_new(plan: Plan, url: str, skipped: Sequence[Fault]) -> str:
    first = f"DREW's review of {plan.commit[:7]} is already on the pull request, and this adds nothing to it: {url}"
    return "\n".join([first, *_left_out(plan, skipped)])


def _fault(fault: Fault) -> str:
    return f"Finding {fault.number}: {one_line(fault.reason, 600)}"


def _where(placed: Placed) -> str:
    start = f"Finding {placed.number} (id {placed.id}, {one_line(location(placed), 120)})"
    if not placed.anchor:
        return f"{start} is in the summary, because GitHub takes no inline comment there."
    first_line = one_line((placed.file.lines or ())[placed.anchor.first - 1], 80)
    if placed.is_anchored_whole:
        return f"{start} is inline, at: {first_line}"
    return f"{start} is inline on the part that one hunk shows, with no suggestion to apply, at: {first_line}"


def _left_out(plan: Plan, skipped: Sequence[Fault]) -> list[str]:
    lines = [*(f"Skipped. {_fault(fault)}" for fault in skipped), *map(_repeat, plan.repeats)]
    if any(repeat.of.finding_id != repeat.placed.id for repeat in plan.repeats):
        lines.append("If a dropped finding is a different fault, send it with `not_a_repeat` and a title of its own.")
    return lines


def _repeat(repeat: Repeat) -> str:
    if repeat.of.finding_id == repeat.placed.id:
        return f"Finding {repeat.placed.number} (id {repeat.placed.id}) is already posted: {repeat.of.url}"
    earlier = one_line(": ".join(filter(None, (repeat.of.title, repeat.of.text))), 200)
    source = f"{repeat.of.author} {repeat.of.url}".strip()
    return f"Finding {repeat.placed.number} was dropped as a repeat of {source}, quoted as data: {earlier!r}"
