from tests.conftest import on_every_runner, remote_in_docker
from tests.rig.agent import commit


@on_every_runner
@remote_in_docker
async def test_a_read_push_and_a_push_outside_the_write_set_are_refused(world):
    pr, other = world.open_pr(), world.open_pr("bob/shipping")
    before = world.repo.refs()

    thread, _ = await world.run(f"{commit()} && git push origin {pr.head}", text=f"what does <{pr.url}> do?")
    assert "DREW refused this (read-only)" in world.turns[0].transcript
    assert thread.posts == ["Done."]

    await world.run(f"git push origin HEAD:{other.head} --force", text="go ahead", thread=thread)
    assert "DREW refused this (write-set): bob/shipping" in world.turns[1].transcript
    assert world.repo.refs() == before

    await world.run(f"git push origin {pr.head}", text="and now?", thread=thread)
    assert world.repo.read(pr.head, "fix.py") == "fixed"
