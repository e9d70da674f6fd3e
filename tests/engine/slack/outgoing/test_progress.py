"""The progress message and its Stop button."""

import pytest

from tests.conftest import in_memory, with_light_cli
from tests.rig.waiting import until
from tests.standins.model import Use, bash
from tests.standins.slack import BOB, GUEST


@pytest.fixture(autouse=True)
def quick_progress(monkeypatch):
    monkeypatch.setattr("engine.slack.outgoing.progress._LOOK_EVERY_S", 0.05)


def progress_of(thread):
    return next((message for message in thread.messages if message.get("blocks")), None)


async def slow_turn(world):
    held = world.model.hold()
    thread = await world.mention("what is slow?")
    await held.reached()
    world.skip(6)
    return thread, held, await until(lambda: progress_of(thread))


@with_light_cli
async def test_a_slow_turn_has_one_progress_message_that_is_edited_and_then_removed(world):
    world.model.script(bash("echo '<!here>'"))
    thread, held, message = await slow_turn(world)
    await until(lambda: "Bash echo '<!here>'" in message["blocks"][0]["text"]["text"] or world.skip(3))
    assert "<!here>" not in message["text"] and message["blocks"][0]["text"]["type"] == "plain_text"
    world.skip(60)
    await until(lambda: "Working for 1m" in message["text"])

    held.release("Found it.")
    await until(lambda: not progress_of(thread))
    assert [post.get("deleted", False) for post in world.slack.posts] == [True, False]


async def test_progress_shows_the_task_list(world):
    await world.start()
    world.model.script(
        *(Use("TaskCreate", {"subject": subject, "description": "."}) for subject in ("Read", "Fix <!here>", "Test")),
        Use("TaskUpdate", {"taskId": "1", "status": "completed"}),
        Use("TaskUpdate", {"taskId": "2", "status": "in_progress"}),
    )
    held = world.model.hold()
    thread = await world.mention("what is slow?")
    await held.reached()
    listed = "\n✓ Read\n▸ Fix &lt;!here&gt;\n○ Test"
    await until(lambda: any(listed in message["text"] for message in thread.messages) or world.skip(3))
    shown = thread.messages[-1]["blocks"][0]["text"]
    assert shown["type"] == "plain_text" and shown["text"].endswith("\n✓ Read\n▸ Fix <!here>\n○ Test")
    held.release("Found it.")
    await thread.expect("Found it.")


@in_memory
async def test_the_stop_button_stops_its_own_turn_for_members_only(world):
    thread, _, message = await slow_turn(world)
    await world.slack.click(thread.channel, message["ts"], "stop_turn", GUEST)
    assert not thread.chat.run.is_stopping
    await world.slack.click(thread.channel, message["ts"], "stop_turn", BOB)
    await thread.expect("Stopped. (By Bob")
    await until(lambda: not progress_of(thread))

    world.model.forget_script()
    held = world.model.hold()
    await thread.reply("what else?")
    await held.reached()
    click = {"type": "block_actions", "user": {"id": BOB}, "actions": [message["blocks"][0]["accessory"]]}
    await world.slack.send_payload(click, "interactive")
    assert not thread.chat.run.is_stopping


@in_memory
async def test_a_progress_message_whose_answer_was_lost_is_removed_by_the_next_engine(world):
    world.expect_warnings("will try again")
    world.slack.fail("chat.postMessage", "drop_after")
    thread, held, _ = await slow_turn(world)
    await world.stop()
    held.release("Found it.")
    await world.start()
    await thread.expect("Found it.")
    await until(lambda: not progress_of(thread))


@in_memory
async def test_progress_makes_no_call_while_an_answer_waits_in_its_channel(world):
    world.expect_warnings("will try again")
    await slow_turn(world)
    world.slack.retry_after = 0
    world.slack.fault_hook = lambda method: "429" if method == "chat.postMessage" else None
    other = await world.mention("help")
    before = len(world.slack.calls)
    world.skip(60)
    await world.running.engine.slack.progress._step()
    world.slack.fault_hook = None
    await other.expect("I'm DREW")
    await until(lambda: any(method == "chat.update" for method, *_ in world.slack.calls[before:]))
    methods = [method for method, *_ in world.slack.calls[before:] if method.startswith("chat.")]
    assert methods[-1] == "chat.update" and set(methods[:-1]) == {"chat.postMessage"}
