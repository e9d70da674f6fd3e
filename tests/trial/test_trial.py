import json

from tests.rig.repository import git
from tests.trial.journey import run_journey
from tests.trial.upstream import copy_repository


async def test_the_trial_on_a_repository_with_hooks_a_second_long_lived_branch_and_no_main(world, gh, tmp_path):
    """`make trial` runs in Docker, but its steps are the same on any runner."""
    hook = {"matcher": "Edit|Write", "hooks": [{"type": "command", "command": "no-such-formatter"}]}
    settings = {"permissions": {"ask": ["Bash(git push:*)"]}, "hooks": {"PostToolUse": [hook]}}
    world.repo.commit("main", {".claude/settings.json": json.dumps(settings)})
    world.repo.commit("develop", {".github/workflows/ci.yml": "on: push\n"})
    git(world.repo.path, "branch", "--move", "main", "master")
    lines = []

    await run_journey(world, copy_repository(str(world.repo.path), tmp_path / "copy"), "develop", lines.append)
    assert lines[0].startswith("trial/shop: 2 commits and 3 files") and len(world.turns) == 4
