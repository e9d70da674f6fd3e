import pytest
from msgspec.structs import replace

from drew.config.schema import Model
from drew.model.front_ends.origin import Terminal
from drew.turns.claiming import claim
from drew.turns.follow_up import expects_follow_up
from tests.drew.factories import NOW, chat, message, watching
from worker.turn.model_variables import cache_variables

BY_SCHEDULE = {"messages": (message(routine="schedule:nightly"),)}


@pytest.mark.parametrize(
    ("before", "run", "expected"),
    [
        (chat(), {}, True),
        (chat(origin=Terminal()), {}, False),
        (chat(origin=Terminal()), {"resume": True}, True),
        (chat(origin=Terminal()), {"capability": "write"}, True),
        (chat(), BY_SCHEDULE, False),
        (chat(), BY_SCHEDULE | {"capability": "write"}, True),
        (watching(), BY_SCHEDULE, True),
        (watching(), {"workspace_use": "copy", "resume": True}, False),
    ],
)
def test_which_turns_are_followed(before, run, expected):
    claimed = claim(before, (message(),), "read", NOW)
    assert expects_follow_up(claimed, replace(claimed.run, **{"workspace_use": "own", **run})) is expected


@pytest.mark.parametrize(
    ("settings", "name", "is_followed", "ttl"),
    [
        ({}, "team-large", True, "1h"),
        ({}, "opus", False, "5m"),
        ({"cache_ttl": "5m"}, "opus", True, "5m"),
        ({"cache_ttl": "1h", "provider": "bedrock"}, "team-large", False, "1h"),
        ({"provider": "bedrock"}, "Opus[1m]", True, "1h"),
        ({"provider": "bedrock"}, "eu.anthropic.claude-haiku-4-5-20251001-v1:0", True, "1h"),
        ({"provider": "bedrock"}, "us.anthropic.claude-sonnet-4-20250514-v1:0", True, "5m"),
        ({"provider": "bedrock"}, "claude-opus-4-6", True, "5m"),
        ({"provider": "bedrock"}, "team-large", True, "5m"),
        ({"provider": "vertex"}, "claude-opus-4-6", True, "1h"),
        ({"provider": "vertex"}, "claude-3-7-sonnet@20250219", True, "5m"),
        ({"provider": "foundry"}, "team-large", True, "1h"),
    ],
)
def test_the_hour_is_asked_for_only_where_the_model_has_it(settings, name, is_followed, ttl):
    assert cache_variables(Model(**settings), name, is_followed)["CLAUDE_CODE_PROMPT_CACHE_TTL"] == ttl
