"""The `drew` command, as a process."""

import asyncio
import json
import os
import shutil
import signal
import subprocess

import msgspec
import pytest

from drew.control.protocol import Send
from tests.conftest import in_memory, with_light_cli
from tests.drew import factories
from tests.rig.waiting import until
from tests.standins.model import Fail, bash


async def test_chat_runs_by_itself_and_a_second_turn_resumes(world):
    world.configure(slack=None)
    world.model.script(bash("cat cart.py"), "It sums. \x1b[2J")
    first = await world.drew("chat", "--turn", "what does total do?")
    assert (first.code, first.out) == (0, "It sums. \ufffd[2J\n")
    assert "Bash cat cart.py" in first.err

    [chat] = json.loads((await world.drew("status", "--json")).out)["chats"]
    second = await world.drew(
        "chat", "--id", chat["id"][:12].lower(), "--json", "--turn", "-", stdin=b"\xef\xbb\xbfwhy?\r\n"
    )
    reply = json.loads(second.out)
    assert (reply["chat"], reply["session_id"], reply["capability"]) == (chat["id"], chat["session_id"], "read")
    assert (reply["reply"], reply["cost_usd"], reply["spend_usd"]) == ("Answer 3.", 0.006, 0.018)
    assert world.model.requests[-1].prompt.endswith("From the operator:\nwhy?")
    assert world.containers.list() == {}

    log = (await world.drew("logs", chat["id"])).out
    shown = ["what does total do?", "● Bash cat cart.py", "def total", "It sums.", "Turn 2", "Answer 3."]
    assert sorted(shown, key=log.index) == shown and "\x1b" not in log


@in_memory
async def test_a_local_chats_cold_turn_is_given_its_recorded_turns(world):
    await world.start()
    chat = (await world.call(Send(text="what is a cart?")))["chat"]
    shutil.rmtree(world.workspace(chat) / "checkout")
    assert (await world.call(Send(text="and a shop?", chat=chat)))["reply"] == "Answer 2."
    assert "what is a cart?" in world.model.requests[-1].prompt and "DREW: Answer 1." in world.model.requests[-1].prompt


@in_memory
@pytest.mark.slow
async def test_commands_go_through_a_running_engine_and_show_in_the_thread(world):
    thread = await world.mention("hello")
    await thread.expect_answer()
    assert (await world.drew("chat", "--id", thread.chat.id, "--turn", "who is <!here>?")).out == "Answer 2.\n"
    assert "who is &lt;!here&gt;?" in await thread.expect("The operator")
    await thread.expect("Answer 2.")

    held = world.model.hold()
    await thread.reply("and then?")
    await held.reached()
    status = (await world.drew("status")).out
    assert "running" in status and "connected" in status
    assert (await world.drew("stop", thread.chat.id)).out == "Stopped.\n"
    await thread.expect("Stopped. (By the operator.)")
    assert (await world.drew("cancel", thread.chat.id)).code == 0
    assert thread.chat.state == "done"


@with_light_cli
async def test_a_lone_tick_answers_what_was_missed(world):
    await world.start()
    await world.stop()
    thread = await world.thread(f"<@{world.slack.bot_user}> hello")
    assert (await world.drew("tick")).code == 0
    assert thread.posts == ["Answer 1."]


@with_light_cli
async def test_a_failed_turn_exits_non_zero_with_nothing_on_stdout(world):
    world.model.default = lambda _: Fail(403, "no access", "permission_error")
    ran = await world.drew("chat", "--turn", "hello")
    assert (ran.code, ran.out) == (1, "") and "denied the request" in ran.err


@with_light_cli
async def test_ctrl_c_stops_the_turn(world):
    held = world.model.hold()
    process = await world.spawn("chat", "--turn", "hello")
    await held.reached()
    process.send_signal(signal.SIGINT)
    _, err = await process.communicate()
    assert process.returncode != 0 and b"Traceback" not in err
    assert world.turns[0].record.result == "stopped" and world.containers.list() == {}


@with_light_cli
async def test_logs_follows_a_live_turn(world):
    world.model.script(bash("echo early"))
    held = world.model.hold()
    thread = await world.mention("hello")
    await held.reached()
    process = await world.spawn("logs", "-f", thread.chat.id)
    try:
        await asyncio.wait_for(process.stdout.readuntil(b"echo early"), 30)
        held.release("Late.")
        assert b"Late." in await asyncio.wait_for(process.stdout.readuntil(b"[answered"), 30)
    finally:
        process.terminate()
        await process.wait()


