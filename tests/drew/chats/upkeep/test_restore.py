"""A ledger from a backup settles a turn again, and must come to the posts that may be out already."""

import pytest
from msgspec.structs import replace

from drew.chats.inbox import enqueue, keeping_only
from drew.chats.steering import after_admission
from drew.chats.upkeep.restore import ChatFolder, with_folder_read
from drew.chats.upkeep.set_aside import with_work_set_aside
from drew.claude.stream import Result
from drew.claude.summary import Summary
from drew.comments.delivery import Delivery, keys_of
from drew.events.chats import FoldersRead
from drew.events.turns import SchedulerWoke, TurnEnded, TurnLaunched
from drew.host.room import LOW_DISK_BYTES
from drew.model.chat import with_run, with_session, with_work
from drew.model.posts.chats import CapReached
from drew.model.posts.post import Post
from drew.model.posts.turns import Answer, File
from drew.model.prs.watch import Cause, PrToReview, Push
from drew.model.question import Ask
from drew.model.restriction import Restriction
from drew.model.turns.steering import AnsweredEarly, Steer
from drew.model.turns.turn import Outcome, TurnId
from drew.prs.arming import unarmed_branches
from drew.slack.recovery.receipts import digest_of
from drew.turns.settle import record_of
from drew.turns.stages import stopping
from drew.turns.steering import steer_id, taken_as_recorded, with_steering
from tests.drew.factories import CONFIG, NOW, after, chat, message, state, watching

TURN = TurnId("A", 1)
QUESTION, CORRECTION = message(ref="1.1"), message("no, the other file", ref="1.2", may_write=True)
SUMMARY = Summary(True, True, result=Result(result="Done."), taken=(steer_id(TURN, CORRECTION),))
ENDED = TurnEnded("A", Outcome("exited"), SUMMARY)


def running():
    claimed = after(state(enqueue(chat(), QUESTION)), SchedulerWoke((), None, LOW_DISK_BYTES))
    return after(claimed, TurnLaunched("A")).chats["A"]


def corrected(is_routed, fits=True):
    steered = with_steering(running(), steers=(Steer(message=CORRECTION),))
    if not is_routed:
        return steered
    return with_steering(replace(steered, inbox=(CORRECTION,)), fitting=(CORRECTION.id,) if fits else ())


def record(ending):
    return record_of(ending, ENDED.outcome, SUMMARY, CONFIG, NOW)


def settled_again(backup, ending):
    folder = ChatFolder(newest_turn=1, records=(record(ending),), run_has_begun=True)
    return after(state(backup), FoldersRead([(backup, folder)]), ENDED).chats["A"]


def test_a_question_that_the_turn_asked_after_the_backup_is_still_posted():
    ending = with_run(running(), ask=Ask("Which one?", ("This", "That")))
    first, again = after(state(ending), ENDED).chats["A"], settled_again(running(), ending)
    assert len(first.outbox.posts) == 2
    assert (again.outbox.posts, again.questions) == (first.outbox.posts, first.questions)


@pytest.mark.parametrize("backup", [running(), corrected(False), corrected(True), corrected(True, fits=False)])
def test_a_correction_that_the_turn_answered_gets_no_turn_of_its_own(backup):
    again = settled_again(backup, corrected(True))
    assert [post.answers for post in again.outbox.posts] == [("1.1", "1.2")] and not again.pending
    assert [one.message_id for one in again.answered_early] == ([] if backup.inbox else [CORRECTION.id])


def suspended(going):
    return with_work_set_aside(
        stopping(replace(going, profile="gone", restriction=Restriction(reason="profile_removed")))
    )


@pytest.mark.parametrize("backup", [running(), corrected(False), corrected(True), corrected(True, fits=False)])
def test_nor_does_it_in_a_chat_that_is_suspended_before_the_turn_is_settled_again(backup):
    again = settled_again(suspended(backup), corrected(True))
    assert [post.answers for post in again.restriction.posts] == [("1.1", "1.2")]
    assert not (again.pending or again.restriction.messages)


def test_a_suspension_leaves_a_correction_waiting_only_if_it_prevented_the_answer():
    def waiting_after(ended):
        return after(state(suspended(corrected(True))), ended).chats["A"].restriction.messages

    assert waiting_after(ENDED) == ()
    assert waiting_after(TurnEnded("A", Outcome("stopped"), replace(SUMMARY, result=None))) == (CORRECTION,)


def test_an_answer_that_outran_a_stop_does_not_claim_the_correction_that_the_stop_dropped():
    ended = after(state(keeping_only(stopping(corrected(True, fits=False)))), ENDED).chats["A"]
    assert [post.answers for post in ended.outbox.posts] == [("1.1",)] and not ended.answered_early


@pytest.mark.parametrize(("result", "kinds"), [(SUMMARY.result, [Answer, File]), (None, [])])
def test_a_stopped_turns_files_are_sent_only_with_an_answer_that_outran_the_stop(result, kinds):
    ended = TurnEnded("A", Outcome("exited", files=("chart.png",)), replace(SUMMARY, result=result))
    posts = after(state(stopping(running())), ended).chats["A"].outbox.posts
    assert [type(post.content) for post in posts] == kinds


