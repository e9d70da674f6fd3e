"""The control socket, as a script or the console uses it."""

import asyncio
import json
import tempfile
from pathlib import Path

from hypothesis import given, settings
from hypothesis import strategies as st
from msgspec.structs import replace

from drew.host.paths import Paths, socket_address
from drew.model.front_ends.origin import Terminal
from engine.control.server import ControlServer
from engine.control.streams import MOST_DIFFS_BEHIND, stream_ledger
from engine.runtime.tasks import cancel_all
from engine.store.ledger_file import read_state
from tests.conftest import in_memory
from tests.drew.factories import CONFIG, chat, message
from tests.rig.ledgers import force_chat, force_state, open_ledger
from tests.rig.waiting import until
from tui.link import Link

pytestmark = in_memory


def changed(state, kind, key, number):
    match kind:
        case "put":
            return state.with_chat(chat(key, spent_usd=number, inbox=(message("é\n\u2028"),) * number))
        case "remove":
            return replace(state, chats={other: one for other, one in state.chats.items() if other != key})
    return replace(state, paused=bool(number % 2), spend_by_day={key: number})


async def follow(steps):
    with tempfile.TemporaryDirectory() as folder, open_ledger(paths := Paths(Path(folder))) as ledger:
        peers = []

        async def handle(request, peer):
            peers.append(peer)
            await stream_ledger(ledger, CONFIG, dict, lambda: 0, request.id, peer)

        async with ControlServer(paths.control_socket, handle).listening():
            link = Link(paths.control_socket, retry_s=0)
            running = asyncio.create_task(link.run())
            for kind, key, number in [*steps, ("compare", "", 0)]:
                if kind == "compare":
                    await until(lambda: link.connected and link.state == read_state(paths), timeout_s=5)
                elif kind == "drop":
                    peers and peers[-1].drop()
                else:
                    force_state(ledger, changed(ledger.state, kind, key, number))
                for _ in range(number):
                    await asyncio.sleep(0)
            await cancel_all(running)


@settings(max_examples=60)
@given(
    st.lists(
        st.tuples(
            st.sampled_from(["put", "put", "remove", "rest", "drop", "compare"]),
            st.sampled_from("ABC"),
            st.integers(0, 5),
        ),
        max_size=30,
    )
)
def test_the_snapshot_plus_the_diffs_is_the_ledger_across_reconnects(steps):
    asyncio.run(follow(steps))


async def raw_client(world):
    with socket_address(world.paths.control_socket) as address:
        reader, writer = await asyncio.open_unix_connection(address, limit=2**24)
    assert json.loads(await reader.readline())["version"] == 2
    return reader, writer


async def test_a_client_that_stops_reading_holds_up_no_turn_and_is_dropped(world):
    await world.start()
    engine = world.running.engine
    _, writer = await raw_client(world)
    writer.transport.pause_reading()
    writer.write(b'{"type": "subscribe"}\n')
    force_chat(engine.ledger, chat(title="x" * 2_000_000, origin=Terminal()))

    await (await world.mention("hello")).expect_answer()
    assert len(engine.control.clients) == 1
    force_state(engine.ledger, replace(engine.ledger.state, chats={}))
    for number in range(MOST_DIFFS_BEHIND + 1):
        force_state(engine.ledger, replace(engine.ledger.state, spend_by_day={"day": number}))
    await until(lambda: not engine.control.clients, timeout_s=5)
    writer.close()


async def test_a_script_gets_a_reply_to_each_line_whatever_it_holds(world):
    await world.start()
    reader, writer = await raw_client(world)
    writer.write(b'nonsense\n\n{"type": "stop", "id": 2}\n{"type": "chat", "id": 3, "text": "hello"}\r\n')
    writer.write_eof()
    replies = [line for line in map(json.loads, (await reader.read()).splitlines()) if line["type"] == "reply"]
    assert [reply["ok"] for reply in replies] == [False, False, True]
    assert "`chat`" in replies[1]["error"] and replies[2]["result"]["reply"] == "Answer 1."
    writer.close()
