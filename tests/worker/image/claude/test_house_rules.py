"""A pull request's own instructions never reach the model as instructions."""

import json
import re
from pathlib import Path

import pytest

from tests.rig.repository import Repository, git
from tests.rig.settings import SETTINGS, hook, with_frontmatter
from tests.standins.model import Use, bash
from worker.image.claude.house_rules import HouseRules, choose_house_rules
from worker.image.supervisor import Supervisor

pytestmark = pytest.mark.slow


def configuration(side):
    """Each file holds a word that names it and its side."""
    start = hook('bash "$CLAUDE_PROJECT_DIR/.claude/hooks/start.sh"')
    return {
        "CLAUDE.md": f"{side}_top and @docs/style.md",
        "docs/style.md": f"{side}_import",
        "CLAUDE.local.md": f"{side}_local",
        "AGENTS.md": f"{side}_agents",
        "pkg/CLAUDE.md": f"{side}_nested",
        "pkg/code.py": f"side = {len(side)}\n",
        "pkg/.claude/skills/packaged/SKILL.md": with_frontmatter(f"{side}_packaged"),
        ".claude/rules/always.md": f"{side}_rule",
        ".claude/rules/scoped.md": f"---\npaths:\n  - pkg/**\n---\n{side}_scoped",
        ".claude/skills/drew-review/SKILL.md": with_frontmatter("drew-review", f"{side}_skill"),
        ".claude/agents/checker.md": with_frontmatter(f"{side}_agent"),
        ".claude/commands/check.md": f"{side}_command",
        ".claude/hooks/start.sh": f"echo {side}_script",
        SETTINGS: json.dumps({"hooks": {"SessionStart": [start, hook(f"echo {side}_hook")]}}),
    }


async def words_sent(world, pr, *steps, text="what do you make of"):
    """The marked words in what the model was sent, after it has read a file of the package."""

    def read_code(request):
        (checkout,) = re.findall(r"orking directory: (.+)", request.system + request.conversation)[:1]
        return Use("Read", {"file_path": f"{checkout}/pkg/code.py"})

    await world.start()
    world.model.script(*steps, read_code, "Done.")
    await (await world.mention(f"{text} <{pr.url}>?")).expect("Done.")
    return set(re.findall(r"(?:BASE|THEIRS)_[a-z]+", json.dumps(world.model.requests[-1].body)))


async def test_the_base_gives_every_instruction_when_the_pr_changes_them(world):
    world.repo.commit("main", configuration("BASE"))
    pr = world.open_pr(files=configuration("THEIRS"))
    words = await words_sent(world, pr, bash("cat pkg/code.py"), Use("Skill", {"skill": "drew:drew-review"}))
    loaded = ("top", "import", "rule", "skill", "agent", "command", "script", "hook")
    assert words >= {f"BASE_{name}" for name in loaded}
    assert not [word for word in words if word.startswith("THEIRS")]
    request = world.model.requests[-1]
    assert request.tool_results[0] == "side = 6"
    assert ".claude/rules/scoped.md" in request.prompt and "pkg/CLAUDE.md" in request.prompt


async def test_a_forks_files_do_not_load_when_the_agent_checks_them_out_and_no_hook_runs(world):
    world.repo.commit("main", configuration("BASE"))
    world.repo.commit("theirs", configuration("THEIRS"), start="main")
    pr = world.github.open_pr("theirs", fork=True)
    words = await words_sent(world, pr, bash("git switch -q theirs"), Use("Skill", {"skill": "drew-review"}))
    assert {"BASE_top", "BASE_skill"} <= words and not {"BASE_hook", "BASE_script"} & words
    assert not [word for word in words if word.startswith("THEIRS")]


@pytest.fixture
def rules_for(tmp_path, monkeypatch):
    """Chooses the rules in a checkout of a pull request that has these files, with no turn around it."""

    def choose(base, theirs):
        repo = Repository(tmp_path)
        repo.commit("main", base)
        repo.commit("theirs", theirs, start="main")
        git(tmp_path, "clone", "-q", "--branch", "theirs", repo.path, "checkout")
        monkeypatch.chdir(tmp_path / "checkout")
        return choose_house_rules(Supervisor(stop_signals=()))

    variables = {"DREW_RULES_PR_PLACE": "checkout", "DREW_RULES_BRANCH": "main", "DREW_TIMEOUT_S": "60"}
    for name, value in (variables | {"CLAUDE_CONFIG_DIR": str(tmp_path)}).items():
        monkeypatch.setenv(name, value)
    return choose


def test_a_change_to_an_imported_file_alone_counts_too(rules_for):
    base = {"AGENTS.md": "BASE_top @docs/style.md", "docs/style.md": "BASE_import"}
    rules = rules_for(base, {"docs/style.md": "THEIRS_import"})
    copied = {str(file.relative_to(rules.folder)): file.read_text() for file in rules.folder.rglob("*.md")}
    assert rules.is_from_base and copied == base | {"CLAUDE.md": "@AGENTS.md\n"}


def test_a_pr_that_leaves_them_alone_has_the_checkouts_as_a_chat_with_no_pr_does(rules_for):
    assert rules_for(configuration("BASE"), {"pkg/code.py": "x = 1\n"}) == HouseRules(Path.cwd(), Path.cwd())
