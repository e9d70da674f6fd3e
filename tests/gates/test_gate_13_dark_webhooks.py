from tests.conftest import with_each_clock
from tests.standins.model import bash
from tests.standins.slack import ALICE

WORKFLOW = "claude-code-review.yml"


@with_each_clock
async def test_a_verdict_that_never_comes_gives_one_wake_one_escalation_and_then_silence(world, gh, signed_in, driven):
    world.configure(drive={"verdict": {"author": "claude", "workflow": WORKFLOW}})
    pr = world.open_pr()
    pr.check("test", "SUCCESS")
    thread = await world.watch(pr)
    await world.tick()
    await world.advance(840)
    assert len(world.turns) == 1 and thread.phases == ["ci"]

    world.model.script(bash(f"gh workflow run {WORKFLOW} --ref {pr.head}"), "I started the review again.")
    await world.advance(120)
    await thread.expect("I started the review again.")
    assert f"re-trigger the workflow {WORKFLOW}" in world.turns[1].message
    assert [details["workflow"] for _, details in world.github.writes] == [WORKFLOW]

    await world.tick()
    await world.advance(960)
    line = await thread.expect("is stuck and needs you")
    assert line.startswith(f"<@{ALICE}>") and "verdict of claude" in line
    await world.advance(86400, every_s=43200)
    await thread.expect_silence()

    pr.close()
    await world.advance(300)
    await thread.expect("was closed")
    await world.advance(86400)
    await thread.expect_silence()
    assert thread.chat.watches == () and len(world.turns) == 2
