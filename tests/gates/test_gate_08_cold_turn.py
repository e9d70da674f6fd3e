import shutil

from tests.conftest import on_both_runners, with_light_cli
from tests.standins.model import bash


@on_both_runners
@with_light_cli
async def test_with_the_checkout_gone_the_turn_is_given_the_thread(world):
    world.model.script("The total ignores tax.")
    thread = await world.mention("is anything wrong with the cart?")
    await thread.expect("The total ignores tax.")
    await world.settle()
    before = thread.chat
    shutil.rmtree(world.paths.chat(before.id) / "checkout")

    world.model.script(bash("cat cart.py"), "In cart.py.")
    await thread.reply("where exactly?")
    await thread.expect("In cart.py.")

    cold = world.model.requests[-1]
    told = ["is anything wrong with the cart?", "DREW: The total ignores tax.", "where exactly?"]
    assert sorted(told, key=cold.prompt.index) == told
    assert "def total" in cold.tool_results[-1]
    assert thread.chat.id == before.id
    assert thread.chat.session.id == cold.session != before.session.id
    await thread.expect_silence()
