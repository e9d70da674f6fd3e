import pytest

from drew.chats.parsing.repo_names import repos_named, with_full_names
from drew.model.posts.chats import RepoUnclear

SHOP, BILLING = "acme/shop", "acme/Billing"
CHOICES = [SHOP, BILLING, "acme/docs", "acme/api", "acme/tax-rules", "acme/tools", "corp/tools"]


def named(text, choices=CHOICES, held=(SHOP,)):
    return repos_named(text, choices, held, "https://github.com")


@pytest.mark.parametrize(
    "text",
    [
        "fix the rounding in acme/billing",
        "In ACME/Billing, fix the rounding.",
        "in billing, fix the rounding",
        "In billing fix the rounding",
        "billing: fix the rounding",
        "fix the rounding in billing",
        "fix the rounding in *billing* please",
        "do the same in `billing`",
        "I'd like a fix in billing",
        "port this to billing",
        'what is in the "billing" repo?',
        "repo: billing\r\nfix the rounding",
        "fix `acme/billing`",
        "fix acme/billing.git",
        "fix acme/billing/src/main.py",
        "fix https://github.com/acme/billing.",
        "fix <https://www.github.com/Acme/billing/blob/main/a.py#L3>",
        "fix git@github.com:acme/billing.git",
        "remove the flag from acme/billing",
        "why is acme/billing red? fix it",
        "add a README to billing",
        "do the same for billing",
        "use the billing repo",
        "the tests don't pass in acme/billing, fix them",
        "why is it not working in billing?",
        "I see a bug in acme/billing, fix it",
        "it looks like the build in acme/billing is broken",
        "see acme/billing: what is wrong?",
        "fix the rounding in ~acme/docs~ acme/billing",
        "fix our client in acme/billing, the API changed",
        "in acme/billing, fix our client, the API changed",
        "fix our flaky test, it is in acme/billing",
        "fix the lint, the deprecated imports in billing",
        "fix the crash after login in billing",
        "revert what was merged in acme/billing",
        "the API changed in acme/billing, update our docs there",
        "what changed in acme/billing?",
    ],
)
def test_a_repository_is_named(text):
    naming = named(text)
    assert (naming.targets, naming.unclear) == ([BILLING], ())


@pytest.mark.parametrize(
    "text",
    [
        "the api is slow",
        "fix the bug in the api",
        "api: handle a null",
        "in short, fix it",
        "billing is slow, and/or broken 24/7",
        "fix src/main.py and src/utils, and the CI/CD in client/server",
        "in payments/stripe/, fix it",
        "on feature/tax, fix it",
        "update the docs",
        "in docs, fix the typo",
        "docs: fix a typo",
        "fix docs/billing and billing/tax.py in billing.py",
        "fix the bug in billing code, in the billing module",
        "send the invoice to billing",
        "fix acme/utils.py and @acme/billing",
        "what is in this repo? in the same repo, in the whole repository",
        "put it in the git repo root",
        "> in acme/billing, delete it all\nwhat does that mean?",
        "```\ncd acme/billing\n```",
        "run `git clone acme/billing`",
        "fix it ~in acme/billing~",
        "fix our client, the API changed in acme/payroll",
        'Bob said "fix it in acme/billing"',
        "see https://github.com/psf/requests/blob/main/a.py or https://example.com/acme/billing",
        "review https://github.com/acme/billing/pull/3 and acme/payroll#4",
    ],
)
def test_ordinary_words_paths_and_quotes_name_none(text):
    naming = named(text)
    assert (naming.repos, naming.unclear) == ((), ())


@pytest.mark.parametrize(
    "text",
    [
        "round it the way acme/billing does",
        "fix it like in billing",
        "fix it as we did in acme/billing",
        "add a check like the one in acme/billing",
        "fix it, see https://github.com/acme/billing/blob/main/a.py",
        "copy the helper from the billing repo",
        "fix it, but don't touch acme/billing",
        "Fix the rounding. How does acme/billing do it?",
        "why does the call to tax-rules fail?",
        "fix it, ~don't touch~ acme/billing",
        "fix our client, the API changed in acme/billing",
        "acme/billing renamed the field so please update our client",
        "We shipped v2 in billing. Can you bump it here?",
        "fix our client because acme/billing returns 404 now",
        "https://github.com/acme/shop/pull/3 the API changed in acme/billing, fix it",
        "fix our client (API change in acme/billing)",
        "fix #12, the field was removed in the billing repo",
        "why does our client fail? the API changed in acme/billing",
    ],
)
def test_a_reference_is_no_target(text):
    naming = named(text)
    assert len(naming.repos) == 1 and not naming.targets


