from tests.conftest import in_memory
from tests.standins.slack import BOB

TOKEN = "ghp_" + "Zq7" * 12


def stored(world):
    return b"".join(path.read_bytes() for path in world.paths.root.rglob("*") if path.is_file())


@in_memory
async def test_a_pasted_secret_reaches_neither_the_model_nor_the_disk(world):
    own = world.secrets["GITHUB_WEBHOOK_SECRET"] = "correct-horse-battery"
    await world.start()
    file = world.slack.add_file("prod.env", f"PORT=80\nTOKEN={TOKEN}\n".encode(), "text/plain")
    thread = await world.thread(f"mine is {TOKEN}", BOB, files=[file])
    await thread.reply(f"why is {own} rejected?")
    await thread.expect_answer()
    await world.settle()
    prompt = world.model.requests[-1].prompt
    assert "mine is [secret removed]" in prompt and "why is [secret removed] rejected?" in prompt
    kept = stored(world)
    assert b"PORT=80\nTOKEN=[secret removed]\n" in kept and TOKEN.encode() not in kept and own.encode() not in kept
