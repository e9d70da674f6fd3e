"""The `drew` server, as the real Claude Code uses it."""

import asyncio
import json

import pytest

from tests.rig.agent import call_tool
from tests.rig.settings import commit_settings
from worker.gateway.mcp.dossier.reader import PrReader

pytestmark = pytest.mark.slow


async def test_a_read_turn_has_all_the_tools_whatever_the_repository_says(world):
    own_server = {"mcpServers": {"drew": {"command": "false"}}}
    settings = {"permissions": {"deny": ["mcp__*", "mcp__drew"]}, "deniedMcpServers": [{"serverName": "drew"}]}
    commit_settings(world, settings | {"enableAllProjectMcpServers": True}, {".mcp.json": json.dumps(own_server)})
    pr = world.open_pr(title="Add tax")
    # A page of the greatest size, in the densest text.
    for number in range(30):
        pr.inline(" ".join(str(number * digit) for digit in range(900)))
    await world.start()
    world.model.script(call_tool("pr_dossier", pr=pr.number), call_tool("submit_review"), "Done.")
    thread = await world.mention("what is open?")
    await thread.expect("Done.")
    await world.settle()
    dossier, refusal = world.model.requests[-1].tool_results
    assert 'Title: "Add tax"' in dossier and "again with page 2." in dossier
    assert "needs comment access" in refusal and len(world.turns[0].record.refusals) == 1
    assert "mcp__drew__submit_review" in [tool["name"] for tool in world.model.requests[0].body["tools"]]


async def test_a_call_that_a_restart_cuts_fails_and_the_next_one_works(world, monkeypatch):
    pr, reached = world.open_pr(title="Add tax"), asyncio.Event()

    async def never_answer(_):
        reached.set()
        await asyncio.Event().wait()

    await world.start()
    with monkeypatch.context() as patch:
        patch.setattr(PrReader, "outline", never_answer)
        world.model.script(call_tool("pr_dossier", pr=pr.number), call_tool("pr_dossier", pr=pr.number), "Done.")
        thread = await world.mention("what is open?")
        await asyncio.wait_for(reached.wait(), 60)
    await world.restart()
    await thread.expect("Done.")
    await world.settle()
    assert 'Title: "Add tax"' in world.model.requests[-1].tool_results[1] and len(world.turns) == 1
