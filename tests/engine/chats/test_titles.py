"""A chat goes by the title of its pull request or issue."""

import json

import pytest
from msgspec.structs import replace

from drew.events.chats import TitlesRead
from drew.model.chat import with_work
from drew.model.prs.issue import ChatIssue
from drew.model.prs.pr_key import PrKey
from drew.prs.subject import shown_title
from tests.conftest import in_memory
from tests.drew.factories import after, chat, state
from tests.rig.waiting import until


def test_a_title_goes_only_to_the_chats_whose_subject_it_is_and_stays_one_harmless_line():
    seven = PrKey("acme/shop", 7)
    chats = (
        with_work(chat("A"), started_on=(7,)),
        replace(chat("B"), issues=(ChatIssue(seven, "fix"),)),
        replace(chat("C"), issues=(ChatIssue(seven, "reference"),)),
        with_work(chat("D"), started_on=(8, 7)),
    )
    read = after(state(*chats), TitlesRead({seven: "Fix\r\n[b]it\x1b"}))
    assert list(map(shown_title, read.chats.values())) == ["Fix [b]it\ufffd"] * 2 + ["hello"] * 2


@in_memory
@pytest.mark.slow
async def test_status_follows_the_titles_of_a_watched_pull_request_and_of_one_that_was_only_asked_about(world):
    watched, asked_about = world.open_pr("a/one"), world.open_pr("a/two")
    watched.title, asked_about.title = "Round prices", "Cache carts"
    await world.watch(watched)
    await world.run(text=f"what does {asked_about.url} do?")

    def titles():
        return sorted(one.subject_title for one in world.state.chats.values())

    await until(lambda: titles() == ["Cache carts", "Round prices"], titles)
    watched.title, asked_about.title = "Round all prices", "Cache no carts"
    watched.touch()
    await world.advance(900, every_s=300)
    await until(lambda: titles() == ["Cache no carts", "Round all prices"], titles)
    text = (await world.drew("status")).out
    assert "Cache no carts" in text and "what does" not in text
    rows = json.loads((await world.drew("status", "--json")).out)["chats"]
    assert [row["title"][:9] for row in rows if row["subject_title"] == "Cache no carts"] == ["what does"]
