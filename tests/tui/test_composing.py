"""What the console does with a text that is on its way, and with the chat that it opens."""

import asyncio

import pytest

from drew.errors import DrewError
from tests.rig.console import operating
from tests.tui.pictures import console_for
from tests.tui.scene import CHATS

pytestmark = pytest.mark.slow


async def test_a_text_on_its_way_is_not_offered_again_and_one_that_failed_is():
    console, sent, replies = console_for("chats"), [], asyncio.Queue()

    async def call(request):
        sent.append(request.text)
        if isinstance(reply := await replies.get(), DrewError):
            raise reply
        return reply

    console.link.call = call
    async with operating(console) as operator:
        await operator.sees("REQUESTER")
        await operator.press("r", "1", "ctrl+s", "r", "2", "ctrl+s")
        replies.put_nowait({"chat": CHATS[0].id})
        replies.put_nowait(DrewError("Not now."))
        await operator.sees("Not now.")
        await operator.press("r", "3", "ctrl+s")
        assert sent == ["1", "2", "23"]


async def test_the_key_for_the_chats_leaves_a_new_chat_that_was_started_from_another():
    console = console_for("chats")

    async def call(_):
        return {"chat": CHATS[0].id}

    console.link.call = call
    async with operating(console) as operator:
        await operator.sees("REQUESTER")
        await operator.press("enter", "n", "x", "ctrl+s")
        await operator.sees_no("Start a local chat")
        await operator.press("1")
        assert len(console.screen_stack) == 1
