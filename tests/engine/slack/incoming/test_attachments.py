"""Which files a turn is given."""

from drew.model.attachment import Attachment
from tests.conftest import in_memory
from tests.standins.slack import BOB

pytestmark = in_memory


async def test_attachments_come_from_the_message_the_thread_and_a_forward(world):
    await world.start()
    add = world.slack.add_file
    thread = await world.thread("look", BOB, files=[add("../../shot one.png", b"earlier", "image/png")])
    stub = {"id": add("shared.txt", b"from a stub", "text/plain")["id"], "file_access": "check_file_info"}
    cells = [[{"type": "raw_text", "text": text} for text in row] for row in (("sku", "cents"), ("A1", "250"))]
    forward = {
        "is_msg_unfurl": True,
        "author_name": "Bob",
        "text": "it crashed",
        "files": [add("f.log", b"forwarded", "text/plain")],
    }
    await thread.reply(
        "what went wrong?",
        files=[add("app.log", b"boom", "text/plain"), stub],
        attachments=[forward, {"blocks": [{"type": "table", "rows": cells}]}],
    )
    await thread.expect_answer()
    prompt, files = world.model.requests[-1].prompt, list(world.paths.attachments(thread.chat.id).iterdir())
    assert sorted(file.read_text() for file in files) == ["boom", "earlier", "forwarded", "from a stub"]
    assert [file.name for file in files if file.name not in prompt] == []
    assert "> Forwarded from Bob:\n> it crashed" in prompt and "> A1 | 250" in prompt
    assert thread.posts == ["Answer 1."]


async def test_a_login_page_is_not_passed_off_as_the_file(world):
    world.slack.scopes.remove("files:read")
    thread = await world.mention("what is this?", files=[world.slack.add_file("a.png", b"an image", "image/png")])
    await thread.expect("`files:read`")
    await thread.expect_answer()
    assert "a.png (not available)" in world.model.requests[0].prompt
    assert list(world.paths.attachments(thread.chat.id).glob("*")) == []


async def test_files_over_the_limits_are_named_and_the_rest_are_taken(world):
    files = [world.slack.add_file(f"{number}.txt", b"x", "text/plain") for number in range(12)]
    files[0] |= {"size": 26 * 2**20}
    thread = await world.mention("what are these?", files=files)
    await thread.expect("left out 0.txt, 11.txt")
    await thread.expect_answer()
    assert len(list(world.paths.attachments(thread.chat.id).iterdir())) == 10


def test_a_name_is_only_a_name():
    assert Attachment(id="F1", name="../$(x) y.PNG").file_name == "F1-.._x_y.PNG"
