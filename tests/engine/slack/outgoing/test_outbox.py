import pytest
from aiohttp import web

from drew.control.protocol import GetHealth
from drew.slack.outgoing import posts
from tests.conftest import in_memory
from tests.rig.waiting import until
from tests.standins.server import serve

pytestmark = in_memory


@pytest.mark.parametrize("fault", ["drop_after", "drop_before", "500", "429", "internal_error"])
async def test_a_post_arrives_once_and_in_order_whatever_happens_to_the_call(world, monkeypatch, fault):
    monkeypatch.setattr("engine.runtime.lanes.pause_after", lambda *_: 0.1)
    world.expect_warnings("will try again")
    world.slack.fail("chat.postMessage", fault)
    thread = await world.mention("help")
    await thread.reply("status")
    await world.settle()
    assert [post[:9] for post in thread.posts] == ["*I'm DREW", "There is "]


async def test_a_post_that_slack_stored_just_before_the_engine_stopped_is_not_sent_again(world):
    world.expect_warnings("will try again", "tick: ")
    world.slack.fail("chat.postMessage", "drop_after")
    await world.start()
    await world.settle()
    world.slack.fail("conversations.replies", "500", times=50)
    thread = await world.mention("help")
    await thread.expect("I'm DREW")
    await world.stop()
    assert world.state.loose_posts

    world.slack.forget_faults()
    await world.start()
    await thread.expect_silence()
    assert not world.state.loose_posts


async def test_a_long_answer_is_split_in_order(world):
    paragraphs = [f"Part {number}. " + "word " * 400 for number in range(4)]
    world.model.script("\n\n".join(paragraphs))
    thread = await world.mention("tell me everything?")
    await thread.expect("Part 3.")
    assert [post[:6] for post in thread.posts] == [f"Part {number}" for number in range(4)]


async def test_an_archived_channel_parks_the_chat_until_it_is_back(world):
    world.expect_warnings("Slack refuses posts", "slack channel ")
    held = world.model.hold()
    thread = await world.mention("hello")
    await held.reached()
    await thread.reply("and then?")
    world.slack.archive(thread.channel)
    await thread.reply("status")
    await until(lambda: thread.chat.outbox.parked)
    held.release("Hi.")
    await world.advance(30)
    assert "is_archived" in (await world.call(GetHealth()))["outbox"]["detail"]
    assert len(world.turns) == 1

    world.slack.unarchive(thread.channel)
    await world.advance(30)
    await thread.expect("Hi.")
    await thread.expect_answer()


def refuse_posts(world, code, is_refused):
    def hook(method):
        return code if method == "chat.postMessage" and is_refused(world.slack.calls[-1][1]["text"]) else None

    world.slack.fault_hook = hook


async def test_an_answer_with_a_forbidden_link_is_sent_as_plain_text_without_it(world):
    refuse_posts(world, "slack_connect_file_link_sharing_blocked", lambda text: "/files/" in text)
    world.model.script("See [the chart](https://acme.slack.com/files/U1/F1/a.png), <!here>.")
    thread = await world.mention("where is it?")
    await world.settle()
    assert thread.posts == ["See the chart ([a link to a Slack file, left out]), &lt;!here&gt;."]


async def test_a_part_that_is_refused_in_any_form_becomes_a_line_and_the_chat_goes_on(world):
    refuse_posts(world, "a_code_of_next_year", lambda text: "secret" in text)
    world.model.script("word " * 600 + "\n\n" + "secret " * 400, "Second.")
    thread = await world.mention("tell me?")
    line = await thread.expect("could not post the rest of my answer")
    assert "a_code_of_next_year" in line and f"drew logs {thread.chat.id}" in line
    await thread.reply("and?")
    await thread.expect("Second.")
    assert len(thread.posts) == 3


async def test_an_unknown_refusal_of_every_post_parks_the_chat_and_costs_no_answer(world):
    world.expect_warnings("Slack refuses posts")
    refuse_posts(world, "a_code_of_next_year", lambda _: True)
    world.model.script("**Hi.**")
    thread = await world.mention("hello")
    await world.settle()
    assert "a_code_of_next_year" in (await world.call(GetHealth()))["outbox"]["detail"]
    world.slack.fault_hook = None
    await world.tick()
    assert thread.posts == ["*Hi.*"]


async def test_an_answer_that_cannot_be_rendered_becomes_a_line(world, monkeypatch):
    def fail(*_):
        raise OSError("No renderer.")

    world.expect_warnings("will try again", "gave up on a step")
    monkeypatch.setattr("engine.runtime.lanes.pause_after", lambda *_: 0)
    monkeypatch.setattr(posts, "render", fail)
    world.model.script("An answer that no other test has rendered.")
    thread = await world.mention("hello")
    await thread.expect("could not post my answer")
    await thread.reply("status")
    await thread.expect(thread.chat.id)


async def test_a_post_that_slack_fails_on_for_hours_while_it_is_up_becomes_a_line(world, monkeypatch):
    def is_poison(text):
        world.skip(1000)
        return "poison" in text

    world.expect_warnings("will try again")
    monkeypatch.setattr("engine.runtime.lanes.pause_after", lambda *_: 0)
    refuse_posts(world, "internal_error", is_poison)
    world.model.script("poison")
    await (await world.mention("hello")).expect("Slack kept failing on it")


@pytest.mark.parametrize("can_upload", [True, False])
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


LONG_ANSWER = "\n\n".join(letter * 3000 for letter in "abcdef")


async def test_a_blocked_upload_host_gets_a_few_tries_and_the_answer_comes_as_messages(world, monkeypatch):
    tries = []

    async def refuse(request):
        tries.append(request.path)
        return web.Response(status=403)

    monkeypatch.setattr("engine.slack.adapter.files.pause_after", lambda *_: 0)
    app = web.Application()
    app.router.add_post("/upload/{id}", refuse)
    await world.start()
    host, world.slack.origin = await serve(app)
    try:
        world.model.script(LONG_ANSWER)
        thread = await world.mention("everything?")
        await thread.expect("fff")
    finally:
        await host.cleanup()
    assert [post[0] for post in thread.posts] == list("abcdef") and len(tries) == 4


@pytest.mark.parametrize(
    ("method", "fault", "times"),
    [("files.getUploadURLExternal", "500", 9), ("files.completeUploadExternal", "is_archived", 1)],
)
async def test_an_upload_outlasts_an_outage_and_an_archived_channel(world, monkeypatch, method, fault, times):
    world.expect_warnings("will try again", "Slack refuses posts")
    monkeypatch.setattr("engine.runtime.lanes.pause_after", lambda *_: 0)
    world.slack.fail(method, fault, times)
    world.model.script(LONG_ANSWER)
    await world.mention("everything?")
    await world.settle()
    await world.tick()
    assert [upload["content"] for upload in world.slack.uploads] == [LONG_ANSWER.encode()]
