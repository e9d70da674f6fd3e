"""The agent's questions, from the tool's call to the answer."""

import asyncio
import shutil

import pytest

from drew.control.protocol import Send
from drew.errors import DrewError
from drew.slack.outgoing.buttons import has_buttons
from tests.conftest import in_memory
from tests.engine.slack.recovery.test_restore import Backup, start
from tests.rig.agent import AskPerson
from tests.rig.console import open_console
from tests.rig.waiting import until
from tests.standins.model import Blocks, Use
from tests.standins.slack import ALICE, BOB, GUEST, events

WHICH = AskPerson("Which rate?", "Net", "Gross")


async def asked(world, text="what is the rate?", ask=WHICH):
    world.model.script(ask)
    thread = await world.mention(text)
    await thread.expect(ask.input["question"])
    await world.settle()
    return thread, thread.messages[-1]


def click_on(world, message, number, user=ALICE):
    """Sends it as often as it is called, also from a screen that still shows the buttons."""
    row = next(block for block in message["blocks"] if block["type"] == "actions")
    payload = events.block_actions(world.slack, message, row, row["elements"][number - 1], user)

    async def send():
        await world.slack.send_payload(payload, "interactive")
        await world.settle()

    return send


def whispers(world):
    return [(one["user"], one["text"]) for one in world.slack.ephemerals]


async def test_the_tool_ends_a_real_turn_whatever_the_agent_does_with_it(world):
    bad = [AskPerson(" "), AskPerson("Many?", *"abcdef"), AskPerson("Same?", "a", "A "), AskPerson("x" * 1001)]
    world.model.script(Blocks(*bad), Blocks("It is rounded twice.", WHICH, AskPerson("And this?")))
    thread = await world.mention("what is wrong?")
    await thread.expect("Which rate?")
    await world.settle()
    assert thread.posts == ["It is rounded twice.", f"<@{ALICE}> Which rate?\n\n1. Net\n2. Gross"]
    results = world.model.requests[-1].tool_results
    assert all(cause in result for cause, result in zip(("empty", "<= 5", "the same", "<= 1000"), results, strict=True))

    subagent = Use("Agent", {"description": "Look", "prompt": "Look.", "subagent_type": "general-purpose"})
    world.model.script(subagent, AskPerson("Round up?"), "Gross it is.")
    await click_on(world, thread.messages[-1], 2)()
    await thread.expect("Gross it is.")
    await thread.expect("Round up?")
    assert "> Which rate?" in world.turns[1].message and "picked choice 2: Gross" in world.turns[1].message


@in_memory
async def test_of_many_clicks_one_counts_and_the_message_shows_it(world):
    thread, message = await asked(world)
    assert thread.chat.needs_person and len(thread.posts) == 1
    first, second = click_on(world, message, 2), click_on(world, message, 1, BOB)
    await click_on(world, message, 1, GUEST)()
    await asyncio.gather(first(), first())
    await second()
    assert len(world.turns) == 2 and not thread.chat.needs_person and not thread.chat.questions
    assert message["text"].endswith(f"<@{ALICE}> chose 2: Gross") and not has_buttons(message)
    assert [user for user, _ in whispers(world)] == [GUEST, ALICE, BOB]
    assert "answered already" in whispers(world)[-1][1]


@in_memory
@pytest.mark.parametrize("by_click", [True, False])
async def test_a_choice_gives_no_access_whatever_it_says(world, by_click):
    pr = world.open_pr()
    thread, message = await asked(world, ask=AskPerson("Shall I?", f"fix {pr.url}"))
    await (click_on(world, message, 1)() if by_click else thread.say("1."))
    await thread.expect_answer()
    assert thread.chat.capability == "read" and not thread.chat.watches


@in_memory
async def test_a_writers_own_words_need_no_mention_and_do_give_access(world):
    thread, _ = await asked(world, ask=AskPerson("Shall I fix it?"))
    await thread.say("go ahead")
    await thread.expect_answer()
    assert thread.chat.capability == "write"


@in_memory
async def test_only_a_writer_continues_write_work(world):
    await world.start(slack={"writers": [ALICE]})
    thread, message = await asked(world, "fix the rate")
    await click_on(world, message, 1, BOB)()
    await thread.reply("1", BOB)
    await world.settle()
    assert "stays open" in whispers(world)[0][1] and has_buttons(message) and thread.chat.needs_person
    await click_on(world, message, 1)()
    assert ["picked choice" in turn.message for turn in world.turns] == [False, False, True]


@in_memory
@pytest.mark.parametrize("question", [WHICH, f"<@{ALICE}> Which rate?"])
async def test_only_the_requesters_next_reply_is_the_answer_also_after_downtime(world, question):
    world.model.script(question)
    thread = await world.mention("what is the rate?")
    await thread.expect("Which rate?")
    await world.settle()
    await world.stop()
    for text, user in (("net", BOB), (f"<@{BOB}> do you know?", ALICE), ("the lower one", ALICE), ("lunch?", ALICE)):
        await thread.say(text, user)
    await world.start()
    await world.tick()
    await thread.expect_answer()
    assert len(world.turns) == 2 and f"<@{ALICE}>:\nthe lower one" in world.turns[1].message


