import pytest

from drew.environments.plan import Filled, Plan, Step
from tests.standins.package_index import package_index


@pytest.fixture
async def index(tmp_path):
    async with package_index(tmp_path) as index:
        yield index


def script_plan(files):
    """A package manager that costs no time: it runs install.sh, and hosts.txt is its lock file."""
    if "install.sh" not in files:
        return Plan(doubts=("There is no install.sh.",))
    return Plan(
        inputs=("install.sh", "hosts.txt"),
        hosts=tuple(files.get("hosts.txt", "").split()),
        toolchain=(Step("toolchain", files["toolchain.sh"]),) if "toolchain.sh" in files else (),
        steps=(Step("install.sh", "sh -e install.sh"),),
        path=("$DREW_ENV/bin", "$DREW_TOOLCHAIN"),
        filled=(Filled("packages", "install.sh", ("install.sh",)),),
        installed=("install.sh has run.",),
    )


@pytest.fixture
def scripted(world, monkeypatch):
    monkeypatch.setattr("worker.environments.commits.plan_for", script_plan)
    world.configure_repo(setup="auto")
