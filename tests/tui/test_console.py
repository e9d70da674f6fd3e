"""The console against a real engine."""

import pytest

from drew.control.protocol import Pause
from tests.conftest import in_memory, on_process_runner
from tests.rig.agent import commit
from tests.rig.console import open_console
from tests.rig.waiting import until
from tests.standins.model import Say, Use, bash

pytestmark = [in_memory, pytest.mark.slow]


async def test_it_says_how_to_start_an_engine_and_comes_and_goes_with_one(world):
    async with open_console(world) as operator:
        await operator.sees("drew engine", "no engine")
        await world.start()
        await operator.sees("No active chats", "● live")
        thread, _ = await world.run(text="where is the cart?")
        await operator.sees("where is the cart?")
        await operator.press("enter")
        await operator.sees("Done.")

        await world.stop()
        await operator.sees("The engine went away", "Done.")
        await operator.press("x")
        assert "Cancel “" not in operator.text
        await world.start()
        await thread.reply("and then?")
        await operator.sees("● live", "Turn 2", "Answer")
        assert operator.text.count("Done.") == 1


async def test_chats_that_need_a_person_come_first_and_the_cursor_stays_on_its_chat(world):
    await world.start(chat_spend_cap_usd=1)
    world.model.script(Say("Costly.", output_tokens=100_000))
    await (await world.mention("what is costly?")).expect("cap")
    done, _ = await world.run(text="what is finished?")
    await done.reply("cancel")
    plain, _ = await world.run(text="what is plain?")
    async with open_console(world) as operator:
        await operator.sees("! capped", "1 needs a person", "what is plain?")
        assert operator.text.index("what is costly?") < operator.text.index("what is plain?")
        assert "what is finished?" not in operator.text

        await operator.press("G", "S", "a")
        await operator.sees("by recency", "what is finished?")
        await operator.press("y")
        assert operator.app.clipboard == plain.chat.id

        await operator.press("slash", *"FINI", "enter")
        await operator.sees_no("what is plain?")
        await operator.press("escape")
        await operator.sees("what is plain?")


async def test_the_lines_that_the_list_does_not_need_show_the_latest_turn_of_the_chat_under_the_cursor(world):
    await world.start()
    for name in ("cart", "tax"):
        world.model.script(Say(f"It is in {name}.py."))
        await (await world.mention(f"where is the {name}?")).expect(name)
    async with open_console(world, size=(80, 24)) as operator:
        await operator.sees("It is in tax.py.")
        await operator.press("j")
        await operator.sees("It is in cart.py.")
        assert "tax.py" not in operator.text
        await operator.pilot.resize_terminal(80, 14)
        await operator.sees_no("cart.py")
        await operator.sees("where is the cart?", "where is the tax?")


async def test_each_action_asks_first_defaults_to_no_and_shows_how_it_went(world):
    pr, other = world.open_pr(), world.open_pr("alice/other")
    thread = await world.watch(pr, other)
    async with open_console(world) as operator:
        await operator.sees("#101")
        await operator.press("x")
        await operator.sees("Cancel “")
        await operator.press("enter")
        await operator.sees_no("Cancel “")
        assert thread.chat.state == "active"

        await operator.confirms("c", "Raise the cap")
        await operator.sees("cap is now $35.00")
        await operator.confirms("p", "Pause DREW?")
        await operator.sees("PAUSED")

        await operator.press("2")
        await operator.sees("DRIVE", "wake in")
        await operator.press("G", "Y")
        assert operator.app.clipboard == other.url
        await operator.confirms("w", "Stop watching #102?")
        await until(lambda: len(thread.chat.watches) == 1)

        await operator.press("3")
        await operator.sees("By person", "Alice", "acme/shop")
        await operator.confirms("C", "Raise today's cap?")
        await operator.sees("of $210.00")
        await operator.press("4")
        await operator.sees("Slack", "GraphQL points", "0 posts waiting", "paused; 0 of 4")

        await operator.press("1", "x")
        await operator.sees("Cancel “")
        await world.stop()
        await operator.press("y")
        await operator.sees("Failed")
        assert thread.chat.state == "active"


