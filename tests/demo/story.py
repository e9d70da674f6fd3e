"""The demo's conversation. Where the scripted model quotes a tool's output, that output is real."""

from tests.standins.model import bash
from tests.standins.slack import BOB


def quoting(sentence):
    return lambda request: f"{sentence}\n\n```\n{request.tool_results[-1].strip()}\n```"


async def play(world):
    world.model.script(bash("cat cart.py"), quoting("**No.** `total` only adds up the prices:"))
    thread = await world.mention("does the cart total include tax?")
    await thread.expect("only adds up")

    world.model.script(bash("git log --format='%an: %s' -- cart.py"), quoting("It never did. The file has one commit:"))
    await thread.reply("did it ever?", BOB)
    await thread.expect("one commit")
    await thread.reply("status")
    await thread.expect("Spent")
    await world.settle()
