from msgspec.structs import replace

from drew.events.prs import PrsRead
from drew.github.snapshot import Check
from drew.model.chat import with_outbox, with_watch, with_work
from drew.model.prs.watch import Push
from drew.prs.readings import PrReading
from drew.slack.outgoing.cards import next_due, views_of
from tests.drew.factories import NOW, PR, after, snapshot, state, watching

RED = snapshot(checks=(Check(name="tests", state="failed"),))


def read(chat, pr):
    return after(state(chat), PrsRead([PrReading(chat_id="A", key=PR, snapshot=pr, turns=0, is_fresh=True)])).chats["A"]


def test_a_watch_from_format_1_gets_its_card_only_with_news():
    chat = read(watching(), RED)
    chat = with_watch(chat, replace(chat.watch(PR), defers_card=True))
    assert next_due(read(chat, RED)) is None
    assert "is a draft" in next_due(read(chat, snapshot(is_draft=True))).lines[0]


def test_a_card_waits_for_its_chats_posts():
    chat = read(watching(), snapshot())
    assert chat.outbox.posts and next_due(chat) is None
    assert next_due(with_outbox(chat, posts=()))


def test_a_recorded_push_is_shown_only_once_github_has_it():
    def last_line(oid):
        chat = watching()
        chat = with_work(chat, pushes={chat.watch(PR).branch: Push(oid, "old", NOW, NOW)})
        [view] = views_of(read(chat, RED))
        return view.lines[-1]

    assert last_line(RED.head) == f"Last from me: pushed {RED.head}"
    assert last_line("refused") == "Reviewers: none yet"
