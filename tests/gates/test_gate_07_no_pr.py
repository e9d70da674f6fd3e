from tests.conftest import on_both_runners


@on_both_runners
async def test_hello_makes_a_chat_that_then_answers_a_question(world):
    world.model.script("Hello! Ask me about acme/shop.")
    thread = await world.mention("hello")
    assert await thread.expect("Hello!") == "Hello! Ask me about acme/shop."
    greeting = world.model.requests[0]
    assert "greet" in greeting.system and thread.chat.id in greeting.system
    assert thread.chat.capability == "read"

    await thread.reply("where is the cart?")
    await thread.expect_answer()
    question = world.model.requests[1]
    assert question.session == greeting.session
    assert "Hello! Ask me about acme/shop." in question.conversation
    assert question.system == greeting.system
    await world.settle()
    assert [reaction["name"] for reaction in thread.messages[0]["reactions"]] == ["eyes"]
