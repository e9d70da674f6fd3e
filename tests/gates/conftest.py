"""The gates run with no more than docs/github.md tells users to grant, and git goes through GitHub's checks too."""

import pytest


@pytest.fixture(autouse=True)
def containers_wait_as_by_default(world):
    world.configure(standby_turns=None)


@pytest.fixture(autouse=True)
def credentials(world, runner):
    """A gate that runs on the process runner and in Docker meets both the token and the App."""
    if runner == "process":
        world.configure_repo(git_url=None)
    else:
        world.use_github_app()
