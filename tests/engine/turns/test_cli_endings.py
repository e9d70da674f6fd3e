"""What DREW makes of the real Claude Code's ways to fail. The tests of what follows from them need no Claude Code."""

import pytest

from drew.model.chat import with_session
from drew.model.posts.turns import EmptyAnswer
from drew.model.turns.turn import Outcome
from drew.turns.claiming import claim
from drew.turns.result import Again, Failed, result_of
from drew.wording.turns.failures import failure_words
from tests.drew.factories import NOW, chat, message
from tests.rig.model_door import conversation, model_standin, open_door
from tests.standins.model import TOO_LARGE, Fail, Say
from tests.worker.image.claude.test_claude_contract import Cli

pytestmark = pytest.mark.slow

INVALID = "invalid_request_error"


def result_of_resumed(summary, follows_failure=False):
    run = claim(with_session(chat(), exists=True), (message(),), "read", NOW).run
    return result_of(run, Outcome("exited"), summary, 600, follows_failure)


async def test_a_damaged_session_counts_as_none(tmp_path):
    async with model_standin() as model:
        cli = Cli(model, tmp_path)
        await cli.run()
        [file] = tmp_path.glob(f".claude/projects/*/{cli.session}.jsonl")
        for content in ("", "garbage\n", '{"type":"api-request-route"}\n'):
            file.write_text(content)
            assert result_of_resumed(await cli.run(resume=True)) == Again("no_session"), content


async def test_a_failure_costs_the_session_only_if_the_session_may_be_its_cause(tmp_path):
    async with open_door() as door, conversation(door, tmp_path) as claude:

        async def summary_of(step):
            door.model.default = lambda _: step
            return await claude.ask()

        door.model.script(*(Say(piece, stop_reason="max_tokens") for piece in ("Back ", "up the ", "ta", "ble")))
        endless = result_of_resumed(await claude.ask())
        assert endless.partial_markdown == "Back up the table" and endless.failure.cause == "output_limit"
        assert result_of_resumed(await summary_of(Say(""))) == Failed(EmptyAnswer())
        outage = result_of_resumed(await summary_of(Fail(500))).outage
        assert "overloaded or down (500)" in failure_words(outage) and "127.0.0.1" not in failure_words(outage)
        no_credit = result_of_resumed(await summary_of(Fail(400, "Your credit balance is too low", INVALID)))
        assert "out of credit" in failure_words(no_credit.failure)

        for rejection in (Fail(400, "messages.1: tool_use ids must be unique", INVALID), TOO_LARGE):
            assert result_of_resumed(await summary_of(rejection)) == Again("session_rejected"), rejection
        refused = await summary_of(Say("No", stop_reason="refusal"))
        assert result_of_resumed(refused).failure.cause == "refusal"
        assert result_of_resumed(refused, follows_failure=True) == Again("session_rejected")
