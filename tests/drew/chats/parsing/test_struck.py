import pytest

from drew.chats.parsing.numbered import numbered_in, words_of
from drew.chats.parsing.routing import request_kind, route_by_rules, router_input
from drew.chats.parsing.struck import standing_words
from drew.slack.incoming.message import from_history
from drew.slack.wire import to_plain, without_labels

WEB = "https://github.com"
LINK = f"{WEB}/acme/shop/pull/12"


@pytest.mark.parametrize(
    "struck",
    [
        *("~fix it~", "~~fix it~~", "<del>fix it</del>", "<s>fix\n\nit</s>", "~~fix\nit~~", "~fix it!~", "~3 fixes~"),
        *("~fix ~/.bashrc~", "~revert HEAD~1 in ~5 min~", "~fix `a~` too~", "~*fix* it~", "~~fix ~this~ too~~"),
    ],
)
def test_struck_words_do_not_stand(struck):
    assert standing_words(f"in ~5 min {struck} explain ~/x").split() == ["in", "~5", "min", "explain", "~/x"]


@pytest.mark.parametrize(
    "text",
    [
        *("copy ~/.bashrc to ~/.zshrc", "diff HEAD~1 and HEAD~2", "diff HEAD~~ and HEAD~~~", "~5 min to ~10 min"),
        *("from ~€5 (~$6) to ~€9", "a ~ b ~ c", "delete a.py~ and b.py~", "pin ~=1.2 and ~> 3", "~ann and ~bob"),
        *("~ann, see example.com/~bob", "~one\n\ntwo~", r"\~fix it\~", "~~~\nfix it\n~~~"),
    ],
)
def test_other_tildes_strike_nothing(text):
    assert standing_words(text) == text


@pytest.mark.parametrize(
    ("wire", "ruling"),
    [
        ("~fix the tests~ just explain why they fail", "read"),
        ("~~fix the tests~~ just explain why they fail", "read"),
        ("_~fix the tests~_ please", "read"),
        ("~fix it, don't push~ why does it fail?", "read"),
        (f"~review <{LINK}/files>~", "read"),
        (f"~fix~ <{LINK}>", "read"),
        ("~explain the tests~ fix them", "write"),
        ("fix the tests ~but don't touch a.py~", "write"),
        (f"review <{LINK}> ~but don't push~", "comment"),
        (f"review <{LINK}>, ~don't~ push", "comment"),
        (f"review <{LINK}> ~and fix it~", "comment"),
        (f"review ~#3~ <{LINK}>", "write"),
        ("~don't~ fix the tests", None),
    ],
)
def test_a_strike_takes_back_a_request_and_no_limit(wire, ruling):
    assert route_by_rules(words_of(to_plain(without_labels(wire)), WEB, [])) == ruling


def test_the_model_sees_no_struck_request_and_cannot_lift_a_struck_ban():
    words = router_input("~delete it, no pushing~ sieh dir PR an")
    assert "delete" not in words and request_kind(words, "write") == "comment"


@pytest.mark.parametrize("text", ["fix ~#12~ #13", f"fix ~~{LINK}/files~~ #13", f"fix ~{LINK} ~ #13"])
def test_a_struck_number_is_not_named(text):
    assert [(one.key.number, one.role) for one in numbered_in(text, WEB, "acme/shop", None)] == [(13, "target")]


def test_slacks_blocks_say_what_is_struck():
    spans = [{"type": "text", "text": "fix it\n\nnow ", "style": {"strike": True}}, {"type": "text", "text": "why?"}]
    blocks = [{"type": "rich_text", "elements": [{"type": "rich_text_section", "elements": spans}]}]
    message = from_history({"ts": "1.1", "user": "U1", "text": "~fix it\n\nnow ~why?", "blocks": blocks}, "C1")
    assert standing_words(message.text).split() == ["why?"]
