"""The engine reads its config once, so a line that asks for a change there must ask for a restart too."""

import pytest

from drew.model.posts.turns import NoResult
from drew.model.turns.api_error import ModelError
from drew.wording import channels
from drew.wording.routines.runs import how_to_raise_cap
from drew.wording.turns.failures import failure_words


@pytest.mark.parametrize(
    "line",
    [
        failure_words(NoResult("not_started", detail="The repository's `image`, a, has no git.")),
        failure_words(ModelError("no_such_model")),
        failure_words(ModelError("no_such_model", cloud="bedrock")),
        failure_words(ModelError("unsupported_feature")),
        how_to_raise_cap("schedule", "daily", is_configured=True),
        channels.ambiguous(["C1", "C2"]),
    ],
)
def test_a_line_that_sends_people_to_the_config_asks_for_a_restart(line):
    assert "restart" in line


def test_a_fix_that_is_made_elsewhere_needs_none():
    assert "restart" not in failure_words(ModelError("no_credit"))
