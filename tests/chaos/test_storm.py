import pytest

from tests.chaos.storm import Storm
from tests.conftest import in_docker, with_light_cli

# Its three kills meet four messages: one is dropped, one doubled and one delayed, and one asks for a pull request.
SEED = 1663

BROKEN_OUTBOX = """
from engine.slack.adapter.workspace import WebWorkspace
async def never_found(*_): return ""
WebWorkspace.find_post = never_found
"""
NO_RESERVATIONS = """
from engine.turns.authority import LedgerAuthority
async def go(*_): return "go"
LedgerAuthority.reserve = go
"""


@in_docker
async def test_nothing_is_lost_and_nothing_is_done_twice_through_a_few_kills(world):
    storm = Storm(world, SEED)
    await storm.rage(kills=3)
    storm.check()


@with_light_cli
async def test_the_storm_catches_a_post_that_is_sent_again_unchecked_and_a_call_that_is_not_reserved(world, tmp_path):
    (tmp_path / "sitecustomize.py").write_text(BROKEN_OUTBOX + NO_RESERVATIONS)
    world.secrets["PYTHONPATH"] = str(tmp_path)
    world.slack.fail("chat.postMessage", "drop_after")
    storm = Storm(world, seed=1)
    await storm.rage(kills=1)
    with pytest.raises(AssertionError, match="a post is doubled"):
        storm.check_posts()
    with pytest.raises(AssertionError, match="a model call is not counted"):
        storm.check_spend()
    world.slack.posts.clear()
