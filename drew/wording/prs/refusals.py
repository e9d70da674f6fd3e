"""Why a pull request was not taken on."""

from drew.model.posts.prs import (
    HeadIsDefault,
    NoLongerPushing,
    PrAlreadyMerged,
    PrHandledElsewhere,
    PrInOtherRepo,
    PrLine,
    PrUnusable,
)
from drew.wording.text import Link, Text

_UNUSABLE = {
    "closed": "{} is closed, so I can read it but not work on it. Reopen it, and mention me again.",
    "unknown": "I can't find {}. Check the number, and that DREW has access to the repository.",
    "unconfigured": "{} is in a repository that I am not set up for here, so I can't see it.",
    "unreachable": "GitHub did not answer about {}, so I can't work on it yet. Ask me again in a while.",
    "no_access": "I can't look {} up: DREW has no working GitHub credentials. `drew doctor` says more.",
    "fork": "{} comes from a fork, so I can read its diff but not push to it. My checkout is the default branch.",
    "fork_review": "{} comes from a fork, so I can review it and comment, but not push to it.",
    "reserved_branch": (
        "The branch of {} uses the name `HEAD`, which git keeps for itself, so I can read its diff but not "
        "check it out or push to it. Open the pull request from a branch with another name."
    ),
}


def pr_line(line: PrLine) -> Text:
    match line:
        case PrUnusable():
            return _UNUSABLE[line.reason].format(line.pr)
        case PrInOtherRepo():
            return f"{line.pr} is in a repository that this chat does not hold. Start a new thread for it."
        case PrHandledElsewhere():
            place = Link(line.link, "this thread") if line.link else f"the local chat {line.chat_id}"
            return f"{line.pr} is handled in ", place, "."
        case PrAlreadyMerged():
            return f"{line.pr} is merged, so there is nothing to watch. A fix for it goes in a new pull request."
        case NoLongerPushing():
            return f"I have stopped watching {line.pr}, and will only comment there until a writer asks for a change."
        case HeadIsDefault():
            return (
                f"{line.pr} comes from the default branch, which I never push to. "
                "A fix for it goes in a new pull request."
            )
