"""Progress, files, edits, direct messages and export."""

import asyncio
import base64
import os
from pathlib import Path

import pytest

from drew.model.attachment import Attachment
from tests.conftest import in_docker, in_memory, on_every_runner, on_local_and_remote, with_light_cli
from tests.rig import programs
from tests.rig.agent import commit, push_new
from tests.rig.repository import git
from tests.rig.waiting import until
from tests.standins.model import KEY, Use, bash
from tests.standins.slack import BOB, GUEST

PNG = base64.b64decode(
    "iVBORw0KGgoAAAANSUhEUgAAAAEAAAABCAYAAAAfFcSJAAAADUlEQVR42mP8z8BQDwAEhQGAhKmMIQAAAABJRU5ErkJggg=="
)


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


@on_local_and_remote
async def test_attachments_reach_the_agent_from_the_message_the_thread_and_a_forward(world):
    await world.start()
    add = world.slack.add_file
    thread = await world.thread("look", BOB, files=[add("../../shot one.png", PNG, "image/png")])
    stub = {"id": add("shared.txt", b"from a stub\n", "text/plain")["id"], "file_access": "check_file_info"}
    cells = [[{"type": "raw_text", "text": text} for text in row] for row in (("sku", "cents"), ("A1", "250"))]
    forward = {
        "is_msg_unfurl": True,
        "author_name": "Bob",
        "text": "it crashed",
        "files": [add("f.log", b"forwarded\n", "text/plain")],
    }

    def look_at_image(request):
        folder = request.prompt.partition("Attached files are in ")[2].partition("/.\n")[0]
        return Use("Read", {"file_path": f"{folder}/{request.prompt.partition('[Attached: ')[2].partition(']')[0]}"})

    world.model.script(look_at_image, bash("cat $DREW_ATTACHMENTS_DIR/*{.log,-file}"), "Seen.")
    extras = {
        "files": [add("app.log", b"boom\n", "text/plain"), stub],
        "attachments": [forward, {"blocks": [{"type": "table", "rows": cells}]}],
    }
    await thread.reply("what went wrong?", **extras)
    await thread.expect("Seen.")
    request = world.model.requests[-1]
    assert "'media_type': 'image/png'" in str(request.body["messages"])
    assert sorted(request.tool_results[-1].splitlines()) == ["boom", "forwarded", "from a stub"]
    assert "> Forwarded from Bob:\n> it crashed" in request.prompt and "> A1 | 250" in request.prompt
    assert thread.posts == ["Seen."]


def pdf_saying(text):
    page = f"BT /F1 12 Tf 10 50 Td ({text}) Tj ET"
    objects = [
        "<</Type/Catalog/Pages 2 0 R>>",
        "<</Type/Pages/Kids[3 0 R]/Count 1>>",
        "<</Type/Page/Parent 2 0 R/MediaBox[0 0 200 100]/Contents 4 0 R/Resources<</Font<</F1 5 0 R>>>>>>",
        f"<</Length {len(page)}>>stream\n{page}\nendstream",
        "<</Type/Font/Subtype/Type1/BaseFont/Helvetica>>",
    ]
    body = "".join(f"{number} 0 obj\n{one}\nendobj\n" for number, one in enumerate(objects, start=1))
    return f"%PDF-1.4\n{body}trailer\n<</Root 1 0 R/Size 6>>\n%%EOF\n".encode()


@in_docker
async def test_the_agent_can_read_the_pages_of_an_attached_pdf(world):
    def read_first_page(request):
        folder = request.prompt.partition("Attached files are in ")[2].partition("/.\n")[0]
        return Use("Read", {"file_path": f"{folder}/{file['id']}-spec.pdf", "pages": "1"})

    file = world.slack.add_file("spec.pdf", pdf_saying("Round half up"), "application/pdf")
    world.model.script(read_first_page, bash("pdftotext $DREW_ATTACHMENTS_DIR/*.pdf -"), "Read.")
    await (await world.mention("what does this say?", files=[file])).expect("Read.")
    request = world.model.requests[-1]
    assert "'media_type': 'image/jpeg'" in str(request.body["messages"])
    assert "Round half up" in request.tool_results[-1]


@in_memory
async def test_a_login_page_is_not_passed_off_as_the_file(world):
    world.slack.scopes.remove("files:read")
    thread = await world.mention("what is this?", files=[world.slack.add_file("a.png", PNG, "image/png")])
    await thread.expect("`files:read`")
    await thread.expect_answer()
    assert "a.png (not available)" in world.model.requests[0].prompt
    assert list(world.paths.attachments(thread.chat.id).glob("*")) == []


