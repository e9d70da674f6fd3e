import pytest

from tests.chaos.storm import Storm
from tests.conftest import on_both_runners

BROKEN_OUTBOX = """
from engine.slack.workspace import SlackWorkspace
async def never_found(*_): return ""
SlackWorkspace.find_post = never_found
"""


@on_both_runners
@pytest.mark.timeout(240)
async def test_nothing_is_lost_and_nothing_is_done_twice_through_a_few_kills(world):
    storm = Storm(world, seed=1)
    await storm.rage(kills=4)
    storm.check()


@pytest.mark.timeout(240)
async def test_the_storm_catches_an_outbox_that_does_not_look_before_it_sends_again(world, tmp_path):
    (tmp_path / "sitecustomize.py").write_text(BROKEN_OUTBOX)
    world.secrets["PYTHONPATH"] = str(tmp_path)
    world.slack.fail("chat.postMessage", "drop_after")
    storm = Storm(world, seed=1)
    await storm.rage(kills=1)
    with pytest.raises(AssertionError, match="a post is doubled"):
        storm.check()
    world.slack.posts.clear()
