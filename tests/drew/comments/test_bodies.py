"""The lines are drawn from their types, so a new one is covered as soon as it is added."""

import re
from typing import get_args

import pytest
from msgspec.structs import replace

from drew.comments.bodies import Readers, bodies_of
from drew.model.budget import Budget
from drew.model.posts.chats import CapReached, RoutingNotes
from drew.model.posts.commands import Help, Status, TurnStopped
from drew.model.posts.issues import TakenAsReference
from drew.model.posts.post import Line, Post
from drew.model.posts.prs import PrHandledElsewhere, PrUnusable
from drew.model.posts.turns import Answer, ErrorText, File, NoResult, SetupFailed, TurnFailed
from drew.model.prs.pr_key import PrKey
from drew.permissions.bot_commands import unlisted_command
from drew.wording.comments import ANSWER_WITHHELD
from tests.drew.comments.test_markdown import Page
from tests.drew.factories import CONFIG
from tests.drew.wording.sample_lines import sample_lines

PRIVATE, PUBLIC = Readers("acme/shop", is_public=False), Readers("acme/shop", is_public=True)
PUBLIC_FROM_SLACK = replace(PUBLIC, is_from_elsewhere=True)


def shown(*contents, readers=PRIVATE, files=None, config=CONFIG):
    (body,) = bodies_of([Post(id="p", content=content) for content in contents], readers, files or {}, config)
    return body


@pytest.mark.parametrize("kind", get_args(Line), ids=lambda kind: kind.__name__)
def test_every_line_makes_sense_on_github(kind):
    for line in sample_lines(kind, 12):
        for readers in (PRIVATE, PUBLIC, PUBLIC_FROM_SLACK):
            body = shown(line, readers=readers)
            assert not re.search(
                r"(?i)mention me|ask me again\.|UMEANT|:white_check|`(stop|cancel|go ahead|work on)", body
            )
            page = Page(body)
            assert not page.pings and not unlisted_command(body, ())
            assert not (readers.is_public and re.search(r"\$\d|Slack|doctor", body))
        # Every text field holds this word, or is empty.
        assert "here>" not in page.text


@pytest.mark.parametrize(
    ("line", "private"),
    [
        (TurnFailed(NoResult("not_started", detail="no /srv/drew")), "/srv/drew"),
        (ErrorText("db.internal refused"), "db.internal"),
        (SetupFailed("npm ERR! registry.corp"), "registry.corp"),
        (CapReached("github:alice", Budget(spent_usd=26, cap_usd=25), 10), "25"),
        (RoutingNotes((PrHandledElsewhere(PrKey("acme/shop", 7), "A", "https://acme.slack.com/x"),)), "slack.com"),
        (PrUnusable(PrKey("acme/secret", 7), "closed"), "closed"),
        (TurnStopped(True, 0, by="Bob Byrne"), "Byrne"),
        (
            Status(
                chat_id="A",
                repo="acme/shop",
                capability="write",
                turns=1,
                is_closed=False,
                working_s=None,
                pending=0,
                watches=(),
                budget=Budget(spent_usd=3.5, cap_usd=25),
            ),
            "3.50",
        ),
        (File("turns/1/files/chart.png"), "turns/1"),
    ],
)
def test_a_public_repository_gets_the_short_form(line, private):
    assert private in shown(line)
    assert private not in shown(line, readers=PUBLIC)


def test_the_answer_of_a_chat_in_slack_stays_out_of_a_public_repository():
    answer, file = Answer(1, "As Bob said, Initech is leaving."), File("notes.txt")
    assert "Initech" in shown(answer, readers=replace(PRIVATE, is_from_elsewhere=True))
    assert shown(answer, file, readers=PUBLIC_FROM_SLACK, files={"notes.txt": b"Initech"}) == ANSWER_WITHHELD


def test_an_answer_pings_only_those_who_spoke_and_shows_no_slack_id():
    answer = Answer(1, "@Alice <@U2> <@U3> @carol `<@U3>`", may_ping=("github:alice", "U2"))
    body = shown(answer, config=replace(CONFIG, people={"U2": "bob"}))
    assert body == "@Alice @bob (a colleague) @&#8203;carol `<@U3>`"


def test_small_text_files_are_shown_and_others_are_named():
    files = {"a/fix.diff": b"+```\r\n+@x\r\n", "a/chart.png": b"\x89PNG\0", "a/big.txt": b"x" * 16_001}
    body = shown(Answer(1, "```\nnever closed"), *map(File, files), files=files)
    assert Page(body).code == [
        "never closed",
        "fix.diff",
        "+```\n+@x",
        "chart.png",
        "a/chart.png",
        "big.txt",
        "a/big.txt",
    ]


def test_help_describes_the_command_and_an_errors_text_stays_text():
    assert "- `/drew stop` ends" in shown(Help())
    assert Page(shown(ErrorText("no *a* in [b](c) or __init__"))).text.strip() == "no *a* in [b](c) or __init__"


def test_a_reply_that_a_line_asks_for_is_one_that_drew_hears():
    assert "comment `/drew work on acme/shop#7`" in shown(RoutingNotes((TakenAsReference((PrKey("acme/shop", 7),)),)))
