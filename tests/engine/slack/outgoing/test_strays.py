import pytest

from tests.conftest import in_memory

pytestmark = in_memory


@pytest.mark.parametrize("method", ["chat.postMessage", "chat.delete"])
@pytest.mark.usefixtures("quick_second_look")
async def test_a_post_that_strays_out_of_a_deleted_thread_is_sent_once_and_does_not_stay(world, method, monkeypatch):
    monkeypatch.setattr("engine.runtime.tasks._FIRST_PAUSE_S", 0.001)
    world.expect_warnings("will try again")
    await world.start()
    slack = world.slack

    def delete_the_question_first(called):
        if called == "chat.postMessage":
            slack.messages[slack.channel].clear()

    slack.fault_hook = delete_the_question_first
    slack.fail("chat.delete", "500", times=20 if method == "chat.delete" else 0)
    if method == "chat.postMessage":
        slack.fault_hook = lambda called: (
            delete_the_question_first(called) or ("drop_after" if called == method else None)
        )
    await slack.say(f"<@{slack.bot_user}> help")
    await world.advance(30)
    slack.forget_faults()
    await world.advance(200, every_s=100)

    assert len(slack.posts) == 1 and not slack.messages[slack.channel] and not world.state.deleted_threads
