"""The gates run with no more than docs/github.md tells users to grant, and git goes through GitHub's checks too."""

import pytest

# In the other gates, a container that waited would be launched after the last turn and only cost time.
_GATES_WITH_WAITING_CONTAINERS = tuple(f"test_gate_{number:02}_" for number in (1, 2, 6, 8, 10, 17, 19))


@pytest.fixture(autouse=True)
def containers_wait_as_by_default(world, request):
    if request.path.name.startswith(_GATES_WITH_WAITING_CONTAINERS):
        world.configure(standby_turns=None)


@pytest.fixture(autouse=True)
def credentials(world, runner):
    """The token on the process runner and the App on the others, unless a gate asks for the App with `signed_in`."""
    if runner == "process":
        world.configure_repo(git_url=None)
    else:
        world.use_github_app()
