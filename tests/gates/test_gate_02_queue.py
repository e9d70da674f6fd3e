from tests.conftest import on_every_runner, with_light_cli
from tests.standins.slack import BOB


@on_every_runner
@with_light_cli
async def test_two_replies_during_a_turn_become_one_turn(world):
    world.count_containers()
    held = world.model.hold()
    thread = await world.mention("why is checkout slow?")
    await held.reached()
    await thread.reply("what about tax?")
    await thread.reply("and shipping?", BOB)
    held.release("The cart query has no index.")

    await thread.expect("The cart query has no index.")
    await thread.expect_answer()
    await thread.expect_silence()
    assert len(world.turns) == 2
    prompt = world.model.requests[-1].prompt
    assert prompt.index("Alice") < prompt.index("what about tax?") < prompt.index(BOB) < prompt.index("and shipping?")
    assert world.most_containers_at_once == 1