@in_memory
@pytest.mark.parametrize("command", ["stop", "cancel"])
async def test_a_command_retires_the_question(world, command):
    thread, message = await asked(world)
    late = click_on(world, message, 1)
    await thread.reply(command)
    await late()
    assert not has_buttons(message) and "no longer open" in whispers(world)[0][1] and len(world.turns) == 1


@in_memory
async def test_a_chat_that_waits_closes_only_after_a_week_and_says_so(world):
    thread, message = await asked(world)
    await world.advance(6 * 86400)
    assert thread.chat.state == "active"
    await world.advance(2 * 86400)
    await thread.expect("no answer")
    assert not has_buttons(message)


@in_memory
async def test_a_backup_from_before_the_question_still_takes_its_click(world):
    thread, _ = await world.run(text="what is first?")
    backup = Backup(world)
    world.model.script(WHICH)
    await thread.reply("and the rate?")
    await thread.expect("Which rate?")
    await backup.restore(whole=True)
    await click_on(world, thread.messages[-1], 2)()
    await thread.expect_answer()
    assert "picked choice 2: Gross" in world.model.requests[-1].prompt


@in_memory
@pytest.mark.parametrize("was_answered", [True, False])
async def test_a_click_that_a_backup_lacks_gets_one_answer(world, was_answered):
    thread, message = await asked(world)
    backup = Backup(world)
    held = world.model.hold()
    await world.slack.click(thread.channel, message["ts"], "ask_2")
    await until(lambda: not has_buttons(message))
    await held.reached()
    if was_answered:
        held.release("Answer given.")
        await thread.expect_answer()
        await world.settle()
    await world.stop()
    shutil.copy(backup.folder / "chats.json", world.paths.ledger)
    held.release("Answer given.")
    await start(world)
    assert sum("Answer " in post for post in thread.posts) == 1 and not thread.chat.questions
    assert "chose 2" in message["text"]


@in_memory
@pytest.mark.parametrize("reply", ["/drew 2", "2\r\n"])
async def test_on_github_it_is_a_list_that_a_comment_answers(world, reply):
    await world.start(github={"commands": True})
    world.skip(10)
    issue = world.github.open_issue("Tax", "It is off.")
    world.model.script(WHICH)
    issue.comment("/drew why?", "alice")
    await world.tick()
    assert issue.comments[-1].body.startswith("@alice Which rate?\n\n1. Net\n2. Gross")
    for text, login in (("1", "bob"), ("@bob which?", "alice"), (reply, "alice"), ("thanks", "alice")):
        issue.comment(text, login)
    await world.tick()
    await world.tick()
    assert len(world.turns) == 2 and "picked choice 2: Gross" in world.turns[1].message


@in_memory
async def test_a_terminal_gets_it_as_text_and_json_and_answers_by_number(world):
    await world.start()
    world.model.script(WHICH)
    reply = await world.call(Send(text="what is the rate?"))
    assert reply["ok"] and reply["reply"] == "Which rate?\n\n1. Net\n2. Gross"
    assert reply["question"] == {"text": "Which rate?", "choices": ["Net", "Gross"]}
    assert (await world.call(Send(text="2", chat=reply["chat"])))["question"] is None
    assert "picked choice 2: Gross" in world.turns[1].message
    with pytest.raises(DrewError, match="no longer open"):
        await world.call(Send(text="1", chat=reply["chat"], answers_turn=1))


@in_memory
@pytest.mark.slow
async def test_the_console_answers_with_keys(world):
    thread, message = await asked(world)
    async with open_console(world) as operator:
        await operator.sees("! asked")
        await operator.press("A")
        await operator.sees("2  Gross", "Press a number")
        await operator.press("3", "2")
        await thread.expect_answer()
    await world.settle()
    assert "The operator chose 2: Gross" in message["text"]


@in_memory
async def test_a_withdrawn_question_is_deleted_if_slack_took_it_and_drew_never_heard_so(world):
    world.expect_warnings("will try again")
    await world.start()

    def lose_the_answer_and_every_look(method):
        if method == "conversations.replies" and world.slack.posts:
            return "500"
        return "drop_after" if method == "chat.postMessage" else None

    world.slack.fault_hook = lose_the_answer_and_every_look
    world.model.script(WHICH)
    thread = await world.mention("what is the rate?")
    await until(lambda: any(map(has_buttons, thread.messages)))
    await world.slack.delete(thread.channel, thread.ts)
    world.slack.fault_hook = None
    await until(lambda: not thread.chat.questions)
    assert not any(map(has_buttons, world.slack.in_order(thread.channel)))
