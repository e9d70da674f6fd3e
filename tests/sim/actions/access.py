"""People, places and chats lose what they had. Each takes several things in a row, which chance seldom brings."""

import asyncio

from drew.model.front_ends.origin import GitHubPlace
from tests.sim.actions.github import open_pr
from tests.sim.actions.registry import action
from tests.sim.actions.requests import write_on_github
from tests.sim.actions.slack import mention
from tests.sim.people import WRITER_LOGIN

_WHILES_S = (20, 90, 400)


@action(2)
async def ask_on_github_and_lose_access(world, random, tag):
    async def lose_and_regain():
        await asyncio.sleep(130)
        world.note(f"{WRITER_LOGIN} loses write access on GitHub", is_step=True)
        world.requests.writers.discard(WRITER_LOGIN)
        await asyncio.sleep(random.choice(_WHILES_S))
        world.note(f"{WRITER_LOGIN} may write on GitHub again", is_step=True)
        world.requests.writers.add(WRITER_LOGIN)

    key = open_pr(world, random, "red")
    write_on_github(world, random, tag, "comment", GitHubPlace(key.repo, key.number), f"fix the {tag}", True)
    world.spawn(lose_and_regain())


@action(1)
async def share_the_channel(world, random, tag):
    async def unshare():
        await asyncio.sleep(random.choice(_WHILES_S))
        world.note("the channel is no longer shared", is_step=True)
        await world.slack.unshare(world.slack.channel)

    world.note("the channel is shared with another organisation", is_step=True)
    await world.slack.share(world.slack.channel)
    world.spawn(unshare())


@action(2)
async def ask_for_a_fix_and_then_for_no_push(world, random, tag):
    async def forbid_pushing(thread_id, later_tag):
        await asyncio.sleep(random.choice([1, 20]))
        if world.has_thread(thread_id) and not world.is_calm:
            await mention(world, random, later_tag, f"review the {{tag}} in <{url}>, don't push", thread_id, True)
            world.witness.said[later_tag].forbids_push = True

    url = world.github.url(open_pr(world, random, "red"))
    await mention(world, random, tag, f"fix {{tag}} in <{url}>", None, may_be_request=True)
    world.spawn(forbid_pushing(world.witness.said[tag].thread_id, f"{tag}0002"))
