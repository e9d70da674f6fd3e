"""Nothing is said or started on a snapshot that may be out of date."""

from msgspec.structs import replace

from drew.events.prs import PrsRead
from drew.events.turns import EngineStarted
from drew.github.snapshot import Check
from drew.model.front_ends.origin import Terminal
from drew.model.posts.prs import NoCredentials, PhaseChanged, PrUnreadable
from drew.model.prs.watch import MergeOffer
from drew.prs.readings import PrReading, became_urgent, needs_fresh_snapshot
from drew.prs.watch_turns import due_watch
from drew.turns.claiming import claim
from tests.drew.factories import CONFIG, NOW, PR, after, meanings, message, snapshot, state, watching

RED = snapshot(checks=(Check(name="tests", state="failed"),))
APPROVED = MergeOffer("h1", "A-1", NOW, approved_by="U1")


def reading(pr=None, **changes):
    return PrReading(chat_id="A", key=PR, snapshot=pr, **{"turns": 0, **changes})


def read(chat, latest, now=NOW):
    return after(state(chat), PrsRead([latest]), now=now).chats["A"]


def running(chat):
    return claim(chat, (message(),), "write", NOW)


def test_a_fresh_snapshot_posts_the_phase_where_there_is_no_card_and_makes_a_turn_due():
    assert meanings(read(watching(), reading(RED, is_fresh=True))) == []
    chat = read(replace(watching(), origin=Terminal()), reading(RED, is_fresh=True))
    [line] = meanings(chat)
    assert isinstance(line, PhaseChanged) and line.detail.phase == "red"
    assert due_watch(chat).key == PR


def test_an_old_snapshot_that_would_do_so_is_first_taken_again():
    assert read(watching(), reading(RED)) == watching()
    assert needs_fresh_snapshot(watching(), reading(RED), CONFIG, NOW)


def test_an_old_snapshot_that_would_change_a_cards_phase_is_first_taken_again():
    assert needs_fresh_snapshot(watching(), reading(snapshot(is_draft=True)), CONFIG, NOW)


def test_an_old_snapshot_with_no_news_is_not_taken_again():
    chat = read(watching(), reading(snapshot(), is_fresh=True))
    assert not needs_fresh_snapshot(chat, reading(snapshot()), CONFIG, NOW + 30)


def test_a_snapshot_that_a_turn_overtook_starts_no_turn_and_is_taken_again():
    overtaken = reading(RED, is_fresh=True)
    chat = read(replace(watching(), turns=1), overtaken)
    assert chat.watch(PR).phase == "red" and due_watch(chat) is None
    assert needs_fresh_snapshot(chat, overtaken, CONFIG, NOW)


def test_a_pr_is_not_called_ready_while_a_turn_may_still_push():
    assert meanings(read(running(watching()), reading(snapshot(), turns=None, is_fresh=True))) == []


def test_a_pr_that_has_not_been_read_changes_nothing():
    assert read(watching(), reading(is_fresh=True)) == watching()


def test_an_unreadable_pr_keeps_its_phase_and_is_told_once_after_a_stall_window():
    trouble = reading(trouble=NoCredentials())
    chat = read(read(watching(), reading(RED, is_fresh=True)), trouble)
    assert chat.watch(PR).phase == "red" and due_watch(chat) is None
    counts = []
    for seconds in (899, 900, 5000):
        chat = read(chat, trouble, NOW + seconds)
        counts.append(sum(isinstance(line, PrUnreadable) for line in meanings(chat)))
    assert counts == [0, 1, 1]


def test_a_turn_that_was_due_before_a_restart_waits_for_a_new_snapshot():
    restarted = after(state(read(watching(), reading(RED, is_fresh=True))), EngineStarted()).chats["A"]
    assert due_watch(restarted) is None
    assert due_watch(read(restarted, reading(RED, is_fresh=True)))


def test_the_end_of_a_turn_and_a_new_approval_do_not_wait_for_the_tick():
    approved = watching(offer=APPROVED)
    assert became_urgent(running(watching()), watching()) and became_urgent(watching(), approved)
    assert not became_urgent(approved, approved) and not became_urgent(watching(), running(approved))


def test_an_approved_pr_is_read_again_before_it_is_merged():
    ready = read(watching(), reading(snapshot(), is_fresh=True)).watch(PR)
    approved = watching(announced=ready.announced, head=ready.head, offer=APPROVED)
    assert needs_fresh_snapshot(approved, reading(snapshot()), CONFIG, NOW)
