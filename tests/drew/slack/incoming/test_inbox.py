from drew.chats.commands import parse_command
from drew.chats.inbox import enqueue
from drew.model.front_ends.slack import SlackMessage
from drew.model.outbox import queue_post
from drew.model.posts.commands import Help
from drew.slack.incoming.inbox import screened
from drew.slack.incoming.people import Person
from drew.slack.recovery.receipts import receipt_for
from drew.slack.threads import with_thread
from tests.drew.factories import CONFIG, NOW, chat, message, state


def test_each_message_that_was_accepted_before_the_channel_was_shared_gets_a_line():
    waiting = tuple(SlackMessage(channel="C1", ts=ts, thread_ts=ts, user="U1", text="fix") for ts in ("1.0", "2.0"))
    now = state(inbox=waiting, shared_with_outsiders=("C1",))
    for one in waiting:
        now = screened(now, one, Person("U1", "Alice", "member"), None, CONFIG, NOW)
    assert not now.inbox and [one.thread_id for one in now.loose_posts] == [one.thread_id for one in waiting]


def test_an_earlier_post_s_receipt_does_not_settle_a_stop_whose_line_is_unsent():
    waiting = with_thread(enqueue(chat(), message(ref="2.0")), accepted=("2.0",))
    stop = SlackMessage(channel="C1", ts="3.0", thread_ts=waiting.origin.id.thread_ts, user="U1", text="stop")
    before = state(queue_post(waiting, Help()), inbox=(stop,))
    stopped = screened(before, stop, Person("U1", "Alice", "member"), parse_command("stop"), CONFIG, NOW).chats["A"]
    earlier, line = stopped.outbox.posts
    assert receipt_for(stopped, earlier).settled == ()
    assert receipt_for(stopped, line).settled == ("2.0", "3.0")
