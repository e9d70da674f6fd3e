"""The advice that a newcomer gets leads to the fix."""

from functools import partial

import pytest

from drew.config.schema import Config
from drew.config.secrets import Secrets
from drew.errors import DrewError
from drew.model.posts.turns import SetupFailed
from drew.wording.turns.failures import turn_line
from engine.runtime.preflight import require_model_key, require_slack_tokens
from tests.rig.credentials import credentials_of


@pytest.mark.parametrize(
    ("require", "name"),
    [(partial(require_model_key, Config()), "ANTHROPIC_API_KEY"), (require_slack_tokens, "SLACK_BOT_TOKEN")],
)
def test_a_missing_secret_names_its_file(require, name):
    with pytest.raises(DrewError, match=f"secrets/{name}"):
        require(Secrets())


def test_the_thread_gets_both_ends_of_a_failed_setup():
    assert turn_line(SetupFailed(f"first {'middle ' * 110}last")).endswith("middle last.")


async def test_a_misspelt_repository_gets_the_apps_link_and_a_hint_at_the_name(world):
    world.use_github_app()
    with credentials_of(world) as github, pytest.raises(DrewError) as raised:
        await github.installation("acme/shopp")
    assert f"/apps/{world.github.app_slug}/installations/new" in str(raised.value) and "`name`" in str(raised.value)
