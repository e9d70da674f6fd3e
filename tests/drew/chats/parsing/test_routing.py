"""The router's rules, on messages that are model-labelled."""

import json
from pathlib import Path

import pytest

from drew.chats.parsing.numbered import words_of
from drew.chats.parsing.routing import route_by_rules, router_input
from drew.github.pr_links import find_links
from drew.model.prs.pr_key import PrKey
from drew.slack.wire import to_plain, without_labels

MESSAGES = [json.loads(line) for line in Path(__file__).with_name("routing_messages.jsonl").read_text().splitlines()]
WEB = "https://github.com"


def test_no_rule_contradicts_a_label():
    assert len(MESSAGES) >= 100
    assert [message for message in MESSAGES if route_by_rules(message["text"]) not in (None, message["label"])] == []


def test_no_question_in_english_is_left_to_the_model():
    left = [
        message["text"] for message in MESSAGES if message["kind"] == "question" and not route_by_rules(message["text"])
    ]
    assert [text.split()[0] for text in left] == ["¿Por", "Warum", "est-ce", "PR"]


def test_the_rules_settle_the_clear_cases_without_the_model():
    def settled(kind):
        rulings = [route_by_rules(message["text"]) for message in MESSAGES if message["kind"] == kind]
        return sum(ruling is not None for ruling in rulings) / len(rulings)

    assert settled("bare link") == 1 and settled("question") > 0.75


@pytest.mark.parametrize("text", ["PR", "fix it", "Go ahead!", "can you fix the rounding?", "please review PR and PR"])
def test_a_plain_request_is_write(text):
    assert route_by_rules(text) == "write"


@pytest.mark.parametrize(
    "text",
    [
        "PR?",
        "fix it?",
        *("PR\uff1f", "PR\u061f", "PR :question:", "PR ❓", "fix it\uff1f"),
        "review PR without pushing",
        "> fix it",
        "&gt; fix it\nPR",
        '"fix it"',
        "`fix it`",
        "don't fix it",
    ],
)
def test_a_doubtful_or_quoted_request_is_not(text):
    assert route_by_rules(text) != "write"


def test_a_review_that_leaves_the_fixes_to_others_is_never_write_by_the_rules():
    clear = ["just review PR", "review PR --no-push", "review PR, avoid pushing", "review PR and refrain from pushing"]
    assert [text for text in clear if route_by_rules(text) != "comment"] == []
    for_the_model = ["review PR, I'll do the fixes", "review PR, the author will fix it", "review PR, just flag issues"]
    assert [text for text in for_the_model if route_by_rules(text)] == []


def test_a_request_that_goes_on_in_another_language_is_left_to_the_model():
    texts = ["review PR aber nicht pushen", "review PR sin hacer push", "review PR 不要推送", "fix it только локально"]
    assert [text for text in texts if route_by_rules(text)] == []


def test_the_model_never_sees_quoted_lines_or_code():
    assert router_input("> fix it\nthoughts on ```reply write``` this").split() == ["thoughts", "on", "this"]


@pytest.mark.parametrize(
    "text",
    [
        "https://github.com/acme/shop/pull/12",
        "HTTPS://WWW.GitHub.com/Acme/Shop/pull/12/",
        "https://github.com/acme/shop/pull/12/files#diff-1a2b3c",
        "https://github.com/acme/shop/pull/12?notification_referrer_id=a&x=1",
        "https://github.com/acme/shop/pull/12#discussion_r99",
        "github.com/acme/shop/pull/12",
        "acme/shop#12",
    ],
)
def test_a_link_is_known_in_every_form(text):
    assert find_links(f"see ({text}), please", WEB) == [PrKey("acme/shop", 12)]
    assert words_of(f"what is {text}?", WEB, []) == "what is PR?"


@pytest.mark.parametrize(
    "text",
    [
        "https://notgithub.com/acme/shop/pull/12",
        "https://evil.example/github.com/acme/shop/pull/12",
        "https://github.com/acme/shop/issues/12",
        "https://github.com/acme/shop/pull/12abc",
        "https://example.com/docs/page#12",
    ],
)
def test_other_addresses_are_not_pull_requests(text):
    assert find_links(text, WEB) == []


@pytest.mark.parametrize(
    ("wire", "words"),
    [
        ("<{}/files|このPR>について説明して", "PR について説明して"),
        ("fix the bug, see <https://example.com/a|ここ>。pushしないで", "fix the bug, see LINK 。pushしないで"),
        ("<{0}/files|one>,<{0}|two>", "PR ,PR"),
        ("_<{}>_", "_ PR _"),
        ("see (<{0}/files>), and <{0}>.", "see (PR), and PR."),
    ],
)
def test_a_link_ends_where_slack_ends_it(wire, words):
    typed = to_plain(without_labels(wire.format(f"{WEB}/acme/shop/pull/12")))
    assert words_of(typed, WEB, []) == words
