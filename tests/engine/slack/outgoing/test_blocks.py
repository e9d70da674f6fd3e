"""Tables, as a thread shows them."""

import pytest

from tests.conftest import in_memory
from tests.standins.model import Say

TWO_TABLES = "One\n\n| a |\n|---|\n| 1 |\n\nTwo\n\n| b |\n|---|\n| 2 |\n\nThe end."


@in_memory
@pytest.mark.parametrize(
    ("faults", "tables"), [([], [1, 1]), (["invalid_blocks"], [0, 1]), (["msg_blocks_too_long", "drop_after"], [0, 1])]
)
async def test_a_table_that_slack_refuses_goes_as_text_once_and_in_its_place(world, faults, tables):
    await world.start()
    world.expect_warnings("will try again")
    for fault in faults:
        world.slack.fail("chat.postMessage", fault)
    world.model.script(Say(TWO_TABLES))
    thread = await world.mention("what are the numbers?")
    await thread.expect("The end.")
    assert thread.posts == ["One\n\n```\na\n-\n1\n```", "Two\n\n```\nb\n-\n2\n```\n\nThe end."]
    posts = [message for message in thread.messages if message["text"] in thread.posts]
    assert [sum(block["type"] == "table" for block in post.get("blocks", ())) for post in posts] == tables
