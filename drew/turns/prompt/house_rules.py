"""Which branch gives a turn its instructions, so that a pull request cannot change the rules that judge it."""

from collections.abc import Mapping, Sequence

from drew.model.chat import RepoWork
from drew.model.prs.watch import PrToReview
from drew.turns.prompt.header import PrOutline
from drew.turns.spec import RulesSource


def rules_source(
    work: RepoWork, visit: PrToReview | None, numbers: Sequence[int], outlines: Mapping[int, PrOutline]
) -> RulesSource | None:
    """None if the turn is about nobody else's unmerged work. `outlines` lacks what GitHub did not describe."""
    own = {watch.pr for watch in work.watches if watch.opened_by_drew}
    merged = {number for number, outline in outlines.items() if outline.state == "merged"}
    judged = [visit.pr] if visit else [number for number in numbers if number not in own | merged]
    if not judged:
        return None
    prs = [outlines[number] for number in judged if number in outlines]
    # In a stack, the upper pull requests' bases are under review too.
    heads = {pr.branch for pr in prs if not pr.is_fork}
    base = next((pr.base for pr in prs if pr.base not in heads), "")
    forks = {one.pr for one in (*work.to_review, visit) if one and one.is_fork}
    if any(pr.is_fork for pr in prs) or forks.intersection(judged):
        return RulesSource(base, "fork")
    checked_out = visit.branch if visit else work.branch
    return RulesSource(base, "checkout" if len(judged) == 1 and checked_out and heads <= {checked_out} else "branch")
