"""What whole turns show of the checkout and its set-up."""

from tests.conftest import with_light_cli

pytestmark = with_light_cli


async def test_a_clone_that_fails_is_said_in_the_thread(world):
    await world.start()
    world.repo.path.rename(world.repo.path.with_name("moved"))
    await (await world.mention("hello")).expect("could not clone the repository: Cannot read the repository acme/shop")


async def test_a_setup_that_fails_is_said_to_the_thread_and_the_agent(world):
    world.configure_repo(setup="echo no such package; exit 1")
    thread, _ = await world.run()
    assert "`setup` failed" in thread.posts[0] and "no such package" in world.model.requests[0].prompt
