"""Why an issue was not taken on, and when a pull request was taken for a reference."""

from drew.model.posts.issues import IssueNote, IssueUnusable, TakenAsReference

_UNUSABLE = {
    "closed": "{} is closed. If it still needs a fix, reply `go ahead`.",
    "moved": "{} was transferred to a repository that I am not set up for here, so I can't see it.",
    "gone": "{} was deleted or turned into a discussion, or its repository has issues turned off.",
    "hidden": (
        "{} is no pull request, and I may not read issues there. Whoever runs DREW can grant its GitHub App or token "
        "the Issues permission."
    ),
    "discussion": "{} is a discussion, so I take it as context only. I can't post there or close it.",
}


def issue_line(note: IssueNote) -> str:
    match note:
        case IssueUnusable():
            return _UNUSABLE[note.reason].format(note.issue)
        case TakenAsReference():
            return (
                f"I take {', '.join(map(str, note.prs))} as a reference, so I won't push there. "
                f"If you meant otherwise, reply `work on {note.prs[0]}`."
            )