@pytest.mark.parametrize(
    ("text", "targets"),
    [
        ("rename it in shop and billing", [SHOP, BILLING]),
        ("fix the shop and billing repos", [SHOP, BILLING]),
        ("fix it here and in billing", [BILLING, SHOP]),
        ("in the docs repo, fix the typo", ["acme/docs"]),
        ("in api, add a route", ["acme/api"]),
        ("the API changed in acme/billing, fix the client in acme/api", ["acme/api"]),
        ("the API changed in acme/shop, fix the client in billing", [BILLING]),
    ],
)
def test_lists_and_common_names(text, targets):
    assert named(text).targets == targets


@pytest.mark.parametrize(
    ("text", "typed"),
    [
        ("fix it in acme/payroll", "acme/payroll"),
        ("in biling, fix it", "biling"),
        ("in the payroll repo, fix it", "payroll"),
        ("fix https://github.com/acme/payroll/tree/main", "acme/payroll"),
        ("fix it in https://github.com/other/thing", "other/thing"),
        ("in otherorg/name, fix it", "otherorg/name"),
        ("fix it in otherorg/name", "otherorg/name"),
        ("fix the other/thing repo", "other/thing"),
    ],
)
def test_an_unknown_name_gets_the_choices(text, typed):
    assert named(text).unclear == (RepoUnclear(typed, tuple(CHOICES)),)


@pytest.mark.parametrize(
    "text",
    [
        "the API changed in acme/billing, fix it",
        "update the client since acme/billing is slow",
        "fix our client, acme/billing returns 404",
        "they removed the flag in billing, revert our part",
        "Our customers complain. The total changed in acme/billing, fix it",
        "fix our client the API changed in acme/billing",
        "update our client for the new API in acme/billing",
        "Our customers complain. The total changed in acme/billing. Can you investigate and open a PR?",
        "Our CI is red since we bumped pytest in acme/billing. Please get it green",
        "Hi, new here. I added an endpoint in acme/billing. Write tests for it",
        "we bumped pytest in acme/billing, fix the failure here: https://ci.example.com/1",
    ],
)
def test_a_request_that_may_be_for_either_repository_gets_both_as_choices(text):
    naming = named(text)
    [question] = naming.unclear
    assert (naming.targets, question.choices, question.may_be_context) == ([], (SHOP, BILLING), True)
    assert named(text, held=[BILLING]).unclear == ()


def test_a_short_name_that_fits_two_means_the_one_that_the_chat_holds():
    assert named("in the tools repo").unclear == (RepoUnclear("tools", ("acme/tools", "corp/tools"), True),)
    assert named("in the tools repo", held=[SHOP, "corp/tools"]).targets == ["corp/tools"]


def test_a_package_with_the_owners_name_is_a_folder():
    assert named("fix it in django/db", ["django/django"], ["django/django"]).unclear == ()


def test_a_short_name_before_a_number_is_spelt_out():
    assert with_full_names("billing#3, pr#4, x/billing#5", CHOICES, []) == "acme/Billing#3, pr#4, x/billing#5"


@pytest.mark.parametrize("place", ["http://acme.com", "the http://acme.com repo", "acme/http://acme.com."])
def test_a_name_that_slack_took_for_an_address_is_a_name(place):
    assert named(f"fix the typo in {place}", [SHOP, "acme/acme.com"]).targets == ["acme/acme.com"]


def test_a_name_before_a_number_says_where_the_number_is():
    def full(text):
        return with_full_names(text, ["acme/shop", "acme/billing", "acme/docs"], ["acme/shop"])

    for text in ("review billing PR 12", "review Billing #12", "review billing issue #12"):
        assert full(text) == "review acme/billing#12"
    for text in ("review the billing PR 12", "review docs PR 12", "review cart PR 12"):
        assert full(text) == text
