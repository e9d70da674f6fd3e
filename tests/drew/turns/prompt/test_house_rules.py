import pytest

from drew.model.chat import with_work
from drew.model.prs.watch import PrToReview
from drew.turns.prompt.header import PrOutline
from drew.turns.prompt.house_rules import rules_source
from drew.turns.spec import RulesSource
from tests.drew import factories


def outline(branch, base="main", state="open", is_fork=False):
    return PrOutline(state=state, title="", author="alice", base=base, branch=branch, head="", is_fork=is_fork)


@pytest.mark.parametrize(
    ("visit", "numbers", "outlines", "source"),
    [
        (None, [], {}, None),
        (None, [1], {1: outline("a", state="merged")}, None),
        (None, [1], {1: outline("a", "release")}, RulesSource("release", "checkout")),
        (None, [1], {1: outline("b")}, RulesSource("main", "branch")),
        (None, [2, 1], {2: outline("b", "a"), 1: outline("a")}, RulesSource("main", "branch")),
        (None, [1], {1: outline("a", is_fork=True)}, RulesSource("main", "fork")),
        (PrToReview(2, is_fork=True), [1, 2], {}, RulesSource("", "fork")),
    ],
)
def test_the_rules_come_from_below_all_the_work_under_review(visit, numbers, outlines, source):
    assert rules_source(with_work(factories.chat(), branch="a").work, visit, numbers, outlines) == source
