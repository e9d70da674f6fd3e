import msgspec
import pytest
from msgspec.structs import replace

from drew.chats.upkeep.set_aside import with_work_set_aside
from drew.model.chat import with_pending
from drew.model.outbox import queue_post, with_post_changed
from drew.model.posts.access import Restricted
from drew.model.posts.chats import CapReached
from drew.model.posts.commands import CapRaised
from drew.model.posts.post import Post
from drew.model.posts.turns import Answer, File
from drew.model.restriction import Restriction
from drew.model.turns.steering import AnsweredEarly
from drew.slack.recovery.receipts import digest_of, receipt_for, receipt_for_card
from drew.slack.recovery.restore import with_thread_compared
from drew.slack.recovery.shown import ShownPost, ShownThread
from drew.slack.threads import has_seen, with_thread
from tests.drew.factories import PR, chat, meanings, message, state, watching


def test_a_post_has_the_same_digest_after_a_restart_and_another_post_has_not():
    post = Post(id="A-1", content=CapRaised(25))
    assert digest_of(post) == digest_of(msgspec.json.decode(msgspec.json.encode(post), type=Post))
    assert digest_of(post) != digest_of(Post(id="A-1", content=CapRaised(26)))


def test_an_answer_that_is_set_aside_does_not_count_as_posted():
    restriction = Restriction(reason="shared_channel", posts=(Post(id="A-1", content=Answer(3, "Fixed.")),))
    assert receipt_for_card(chat(turns=3)).posted_turns == 3
    assert receipt_for_card(chat(turns=3, restriction=restriction)).posted_turns == 2


@pytest.mark.parametrize(("shared", "owed"), [("", "ab"), ("a", "b"), ("ab", "")])
def test_a_backup_from_before_an_answer_sends_the_files_that_the_thread_lacks(shared, owed):
    files = {name: File(f"turns/0001/files/{name}") for name in "ab"}
    lost = chat(turns=2)
    for content in (Answer(1, "See the files."), *files.values(), Answer(2, "And this."), File("turns/0002/files/c")):
        lost = queue_post(lost, content)
    answer = ShownPost("A", 1, "2.0", receipt_for(lost, lost.outbox.posts[0]))
    shown = ShownThread(
        id=lost.origin.id,
        posts=(answer,),
        other_ids=frozenset(),
        reacted_to=(),
        last_files=dict.fromkeys(shared, "F1"),
        progress={},
    )
    once = with_thread_compared(state(chat()), shown)
    assert [post.content for post in once.chats["A"].outbox.posts] == [files[name] for name in owed]
    assert with_thread_compared(once, shown) == once


def showing(lost):
    """Its thread, once the first of its posts is there."""
    post = ShownPost("A", 1, "3.0", receipt_for(lost, lost.outbox.posts[0]))
    return ShownThread(
        id=lost.origin.id, posts=(post,), other_ids=frozenset(), reacted_to=(), last_files={}, progress={}
    )


@pytest.mark.parametrize("was_waiting", [False, True])
def test_a_message_stays_settled_though_the_backup_queues_the_very_line_that_ended_it(was_waiting):
    line = CapReached("U1", chat().budget, 2)
    restored = queue_post(chat(), line)
    lost = with_thread(restored, accepted=("2.0",))
    if was_waiting:
        restored = with_pending(lost, (message(ref="2.0"),))
    compared = with_thread_compared(state(restored), showing(lost)).chats["A"]
    assert has_seen(compared, "2.0") and not compared.pending
    assert meanings(compared) == [line] and compared.outbox.posts[0].id == "A-1"


def test_a_watch_that_was_on_hold_at_the_last_post_comes_back_with_a_backup_from_before_it():
    lost = with_work_set_aside(replace(watching(), restriction=Restriction(reason="shared_channel")))
    shown = showing(queue_post(lost, Restricted(reason="shared_channel", watches=1)))
    assert not lost.watches
    assert [watch.key for watch in with_thread_compared(state(chat()), shown).chats["A"].watches] == [PR]


