"""What an earlier engine left in a thread is not posted again by one whose ledger came from a backup."""

from types import SimpleNamespace

import pytest
from msgspec.structs import replace

from drew.chats.inbox import enqueue
from drew.events.turns import SchedulerWoke, TurnLaunched
from drew.host.paths import Paths
from drew.host.room import LOW_DISK_BYTES
from drew.model.front_ends.origin import SlackThread, ThreadId
from drew.model.front_ends.slack import LoosePost
from drew.model.outbox import queue_post
from drew.model.posts.commands import CapRaised
from drew.model.posts.post import Post
from drew.model.posts.turns import Answer, GitHubAway, WillRetry
from drew.slack.outgoing.call_budget import CallBudget
from drew.slack.outgoing.delivery import next_posts
from engine.slack.outgoing.outbox import SlackOutbox
from engine.slack.outgoing.progress import ProgressMessages
from engine.slack.recovery.comparison import Comparison
from engine.store.ledger import Ledger
from tests.drew.factories import CONFIG, NOW, after, chat, message, state
from tests.sim.memory.slack import MemorySlack, memory_workspace
from tests.sim.memory.store import MemoryDisk, MemoryStore

LONG = Answer(1, "\n\n".join(f"Paragraph {number}. " + "Words. " * 300 for number in range(3)))


@pytest.fixture
async def thread(tmp_path):
    def clock():
        return NOW + 60

    async def check_sharing(channel):
        """It is not shared."""

    def engine_with(stored):
        store = MemoryStore(Paths(tmp_path), MemoryDisk())
        store.save(stored)
        ledger, channels = Ledger(store, config, clock), SimpleNamespace(check_sharing=check_sharing)
        comparison = Comparison(ledger, config, workspace, clock)
        return SimpleNamespace(
            ledger=ledger,
            comparison=comparison,
            outbox=SlackOutbox(ledger, workspace, None, channels, comparison, clock),
            progress=ProgressMessages(ledger, workspace, comparison, CallBudget(), clock),
        )

    slack = MemorySlack(clock, lambda payload: None)
    config = replace(CONFIG, slack=replace(CONFIG.slack, channels=(slack.channel,)))
    workspace = memory_workspace(slack, config, lambda _, perform: perform())
    thread_id = ThreadId(slack.channel, await slack.say("hello"))
    its_chat = chat("A" * 26, origin=SlackThread(thread_id))
    return SimpleNamespace(id=thread_id, chat=its_chat, slack=slack, config=config, engine_with=engine_with)


async def test_an_answer_that_has_begun_under_another_id_goes_on_from_there(thread):
    first = thread.engine_with(state(queue_post(queue_post(thread.chat, CapRaised(30)), LONG)))
    await first.outbox._deliver_next(thread.id)
    await first.outbox._deliver_next(thread.id)

    restored = thread.engine_with(state(queue_post(thread.chat, LONG)))
    await restored.comparison.ensure(thread.id)
    # It is killed once the answer has its new id, so the next engine must find the old one by itself.
    restarted = thread.engine_with(restored.ledger.state)
    while next_posts(restarted.ledger.state):
        await restarted.outbox._deliver_next(thread.id)
    shown = "".join(post["text"] for post in thread.slack.posts)
    assert [shown.count(f"Paragraph {number}.") for number in range(3)] == [1, 1, 1]


async def test_a_turn_that_outlives_a_restore_has_one_progress_message(thread, tmp_path):
    transcript = Paths(tmp_path).turn(thread.chat.id, 1).transcript
    transcript.parent.mkdir(parents=True)
    transcript.touch()
    events = SchedulerWoke((), None, LOW_DISK_BYTES), TurnLaunched(thread.chat.id)
    backup = after(state(enqueue(thread.chat, message())), *events, config=thread.config)
    await thread.engine_with(backup).progress._step()
    await thread.engine_with(backup).progress._step()
    assert [post.get("deleted", False) for post in thread.slack.posts] == [True, False]


async def test_a_line_outside_any_chat_is_not_posted_again_if_it_is_queued_after_the_comparison(thread):
    def with_line_queued(stored):
        line = Post(id=f"{thread.id.channel}:{thread.id.thread_ts}:held", content=WillRetry(GitHubAway()))
        return replace(stored, loose_posts=(LoosePost(thread.id, line),))

    await thread.engine_with(with_line_queued(state())).outbox._deliver_next(thread.id)
    restored = thread.engine_with(state())
    await restored.comparison.ensure(thread.id)
    restored.ledger._commit(with_line_queued(restored.ledger.state))
    await restored.outbox._deliver_next(thread.id)
    assert len(thread.slack.posts) == 1 and not restored.ledger.state.loose_posts