async def test_read_only_changes_nothing(world):
    await world.run()
    async with open_console(world, read_only=True) as operator:
        await operator.sees("read-only", "what do you see?")
        before = world.state
        for key in "xpcCrn":
            await operator.press(key, "y")
            assert len(operator.app.screen_stack) == 1
        assert world.state is before


async def test_a_new_chat_keeps_its_draft_and_opens_on_its_turn(world):
    await world.start()
    async with open_console(world, size=(80, 24)) as operator:
        await operator.sees("● live")
        await operator.press("n", *"what", "escape", "n")
        await operator.sees("Start a local chat")
        await operator.press(*" now?", "ctrl+s")
        await operator.sees("Turn 1", "what now?", "Answer 1.")


async def test_the_palette_and_the_mouse_reach_the_same_actions(world):
    await world.run()
    async with open_console(world) as operator:
        await operator.sees("what do you see?")
        await operator.pilot.click("Table", offset=(20, 1))
        await operator.sees("Turn 1")
        await operator.pilot.click("Tab", offset=(3, 0))
        await operator.sees("REQUESTER")
        await operator.press("ctrl+p", *"pause")
        # Until its search ends, the palette may still list every command.
        commands = operator.app.screen.query_one("CommandList")
        await until(lambda: (chosen := commands.highlighted_option) and "Start no new turn" in str(chosen.prompt))
        await operator.press("enter")
        await operator.sees("Pause DREW?")


@on_process_runner
async def test_tool_calls_expand_with_diffs_and_refusals_and_no_text_is_markup_or_an_escape(world):
    hostile = "[bold red]x[/] [@click=app.quit]y[/] \x1b]0;title\x07"
    edit = Use("Edit", {"file_path": "cart.py", "old_string": "sum(prices)", "new_string": "round(sum(prices))"})
    push = bash(f"{commit()}; git push origin main")
    world.model.script(
        Use("Read", {"file_path": "cart.py"}), edit, push, bash("printf '[/]\\033[2J'"), f"List<T> {hostile}"
    )
    await (await world.mention(f"what is {hostile}?")).expect("List")
    async with open_console(world, size=(120, 50)) as operator:
        await operator.sees("what is [bold red]x[/]")
        await operator.press("enter")
        await operator.sees("List<T> [bold red]x[/] [@click=app.quit]y[/]", "⊘ Bash", "DREW refused this (read-only)")
        await operator.press("tab", "tab", "enter", "tab", "tab", "enter")
        await operator.sees("-sum(prices)", "+round(sum(prices))", "│ [/]")
        assert "\x1b" not in operator.text and "\x07" not in operator.text
        await operator.press("x")
        await operator.sees("Cancel “what is [bold red]")


async def test_a_long_turn_opens_at_its_end_and_pages_back_to_its_start(world, monkeypatch):
    monkeypatch.setattr("tui.screens.chat._PAGE_EVENTS", 8)
    monkeypatch.setattr("tui.widgets.conversation.MOST_WIDGETS", 10)
    thread, _ = await world.run(text="what is first?")
    await world.run(thread=thread)
    await world.call(Pause())
    line = '{"type":"assistant","message":{"model":"m","content":[{"type":"text","text":"step %d."}]}}\n'
    world.paths.turn(thread.chat.id, 2).transcript.write_text("".join(line % step for step in range(20)))
    async with open_console(world) as operator:
        await operator.sees("what is first?")
        await operator.press("enter")
        await operator.sees("step 19.", "following")
        assert len(operator.app.screen.conversation.children) <= 10
        for end_of_page in ("step 11.", "step 3.", "Done."):
            await operator.press("left_square_bracket")
            await operator.sees(end_of_page, "earlier page")
        await operator.press("right_square_bracket")
        await operator.sees("step 3.")
        await operator.press("G")
        await operator.sees("step 19.")
