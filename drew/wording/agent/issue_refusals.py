"""What the gateway tells an agent that it refuses about issues and labels."""

from collections.abc import Sequence

from drew.model.access import Refusal
from drew.model.prs.pr_key import PrKey
from drew.text import one_line

NEEDS_PERMISSION = Refusal(
    "issues-permission",
    "DREW's GitHub App may not change issues. The operator grants it \"Issues: Read and write\" in the App's settings, "
    "and accepts that on its installation. Say so, and put the text in your answer.",
)


def not_ours(numbers: Sequence[int]) -> Refusal:
    ours = ", ".join(f"#{number}" for number in numbers) or "none yet"
    return Refusal("own-issues", f"a chat may change only the issues that a writer named or that it opened ({ours}).")


def too_many(limit: int) -> Refusal:
    return Refusal("issue-limit", f"a turn may open {limit} issues. List the rest in your answer.")


def label_not_listed(label: str, listed: Sequence[str]) -> Refusal:
    allowed = f"only {', '.join(listed)}" if listed else "none"
    advice = "Go on without it. If this was `gh pr create`, the PR exists."
    return Refusal(
        "labels",
        f'the label "{one_line(label, 60)}" is for people to set: `labels` in the config allows {allowed}. {advice}',
    )


def would_close(key: PrKey) -> Refusal:
    return Refusal(
        "closing-keyword",
        f"this description or commit message would close {key} at the merge, and nobody asked this chat to fix that. "
        'Write "Refs" in place of the word before it, and say in your answer that it may be fixed too.',
    )


def which_issue(numbers: Sequence[int]) -> Refusal:
    issues = ", ".join(f"#{number}" for number in numbers)
    return Refusal(
        "closing-keyword",
        f"this chat is to fix {issues}, and the description names none of them. "
        'Write "Fixes #N" for each one that this PR fixes, or "Part of #N" if more is to come.',
    )