@pytest.mark.parametrize(("position", "is_answered"), [(1, False), (3, True)])
def test_only_an_earlier_message_that_waits_gives_an_answered_correction_another_turn(position, is_answered):
    correction, other = replace(CORRECTION, position=2), message("2", ref="1.3", may_write=True, position=position)
    before = enqueue(settled_again(running(), corrected(True)), other)
    routed = after_admission(state(before), before, enqueue(before, correction), correction.id, CONFIG)
    assert set(routed.pending) == ({other} if is_answered else {other, correction})


def test_a_correction_that_was_left_for_its_own_turn_is_not_taken_for_answered():
    ending = corrected(True, fits=False)
    again = settled_again(corrected(False), ending)
    assert [post.answers for post in again.outbox.posts] == [("1.1",)] and not again.answered_early
    assert taken_as_recorded(TURN, SUMMARY.taken, record(ending)) == ()
    assert taken_as_recorded(TURN, SUMMARY.taken, record(corrected(True))) == SUMMARY.taken


@pytest.mark.parametrize("is_fork_named", [False, True])
def test_a_correction_goes_on_into_a_turns_second_try_unless_that_is_on_a_fork(is_fork_named):
    going = with_run(corrected(True), adopted=True)
    if is_fork_named:
        going = with_work(replace(going, capability="comment"), to_review=(PrToReview(1, "", is_fork=True),))
    again = after(state(going), TurnEnded("A", Outcome("unreachable"), Summary())).chats["A"]
    assert (again.run.number, again.run.is_on_fork) == (2, is_fork_named)
    assert bool(again.run.steering.steers) != is_fork_named and again.pending == (CORRECTION,)


def test_an_answer_is_known_again_whoever_has_spoken_since_the_backup():
    def marks(answer):
        post = Post(id="A-1", content=answer)
        return digest_of(post), *keys_of(Delivery(posts=(post,), places=(), chat_id="A"))

    assert marks(Answer(1, "Done.", ("U1",))) == marks(Answer(1, "Done.", ("U1", "U2")))
    assert set(marks(Answer(1, "Done."))).isdisjoint(marks(Answer(2, "Done.")))


def test_a_branch_that_the_turn_pushed_after_the_backup_is_looked_at_for_a_pull_request():
    pushes = {"drew/old": Push("a", "", NOW - 9, NOW - 9), "drew/new": Push("b", "", NOW + 1, NOW + 1)}
    record = record_of(with_work(running(), pushes=pushes), ENDED.outcome, SUMMARY, CONFIG, NOW + 2)
    restored = with_folder_read(state(), running(), ChatFolder(newest_turn=1, records=(record,), run_has_begun=True))
    assert unarmed_branches(restored.chats["A"].work) == ["drew/new"]


def test_a_wake_that_came_after_the_backup_is_not_given_again():
    backup = watching()
    [watch] = backup.watches
    wake = message(cause=Cause("wake", watch.pr, "stalled", repo=watch.repo))
    folder = ChatFolder(newest_turn=1, records=(replace(record(running()), messages=(wake,)),))
    [restored] = with_folder_read(state(backup), backup, folder).chats["A"].watches
    assert (restored.drive.woken, restored.drive.wakes) == (("stalled",), 1)


@pytest.mark.parametrize("may_write", [False, True])
def test_a_workspace_that_a_non_writer_used_after_the_backup_is_known_as_theirs(may_write):
    folder = ChatFolder(newest_turn=1, records=(replace(record(running()), messages=(message(may_write=may_write),)),))
    assert with_folder_read(state(chat()), chat(), folder).chats["A"].used_by_non_writer != may_write


@pytest.mark.parametrize(
    ("backup", "may_be_theirs"),
    [(chat(), True), (with_session(chat(), exists=True), False), (replace(chat(), capability="write"), False)],
)
def test_a_turn_that_the_restore_cut_off_may_have_been_a_non_writers(backup, may_be_theirs):
    restored = with_folder_read(state(backup), backup, ChatFolder(newest_turn=1)).chats["A"]
    assert restored.used_by_non_writer == may_be_theirs


def test_a_turn_that_the_thread_shows_as_answered_gives_its_correction_no_second_turn():
    before = stopping(replace(running(), answered_early=(AnsweredEarly(CORRECTION.id, "write"),)), withdrawn=True)
    before = with_run(before, messages=(replace(QUESTION, may_write=True),))
    assert not after_admission(state(before), before, enqueue(before, CORRECTION), CORRECTION.id, CONFIG).pending


def test_the_line_about_the_cap_names_the_messages_that_get_nothing_else():
    going = running()
    at_cap = replace(going, budget=replace(going.budget, spent_usd=going.budget.cap_usd))
    exhausted = Summary(True, True, result=Result(is_error=True, terminal_reason="budget_exhausted"))
    ended = after(state(at_cap), TurnEnded("A", Outcome("exited"), exhausted)).chats["A"]
    assert [(type(post.content), post.ends) for post in ended.outbox.posts] == [(CapReached, ("1.1",))]