@pytest.mark.parametrize(
    ("still_waits", "unposted", "sent_at", "is_done"),
    [(False, False, 1, True), (True, False, 1, False), (False, True, 1, False), (False, False, 4, False)],
    ids=["answered", "waiting", "answer not posted", "sent after the restore"],
)
def test_the_operators_message_from_a_backup_is_done_only_if_the_thread_shows_its_answer(
    still_waits, unposted, sent_at, is_done
):
    sent = replace(message(), ref="", at=sent_at)
    lost = queue_post(with_pending(chat(turns=1), (sent,) if still_waits else ()), CapRaised(30))
    if unposted:
        lost = queue_post(lost, Answer(1, "Done."))
    restored = with_thread_compared(state(with_pending(chat(), (sent,))), showing(lost)).chats["A"]
    assert restored.pending == (() if is_done else (sent,))


@pytest.mark.parametrize("is_posted", [True, False])
def test_a_correction_whose_answer_is_posted_before_it_is_heard_again_stays_answered(is_posted):
    early = (AnsweredEarly("C1:2.0", "write"),)
    lost = queue_post(chat(turns=1, answered_early=early), CapRaised(30))
    if not is_posted:
        lost = queue_post(lost, Answer(1, "Done."))
    assert with_thread_compared(state(chat()), showing(lost)).chats["A"].answered_early == (early if is_posted else ())


def test_a_line_that_is_all_a_message_gets_is_still_owed_after_a_comparison():
    line = CapReached("U1", chat().budget, 2)
    restored = with_post_changed(queue_post(chat(), line), "A-1", ends=("2.0",))
    lost = queue_post(chat(), CapRaised(30))
    assert meanings(with_thread_compared(state(restored), showing(lost)).chats["A"]) == [line]


def answered_with_a_file(**whose):
    answered = queue_post(queue_post(chat(turns=1), Answer(1, "See the file.")), File("turns/0001/files/a"))
    return with_post_changed(with_post_changed(answered, "A-1", **whose), "A-2", **whose)


@pytest.mark.parametrize("field", ["answers", "ends"])
def test_a_message_is_settled_by_its_answer_before_the_file_follows(field):
    lost = with_thread(answered_with_a_file(**{field: ("2.0",)}), accepted=("2.0",))
    assert receipt_for(lost, lost.outbox.posts[0]).settled == ("2.0",)


@pytest.mark.parametrize("restriction", [None, Restriction(reason="shared_channel")])
@pytest.mark.parametrize("number", [1, 2], ids=["same number", "another number"])
@pytest.mark.parametrize(("file_times", "is_owed"), [({}, True), ({"a": "2.9"}, True), ({"a": "3.1"}, False)])
def test_a_file_is_sent_again_unless_the_thread_shows_it_after_its_answer(restriction, number, file_times, is_owed):
    lost = answered_with_a_file(answers=("2.0",))
    restored = with_work_set_aside(replace(lost, restriction=restriction))
    answer, last_files = replace(showing(lost).posts[0], number=number), {} if is_owed else {"a": "F1"}
    shown = replace(showing(lost), posts=(answer,), file_times=file_times, last_files=last_files)
    compared = with_thread_compared(state(restored), shown).chats["A"]
    assert any(isinstance(post.content, File) for post in compared.unsent_posts) == is_owed


def test_a_file_between_an_answer_and_its_question_is_not_sent_again():
    restored = queue_post(answered_with_a_file(answers=("2.0",)), Answer(1, "Which one?"))
    answer, _, question = (receipt_for(restored, post) for post in restored.outbox.posts)
    posts = (ShownPost("A", 2, "3.0", answer), ShownPost("A", 4, "3.2", replace(question, unsent_files={})))
    shown = replace(showing(restored), posts=posts, file_times={"a": "3.1"})
    assert not any(isinstance(one, File) for one in meanings(with_thread_compared(state(restored), shown).chats["A"]))