async def test_a_second_engine_says_who_holds_the_folder(world):
    await world.start(as_process=True)
    second = await world.drew("engine")
    assert second.code == 1 and f"drew engine (pid {world.running.process.pid}" in second.err
    await until(lambda: any(entry["event"] == "engine ready" for entry in world.log))


def message_of(ran):
    """The one line that is not a log line."""
    assert ran.code == 1 and ran.out == ""
    [message] = [line for line in ran.err.splitlines() if not line.startswith(("{", "chat "))]
    return message


@pytest.mark.parametrize(
    ("changes", "env", "expected"),
    [
        ({"tick_sec": 3}, {}, "The nearest valid key is `tick_s`"),
        ({}, {"DREW_CONFIG": "nowhere.toml"}, "There is no config"),
        ({}, {"ANTHROPIC_API_KEY": ""}, "ANTHROPIC_API_KEY is not set"),
        ({}, {"ANTHROPIC_API_KEY": "sk-wrong"}, "rejected ANTHROPIC_API_KEY"),
        ({}, {"SLACK_BOT_TOKEN": "xoxb-wrong"}, "rejected SLACK_BOT_TOKEN"),
        ({}, {"SLACK_APP_TOKEN": "xapp-wrong"}, "rejected SLACK_APP_TOKEN"),
        ({}, {"SLACK_APP_TOKEN": ""}, "SLACK_APP_TOKEN is not set"),
        ({"repos": [{"name": "acme/shop", "git_url": "nowhere"}]}, {}, "Cannot read the repository acme/shop"),
        ({"runner": "docker"}, {"DOCKER_HOST": "unix://{folder}/no.sock"}, "Docker does not answer"),
        ({"claude_path": "no-such-claude"}, {}, "is no-such-claude, but there is no such program. Install"),
    ],
)
async def test_a_bad_set_up_stops_the_engine_with_one_message(world, changes, env, expected):
    world.configure(**changes)
    ran = await world.drew("engine", env={name: value.format(folder=world.folder) for name, value in env.items()})
    assert expected in message_of(ran) and "-wrong" not in ran.err


@pytest.mark.parametrize(
    ("args", "stdin", "expected"),
    [
        (("--turn", " "), b"", "empty"),
        (("--turn", "-"), b"x" * 1_000_001, "over 1 MB"),
        (("--turn", "-"), b"\xff\xfeh\x00", "not UTF-8"),
        (("--turn", "hi", "--id", "ZZ"), b"", "No chat has an id"),
        (("--turn", "hi", "--repo", "acme/other"), b"", "not under [[repos]]"),
    ],
    ids=range(5),
)
async def test_a_bad_turn_makes_no_chat(world, args, stdin, expected):
    assert expected in message_of(await world.drew("chat", *args, stdin=stdin))
    assert world.state.chats == {}


@pytest.mark.parametrize(
    ("content", "command", "expected"),
    [
        ("", ["engine"], "cannot be read"),
        ('{"version": 1, "chats": {"A": 1}}', ["chat", "--turn", "hi"], "cannot be read"),
        ('{"version": 99}', ["engine"], "Upgrade DREW"),
        ('{"version": 99}', ["status"], "Upgrade DREW"),
    ],
)
async def test_a_damaged_ledger_is_never_overwritten(world, content, command, expected):
    world.paths.root.mkdir()
    world.paths.ledger.write_text(content)
    assert expected in message_of(await world.drew(*command))
    assert world.paths.ledger.read_text() == content


@pytest.mark.parametrize("flags", [("--all",), ("--json",), ("--check",)])
async def test_status_is_the_same_with_and_without_typer(world, flags):
    world.paths.root.mkdir()
    state = factories.state(factories.chat("A"), factories.chat("B", state="done"))
    world.paths.ledger.write_bytes(msgspec.json.encode(state))
    direct = await world.drew("status", *flags)
    assert direct == await world.drew("status", *flags, "--config", str(world.config_file))
    assert (direct.code, direct.err) == (int("--check" in flags), "")


async def test_status_loads_no_typer_and_ends_quietly_when_its_reader_has_gone(world):
    reader, writer = os.pipe()
    os.close(reader)
    env = {"DREW_CONFIG": str(world.config_file), "PYTHONPROFILEIMPORTTIME": "1"}
    with os.fdopen(writer) as closed:
        ran = subprocess.run([world.command, "status"], env=env, stdout=closed, stderr=subprocess.PIPE, text=True)
    assert ran.returncode == 1 and "engine.cli.status" in ran.stderr and "typer" not in ran.stderr
    assert all(line.startswith("import time:") for line in ran.stderr.splitlines())
