from msgspec.structs import replace

from drew.chats.inbox import new_chat
from drew.claude.stream import Result
from drew.claude.summary import Summary
from drew.model.chat import with_outbox
from drew.model.front_ends.origin import GitHubPlace, SlackThread, ThreadId
from drew.model.message import Message
from drew.model.outbox import queue_post
from drew.model.posts.commands import Help
from drew.model.posts.turns import Answer
from drew.model.question import Ask
from drew.model.turns.turn import Outcome
from drew.slack.incoming.deletion import Deletion, is_withdrawn_question, unanswered, withdraw
from drew.slack.threads import with_thread
from drew.turns.claiming import claim
from drew.turns.settle import settle
from drew.turns.stages import stopping
from tests.drew import factories
from tests.drew.factories import CONFIG, state

THREAD = ThreadId("C1", "1.000000")
A, B = (Message(id=ts, author="U1", text="?", at=float(ts), ref=ts) for ts in ("1.000000", "2.000000"))


def running(*messages):
    return claim(new_chat("0" * 26, A, SlackThread(THREAD), "acme/shop", "review", CONFIG), messages, "read", 3)


def without(chat, *messages, whole_thread=False):
    deletion = Deletion(THREAD, frozenset(message.ref for message in messages), whole_thread)
    return withdraw(state(chat), deletion).chats[chat.id]


def settled(chat):
    answered = Summary(True, True, result=Result(result="An answer"))
    return settle(state(chat), chat.id, Outcome("exited"), answered, CONFIG, 4).chats[chat.id]


def test_the_other_messages_of_a_turn_get_a_new_one_and_its_answer_is_dropped():
    chat = without(running(A, B), A)
    assert chat.run.is_stopping and chat.pending == (B,)
    assert without(chat, A) == chat
    assert settled(chat).outbox.posts == ()


def test_a_deletion_does_not_bring_back_what_a_person_stopped():
    assert without(stopping(running(A, B)), A).pending == ()


def test_a_finished_answer_waits_until_its_last_question_is_deleted():
    chat = without(settled(running(A, B)), A)
    assert unanswered(state(chat), THREAD) == {B.ref}
    assert without(with_outbox(chat, parked="is_archived"), B) == with_outbox(chat, posts=())


def test_a_chat_whose_thread_is_gone_is_closed_with_nothing_to_say():
    chat = without(queue_post(replace(running(A), inbox=(B,)), Help()), whole_thread=True)
    assert (chat.state, chat.pending, chat.outbox.posts, chat.run.is_stopping) == ("done", (), (), True)


def test_a_question_is_withdrawn_only_if_its_post_has_left_the_ledger_under_every_id():
    chat = running(A)
    asking = queue_post(chat, Answer(1, "Which?", ask=Ask("Which?", ("Net", "Gross"))))
    [post] = asking.outbox.posts
    assert is_withdrawn_question(state(chat), THREAD, post, "9.0")
    assert not is_withdrawn_question(state(asking), THREAD, replace(post, id="former"), "9.0")
    assert not is_withdrawn_question(state(chat), THREAD, replace(post, content=Answer(1, "Done.")), "9.0")
    assert not is_withdrawn_question(state(with_thread(chat, accepted=("9.0",))), THREAD, post, "9.0")


def test_a_request_from_github_gets_a_line_there_when_its_chats_thread_is_deleted():
    place = GitHubPlace("acme/shop", 1)
    waiting = factories.chat(inbox=(factories.message("why?", reply_to=place),))
    after = withdraw(factories.state(waiting), Deletion(waiting.origin.id, whole_thread=True))
    assert [(loose.post.reply_to, loose.post.settles) for loose in after.github.loose_posts] == [
        ((place,), ("C1:why?",))
    ]