@in_memory
async def test_files_over_the_limits_are_named_and_the_rest_are_taken(world):
    files = [world.slack.add_file(f"{number}.txt", b"x", "text/plain") for number in range(12)]
    files[0] |= {"size": 26 * 2**20}
    thread = await world.mention("what are these?", files=files)
    await thread.expect("left out 0.txt, 11.txt")
    await thread.expect_answer()
    assert len(list(world.paths.attachments(thread.chat.id).iterdir())) == 10


def test_a_name_is_only_a_name():
    assert Attachment(id="F1", name="../$(x) y.PNG").file_name == "F1-.._x_y.PNG"


@on_every_runner
@with_light_cli
async def test_files_in_the_outbox_are_uploaded_once_and_links_are_not_followed(world, tmp_path):
    world.expect_warnings("will try again")
    (tmp_path / "private").write_text("the host's")
    world.slack.fail("files.completeUploadExternal", "drop_after")
    thread, _ = await world.run(
        f"cd $DREW_OUTBOX_DIR; echo a,b > report.csv; ln -s {tmp_path}/private link; mkfifo pipe"
    )
    await thread.expect("left out link, pipe")
    assert [(one["name"], one["content"], one["thread_ts"]) for one in world.slack.uploads] == [
        ("report.csv", b"a,b\n", thread.ts)
    ]


@pytest.mark.parametrize("can_upload", [True, False])
@in_memory
async def test_an_answer_too_long_for_five_posts_is_its_start_and_a_file(world, can_upload):
    if not can_upload:
        world.slack.scopes.remove("files:write")
    answer = "\n\n".join(f"Part {number}. " + "word " * 400 + "end" for number in range(7))
    world.model.script(answer)
    thread = await world.mention("what is everything?")
    await thread.expect("Part 0.")
    await world.settle()
    assert [upload["content"].decode() for upload in world.slack.uploads] == [answer] * can_upload
    assert len(thread.posts) == (2 if can_upload else 7)


@in_memory
async def test_a_mention_that_an_edit_adds_starts_one_turn(world):
    await world.start()
    thread = await world.thread("where is the cart?")
    for text in ("where is the cart?", "where is the cart, please?"):
        await world.slack.edit(thread.channel, thread.ts, f"<@{world.slack.bot_user}> {text}")
    await thread.expect_answer()
    await world.advance(30)
    assert len(world.turns) == 1


@in_memory
async def test_a_direct_message_needs_no_mention_and_the_catch_up_covers_it(world):
    await world.start(slack={"dms": True})
    thread = await world.thread("hello", channel="D0000000001")
    await thread.expect_answer()
    await thread.say("where is the cart?", deliver=False)
    await world.advance(30)
    await thread.expect_answer()


@on_every_runner
async def test_an_export_has_the_work_and_its_line_resumes_the_session_with_the_real_cli(world, tmp_path):
    work = f"{push_new('drew/x')} && {commit('unpushed.py')} && echo loose > loose.py && git rm -q README.md"
    thread, _ = await world.run(f"{work} && git config alias.planted '!true'", text="fix the cart")
    ran = await world.drew("export", thread.chat.id, "my export")
    checkout = tmp_path / "my export/checkout"
    assert git(checkout, "status", "--short", "--branch").splitlines() == ["## drew/x", " D README.md", "?? loose.py"]
    assert git(checkout, "log", "--format=%s", "origin/drew/x..") == "Change unpushed.py"
    assert "planted" not in (checkout / ".git/config").read_text()
    assert "not an empty folder" in (await world.drew("export", thread.chat.id, "my export")).err

    env = {"PATH": f"{Path(programs.claude()).parent}:{os.defpath}", "HOME": str(tmp_path / "person")}
    env |= {
        "ANTHROPIC_API_KEY": KEY,
        "ANTHROPIC_BASE_URL": world.model.url,
        "CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC": "1",
    }
    resumed = await asyncio.create_subprocess_shell(f"{ran.out.strip()} -p 'go on' </dev/null >/dev/null", env=env)
    assert await resumed.wait() == 0
    request = world.model.requests[-1]
    assert request.session == thread.chat.session.id and "fix the cart" in request.conversation


@with_light_cli
async def test_an_export_after_the_workspace_is_deleted_still_has_the_work(world, tmp_path):
    await world.start(chat_max_workspaces=1)
    thread, _ = await world.run(f"{commit()} && echo loose > loose.py")
    await world.run()
    ran = await world.drew("export", thread.chat.id, "out")
    assert ran.code == 0 and "claude --resume" in ran.out and (tmp_path / "out/saved/work-1.bundle").exists()
    assert [(tmp_path / "out/checkout" / name).read_text() for name in ("fix.py", "loose.py")] == ["fixed\n", "loose\n"]
