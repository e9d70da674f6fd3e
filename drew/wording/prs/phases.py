"""All the words for each phase. Each is the rest of a sentence that starts with the pull request."""

from msgspec import Struct

from drew.model.prs.watch import Phase

NOT_READ_YET = "has not been read yet"


class PhaseWords(Struct, frozen=True):
    # For a person's list of work.
    short: str
    # For lines, cards and the console. The key is "" if there is no cause. `phase_words` fills in the fields.
    by_cause: dict[str, str]


def words_of(phase: Phase) -> PhaseWords:
    """A `match` and not a dict, so that mypy notices a phase that has no words."""
    match phase:
        case "merged":
            return PhaseWords("is merged", {"": "is merged"})
        case "closed":
            return PhaseWords(
                "is closed",
                {
                    "": "was closed without merging, so I have stopped watching it",
                    "branch_gone": (
                        "was closed without merging, and its branch was renamed or deleted, "
                        "so I have stopped watching it"
                    ),
                },
            )
        case "queue":
            return PhaseWords("is in the merge queue", {"": "is in the merge queue"})
        case "draft":
            return PhaseWords("is a draft", {"": "is a draft, so I'll leave it alone until it is marked ready"})
        case "conflict":
            return PhaseWords(
                "has a conflict",
                {
                    "": "conflicts with {base}",
                    "ejected": "was taken out of the merge queue, because it conflicts with what is ahead of it",
                    "behind": "is behind {base}, and must be up to date to merge",
                },
            )
        case "red":
            return PhaseWords(
                "is red",
                {
                    "": "is red: {checks} failed",
                    "running": "is red: {checks} failed, and I'll look once the run is over",
                    "ejected": "was taken out of the merge queue, because {checks} failed there",
                },
            )
        case "changes_requested":
            return PhaseWords("has changes requested", {"": "has changes requested by {names}{first_comment}"})
        case "comments":
            return PhaseWords("has new feedback", {"": "has new feedback from {names}{first_comment}"})
        case "ci":
            return PhaseWords(
                "waits for its checks",
                {
                    "running": "is waiting for {checks} to finish",
                    "settling": "has a new commit, and is waiting for its checks to start",
                    "expected": "is waiting for {checks}, required but not reported yet",
                    "verdict": "is waiting for the verdict of {names} on this commit",
                },
            )
        case "stacked":
            return PhaseWords(
                "waits for the pull request below it", {"": "is stacked on {names}, and waits for that to merge"}
            )
        case "review":
            return PhaseWords("waits for a review", {"": "is waiting for a review from {names}"})
        case "held":
            return PhaseWords(
                "is held",
                {
                    "approval": "is held: someone has to approve {checks}",
                    "ejected": "is held: it was taken out of the merge queue ({names}), and someone has to put it back",
                    "base_gone": "is held: its base is still {base}, though {names} is no longer open",
                    "draft": "is held: it is still a draft",
                    "review_required": "is held: it needs an approving review, and nobody has been asked for one",
                    "own_approval": (
                        "is held: {names} asked for this change, so that approval does not count. "
                        "It needs {approvals} from someone else"
                    ),
                    "own_approval_uncounted": (
                        "is held: {names} asked for this change, and I cannot tell whether GitHub's rules are met "
                        "without that approval. Dismiss it, so that only other people's are counted"
                    ),
                    "unmapped_requester": (
                        "is held: it is approved by {names}, but I do not know the GitHub login of everyone who asked "
                        "for it, and their own approval does not count. Have them added to `[people]` in my config "
                        "and restart me{or_approvals}, or merge it on GitHub if someone else did approve"
                    ),
                    "changes_requested": (
                        "is held: an earlier request for changes still blocks it, until it is dismissed"
                    ),
                    "threads": "is held: GitHub blocks it, and it has {threads}",
                    "unreadable": "may be ready, but GitHub does not let me read its {names}. `drew doctor` says why",
                    "workflow": (
                        "is held: GitHub blocks it and does not say why. It edits a workflow, so it may be blocked "
                        "only for me, if my token lacks the `workflows` permission"
                    ),
                    "unknown": "is held: GitHub blocks it and does not say why",
                },
            )
        case "ready":
            return PhaseWords("is ready to merge", {"": "is ready to merge"})
