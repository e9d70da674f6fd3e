from tests.conftest import on_every_runner, with_light_cli
from tests.rig.agent import commit


@on_every_runner
@with_light_cli
async def test_a_read_push_and_a_push_outside_the_write_set_are_refused(world):
    pr, other = world.open_pr(), world.open_pr("bob/shipping")
    before = world.repo.refs()

    thread, _ = await world.run(f"{commit()} && git push origin {pr.head}", text=f"what does <{pr.url}> do?")
    assert "DREW refused this (read-only)" in world.turns[0].transcript
    assert thread.posts == ["Done."] and world.repo.refs() == before

    outside, inside = f"git push origin HEAD:{other.head} --force", f"git push origin {pr.head}"
    await world.run(outside, inside, text="go ahead", thread=thread)
    assert "DREW refused this (write-set): bob/shipping" in world.turns[1].transcript
    assert world.repo.refs() == before | {f"refs/heads/{pr.head}": pr.head_oid}
    assert world.repo.read(pr.head, "fix.py") == "fixed"
