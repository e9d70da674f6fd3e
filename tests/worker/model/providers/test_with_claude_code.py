"""The real Claude Code in each cloud's mode, through the model door, with the cloud's own credential library."""

import json

import pytest

from drew.claude.prices import cost_usd
from drew.claude.result_errors import model_error_in
from drew.wording.agent.builtin_tools import BUILTIN_TOOLS
from drew.wording.turns.models import explain
from tests.rig.clouds import CLOUDS, NO_METADATA, config_with, in_cloud, provider_of
from tests.rig.model_door import conversation, door_to, model_standin
from tests.standins.clouds import ACCOUNT, PROFILE_ARN, PROJECT, aws_error, aws_exception, azure_error, google_error
from tests.standins.model import Use
from tests.standins.prompt_cache import prefixes_of
from worker.image.network.gateway_link import model_route
from worker.turn.model_variables import cache_variables, model_variables

pytestmark = pytest.mark.slow

_DENIED = f"User: arn:aws:sts::{ACCOUNT}:assumed-role/drew/x is not authorized to perform: bedrock:InvokeModel"
_FAILURES = {
    "bedrock": [
        (aws_error(403, "AccessDeniedException", _DENIED), "not authorized to perform: bedrock:InvokeModel. Whoever"),
        (aws_error(429, "ThrottlingException", "Too many tokens per day"), "(429): Too many tokens per day."),
    ],
    "vertex": [
        (google_error(404, "NOT_FOUND", f"Model `projects/{PROJECT}/x` was not found"), "enable the model in Model"),
        (google_error(429, "RESOURCE_EXHAUSTED", "Quota exceeded for x"), "(429): Quota exceeded for x."),
    ],
    "foundry": [
        (
            azure_error(401, "PermissionDenied", "Principal does not have access to API/Operation."),
            "the role Cognitive",
        ),
        (azure_error(503, "ServiceUnavailable", "Try later"), "overloaded or down (503)"),
    ],
}


def talk(door, config, folder):
    variables = model_variables(config.model, config.model.name)
    variables |= cache_variables(config.model, config.model.name, expects_follow_up=True)
    variables |= model_route(door.url, "turn-token", variables) | NO_METADATA
    return conversation(door, folder, "--model", variables["DREW_MODEL"], **variables)


@pytest.mark.parametrize("name", CLOUDS)
async def test_a_conversation_outlives_its_credential_and_each_failure_has_its_line(name, tmp_path):
    (tmp_path / "long.txt").write_text("many words here\n" * 1900 + "and more, " * 9000)
    async with (
        model_standin() as model,
        in_cloud(name, model, tmp_path) as cloud,
        door_to(model, provider_of(cloud)) as door,
        talk(door, config_with(tmp_path, **cloud.settings), tmp_path) as claude,
    ):
        model.script(Use("Read", {"file_path": str(tmp_path / "long.txt")}), "Grüße.")
        first = await claude.ask()
        assert (first.result.result, len(cloud.tokens)) == ("Grüße.", 1)
        large = next(iter(cloud.models))
        assert [asked for asked in cloud.asked if not asked.startswith("count")] == [large, large]
        sent = model.requests[0].body
        assert {prefix.ttl for prefix in prefixes_of(sent)} == {"", "1h"}
        assert sent["tools"][0]["description"] == BUILTIN_TOOLS["Agent"].description
        premium = 1 if name == "foundry" else 1.1
        assert cost_usd(door.usage.values(), {}) == pytest.approx(2 * (1000 * 4 + 100 * 20) / 1e6 * premium)
        assert first.reported_usd == pytest.approx(2 * (1000 * 4 + 100 * 20) / 1e6)

        cloud.expire_tokens()
        assert not (await claude.ask()).result.is_error and len(cloud.tokens) == 2

        for cloud.failure, words in _FAILURES[name]:
            result = (await claude.ask()).result
            assert words in explain(model_error_in(result))
            assert ACCOUNT not in result.result and PROJECT not in result.result
        assert len(door.usage) == 3
        assert not any(secret in json.dumps([dict(one) for one in door.headers_received]) for secret in cloud.secrets)


async def test_bedrock_with_an_arn_and_an_exception_in_the_middle_of_a_stream(tmp_path):
    async with (
        model_standin() as model,
        in_cloud("bedrock", model, tmp_path) as cloud,
        door_to(model, provider_of(cloud, name=PROFILE_ARN)) as door,
        talk(door, config_with(tmp_path, **cloud.settings, name=PROFILE_ARN), tmp_path) as claude,
    ):
        cloud.models = {PROFILE_ARN: "claude-sonnet-5-6"}
        assert (await claude.ask()).result.result == "Answer 1."
        assert [(usage.model, usage.regional) for usage in door.usage.values()] == [("claude-sonnet-5-6", True)]
        assert ACCOUNT not in json.dumps(model.requests[0].body)

        cloud.stream_ending = aws_exception("throttlingException", f"Too many tokens for {PROFILE_ARN}")
        # Claude Code asks again, without a stream. The prompt of the call that broke off is paid for all the same.
        assert (await claude.ask()).result.result == "Answer 3."
        assert [usage.estimated for usage in door.usage.values()] == [False, True, False]
