"""Which bases make a stack, and what a rename does to a watch."""

import pytest
from msgspec.structs import replace

from drew.github.stacks import is_long_lived
from drew.model.chat import with_work
from drew.model.prs.watch import PrBranch
from drew.prs.observe import observe
from tests.drew.factories import CONFIG, NOW, PR, said, snapshot, watching
from tests.standins.github.repo import Rules

pytestmark = pytest.mark.slow


@pytest.mark.parametrize("name", ["develop", "Staging", "release/2.1", "release-1.29", "v2", "3.x", "7-1-stable"])
def test_a_customary_name_is_long_lived(name):
    assert is_long_lived(name, "", (), 0)


@pytest.mark.parametrize("name", ["dev/alice/tax", "release-notes", "hotfix/tax", "1234", "123-fix-tax", "next-step"])
def test_a_feature_branch_is_not_even_under_rules_for_every_branch(name):
    assert not is_long_lived(name, "**/*", ["required_signatures", "non_fast_forward"], 1)


async def test_a_base_with_an_open_pr_of_its_own_is_a_stack_only_if_it_is_short_lived(shop, case, monkeypatch):
    """deployhq/pr-radar#15"""
    for branch in ("staging", "guarded", "payments", "payments", "payments", "alice/first"):
        shop.open_pr(branch=branch)
        if branch == "payments" and len(shop.github.prs()) < 5:
            shop.github.prs()[-1].merge("merge")
    rules = {"guarded": Rules(resolved_conversations=True)}
    monkeypatch.setattr(shop.github.repo_state(), "rules_for", lambda branch: rules.get(branch, Rules()))
    case("a customary name", "ready", base="staging")
    case("a protected branch", "ready", base="guarded")
    case("a branch that is merged again and again", "ready", base="payments")
    case("a feature branch", "stacked", base="alice/first")
    assert await case.mistakes() == {}


def test_a_long_lived_base_that_an_older_ledger_took_for_a_stack_holds_nothing():
    chat, pr = watching(stacked_on=PrBranch(7, "develop")), snapshot(base="develop", base_is_long_lived=True)
    assert observe(chat, PR, pr, True, CONFIG, NOW).watches[0].phase == "ready"


async def test_a_renamed_head_closes_its_pr_with_that_reason_and_the_pr_above_follows_the_new_name(shop):
    lower = shop.open_pr(branch="old")
    upper = shop.open_pr(base="old")
    lower.rename_head("new")
    reopened = shop.github.open_pr("new")
    [watch] = await shop.watches(upper)
    assert watch.stacked_on == PrBranch(reopened.number, "new")
    closed = replace((await shop.reader.read([lower.number]))[lower.number].snapshot, number=1)
    assert "renamed or deleted" in said(observe(watching(), PR, closed, True, CONFIG, NOW))[0]


def test_the_checkout_follows_an_open_pr_to_its_branchs_new_name():
    chat = observe(with_work(watching(), branch="b"), PR, snapshot(branch="c"), True, CONFIG, NOW)
    assert chat.work.branch == chat.watches[0].branch == "c"
