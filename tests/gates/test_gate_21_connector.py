import json

from tests.conftest import in_docker
from tests.rig.agent import api
from tests.rig.connectors import SECRET
from tests.standins.model import Blocks, Use, bash


def whoami(request):
    return Use(next(tool["name"] for tool in request.body["tools"] if "whoami" in tool["name"]), {})


@in_docker
async def test_the_agent_calls_a_server_that_wants_a_secret_and_never_sees_the_secret(world, tracker):
    world.secrets["TRACKER_TOKEN"] = SECRET
    listed = ["get_ticket", "debug.whoami", "create_ticket"]
    connector = {"url": f"{tracker}/mcp", "secret": "TRACKER_TOKEN", "tools": listed}
    await world.start(connectors={"tracker": connector}, profiles={"review": {"connectors": ["tracker"]}})
    unlisted = {"id": 1, "method": "tools/call", "params": {"name": "delete_project"}}
    not_read_only = {"id": 1, "method": "tools/call", "params": {"name": "create_ticket", "arguments": {"title": "x"}}}
    by_hand = "; ".join(api("/connectors/tracker", call) for call in (unlisted, not_read_only))
    look_around = bash(f"{by_hand}; env; cat $(dirname $DREW_MESSAGE_FILE)/*")
    world.model.script(Blocks(Use("mcp__tracker__get_ticket", {"id": 7}), look_around), whoami, "It is about checkout.")
    thread = await world.mention("what is ticket 7 about?")
    await thread.expect("It is about checkout.")
    await world.settle()

    request, [turn] = world.model.requests[-1], world.turns
    ticket, surroundings, echo = request.tool_results
    assert "Checkout is slow" in ticket and "You sent Bearer [secret removed]" in echo
    assert "DREW_CONNECTORS=tracker" in surroundings and tracker not in surroundings
    assert len([tool for tool in request.body["tools"] if tool["name"].startswith("mcp__tracker__")]) == 2
    assert [refusal.rule for refusal in turn.record.refusals] == ["connector", "read-only"]
    calls = [(call.tool, call.arguments, call.outcome) for call in turn.record.connector_calls]
    assert calls == [("get_ticket", '{"id": 7}', "answered"), ("debug.whoami", "{}", "answered")]
    assert SECRET not in json.dumps(request.body) + str(world.log)
    assert [file for file in world.folder.rglob("*") if file.is_file() and SECRET.encode() in file.read_bytes()] == []
