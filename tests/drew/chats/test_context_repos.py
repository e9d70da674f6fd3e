from pathlib import Path

import pytest

from drew.chats.admission import NewChat
from drew.chats.intent import Intent
from drew.chats.interpreting import parse_message
from drew.chats.promotion import promote
from drew.config.loading import parse_config
from drew.github.pr_facts import PrFacts
from drew.model.front_ends.origin import Terminal
from tests.drew.factories import PR, chat, message, said, state

CONFIG = parse_config('[[repos]]\nname = "acme/shop"\n[[repos]]\nname = "acme/Billing"', Path("/"))


def parsed(text):
    new = NewChat(id="A", origin=Terminal(), profile="review", repo="acme/shop")
    return parse_message(message(text), text, None, new, CONFIG.repos, "", CONFIG)


@pytest.mark.parametrize(
    "text",
    [
        "#12 in acme/billing has a new failure, fix it",
        "PR #12 in the billing repo was updated, review it again",
        "I updated PR 12 in billing, review it",
    ],
)
def test_a_name_that_says_where_a_number_is_is_not_context(text):
    found = parsed(text)
    assert found.naming.targets == ["acme/Billing"]
    assert [str(one.key) for one in found.numbered] == ["acme/billing#12"]


@pytest.mark.parametrize(
    "text",
    ["we merged #12 in acme/billing, update our client in #13", "the API changed in acme/billing (#12), fix #13"],
)
def test_a_number_stays_in_a_repository_that_is_context(text):
    found = parsed(text)
    assert found.naming.targets == []
    assert [(one.key.repo, one.key.number) for one in found.numbered] == [("acme/billing", 12), ("", 13)]


def notes_after(text, prs=()):
    intent = Intent(naming=parsed(text).naming, prs=prs)
    promoted = promote(state(), chat(), message(text, may_write=True), intent, CONFIG)
    return " ".join(said(promoted))


def test_it_asks_where_the_work_belongs_unless_a_pull_request_says():
    text = "the API changed in acme/billing, add a test"
    assert "whether the work belongs in acme/shop or in acme/Billing" in notes_after(text)
    assert "belongs" not in notes_after(text, prs=(PrFacts(key=PR, state="open"),))
