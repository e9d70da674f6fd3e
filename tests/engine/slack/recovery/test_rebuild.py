import pytest

from drew.control.protocol import Rebuild
from drew.errors import DrewError
from drew.slack.recovery.rebuild import Footer, last_footer
from tests.conftest import in_memory

OURS, OTHER = "A" * 26, "B" * 26


def post(delivery, text):
    return {"text": text, "metadata": {"event_payload": {"delivery": delivery}}}


def test_a_footer_counts_only_on_its_own_chats_post_and_only_with_possible_numbers():
    real = post(f"{OURS}-1", f"Done.\ndrew: chat={OURS} prs=7,,7,0,{'9' * 5000}")
    assert last_footer([real, post(f"{OURS}-2", f"drew: chat={OTHER} prs=8"), {"text": None}]) == Footer(OURS, (7,))


@in_memory
async def test_odd_threads_and_one_that_fails_cost_no_other_its_chat(world):
    failing, unanswered, orphaned = [await world.watch(world.open_pr(f"alice/{name}")) for name in "abc"]
    ids = [thread.chat.id for thread in (failing, unanswered)]
    await world.stop()
    world.paths.ledger.unlink()
    (world.paths.chat(ids[1]) / "turns" / "0001.copy").mkdir()
    progress, *answers = unanswered.messages[1:]
    progress["metadata"]["event_payload"] = {"delivery": f"progress:{ids[1]}:3"}
    for answer in answers:
        world.slack.remove(answer)
    orphaned.messages[0].update(subtype="tombstone", text="This message was deleted.")
    world.skip(5)
    await world.start()
    await world.settle()

    world.slack.fail("conversations.replies", "access_denied")
    with pytest.raises(DrewError, match=f"(?s)No member's request.*{failing.ts}.*access_denied.*Rebuilt 1 chat"):
        await world.call(Rebuild())
    assert (unanswered.chat.id, unanswered.chat.turns) == (ids[1], 3)
    assert "Rebuilt 1 chat." in await world.call(Rebuild())
    assert failing.chat.id == ids[0] and failing.chat.budget.spent_usd > 0
