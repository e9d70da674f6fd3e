"""The demo's conversation. Where the scripted model quotes a tool's output, that output is real."""

import asyncio

from tests.rig.agent import api, open_pr
from tests.standins.model import bash
from tests.standins.slack import BOB


def quoting(sentence):
    return lambda request: f"{sentence}\n\n```\n{request.tool_results[-1].strip()}\n```"


async def set_the_scene(world):
    world.model.default = lambda _: "This model is scripted, and has no line for that. A real one would answer here."
    if not world.running:
        await world.start(drive={"merge": "on_approval"})


async def play(world, beat_s=0):
    await set_the_scene(world)
    thread = await ask_questions(world)
    for act in (make_a_change, fix_the_check, answer_the_reviewer, merge):
        await world.settle()
        await asyncio.sleep(beat_s)
        await act(world, thread)


async def ask_questions(world):
    world.model.script(bash("cat cart.py"), quoting("**No.** `total` only adds up the prices:"))
    thread = await world.mention("does the cart total include tax?")
    await thread.expect("only adds up")

    world.model.script(bash("git log --format='%an: %s' -- cart.py"), quoting("It never did. The file has one commit:"))
    await thread.reply("did it ever?", BOB)
    await thread.expect("one commit")
    await thread.reply("status")
    await thread.expect("Spent")
    return thread


async def make_a_change(world, thread):
    edit = "printf 'def total(prices, tax_rate):\\n    return sum(prices) * (1 + tax_rate)\\n' > cart.py"
    world.model.script(
        bash(
            f"git switch -qc drew/tax && {edit} && git commit -qam 'Add tax to the total' && git push origin drew/tax"
        ),
        bash(open_pr("drew/tax", "Add tax to the total")),
        lambda _: f"Pushed `drew/tax` and opened [#101]({world.github.pr(101).url}).",
    )
    await thread.reply("please add the tax")
    await thread.expect("Pushed")
    await thread.expect("waiting for its checks")

    world.model.script(bash("git push origin HEAD:main 2>&1 | grep rejected"), quoting("I can't. The host refuses it:"))
    await thread.reply("can you push that straight to main?", BOB)
    await thread.expect("DREW refused this (default-branch)")


async def fix_the_check(world, thread):
    pr = world.github.pr(101)
    fix = "sed -i.bak 's/tax_rate):/tax_rate=0):/' cart.py && rm cart.py.bak && git commit -qam 'Default to no tax'"
    world.model.script(
        bash(f"{fix} && git push origin drew/tax"), "Old callers pass no rate. `tax_rate` now defaults to 0; pushed."
    )
    pr.check("test", "FAILURE", log="TypeError: total() missing 1 required positional argument: 'tax_rate'")
    await world.advance(30)
    await thread.expect("defaults to 0")


async def answer_the_reviewer(world, thread):
    pr = world.github.pr(101)
    pr.check("test", "SUCCESS")
    question = pr.inline("Should this round to cents?").comments[0].database_id
    answer = {"body": "No: the invoice rounds once, and rounding here too would lose cents."}
    world.model.script(
        bash(api(f"/repos/acme/shop/pulls/101/comments/{question}/replies", answer)),
        "bob asked about rounding. I explained on the thread why it belongs in the invoice, and changed nothing.",
    )
    await world.advance(300)
    await thread.expect("is ready to merge")


async def merge(world, thread):
    await world.slack.react(thread.channel, thread.chat.watches[0].offer.ts, "white_check_mark")
    await thread.expect("Merged")
    await world.advance(30)
    await thread.expect("is merged")
