from tests.conftest import with_each_clock
from tests.rig.agent import commit, push_new
from tests.rig.waiting import until
from tests.standins.model import bash
from tests.standins.slack import ALICE

BOT = "coderabbitai[bot]"


@with_each_clock
async def test_a_pr_that_the_agent_opened_and_forgot_is_driven_to_ready(world, gh, signed_in, driven):
    create = "gh pr create --head drew/tax --title Tax --body 'Adds tax.'"
    world.model.script(bash(f"{push_new('drew/tax')} && {create}"), "I'll drive it to green and let you know.")
    thread = await world.mention("add the tax")
    await thread.expect("I'll drive it")
    [pr] = world.github.prs()

    def head_is_seen():
        return thread.chat.watches[0].head.oid == pr.head_oid

    await until(head_is_seen)

    pr.check("test", "SUCCESS")
    pr.review("CHANGES_REQUESTED", "The rate is hard-coded.", BOT)
    world.model.script(bash(f"{commit('rate.py')} && git push origin drew/tax"), "The rate is a setting now.")
    await world.advance(30)
    await thread.expect("The rate is a setting now.")
    await until(head_is_seen)
    assert "> The rate is hard-coded." in world.turns[1].message and "coderabbitai" in world.turns[1].message

    pr.check("test", "SUCCESS")
    await world.advance(120)
    assert (await thread.expect("is ready to merge")).startswith(f"<@{ALICE}>")
    assert world.repo.read("drew/tax", "rate.py") and len(world.turns) == 2
