"""A post whose place refuses it waits, so that a passing refusal silences nobody."""

from msgspec.structs import replace

from drew.chats.upkeep.cleanup import to_archive
from drew.model.chat import with_outbox
from drew.model.front_ends.origin import ThreadId
from drew.model.front_ends.slack import LoosePost
from drew.model.outbox import queue_post
from drew.model.posts.commands import Help
from drew.model.posts.post import Post
from drew.slack.events import PlaceRefused
from drew.slack.outgoing.delivery import next_posts, parked_by
from drew.slack.wire import ts_at
from tests.drew.factories import CONFIG, NOW, after, chat, state

DAY_S = 86400


def test_a_post_with_no_chat_is_kept_for_a_day_and_is_then_sent_as_it_was_meant():
    thread_id = ThreadId("C1", ts_at(NOW))
    post = Post(id="p", content=Help(), answers=(thread_id.thread_ts,), fallback="line")
    before, refused = state(loose_posts=(LoosePost(thread_id, post),)), PlaceRefused(thread_id, post, "is_archived")

    kept = after(before, refused, now=NOW + DAY_S - 1)
    assert next_posts(kept)[thread_id].fallback == "" and parked_by(kept, thread_id) == "is_archived"
    assert not after(kept, refused, now=NOW + DAY_S).loose_posts


def test_a_parked_chat_stays_out_of_the_archive_for_a_day_however_short_its_ttl():
    parked = with_outbox(queue_post(chat(state="done"), Help()), parked="is_archived")
    config = replace(CONFIG, chat_ttl_s=60)
    assert to_archive(state(parked), (), config, NOW + DAY_S - 1) == []
    assert to_archive(state(parked), (), config, NOW + DAY_S) == [parked]
